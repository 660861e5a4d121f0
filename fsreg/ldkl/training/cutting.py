"""Three ways of making a sum of trees smaller: fewer trees, fewer levels and fewer nodes."""

import numpy as np

from fsreg.inference.ldkl.predictor import Walker
from fsreg.inference.ldkl.tree import Tree, V, W, levels_of, parents_of
from fsreg.ldkl.training.losses import loss_code, row_losses
from fsreg.ldkl.training.recipe import TrainSet


def fewer_trees(tree: Tree, rows: TrainSet, count: int) -> Tree:
    """The trees that are missed least go first, and the others are scaled up to take their place."""
    parts, loss = tree.parts, loss_code(rows.task)
    if count >= (total := len(parts)):
        return tree
    outputs = [Walker(part)(rows.X) for part in parts]
    while len(parts) > count:
        whole, scale = sum(outputs), total / (len(parts) - 1)
        losses = [row_losses(loss, scale * (whole - own), rows.targets) @ rows.weights for own in outputs]
        del parts[np.argmin(losses)], outputs[np.argmin(losses)]
    kept = Tree.summed(parts)
    kept.planes[:, W:] *= total / count
    return kept


def fewer_levels(tree: Tree, depth: int) -> Tree:
    return tree.keep(levels_of(tree.nodes) <= depth)


def reached(tree: Tree, rows: TrainSet) -> Tree:
    """Without the nodes that no row reaches."""
    return tree.keep(np.array([len(its) > 0 for _, its in tree.rows_at_nodes(rows.X)]))


def gains(tree: Tree, rows: TrainSet) -> np.ndarray:
    """How much each node lowers the loss of the rows that reach it, given the nodes above it and the other trees.

    A tree's paths do not meet, so cutting a subtree raises the loss by exactly the sum of its nodes' gains.
    """
    loss, whole, found = loss_code(rows.task), Walker(tree)(rows.X), []
    for part in tree.parts:
        outputs = whole - Walker(part)(rows.X)
        losses = row_losses(loss, outputs, rows.targets)
        for node, its in part.rows_at_nodes(rows.X):
            values = part.values(rows.X[its], node)
            outputs[its] += np.tanh(tree.sigma * values[:, V, None]) * values[:, W:]
            after = row_losses(loss, outputs[its], rows.targets[its])
            found.append((losses[its] - after) @ rows.weights[its])
            losses[its] = after
    return np.array(found, float)


def fewer_nodes(tree: Tree, rows: TrainSet, count: int) -> Tree:
    """At most `count` nodes, or only the roots. The subtree with the least gain for each node goes first."""
    if count >= len(tree):
        return tree
    parents, children, none = parents_of(tree.nodes), tree.children, len(tree)
    # One more entry stands above all the roots.
    gain, size = np.append(gains(tree, rows), 0), np.append(np.ones(none), 0)
    for node in reversed(range(none)):
        gain[parents[node]] += gain[node]
        size[parents[node]] += size[node]
    kept = np.ones(none, dtype=bool)
    while size[none] > max(count, len(tree.roots)):
        weakest = node = int(np.where(kept & (parents < none), gain[:-1] / size[:-1], np.inf).argmin())
        below = np.array([weakest])
        while len(below):
            kept[below] = False
            below = children[below][children[below] < none]
        while node < none:
            node = parents[node]
            gain[node] -= gain[weakest]
            size[node] -= size[weakest]
    return tree.keep(kept)
