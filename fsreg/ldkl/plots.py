"""The size of an LDKL model, and plots of it."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogFormatter

from fsreg.errors import FsregError
from fsreg.inference.ldkl.tree import THETA, Tree, levels_of, parents_of, routers_of
from fsreg.inference.model import SavedModel
from fsreg.ldkl.configs import LDKLConfig
from fsreg.ldkl.prune import tree_of
from fsreg.ldkl.shapes import Shape, multiplications
from fsreg.plotting import BLUE, save_png, short, styled
from fsreg.search.trials import Trial
from fsreg.tasks.configs import title_of

GRID, MOST_POINTS, MOST_LABELS = 400, 2000, 31
# The cuts of deeper routers would hide the boundary.
LEVELS_CUT = 4
BACKING = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1}


def _axes(width: float = 6.4) -> Axes:
    axes = Figure((width, 4.8), layout="constrained").subplots()
    axes.grid(False)
    return axes


def _dense(model: SavedModel, X: Any) -> np.ndarray:
    features = model.featuriser.transform(X)
    return features if isinstance(features, np.ndarray) else features.toarray()


def is_flat(model: SavedModel) -> bool:
    """Whether its rows are points in a plane."""
    return len(model.featuriser.names) == 2 and model.featuriser.names == model.featuriser.columns


def plot_boundaries(model: SavedModel, X: Any, y: Any) -> Any:
    """The predictions over the plane, the upper routers' cuts as dashes, and some of the rows."""
    if not is_flat(model):
        raise FsregError(
            f"Boundaries are drawn for two numeric columns, and the model has {len(model.featuriser.names):,} features."
        )
    tree, axes, points = tree_of(model), _axes(), _dense(model, X)
    # A column may be empty throughout.
    low, high = np.nan_to_num([np.fmin.reduce(points), np.fmax.reduce(points)])
    margin = np.where(high > low, high - low, 1) / 20
    across, up = np.meshgrid(*np.linspace(low - margin, high + margin, GRID).T)
    grid = np.column_stack([across.ravel(), up.ravel()])
    shown = np.random.default_rng(0).permutation(len(points))[:MOST_POINTS]
    extent = across.min(), across.max(), up.min(), up.max()
    frame = {"extent": extent, "origin": "lower", "aspect": "auto", "interpolation": "nearest"}
    model.task.draw_plane(axes, model.scores(grid), points[shown], np.asarray(y)[shown], **frame)
    features = model.preprocessing.transform(model.featuriser.transform(grid))
    # Of a sum, only the roots' cuts.
    upper = tree.keep(levels_of(tree.nodes) <= (LEVELS_CUT if len(tree.roots) == 1 else 1))
    for node, rows in upper.rows_at_nodes(features):
        side = np.full(len(grid), np.nan)
        side[rows] = upper.values(features[rows], node)[:, THETA]
        if routers_of(upper.nodes)[node] and (side > 0).any() and (side < 0).any():
            axes.contour(
                across, up, side.reshape(GRID, GRID), [0], colors="0.25", linewidths=0.7, linestyles="dashed"
            )
    axes.set_xlabel(short(model.featuriser.names[0]), parse_math=False)
    axes.set_ylabel(short(model.featuriser.names[1]), parse_math=False)
    axes.set_title(_title(tree))
    return axes.figure


def size_of(model: SavedModel) -> dict[str, Any]:
    tree = tree_of(model)
    weights = model.weights["input.weight"].size + model.weights["input.bias"].size
    count = sum(multiplications(part.depth, tree.n_features, tree.n_outputs) for part in tree.parts)
    sizes = {"trees": len(tree.roots), "bytes": 4 * weights, "multiplications": count}
    return {"nodes": len(tree), "depth": tree.depth} | sizes


def _title(tree: Tree) -> str:
    trees = f"{len(tree.roots)} trees, " * (len(tree.roots) > 1)
    return f"{trees}{len(tree):,} node{'s' * (len(tree) > 1)}, depth {tree.depth}"


def plot_tree(model: SavedModel, X: Any) -> Any:
    """The nodes, sized by the share of the rows that reach them. Those that none reaches are hollow."""
    tree, axes = tree_of(model), _axes(9)
    features = model.preprocessing.transform(model.featuriser.transform(X))
    shares = np.array([len(rows) for _, rows in tree.rows_at_nodes(features)]) / features.shape[0]
    levels = levels_of(tree.nodes)
    # In the order that they have in a balanced tree, evenly spaced, so that no two share a place.
    owners = np.cumsum(tree.nodes == 0)
    across = np.argsort(np.argsort(owners + (tree.nodes + 1.5) / 2.0**levels)) + 2 * owners
    places, scale = np.column_stack([across, levels]), len(tree.roots) ** -0.5
    edges = np.stack([places[parents_of(tree.nodes)[levels > 0]], places[levels > 0]], axis=1)
    axes.add_collection(
        LineCollection(list(edges), colors="0.65", linewidths=0.4 + 6 * scale * shares[levels > 0], zorder=1)
    )
    least = min(2000 / len(tree), 30)
    faces = np.where(shares > 0, BLUE, "white").tolist()
    axes.scatter(across, levels, s=least + 400 * scale**2 * shares, c=faces, edgecolors=BLUE, linewidths=0.5)
    for place, share in zip(places, shares, strict=True) if len(tree) <= MOST_LABELS else ():
        label = "<1%" if 0 < share < 0.01 else f"{share:.0%}"
        axes.annotate(
            label, place, (6 + 9 * share**0.5, -3), textcoords="offset points", fontsize=8, bbox=BACKING
        )
    axes.set(
        title=f"{_title(tree)}: the share of rows at each",
        ylabel="level",
        xticks=[],
        yticks=range(tree.depth + 1),
    )
    axes.set_ylim(tree.depth + 0.5, -0.5)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    return axes.figure


def plot_costs(
    series: Mapping[str, Sequence[tuple[float, float]]], cost: str, quality: str, axes: Axes | None = None
) -> Any:
    """Accuracy against cost: for each name, its pairs (cost, quality), joined by a line."""
    axes = axes or _axes()
    for (name, points), marker in zip(series.items(), "osD^vP*X" * len(series), strict=False):
        axes.plot(
            *zip(*points, strict=True),
            marker=marker,
            label=name,
            linestyle="-" if len(points) > 1 else "",
        )
    axes.set(xscale="log", xlabel=cost, ylabel=quality)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.xaxis.set_minor_formatter(LogFormatter(minor_thresholds=(1.5, 0.6)))
    axes.grid(alpha=0.3)
    axes.legend()
    return axes.figure


def plot_trade(model: SavedModel, trials: Sequence[Trial]) -> Figure | None:
    """The held-out error against the cost of each shape that was tried, if there were several."""
    tree, config, best = tree_of(model), model.config, {}
    for trial in sorted(trials, key=lambda trial: (trial.rows, -trial.loss)):
        if isinstance(tried := trial.spec.model, LDKLConfig) and math.isfinite(trial.loss):
            best[Shape(int(tried.depth), tried.fewest_trees)] = trial
    if len(best) < 2:
        return None
    error, axes, series = model.task.config.error, _axes(9), {}
    is_rate, chosen = error == "error", Shape(int(config.depth), config.fewest_trees)
    for shape, trial in sorted(best.items()):
        name, cost = config.cost(shape, tree.n_features, tree.n_outputs)
        label = f"{shape.trees} of depth {shape.depth}" + ", chosen" * (shape == chosen)
        series[label] = [(cost, 100 * (1 - trial.error) if is_rate else trial.error)]
    if budget := config.max_multiplications or config.max_bytes:
        axes.axvline(budget, color="0.4", linestyle="dashed", label="budget")
    plot_costs(series, name, "held-out accuracy, %" if is_rate else f"held-out {title_of(error)}", axes)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    axes.set_title("The trees that were tried" + ", in short fits" * trial.candidate.is_rough)
    return cast(Figure, axes.figure)


def figures(model: SavedModel, X: Any, y: Any) -> dict[str, Figure]:
    """The `tree` and, for two columns, its `boundaries`."""
    return {"tree": plot_tree(model, X)} | (
        {"boundaries": plot_boundaries(model, X, y)} if is_flat(model) else {}
    )


def save_plots(model: SavedModel, X: Any, y: Any, folder: Path) -> None:
    (folder / "boundaries.png").unlink(missing_ok=True)
    with styled():
        for name, figure in figures(model, X, y).items():
            save_png(figure, folder / f"{name}.png")
