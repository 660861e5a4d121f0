"""The side-information penalties for your own PyTorch loop and any module.

The module must treat the rows of a batch independently, so put batch normalisation in eval mode.
"""

from collections.abc import Callable

import torch
from scipy import sparse
from torch import Tensor

from fsreg.errors import FsregError
from fsreg.models.opaque import IdentityLayer
from fsreg.priors.laplacian import edges, laplacian
from fsreg.regularisers import stochastic
from fsreg.regularisers.pairs import Pairs
from fsreg.regularisers.sparse_product import SparseProduct

__all__ = ["jacobian_laplacian", "stochastic_penalty"]

Module = Callable[[Tensor], Tensor]


def jacobian_laplacian(
    module: Module, x: Tensor, graph: sparse.sparray, *, normalised: bool = False
) -> Tensor:
    """The mean over rows of Tr[J L J^T], exactly (Mollaysa et al. 2017, eq. 8, with each pair counted once).

    J is the Jacobian of whatever the module returns for a row of `x`, whose dimensions after the first
    hold the d features. `graph` is the symmetric d x d similarity S, and L = D - S, or D^-1/2 (D - S) D^-1/2.

    >>> layer = torch.nn.Linear(2, 1)
    >>> _ = layer.weight.data.copy_(torch.tensor([[1.0, 4.0]]))
    >>> jacobian_laplacian(layer, torch.zeros(5, 2), sparse.csr_array([[0, 2], [2, 0]])).item()  # 2 (1 - 4)^2
    18.0
    """
    times_laplacian = SparseProduct(laplacian(_checked(graph, x), normalised))
    keep_graph = torch.is_grad_enabled()
    # Validation loops switch gradients off, and the Jacobian needs them.
    with torch.inference_mode(False), torch.enable_grad():
        x = x.to_dense().clone().requires_grad_()
        rows = [
            torch.autograd.grad(output.sum(), x, retain_graph=True, create_graph=keep_graph)[0].flatten(1)
            for output in module(x).reshape(len(x), -1).unbind(dim=1)
        ]
    jacobian = torch.cat(rows).T
    return (jacobian * times_laplacian(jacobian)).sum() / len(x)


def stochastic_penalty(
    module: Module, x: Tensor, graph: sparse.sparray, *, p: int = 5, c: float = 1.0, normalised: bool = False
) -> Tensor:
    """An unbiased estimate of eq. 10, as a mean over rows, from `p` pairs for each row and steps up to `c`.

    As c shrinks it tends to c^2 times `jacobian_laplacian`, for a smooth module.
    """
    if p < 1 or c <= 0:
        raise FsregError(f"p={p} and c={c} must be positive.")
    pairs = Pairs(edges(_checked(graph, x), normalised)).to(x.device)
    rows = x.to_dense().flatten(1)

    def head(flat: Tensor) -> Tensor:
        return module(flat.unflatten(1, x.shape[1:])).reshape(len(flat), -1)

    if not len(pairs):
        return head(rows).sum() * 0
    return stochastic.stochastic_penalty(head, rows, IdentityLayer(rows.shape[1]).to(rows), pairs, p, c)


def _checked(graph: sparse.sparray, x: Tensor) -> sparse.csr_array:
    graph, d = sparse.csr_array(graph, dtype=float), x.shape[1:].numel()
    if x.ndim < 2 or graph.shape != (d, d):
        raise FsregError(f"graph has shape {graph.shape}, but x of shape {tuple(x.shape)} needs ({d}, {d}).")
    if graph.min() < 0:
        raise FsregError("graph has negative entries. Give the similarity S, not its Laplacian.")
    if abs(graph - graph.T).max() > 1e-6 * graph.max():
        raise FsregError("graph is not symmetric. Give (S + S.T) / 2.")
    return graph
