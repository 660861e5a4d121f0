"""A sweep's plot, as a PNG file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure

from fsreg.plotting import BLUE, GREY, RED, WITH_PRIOR, WITHOUT_PRIOR, new_figure, save_png, short

#: For each measure, a list of the settings: each one's position in the plot, and its value for each seed.
Panels = Mapping[str, Sequence[tuple[Any, Sequence[float]]]]


def _mean_and_spread(values: Sequence[float]) -> tuple[float, float]:
    return float(np.mean(values)), float(np.std(values, ddof=1)) if len(values) > 1 else 0.0


def _as_percent(axis: Any, measure: str) -> None:
    if measure.endswith("error"):
        axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{100 * value:.4g}%"))


def _save(figure: Figure, path: Path, panels: Panels) -> None:
    if any(len(values) > 1 for panel in panels.values() for _, values in panel):
        figure.supxlabel(
            "Mean and standard deviation over seeds. Each pale dot is a run.", size=8, color=GREY
        )
    save_png(figure, path)


def rows(path: Path, panels: Panels, title: str) -> None:
    """Plot a row for each setting. A setting's position is its label."""
    labels = [label for label, _ in next(iter(panels.values()))]
    with new_figure(3 + 3.2 * len(panels), 1.3 + 0.28 * len(labels)) as figure:
        row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (measure, panel) in zip(row, panels.items(), strict=True):
            for i, (_, values) in enumerate(panel):
                if not values:
                    axes.text(
                        0.01, i, "no result", color=RED, va="center", transform=axes.get_yaxis_transform()
                    )
                    continue
                mean, spread = _mean_and_spread(values)
                axes.plot(values, [i] * len(values), "o", color=BLUE, alpha=0.3, mew=0)
                axes.errorbar(
                    mean, i, xerr=spread, fmt="o", color=BLUE, markersize=6, capsize=3 * bool(spread)
                )
            axes.set(xlabel=measure, ylim=(len(labels) - 0.5, -0.5))
            axes.locator_params("x", nbins=5)
            _as_percent(axes.xaxis, measure)
        row[0].set_yticks(range(len(labels)), [", ".join(map(short, label.split(", "))) for label in labels])
        figure.suptitle(title, x=0.01, ha="left", size=10)
        _save(figure, path, panels)


def curves(path: Path, panels: Panels, key: str, legend: str) -> None:
    """Plot a curve along `key` for each label. A setting's position is its label and its value of `key`."""
    places = [place for place, _ in next(iter(panels.values()))]
    labels, xs = list(dict.fromkeys(label for label, _ in places)), sorted({x for _, x in places})
    with new_figure(4.5 * len(panels) + 1.5 * (len(labels) > 1), 3.5) as figure:
        row = figure.subplots(1, len(panels), squeeze=False)[0]
        for axes, (measure, panel) in zip(row, panels.items(), strict=True):
            colours = [colour for pair in zip(WITH_PRIOR, WITHOUT_PRIOR, strict=True) for colour in pair]
            handles = []
            for label, colour in zip(labels, colours, strict=False):
                points = sorted((x, values) for (its, x), values in panel if its == label and values)
                for x, values in points:
                    axes.plot([x] * len(values), values, "o", color=colour, alpha=0.3, mew=0)
                means, spreads = np.reshape([_mean_and_spread(values) for _, values in points], (-1, 2)).T
                at, caps = [x for x, _ in points], 3 * spreads.any()
                handles.append(axes.errorbar(at, means, spreads, fmt="o-", color=colour, capsize=caps))
            least = min((x for x in xs if x > 0), default=1)
            if xs[0] >= 0 and xs[-1] >= 50 * least:
                axes.set_xscale("log") if xs[0] else axes.set_xscale("symlog", linthresh=least)
                axes.xaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:,g}"))
                axes.xaxis.set_minor_locator(ticker.NullLocator())
            elif all(x == int(x) for x in xs):
                axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
            axes.set(xlabel=key, ylabel=measure)
            _as_percent(axes.yaxis, measure)
        if len(labels) > 1:
            figure.legend(handles, list(map(short, labels)), title=short(legend), loc="outside right upper")
        _save(figure, path, panels)
