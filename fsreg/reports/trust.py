"""The report's sections on which predictions, and which training labels, to doubt."""

import functools
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fsreg.plotting import BLUE
from fsreg.rounding import significant
from fsreg.tasks.base import Section

LISTED_SHARES = (1.0, 0.9, 0.75, 0.5, 0.25)
SHOWN_SUSPECTS, SHOWN_COLUMNS = 15, 8


def kept_sections(result: dict[str, Any]) -> list[Section]:
    points = result.get("error_by_share_kept", [])
    if len(points) < 2:
        return []
    nearest = {
        min(range(len(points)), key=lambda i: abs(points[i]["share"] - share)) for share in LISTED_SHARES
    }
    rows = [
        (f"{its['share']:.0%}", f"{its['least_probability']:.3f}", f"{its['error']:.1%}")
        for its in (points[i] for i in sorted(nearest))
    ]
    return [
        Section(
            "Error against the share of rows kept",
            "The rows with the least sure predictions are set aside first, as if a person decided those.",
            [functools.partial(_draw_kept, points=points)],
            [("rows kept", "least probability of the prediction", "error among them"), *rows],
        )
    ]


def _draw_kept(figure: Figure, points: list[dict[str, float]]) -> None:
    axes = figure.subplots()
    axes.plot(
        [its["share"] for its in points], [its["error"] for its in points], "o-", color=BLUE, clip_on=False
    )
    axes.set(xlabel="rows kept", ylabel="error among them", xlim=(0, 1))
    axes.set_ylim(0, max(1.1 * max(its["error"] for its in points), 0.01))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))


def suspect_sections(result: dict[str, Any]) -> list[Section]:
    found = result.get("suspect_labels")
    if not (found and found["rows"]):
        return []
    shown, checked, total = found["rows"][:SHOWN_SUSPECTS], found["checked"], result["rows"]["train"]
    names = list(shown[0])
    names = (
        names if len(names) <= SHOWN_COLUMNS else [name for name in names if name in ("row", "id", "text")]
    )
    note = (
        "Models that never saw these training rows disagree most with their labels. The label may be wrong, or the "
        "row only hard, so read it before you change it. Rows count from 0."
    )
    if len(shown) < len(found["rows"]):
        note += " The whole list is in suspect_labels.csv or, from Python, in the report's suspect_labels."
    if checked < total:
        note += (
            f" Only {checked:,} of {total:,} rows were ever held out. To check all, set evaluation.folds=5."
        )
    rows = [[_cell(row[name]) for name in names] for row in shown]
    return [Section("Training labels to check", note, table=[names, *rows])]


def _cell(value: Any) -> str:
    return significant(value, 3) if isinstance(value, float) else "" if value is None else str(value)
