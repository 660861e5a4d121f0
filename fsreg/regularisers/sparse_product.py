"""A fixed sparse matrix times a dense one that needs gradients."""

import contextlib
import warnings
from typing import Any

import torch
from scipy import sparse
from torch import Tensor, nn


class _Product(torch.autograd.Function):
    """PyTorch's own backward pass would transpose the matrix again at every step."""

    @staticmethod
    def forward(ctx: Any, dense: Tensor, matrix: Tensor, transpose: Tensor) -> Tensor:
        ctx.matrices = transpose, matrix
        # Autocast would lower the product to half precision, in the backward pass too if that runs inside it.
        device = "cuda" if dense.is_cuda else "cpu"
        is_mixed = torch.is_autocast_enabled(device)
        with torch.autocast(device, enabled=False) if is_mixed else contextlib.nullcontext():
            return matrix @ dense.contiguous()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _Product.apply(gradient, *ctx.matrices), None, None


class SparseProduct(nn.Module):
    def __init__(self, matrix: sparse.csr_array) -> None:
        super().__init__()
        self.matrix = matrix
        self._placed: dict[tuple[torch.dtype, torch.device], list[Tensor]] = {}

    def forward(self, dense: Tensor) -> Tensor:
        if dense.dtype in (torch.float16, torch.bfloat16):
            # PyTorch has no sparse product in half precision.
            return self.forward(dense.float()).to(dense.dtype)
        place = dense.dtype, dense.device
        if place not in self._placed:
            self._placed[place] = [_tensor(sparse.csr_array(m), *place) for m in (self.matrix, self.matrix.T)]
        return _Product.apply(dense, *self._placed[place])


def _tensor(matrix: sparse.csr_array, dtype: torch.dtype, device: torch.device) -> Tensor:
    parts = torch.tensor(matrix.indptr), torch.tensor(matrix.indices), torch.tensor(matrix.data)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
        return torch.sparse_csr_tensor(
            *parts, matrix.shape, dtype=dtype, device=device, check_invariants=False
        )
