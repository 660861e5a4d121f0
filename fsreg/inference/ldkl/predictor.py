"""LDKL with hard routing."""

import copy
import functools
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

from fsreg.data.dataset import Matrix
from fsreg.errors import FsregError
from fsreg.inference.ldkl.kernels import SORT_FROM, walk_dense, walk_sparse
from fsreg.inference.ldkl.simd import HAS_AVX2, LANES
from fsreg.inference.ldkl.tables import LEVELS, WIDEST_IN_TABLES, tables_of
from fsreg.inference.ldkl.threads import in_parts
from fsreg.inference.ldkl.tree import Tree, V, balanced


def _for_kernel(X: np.ndarray) -> np.ndarray:
    """Return a read-only view. numba would otherwise compile twice, for writable and for read-only arrays."""
    rows = np.ascontiguousarray(X, "d" if X.dtype.char == "d" else "f").view()
    rows.setflags(write=False)
    return rows


def _suits_tables(tree: Tree) -> bool:
    """Whether the top levels are quicker with one row in each lane."""
    if tree.n_features < SORT_FROM:
        return HAS_AVX2
    return HAS_AVX2 and tree.depth < LEVELS and tree.n_features <= WIDEST_IN_TABLES


class Walker:
    """A tree, or a sum of trees, laid out for the kernels."""

    def __init__(self, tree: Tree) -> None:
        self.n_features, self.n_outputs, self.depth = tree.n_features, tree.n_outputs, tree.depth
        self.planes = tree.packed()
        self.planes[:, V] *= tree.sigma
        self.children = np.vstack([tree.children, [len(tree)] * 2]).astype(np.uint32)
        #: For each tree: the position of its root, and its depth.
        self.trees = np.column_stack([tree.roots, [part.depth for part in tree.parts]])
        tables, exits = tables_of(tree) if _suits_tables(tree) else (None, self.trees[:, :0])
        self.layout = self.planes, self.children, np.hstack([self.trees, exits]), tables
        self.affine = np.array([np.ones(self.n_outputs), np.zeros(self.n_outputs)])
        self.units_on_a_path = int((self.trees[:, 1] + 1).sum()) * self.planes.shape[1]

    @functools.cached_property
    def by_feature(self) -> np.ndarray:
        """(nodes, features + 1, units), so that a sparse row's value meets all its weights in one load."""
        return np.ascontiguousarray(self.planes[:, :, : self.n_features + 1].transpose(0, 2, 1))

    def __call__(self, X: Matrix) -> np.ndarray:
        if X.ndim != 2 or X.shape[1] != self.n_features:
            raise FsregError(f"The tree takes rows of {self.n_features:,} features, not shape {X.shape}.")
        scores = self.dense(X) if isinstance(X, np.ndarray) else self._sparse(X.tocsr())
        if scores is None:
            raise FsregError("A row holds NaN, or a value that is infinite or too large. Make it finite.")
        return scores

    def shortcut(self, scale: np.ndarray, offset: np.ndarray) -> Callable[[np.ndarray], np.ndarray | None]:
        """Return a version of `dense` that computes f(x) * scale + offset."""
        scaled = copy.copy(self)
        scaled.affine = np.array([scale, offset], np.float64)
        return scaled.dense

    def dense(self, X: np.ndarray) -> np.ndarray | None:
        """Score dense rows, without checking their width. Return None if a value is not finite."""
        X = _for_kernel(X)
        scores = np.empty((len(X), self.n_outputs))
        if len(X) <= LANES:
            return scores if walk_dense(X, *self.layout, self.affine, scores) else None

        def walk(rows: slice) -> bool:
            return bool(walk_dense(X[rows], *self.layout, self.affine, scores[rows]))

        return (
            scores if in_parts(walk, len(X), len(X) * self.units_on_a_path * self.planes.shape[2]) else None
        )

    def _sparse(self, X: Any) -> np.ndarray | None:
        scores, planes = np.empty((X.shape[0], self.n_outputs)), self.by_feature
        offsets, columns = X.indptr.astype(np.int64), X.indices.astype(np.int32, copy=False)
        values = X.data.astype(np.float32, copy=False)

        def walk(rows: slice) -> bool:
            part = offsets[rows.start : rows.stop + 1], columns, values
            return bool(walk_sparse(part, planes, self.children, self.trees, self.affine, scores[rows]))

        return scores if in_parts(walk, len(scores), LANES * X.nnz * self.units_on_a_path) else None


class LDKLPredictor(Walker):
    def __init__(self, config: Any, weights: dict[str, np.ndarray], n_features: int, n_outputs: int) -> None:
        super().__init__(Tree.from_weights(weights, config.sigma))


def row_ns(walker: Walker, X: np.ndarray) -> float:
    """Time one thread on these dense rows, and return the best time in nanoseconds per row."""
    rows, scores = _for_kernel(X), np.empty((len(X), walker.n_outputs))
    walk = functools.partial(walk_dense, rows, *walker.layout, walker.affine, scores)
    return 1e9 * min(timeit.repeat(walk, number=1, repeat=20)) / len(rows)


def balanced_ns(depth: int, n_features: int, n_outputs: int) -> float:
    """`row_ns` of a balanced tree whose rows spread over all its leaves."""
    rng, nodes = np.random.default_rng(0), balanced(depth)
    planes = rng.standard_normal((len(nodes), 2 + n_outputs, n_features + 1), np.float32)
    X = rng.standard_normal((min(max(2**20 // n_features, LANES), 4096), n_features), np.float32)
    return row_ns(Walker(Tree(nodes, planes, 1.0)), X)
