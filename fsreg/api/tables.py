"""The forms that `X` may take: documents, a frame, an array or a sparse matrix."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array


def is_text(X: Any) -> bool:
    """True for a list, a series or a one-dimensional array of documents."""
    is_flat = isinstance(X, list | tuple) or (getattr(X, "ndim", 0) == 1 and not sparse.issparse(X))
    return is_flat and any(isinstance(item, str) for item in X)


def as_rows(X: Any, least: int = 1) -> Any:
    """A pandas frame as it is, since it may hold categories, and any other table as an array or a CSR matrix."""
    if hasattr(X, "iloc") and X.ndim == 2 and X.shape[0] >= least and X.shape[1]:
        return X
    # The featuriser refuses what is not finite, with its row and column.
    rows = check_array(
        X,
        accept_sparse="csr",
        dtype=[np.float64, np.float32],
        ensure_all_finite=False,
        ensure_min_samples=least,
        input_name="X",
    )
    return sparse.csr_array(rows) if sparse.issparse(rows) else rows
