"""Where models and regularisers meet (the seam): one affine map with a row of weights for each feature."""

from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parametrize

from fsreg.data.dataset import Matrix


class SparseRows(NamedTuple):
    """Rows in CSR form: row r has `values[offsets[r]:offsets[r + 1]]` in those `columns`."""

    columns: Tensor
    offsets: Tensor
    values: Tensor
    width: int

    def row_of_each_value(self) -> Tensor:
        return torch.repeat_interleave(self.offsets.diff())

    def to_dense(self) -> Tensor:
        dense = self.values.new_zeros(len(self.offsets) - 1, self.width)
        return dense.index_put((self.row_of_each_value(), self.columns), self.values, accumulate=True)


Rows: TypeAlias = Tensor | SparseRows


def as_rows(X: Matrix, dtype: torch.dtype = torch.float32, device: torch.device | None = None) -> Rows:
    if not isinstance(X, sparse.csr_array):
        return torch.as_tensor(np.require(X, requirements="W"), dtype=dtype, device=device)
    columns, offsets = (
        torch.tensor(part, dtype=torch.int64, device=device) for part in (X.indices, X.indptr)
    )
    return SparseRows(columns, offsets, torch.tensor(X.data, dtype=dtype, device=device), X.shape[1])


def multiply(x: Rows, weight: Tensor, sparse_gradient: bool = False) -> Tensor:
    """x W, for dense or sparse rows."""
    if isinstance(x, Tensor):
        return x @ weight
    return F.embedding_bag(
        x.columns,
        weight,
        x.offsets,
        mode="sum",
        sparse=sparse_gradient,
        # Under mixed precision, a parametrised weight is computed in half precision.
        per_sample_weights=x.values.to(weight.dtype),
        include_last_offset=True,
    )


class InputLayer(nn.Module):
    """a = xW + b, for dense or sparse rows x, with W of shape (features, units).

    Parameters
    ----------
    n_features, n_units : int
    spread : float
        The standard deviation of the initial weights.

    Examples
    --------
    >>> InputLayer(4, 3, spread=0.1)(torch.ones(2, 4)).shape
    torch.Size([2, 3])
    """

    def __init__(self, n_features: int, n_units: int, spread: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(n_features, n_units) * spread)
        self.bias = nn.Parameter(torch.zeros(n_units))
        #: Set by a solver whose optimiser can update only the rows of W that a step touched.
        self.sparse_gradient = False

    @property
    def is_row_wise(self) -> bool:
        """Whether a step costs only the rows of W that `forward` and `moves` touch."""
        return self.sparse_gradient and not parametrize.is_parametrized(self)

    def forward(self, x: Rows) -> Tensor:
        return multiply(x, self.weight, self.is_row_wise) + self.bias

    def moves(self, features: Tensor, steps: Tensor) -> Tensor:
        """(n, units): how `a` changes when, for each of n moves, the features (n, k) change by the steps (n, k)."""
        weight = self.weight
        return F.embedding_bag(
            features, weight, mode="sum", sparse=self.is_row_wise, per_sample_weights=steps.to(weight.dtype)
        )
