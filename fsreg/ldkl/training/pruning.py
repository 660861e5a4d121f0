"""Pruning: cut the nodes that are worth least, refit, and go on while held-out rows allow it."""

from typing import NamedTuple

import numpy as np

from fsreg.inference.ldkl.predictor import Walker
from fsreg.inference.ldkl.tree import Tree, V, W, levels_of
from fsreg.ldkl.training.descent import Descent
from fsreg.ldkl.training.losses import is_compiled, loss_code, row_losses
from fsreg.ldkl.training.recipe import Recipe, TrainSet

KEPT_SHARE, REFIT_LENGTH = 0.8, 0.5
# Sizes in a row that may fail before the search ends.
PATIENCE = 3


class Step(NamedTuple):
    #: The most that the tree keeps.
    nodes: int
    is_refitted: bool
    #: On the held-out rows.
    error: float = np.nan
    train_error: float = np.nan
    passes: bool = False


def gains(tree: Tree, train_set: TrainSet) -> np.ndarray:
    """How much each node lowers the loss of the rows that reach it, given the nodes above it.

    Paths do not meet, so cutting a subtree raises the loss by exactly the sum of its nodes' gains.
    """
    loss = loss_code(train_set.task)
    outputs, result = np.zeros_like(train_set.targets), np.zeros(len(tree))
    losses = row_losses(loss, outputs, train_set.targets)
    for node, rows in tree.rows_at_nodes(train_set.X):
        values = tree.values(train_set.X[rows], node)
        outputs[rows] += np.tanh(tree.sigma * values[:, V, None]) * values[:, W:]
        after = row_losses(loss, outputs[rows], train_set.targets[rows])
        result[node], losses[rows] = (losses[rows] - after) @ train_set.weights[rows], after
    return result


def cut(tree: Tree, train_set: TrainSet, n_nodes: int) -> Tree:
    """At most `n_nodes` nodes, by weakest links: the subtree with the least gain for each node goes first."""
    parents = np.searchsorted(tree.nodes, (tree.nodes - 1) // 2)
    levels, gain, size = levels_of(tree.nodes), gains(tree, train_set), np.ones(len(tree))
    for node in range(len(tree) - 1, 0, -1):
        gain[parents[node]] += gain[node]
        size[parents[node]] += size[node]
    kept = np.ones(len(tree), dtype=bool)
    while size[0] > n_nodes:
        weakest = node = 1 + int(np.where(kept, gain / size, np.inf)[1:].argmin())
        below = levels - levels[weakest]
        kept &= (below < 0) | ((tree.nodes + 1) >> np.maximum(below, 0) != tree.nodes[weakest] + 1)
        while node:
            node = parents[node]
            gain[node] -= gain[weakest]
            size[node] -= size[weakest]
    return tree.keep(kept)


def reached(tree: Tree, train_set: TrainSet) -> Tree:
    """Without the nodes that no row reaches."""
    return tree.keep(np.array([len(rows) > 0 for _, rows in tree.rows_at_nodes(train_set.X)]))


def shrink(tree: Tree, train_set: TrainSet, recipe: Recipe | None, step: Step) -> Tree:
    smaller = cut(reached(tree, train_set), train_set, step.nodes)
    if not (recipe and step.is_refitted):
        return smaller
    rng = np.random.default_rng([recipe.training.seed, step.nodes])
    return Descent(smaller, train_set, recipe.resumed(REFIT_LENGTH), rng).run()


def errors(tree: Tree, rows: TrainSet) -> np.ndarray:
    """Each row's weighted part of the error, such as its chance of being in the wrong class."""
    outputs, shares = Walker(tree)(rows.X), rows.weights / rows.weights.mean()
    if is_compiled(rows.task):
        return shares * rows.task.soft_errors(outputs, rows.targets)
    if rows.y is None:
        return shares * np.square(outputs - rows.targets).mean(axis=1)
    return shares * rows.task.row_errors(outputs, rows.y)


def prune(
    tree: Tree,
    train_set: TrainSet,
    held: TrainSet,
    recipe: Recipe | None,
    tolerance: float,
) -> tuple[Tree, list[Step]]:
    """The smallest tree found whose held-out error is within `tolerance` of this one's, and the steps tried.

    The error is a rate or, in regression, the RMSE over the target's standard deviation; for survival it is 1 - C.
    A tree must keep the tolerance with a standard error to spare, since the smallest of several that pass is apt to
    be lucky. Without a recipe, nothing is refitted.
    """
    before = errors(tree, held)

    def judged(smaller: Tree, step: Step) -> tuple[Tree, Step]:
        after = errors(smaller, held)
        bound = after.mean() + (after - before).std() / np.sqrt(len(held))
        return smaller, step._replace(
            error=_figure(after.mean(), held),
            train_error=_figure(errors(smaller, train_set).mean(), train_set),
            passes=_figure(bound, held) <= _figure(before.mean(), held) + tolerance,
        )

    best, first = judged(tree, Step(len(tree), False))
    steps, nodes = [first], min(len(reached(tree, train_set)), len(tree) - 1)
    while nodes and any(step.passes for step in steps[-PATIENCE:]):
        options = [Step(nodes, False), Step(nodes, True)] if recipe else [Step(nodes, False)]
        attempts = [judged(shrink(tree, train_set, recipe, option), option) for option in options]
        tree, step = min(attempts, key=lambda pair: (not pair[1].passes, pair[1].error))
        steps.append(step)
        best, nodes = tree if step.passes else best, int(len(tree) * KEPT_SHARE)
    return best, steps


def replay(
    tree: Tree,
    train_set: TrainSet,
    recipe: Recipe,
    steps: list[Step],
    tolerance: float,
) -> Tree:
    """Take a tree through the steps that its twin passed.

    No rows are held out from it, so a size counts only if its training error rose about as the twin's did.
    """

    def error(tree: Tree) -> float:
        return _figure(errors(tree, train_set).mean(), train_set)

    best, start, last = tree, error(tree), max(i for i, step in enumerate(steps) if step.passes)
    for step in (step for step in steps[1 : last + 1] if step.nodes < len(tree)):
        limit = start + max(step.train_error - steps[0].train_error, 0) + tolerance
        smaller = shrink(tree, train_set, recipe, step)
        # The twin may have done without a refit by the luck of its few held-out rows.
        if error(smaller) > start + tolerance and not step.is_refitted:
            smaller = min(
                smaller, shrink(tree, train_set, recipe, step._replace(is_refitted=True)), key=error
            )
        tree, best = smaller, smaller if step.passes and error(smaller) <= limit else best
    return best


def _figure(mean_error: float, rows: TrainSet) -> float:
    return float(rows.task.from_mean(rows.task.config.error, mean_error))
