"""Plots as SVG text. Labels stay text, which the viewer sets in its own fonts, and are never read as mathematics."""

import contextlib
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, RED, GREY, INK = "#1f63b5", "#d1731a", "#1b7f4d", "#b8322d", "#7a8391", "#1d2430"
WITH_PRIOR = (BLUE, "#3fa7c9", "#6a4fc0", "#2a9d8f")
WITHOUT_PRIOR = (ORANGE, GREY, "#8a5a2b", "#c9a227")
LONGEST_LABEL = 36
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "fsreg",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#b6bdc8",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "grid.color": "#e9ecf1",
    "legend.frameon": False,
    "lines.markersize": 4,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("xtick.major.size", "ytick.major.size"), 0),
}


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """A figure is both drawn and saved inside this."""
    # From the defaults, since a user's own settings may hand the labels to TeX.
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


@contextlib.contextmanager
def _figure(width: float, height: float) -> Iterator[Figure]:
    with styled():
        yield Figure((width, height), layout="constrained")


def svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return text.getvalue()[text.getvalue().index("<svg") :]


def short(name: object) -> str:
    """On one line, and without the control characters that XML forbids."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"


def _axis_of(axes: Axes, metric: str) -> None:
    axes.set_ylabel(f"held-out {metric}")
    if metric == "error":
        axes.yaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{100 * value:.3g}%"))


def _plain_log_axis(axes: Axes) -> None:
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 3) if high < 2000 * low else (1,)))
    axes.xaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:,g}"))
    axes.xaxis.set_minor_locator(ticker.NullLocator())


def gains(titles: Sequence[str], panels: Mapping[str, Sequence[dict[str, float]]]) -> str:
    """Intervals about a line at zero: a panel for each measure, and a row for each title."""
    with _figure(9, 0.75 + 0.32 * len(titles)) as figure:
        row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (label, intervals) in zip(row, panels.items(), strict=True):
            axes.axvline(0, color=INK, linewidth=0.8)
            for i, interval in enumerate(intervals):
                colour = GREEN if interval["low"] > 0 else RED if interval["high"] < 0 else GREY
                axes.plot([interval["low"], interval["high"]], [i, i], color=colour, linewidth=2.5)
                axes.plot(interval["mean"], i, "o", color=colour, markersize=7)
            axes.set_yticks(range(len(titles)), [short(title) for title in titles])
            axes.set(xlabel=label, ylim=(len(titles) - 0.5, -0.5))
            axes.locator_params("x", nbins=7)
        return svg(figure)


def strengths(lines: Sequence[dict[str, Any]], metric: str) -> str:
    """The error against the strength. Each line has its `colour`, and its trials as `points`."""
    with _figure(4.5, 3.1) as figure:
        axes = figure.subplots()
        for line in lines:
            x, y = ([trial[key] for trial in line["points"]] for key in ("strength", "error"))
            axes.plot(x, y, "o-", color=line["colour"], markersize=3)
            for trial in (trial for trial in line["points"] if trial["chosen"]):
                axes.plot(trial["strength"], trial["error"], "o", mfc="none", mec=INK, markersize=11)
        _plain_log_axis(axes)
        _axis_of(axes, metric)
        axes.set_xlabel("strength of the regulariser")
        return svg(figure)


def learning_curves(curves: Sequence[tuple[str, str, list[dict[str, float]]]], metric: str) -> str:
    """The error against the number of training rows, for each label, colour and curve."""
    with _figure(4.5, 3.1) as figure:
        axes = figure.subplots()
        for label, colour, points in curves:
            axes.plot(
                [p["rows"] for p in points], [p["error"] for p in points], "o-", color=colour, label=label
            )
        _plain_log_axis(axes)
        _axis_of(axes, metric)
        axes.set_xticks([point["rows"] for point in curves[0][2]])
        axes.set_xlabel("training rows")
        if len(curves) > 1:
            axes.legend()
        return svg(figure)


def histories(curves: Sequence[tuple[str, str, list[dict[str, float]]]]) -> str:
    """The loss against the step of training, for each label, colour and history."""
    with _figure(4.5, 3.1) as figure:
        axes = figure.subplots()
        for label, colour, points in curves:
            for key, rows, style in (("train_loss", "training", "--"), ("validation_loss", "held-out", "-")):
                if known := [(point["step"], point[key]) for point in points if key in point]:
                    name = f"{label}, {rows} rows" if len(curves) > 1 else f"{rows} rows"
                    axes.plot(*zip(*known, strict=True), style, color=colour, label=name)
        axes.set(xlabel="step", ylabel="loss")
        axes.legend()
        return svg(figure)


def residuals(target: str, observed: Sequence[float], predicted: Sequence[float]) -> str:
    with _figure(9, 3.1) as figure:
        left, right = figure.subplots(1, 2)
        name, dots = short(target), {"color": BLUE, "alpha": 0.55, "marker": "o", "linestyle": "", "mew": 0}
        ends = [min(predicted), max(predicted)]
        left.plot(ends, ends, color=INK, linewidth=0.8)
        left.plot(predicted, observed, **dots)
        left.set(xlabel=f"predicted {name}", ylabel=f"observed {name}")
        right.axhline(0, color=INK, linewidth=0.8)
        right.plot(predicted, np.subtract(observed, predicted), **dots)
        right.set(xlabel=f"predicted {name}", ylabel="observed less predicted")
        return svg(figure)


def bars(panels: Mapping[str, Sequence[tuple[str, float, float | None]]], label: str) -> str:
    """A panel for each title, with a bar for each name, length and stability. Unstable bars are paler."""
    across, longest = min(len(panels), 3), max(map(len, panels.values()))
    down = -(-len(panels) // across)
    with _figure(7.5 if across == 1 else 5 * across, down * (1 + 0.22 * longest)) as figure:
        for i, (title, entries) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(down, across, i)
            colours: Any = [
                (BLUE if length >= 0 else ORANGE, 1 if stability is None else 0.25 + 0.75 * stability)
                for _, length, stability in entries
            ]
            drawn = axes.barh(range(len(entries)), [entry[1] for entry in entries], color=colours or None)
            axes.bar_label(
                drawn, ["" if s is None else f"{s:.0%}" for *_, s in entries], padding=3, fontsize=8
            )
            axes.set_yticks(range(len(entries)), [short(entry[0]) for entry in entries])
            axes.set(
                title=" ".join(map(short, title.split())), xlabel=label, ylim=(max(longest, 1) - 0.4, -0.6)
            )
            axes.use_sticky_edges = all(entry[1] >= 0 for entry in entries)
            axes.margins(x=0.15)
            axes.locator_params("x", nbins=5)
            axes.grid(False, axis="y")
        return svg(figure)


#: For each measure of a sweep: where each setting stands, and the measure for each of its seeds.
SweepPanels = Mapping[str, Sequence[tuple[Any, Sequence[float]]]]


def _mean_and_spread(values: Sequence[float]) -> tuple[float, float]:
    return float(np.mean(values)), float(np.std(values, ddof=1)) if len(values) > 1 else 0.0


def _as_percent(axis: Any, measure: str) -> None:
    if measure.endswith("error"):
        axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{100 * value:.4g}%"))


def _save_sweep(figure: Figure, path: Path, panels: SweepPanels) -> None:
    if any(len(values) > 1 for panel in panels.values() for _, values in panel):
        figure.supxlabel(
            "Mean and standard deviation over seeds. Each pale dot is a run.", size=8, color=GREY
        )
    figure.savefig(path, dpi=130)


def sweep_rows(path: Path, panels: SweepPanels, title: str) -> None:
    """A PNG file with a row for each setting, which stands at its label."""
    labels = [label for label, _ in next(iter(panels.values()))]
    with _figure(3 + 3.2 * len(panels), 1.3 + 0.28 * len(labels)) as figure:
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
        _save_sweep(figure, path, panels)


def sweep_curves(path: Path, panels: SweepPanels, key: str, legend: str) -> None:
    """A PNG file with a curve along `key` for each label. A setting stands at its label and its value of the key."""
    places = [place for place, _ in next(iter(panels.values()))]
    labels, xs = list(dict.fromkeys(label for label, _ in places)), sorted({x for _, x in places})
    with _figure(4.5 * len(panels) + 1.5 * (len(labels) > 1), 3.5) as figure:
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
        _save_sweep(figure, path, panels)
