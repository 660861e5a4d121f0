"""The plots of a search, a comparison and an explanation, as SVG text."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from fsreg.plotting import BLUE, GREEN, GREY, INK, ORANGE, RED, new_figure, short, svg
from fsreg.reports import learned

MAX_CLASSES = 10


def _plain_log_axis(axes: Axes) -> None:
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 3) if high < 2000 * low else (1,)))
    axes.xaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:,g}"))
    axes.xaxis.set_minor_locator(ticker.NullLocator())


def gains(titles: Sequence[str], panels: Mapping[str, Sequence[dict[str, float]]]) -> str:
    """Intervals about a line at zero: a panel for each measure, and a row for each title."""
    with new_figure(9, 0.75 + 0.32 * len(titles)) as figure:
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


def variances(column: dict[str, Any], limits: tuple[float, float]) -> str:
    """The relative prior variance in each class, or each quantile bin, of one column of relevance."""
    bins = column["variances"]
    with new_figure(4.5, 2.3) as figure:
        axes = figure.subplots()
        if column["kind"] == "class":
            bins = sorted(bins, key=lambda its: -its["variance"])[:MAX_CLASSES]
            axes.plot(
                [max(its["variance"], limits[0]) for its in bins], range(len(bins)), "o", color=BLUE, ms=6
            )
            axes.set_yticks(
                range(len(bins)), [f"{short(its['value'])} ({its['features']:,})" for its in bins]
            )
            axes.axvline(1, color=GREY, linewidth=0.8, linestyle="--")
            axes.set(xscale="log", xlim=limits, ylim=(len(bins) - 0.5, -0.5), ylabel="class (features)")
            scale: Axis = axes.xaxis
        else:
            axes.plot([max(its["variance"], limits[0]) for its in bins], "o-", color=BLUE)
            axes.set_xticks(range(len(bins)), [learned.label(its["value"]) for its in bins], fontsize=8)
            axes.axhline(1, color=GREY, linewidth=0.8, linestyle="--")
            axes.set(yscale="log", ylim=limits, xlabel="median of each bin of features")
            scale = axes.yaxis
        scale.set_label_text("relative variance")
        scale.set_major_locator(ticker.LogLocator(subs=(1, 3) if limits[1] > 20 * limits[0] else (1, 2, 5)))
        scale.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:g}"))
        scale.set_minor_locator(ticker.NullLocator())
        return svg(figure)


def strengths(lines: Sequence[dict[str, Any]], loss: str) -> str:
    """The loss that made the choice, against the strength. Each line has its `colour`, and its trials as `points`."""
    with new_figure(4.5, 3.1) as figure:
        axes = figure.subplots()
        for line in lines:
            x, y = ([trial[key] for trial in line["points"]] for key in ("strength", "loss"))
            axes.plot(x, y, "o-", color=line["colour"], markersize=3)
            for trial in (trial for trial in line["points"] if trial["chosen"]):
                axes.plot(trial["strength"], trial["loss"], "o", mfc="none", mec=INK, markersize=11)
        _plain_log_axis(axes)
        axes.set_ylabel(f"held-out {loss}")
        axes.set_xlabel("strength of the regulariser")
        return svg(figure)


def learning_curves(curves: Sequence[tuple[str, str, list[dict[str, float]]]], loss: str) -> str:
    """The loss against the number of training rows, with one standard error, for each label, colour and curve."""
    with new_figure(4.5, 3.1) as figure:
        axes = figure.subplots()
        for label, colour, points in curves:
            x, y, errors = ([point[key] for point in points] for key in ("rows", "loss", "standard_error"))
            axes.errorbar(x, y, errors, fmt="o-", color=colour, label=label, capsize=3)
        _plain_log_axis(axes)
        axes.set_ylabel(f"held-out {loss}")
        axes.set_xticks([point["rows"] for point in curves[0][2]])
        axes.set_xlabel("training rows")
        if len(curves) > 1:
            axes.legend()
        return svg(figure)


def histories(curves: Sequence[tuple[str, str, list[dict[str, float]]]]) -> str:
    """The loss against the step of training, for each label, colour and history."""
    with new_figure(4.5, 3.1) as figure:
        axes = figure.subplots()
        for label, colour, points in curves:
            for key, rows, style in (("train_loss", "training", "--"), ("validation_loss", "held-out", "-")):
                if known := [(point["step"], point[key]) for point in points if key in point]:
                    name = f"{label}, {rows} rows" if len(curves) > 1 else f"{rows} rows"
                    axes.plot(*zip(*known, strict=True), style, color=colour, label=name)
        axes.set(xlabel="step", ylabel="loss")
        axes.legend()
        return svg(figure)


def bars(panels: Mapping[str, Sequence[tuple[str, float, float | None]]], label: str) -> str:
    """A panel for each title, with a bar for each name, length and stability. Unstable bars are paler."""
    across, longest = min(len(panels), 3), max(map(len, panels.values()))
    down = -(-len(panels) // across)
    with new_figure(7.5 if across == 1 else 5 * across, down * (1 + 0.22 * longest)) as figure:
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
