"""The plots of the built-in tasks."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from fsreg.plotting import BLUE, INK, short

DOTS: dict[str, Any] = {"s": 9, "linewidths": 0.3, "edgecolors": "white"}


def draw_residuals(
    figure: Figure, target: str, observed: Sequence[float], predicted: Sequence[float]
) -> None:
    left, right = figure.subplots(1, 2)
    name, dots = short(target), {"color": BLUE, "alpha": 0.55, "marker": "o", "linestyle": "", "mew": 0}
    ends = [min(predicted), max(predicted)]
    left.plot(ends, ends, color=INK, linewidth=0.8)
    left.plot(predicted, observed, **dots)
    left.set(xlabel=f"predicted {name}", ylabel=f"observed {name}")
    right.axhline(0, color=INK, linewidth=0.8)
    right.plot(predicted, np.subtract(observed, predicted), **dots)
    right.set(xlabel=f"predicted {name}", ylabel="observed less predicted")


def draw_values(
    axes: Axes, name: str, scores: np.ndarray, points: np.ndarray, observed: np.ndarray | None, **frame: Any
) -> None:
    """The first score over a square grid, with points in the colours of their observed values."""
    image = axes.imshow(scores[:, 0].reshape(math.isqrt(len(scores)), -1), **frame)
    axes.scatter(points[:, 0], points[:, 1], c=observed, **DOTS).set_norm(image.norm)
    axes.figure.colorbar(image).set_label(short(name), parse_math=False)


def draw_classes(
    axes: Axes,
    labels: list[Any],
    predicted: np.ndarray,
    points: np.ndarray,
    observed: np.ndarray,
    **frame: Any,
) -> None:
    """The predicted class over a square grid, with points in the colours of their own classes."""
    count = len(labels)
    colours = colormaps["tab10" if count <= 10 else "turbo"].resampled(max(count, 10))(range(count))
    grid, pale = predicted.reshape(math.isqrt(len(predicted)), -1), ListedColormap(0.75 + colours / 4)
    axes.imshow(grid, cmap=pale, vmin=-0.5, vmax=count - 0.5, **frame)
    marks = [axes.scatter(*points[observed == k].T, color=colours[k], **DOTS) for k in range(count)]
    if count <= 10:
        legend = axes.legend(marks, ["label"] * count, markerscale=2, loc="upper left", bbox_to_anchor=(1, 1))
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=short(label), parse_math=False)
