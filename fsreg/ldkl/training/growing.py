"""Growing a tree one node at a time."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from fsreg.inference.ldkl.predictor import Walker
from fsreg.inference.ldkl.tree import THETA, Tree, W, levels_of, routers_of
from fsreg.ldkl.training.descent import Descent
from fsreg.ldkl.training.losses import loss_code, row_losses
from fsreg.ldkl.training.recipe import Recipe, TrainSet
from fsreg.ldkl.training.start import halving_plane, new_planes

PLACES_TRIED, TRIAL_LENGTH = 3, 0.1
SAMPLE = 20_000


def grow(train_set: TrainSet, recipe: Recipe, n_nodes: int, rng: np.random.Generator) -> Iterator[Tree]:
    """Trees of 1, 2, ... `n_nodes` nodes, none deeper than the recipe's model.

    A node is tried at the few places where rows with most loss leave the tree. Each trial trains the whole
    tree briefly, and the best is kept. The last tree is trained at full length.
    """
    sample = train_set.take(rng.permutation(len(train_set))[:SAMPLE])
    loss = loss_code(train_set.task, recipe.training.loss)

    def losses(tree: Tree) -> np.ndarray:
        return row_losses(loss, Walker(tree)(sample.X), sample.targets) * sample.weights

    tree = Tree(np.array([0]), new_planes(1, train_set, recipe.model.sigma, rng), recipe.model.sigma)
    tree = Descent(tree, train_set, recipe.shortened(TRIAL_LENGTH), rng).run()
    while len(tree) < n_nodes:
        yield tree
        larger = _with_one_more(tree, sample, losses(tree), int(recipe.model.depth), rng)
        trials = (Descent(start, train_set, recipe.resumed(TRIAL_LENGTH), rng).run() for start in larger)
        tree = min(trials, key=lambda trial: losses(trial).sum())
    yield Descent(tree, train_set, recipe.resumed(1), rng).run()


def _with_one_more(
    tree: Tree, sample: TrainSet, losses: np.ndarray, depth: int, rng: np.random.Generator
) -> list[Tree]:
    """Trees with the same outputs as this one, each with a new node at a promising place."""
    planes, is_leaf = tree.planes.copy(), ~routers_of(tree.nodes)
    for node, rows in tree.rows_at_nodes(sample.X):
        if is_leaf[node] and len(rows) > 1:
            # Through the rows that are fitted badly, wherever in the leaf they lie.
            chances = losses[rows].astype(float) + 1e-9
            planes[node, THETA] = halving_plane(
                sample.X[rng.choice(rows, 256, p=chances / chances.sum())], rng, sample.row_norm
            )
    tree = dataclasses.replace(tree, planes=planes)
    gain = np.zeros((len(tree), 2))
    for node, rows in tree.rows_at_nodes(sample.X):
        gain[node] = np.bincount(tree.values(sample.X[rows], node)[:, THETA] > 0, losses[rows], 2)
    is_open = (tree.children == len(tree)) & (levels_of(tree.nodes) < depth)[:, None]
    places = (2 * tree.nodes[:, None] + [1, 2])[is_open][
        np.argsort(-gain[is_open], kind="stable")[:PLACES_TRIED]
    ]
    new = new_planes(1, sample, tree.sigma, rng)
    new[:, W:] = 0
    return [
        Tree(np.insert(tree.nodes, at, place), np.insert(planes, at, new, axis=0), tree.sigma)
        for place, at in zip(places, np.searchsorted(tree.nodes, places), strict=True)
    ]
