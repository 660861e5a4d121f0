"""Copying and preprocessing a large dense matrix on every core."""

from collections.abc import Callable

import numpy as np

from fsreg.data.dataset import Matrix
from fsreg.data.preprocessing.pipeline import Preprocessing

# Fewer values than this are not worth importing numba, which knows the number of threads.
LARGE = 8_000_000
BLOCK_CELLS = 1 << 18


def _filled(result: np.ndarray, block: Callable[[slice], np.ndarray]) -> np.ndarray:
    from fsreg.inference.ldkl.threads import in_parts

    size = max(BLOCK_CELLS // result.shape[1], 16)

    def fill(part: slice) -> bool:
        for start in range(0, len(result), size)[part]:
            result[start : start + size] = block(slice(start, start + size))
        return True

    in_parts(fill, -(-len(result) // size), result.size)
    return result


def taken(X: Matrix, rows: np.ndarray) -> Matrix:
    """`X[rows]`."""
    if not isinstance(X, np.ndarray) or len(rows) * X.shape[1] < LARGE:
        return X[rows]
    return _filled(np.empty((len(rows), X.shape[1]), X.dtype), lambda part: X[rows[part]])


def transformed(steps: Preprocessing, X: Matrix, batches: np.ndarray | None) -> Matrix:
    """`steps.transform(X, batches)`."""
    if not isinstance(X, np.ndarray) or X.size < LARGE or batches is not None or steps.is_identity:
        return steps.transform(X, batches)
    return _filled(np.empty(X.shape, np.float32), lambda part: steps.transform(X[part]))
