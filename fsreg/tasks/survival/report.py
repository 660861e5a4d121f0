"""The survival task's sections of the report."""

import functools
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fsreg.plotting import BLUE, GREY, INK, RED, short
from fsreg.tasks.base import Section
from fsreg.tasks.survival.risk_groups import NAMES

COLOURS = dict(zip(NAMES, (BLUE, GREY, RED), strict=True))


def sections(held_out: dict[str, Any]) -> list[Section]:
    """From what `risk_groups` gives."""
    horizon = f"{held_out['horizon']:g}"
    header = "group", "rows", "events", "median survival", f"survival at {horizon} (95% interval)"
    rows = [
        (
            group["name"],
            f"{group['rows']:,}",
            f"{group['events']:,}",
            "not reached" if group["median"] is None else f"{group['median']:g}",
            "{:.0%} ({:.0%} to {:.0%})".format(*group["at_horizon"])
            if group["at_horizon"]
            else "not followed so long",
        )
        for group in held_out["groups"]
    ]
    note = (
        "Kaplan-Meier curves with 95% intervals, for the thirds of the risk score within each fold. "
        "Ticks mark censored rows."
    )
    found = [
        Section("Survival by risk group", note, [functools.partial(draw_curves, held_out)], [header, *rows])
    ]
    if held_out["calibration"]:
        note = (
            "Rows are grouped by their predicted survival, and a well calibrated model is near the line. "
            f"Uno's C and the integrated Brier score also run up to {horizon}, and the AUC is taken there. "
            "evaluation.horizon sets that time."
        )
        plots = [functools.partial(draw_calibration, held_out)]
        found.append(Section(f"Calibration at {short(held_out['time_name'])} {horizon}", note, plots))
    return found


def draw_curves(held_out: dict[str, Any], figure: Figure) -> None:
    groups, ticks = held_out["groups"], held_out["ticks"]
    figure.set_figheight(4.4)
    axes, table = figure.subplots(2, sharex=True, height_ratios=[5.5, 1])
    for i, group in enumerate(groups):
        colour = COLOURS[group["name"]]
        axes.step(group["times"], group["survival"], where="post", color=colour, label=group["name"])
        axes.fill_between(
            group["times"], group["low"], group["high"], step="post", color=colour, alpha=0.12, lw=0
        )
        axes.plot(*group["censored"], "|", color=colour, markersize=5, markeredgewidth=0.7)
        for time, count in zip(ticks, group["at_risk"], strict=True):
            table.text(time, i, f"{count:,}", ha="center", va="center", color=colour)
    axes.set(
        ylim=(0, 1.02), xticks=ticks, xlabel=short(held_out["time_name"]), ylabel="share free of the event"
    )
    axes.tick_params(labelbottom=True)
    axes.legend(loc="best")
    table.set(ylim=(len(groups) - 0.5, -0.5), title="Number at risk", frame_on=False)
    table.set_yticks(range(len(groups)), [group["name"] for group in groups])
    table.tick_params(labelbottom=False)
    table.grid(False)


def draw_calibration(held_out: dict[str, Any], figure: Figure) -> None:
    axes, points = figure.subplots(), held_out["calibration"]
    predicted = [point["predicted"] for point in points]
    observed, low, high = np.transpose([point["observed"] for point in points])
    ends = min(*predicted, *low) - 0.03, max(*predicted, *high) + 0.03
    axes.plot(ends, ends, color=INK, linewidth=0.8)
    axes.errorbar(
        predicted, observed, np.abs([observed - low, high - observed]), fmt="o", color=BLUE, linewidth=1
    )
    axes.set(xlim=ends, ylim=ends, box_aspect=0.8, xlabel="predicted survival", ylabel="observed survival")
