"""Running rows through a sequence of fitted steps, in float64."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Matrix
from fsreg.data.preprocessing.alignment import Align
from fsreg.data.preprocessing.moments import Moments, row_blocks
from fsreg.data.preprocessing.steps import Scale, Step


def dense_chunks(
    steps: Sequence[Step], X: np.ndarray, batches: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """The rows after the steps, a few at a time. `batches` holds each row's code, which `Align` must know."""
    for rows in row_blocks(X):
        chunk = X[rows].astype(np.float64, order="C")
        for step in steps:
            if batches is not None and isinstance(step, Align):
                step.align(chunk, batches[rows], np.isnan(X[rows]))
            else:
                step.dense(chunk)
        yield chunk


def with_centred_cells(steps: Sequence[Step], X: sparse.csr_array) -> sparse.csr_array:
    """The same rows, which also store the zeros that centring will change. Only a table beside words has any."""
    if not (isinstance(last := steps[-1], Scale) and last.centre.any()):
        return X
    cells, n, centred = X.tocoo(), X.shape[0], np.flatnonzero(last.centre).astype(X.indices.dtype)
    rows = np.append(cells.row, np.arange(n, dtype=centred.dtype).repeat(len(centred)))
    columns = np.append(cells.col, np.tile(centred, n))
    return sparse.csr_array((np.pad(cells.data, (0, n * len(centred))), (rows, columns)), X.shape)


def sparse_values(steps: Sequence[Step], X: sparse.csr_array) -> np.ndarray:
    """`X.data` after the steps."""
    result = sparse.csr_array((X.data.astype(np.float64), X.indices, X.indptr), X.shape)
    for step in steps:
        step.sparse(result)
    return result.data


def moments_after(steps: Sequence[Step], X: Matrix) -> Moments:
    """The columns' moments after the steps. Those of sparse rows are about 0, which centring would fill in."""
    if isinstance(X, np.ndarray):
        return Moments.of(dense_chunks(steps, X))
    squares = np.bincount(X.indices, sparse_values(steps, X) ** 2, X.shape[1])
    return Moments(np.full(X.shape[1], X.shape[0]), np.zeros(X.shape[1]), np.sqrt(squares / X.shape[0]))


def batch_moments(
    steps: Sequence[Step], parts: Iterable[tuple[np.ndarray, np.ndarray]]
) -> dict[int, Moments]:
    """Each batch's moments after the steps, over the cells that were not empty. A part is rows and their codes."""
    found: dict[int, Moments] = {}
    for X, batches in parts:
        for rows, chunk in zip(row_blocks(X), dense_chunks(steps, X), strict=True):
            chunk[np.isnan(X[rows])] = np.nan
            for code in np.unique(batches[rows]).tolist():
                found[code] = Moments.of([chunk[batches[rows] == code]], found.get(code))
    return found
