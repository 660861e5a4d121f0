"""An explanation as CSV files, plots and terminal tables."""

import csv
from pathlib import Path
from typing import Any

import numpy as np

from fsreg.evaluation.attribution import ORIGINAL
from fsreg.evaluation.explanation import Explanation, Ranking
from fsreg.reports import terminal
from fsreg.reports.files import as_cell, whole_file, write_json, write_text

PRODUCTS = ("sets.svg", "sets.csv", "features.svg", "contributions.csv", "explanation.json", "features.csv")
# The files hold every class. A plot holds the first so many, and the terminal fewer.
MOST_PANELS, MOST_BARS, SHOWN_OUTPUTS, SHOWN_ROWS = 24, 50, 24, 10


def write_explanation(explanation: Explanation, folder: Path) -> None:
    for product in PRODUCTS:
        (folder / product).unlink(missing_ok=True)
    about = {"outputs": explanation.task.output_names, "labels": explanation.task.classes or None}
    about |= {key: getattr(explanation, key) for key in ("intercept", "rows", "refits")}
    write_json(
        folder / "explanation.json", about | {"top": explanation.features.top, "notes": notes(explanation)}
    )
    with whole_file(folder / "contributions.csv") as file:
        csv.writer(file, lineterminator="\n").writerows(
            [f"{cell:.6g}" if isinstance(cell, float) else as_cell(cell) for cell in row]
            for row in explanation.contribution_rows()
        )
    for kind, ranking in reversed(_rankings(explanation)):
        write_text(folder / f"{kind}s.svg", _plot(explanation, ranking))
        _write_table(folder / f"{kind}s.csv", explanation, kind, ranking)


def _rankings(explanation: Explanation) -> list[tuple[str, Ranking]]:
    return [("feature", explanation.features), *([("set", explanation.sets)] if explanation.sets else [])]


def _write_table(path: Path, explanation: Explanation, kind: str, ranking: Ranking) -> None:
    stability = {} if ranking.stability is None else {"stability": ranking.stability}
    columns, names = (
        {"importance": ranking.importance} | stability | ranking.columns,
        np.array(ranking.names, object),
    )
    with whole_file(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([explanation.task.output_noun, "rank", kind, *columns])
        for j, output in enumerate(explanation.task.output_names):
            order = ranking.order(j)
            cells = [
                _cells(column[order]) for column in (names, *(column[:, j] for column in columns.values()))
            ]
            writer.writerows(
                [as_cell(output), rank, *row] for rank, row in enumerate(zip(*cells, strict=True), 1)
            )


def _cells(values: np.ndarray) -> list[Any]:
    if values.dtype.kind == "f":
        return [f"{value + 0.0:.8g}" for value in values.tolist()]
    return [as_cell(value) for value in values.tolist()]


def _leading(ranking: Ranking, output: int, most: int) -> list[int]:
    return [
        i
        for i in ranking.order(output)[: min(ranking.top, most)].tolist()
        if ranking.importance[i, output] > 0
    ]


def _plot(explanation: Explanation, ranking: Ranking) -> str:
    from fsreg.reports import plots

    is_signed, stability = "effect" in ranking.columns, ranking.stability
    lengths = (
        np.copysign(ranking.importance, ranking.columns["effect"]) if is_signed else ranking.columns["z"]
    )
    panels = {
        explanation.task.output_title(output) if is_signed else str(output): [
            (ranking.names[i], float(lengths[i, j]), None if stability is None else float(stability[i, j]))
            for i in _leading(ranking, j, MOST_BARS)
        ]
        for j, output in enumerate(explanation.task.output_names[:MOST_PANELS])
    }
    label = "importance, signed by effect" if is_signed else "z-score against sets of the same size"
    return plots.bars(panels, label if stability is None else f"{label}; % is stability")


def notes(explanation: Explanation) -> list[str]:
    """What the figures mean for this model."""
    features, score = explanation.features, explanation.task.score_noun
    said = [f"Importance is how far a feature typically moves {score}, over {explanation.rows:,} rows."]
    if "multiplies" in features.columns:
        others = [
            formula for formula in dict.fromkeys(features.columns["multiplies"][:, 0]) if formula != ORIGINAL
        ]
        said.append(
            f"Coefficients multiply {others[0]}, not the value itself; see the column `multiplies`."
            if others
            else f"Coefficients are in the original units: the change in {score} for one unit of the feature."
        )
    if explanation.sets:
        said.append(
            "Sets are ranked by z, which compares their features' ranks with a random set of the same size."
        )
    if explanation.refits:
        leads = "selected" if features.top == len(features.names) > 1 else f"among the first {features.top}"
        said.append(
            f"Stability is the share of {explanation.refits} refits, each on two thirds of the rows, "
            f"in which a feature was {leads}."
        )
    return said


def show_explanation(explanation: Explanation) -> None:
    for kind, ranking in _rankings(explanation):
        if len(explanation.task.output_names) == 1:
            _show_one(explanation, kind, ranking)
            continue
        signs = np.where(ranking.columns.get("effect", np.ones_like(ranking.importance)) < 0, " (-)", "")
        rows = (
            (output, ", ".join(ranking.names[i] + signs[i, j] for i in _leading(ranking, j, SHOWN_ROWS // 2)))
            for j, output in enumerate(explanation.task.output_names[:SHOWN_OUTPUTS])
        )
        terminal.show(terminal.table((explanation.task.output_noun, f"leading {kind}s"), rows))
    terminal.console.print(*notes(explanation), sep="\n")


def _show_one(explanation: Explanation, kind: str, ranking: Ranking) -> None:
    columns = {"importance": (ranking.importance, ".3g")}
    formats = {"z": ".1f", "effect": "+.3g", "coefficient": "+.4g", "members": ",", "members_used": ","}
    columns |= {name: (ranking.columns[name], formats[name]) for name in formats if name in ranking.columns}
    if ranking.stability is not None:
        columns["stability"] = ranking.stability, ".0%"
    rows = (
        (ranking.names[i], *(format(values[i, 0], form) for values, form in columns.values()))
        for i in _leading(ranking, 0, SHOWN_ROWS)
    )
    title = explanation.task.output_title(explanation.task.output_names[0]) if "effect" in columns else None
    terminal.show(terminal.table((kind, *(name.replace("_", " ") for name in columns)), rows, title))
