"""Points like the training rows, for a teacher to label."""

import dataclasses
import math

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from fsreg.data.dataset import Matrix
from fsreg.ldkl.training.recipe import TrainSet

NEIGHBOURS, MIXED = 20, 3
# Wider moves spend the tree on places where no row lies.
SPREAD = 0.3
# Neighbours are looked for among this many rows, so that the search takes time in proportion to the rows.
MOST_SEARCHED = 20_000


def jittered(rows: TrainSet, count: int, noise: float, rng: np.random.Generator) -> TrainSet:
    """Copies of the rows under noise of the kind that training adds."""
    points = rows.take(np.resize(rng.permutation(len(rows)), count))
    X, sizes = points.X, np.float32(noise) * ~rows.free
    if isinstance(X, np.ndarray):
        X += rng.standard_normal(X.shape, np.float32) * (sizes * (rows.row_norm / math.sqrt(X.shape[1])))
    else:
        X.data *= 1 + rng.standard_normal(X.nnz, np.float32) * sizes[X.indices]
    return points


def stacked(first: TrainSet, second: TrainSet) -> TrainSet:
    parts = first.X, second.X
    return dataclasses.replace(
        first,
        X=np.vstack(parts) if isinstance(first.X, np.ndarray) else sparse.vstack(parts, "csr"),
        targets=np.vstack([first.targets, second.targets], dtype=np.float32),
        weights=np.append(first.weights, second.weights),
        y=None,
    )


def mixtures(X: Matrix, count: int, rng: np.random.Generator) -> sparse.csr_array:
    """M (count x rows) such that M @ X holds rows, each moved at random along the lines to a few neighbours.

    The moves follow the data's own shape, wherever it is thin or flat, and apply as well to the raw rows.
    """
    n = X.shape[0]
    origins, searched = np.resize(rng.permutation(n), count), rng.permutation(n)[:MOST_SEARCHED]
    search = NearestNeighbors(n_neighbors=min(NEIGHBOURS + 1, n)).fit(X[searched])
    near = searched[search.kneighbors(X[origins[:n]], return_distance=False)]
    others = near[np.arange(count)[:, None] % n, rng.integers(near.shape[1], size=(count, MIXED))]
    moves = SPREAD * rng.standard_normal((count, MIXED), np.float32)
    shares, rows = np.column_stack([1 - moves.sum(axis=1), moves]), np.column_stack([origins, others])
    return sparse.csr_array((shares.ravel(), rows.ravel(), np.arange(count + 1) * (MIXED + 1)), (count, n))
