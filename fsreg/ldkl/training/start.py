"""The tree that training starts from."""

import numpy as np

from fsreg.data.dataset import Matrix
from fsreg.inference.ldkl.tree import THETA, Tree, V, W, balanced
from fsreg.ldkl.training.recipe import Recipe, TrainSet
from fsreg.ldkl.training.subspace import one_blas_thread

POWER_STEPS = 5
# The rows from which the routers start: so many for each leaf, within these limits.
ROWS_FOR_A_LEAF, FEWEST_ROWS, MOST_ROWS = 16, 1024, 8192


def halving_plane(X: Matrix, rng: np.random.Generator, row_norm: float) -> np.ndarray:
    """A router through the rows' mean, across their widest direction, with a mean |theta.x| of about 1."""
    # A few power iterations from a random start. An exact SVD would cost more, and give every seed the same tree.
    along: np.ndarray = rng.standard_normal((X.shape[0],), np.float32)
    for _ in range(POWER_STEPS):
        direction = (along - along.mean()) @ X
        direction /= np.linalg.norm(direction) or 1
        along = X @ direction
    size = np.abs(along - along.mean()).mean() + 1e-3 * row_norm
    return np.append(direction, -along.mean()) / size


def new_planes(count: int, train_set: TrainSet, sigma: float, rng: np.random.Generator) -> np.ndarray:
    """Nodes with open gates: each starts as a linear model, and learns to bend."""
    shape = count, W + train_set.targets.shape[1], train_set.X.shape[1] + 1
    planes = np.zeros(shape, np.float32)
    # Not for sparse rows, where a feature that training rarely sees would keep its random weights.
    if isinstance(train_set.X, np.ndarray):
        planes[:, V:, :-1] = rng.standard_normal(planes[:, V:, :-1].shape, np.float32) * (
            0.1 / train_set.row_norm
        )
    planes[:, V] *= 3 / sigma
    planes[:, V, -1] = 1 / sigma
    return planes


def balanced_tree(train_set: TrainSet, depth: int, sigma: float, rng: np.random.Generator) -> Tree:
    """Every router halves the rows that reach it, so that no subtree starts without work."""
    nodes = balanced(depth)
    planes = new_planes(len(nodes), train_set, sigma, rng)
    count = min(max(ROWS_FOR_A_LEAF * 2**depth, FEWEST_ROWS), MOST_ROWS)
    reaching = {0: train_set.X[rng.permutation(len(train_set))[:count]]}
    for node in range(len(nodes) // 2):
        if (X := reaching.pop(node, None)) is not None and X.shape[0] > 1:
            planes[node, THETA] = theta = halving_plane(X, rng, train_set.row_norm)
            right = X @ theta[:-1] + theta[-1] > 0
            reaching |= {2 * node + 1: X[~right], 2 * node + 2: X[right]}
    return Tree(nodes, planes, sigma)


def first_trees(train_set: TrainSet, recipe: Recipe, rng: np.random.Generator) -> Tree:
    """The sum that the recipe asks for, as the mean of balanced trees that each start in their own way."""
    depth, sigma = int(recipe.model.depth), recipe.model.sigma
    with one_blas_thread():
        tree = Tree.summed([balanced_tree(train_set, depth, sigma, rng) for _ in range(recipe.trees)])
    tree.planes[:, W:] /= recipe.trees
    return tree
