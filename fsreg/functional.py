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
    """The analytical penalty: the mean over rows of Tr[J L J^T], computed exactly.

    J is the Jacobian of the module's outputs for one row, and L is the graph's Laplacian. This is equation 8 of
    Mollaysa et al. (2017), with each pair of features counted once. It takes a backward pass for each output.

    Parameters
    ----------
    module : callable
        Maps a batch to outputs of shape (n_rows, ...).
    x : Tensor of shape (n_rows, ...)
        The batch. Its dimensions after the first hold the features.
    graph : sparse array of shape (n_features, n_features)
        The similarities S, which must be symmetric and not negative.
    normalised : bool, default=False
        Use L = D^-1/2 (D - S) D^-1/2 instead of L = D - S, so that features with many edges do not dominate.

    Returns
    -------
    Tensor of shape ()
        The penalty. Multiply it by a strength and add it to your loss.

    Examples
    --------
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
    """The stochastic penalty: how much the outputs change when value moves between similar features.

    This is an unbiased estimate of equation 10 of Mollaysa et al. (2017), as a mean over rows. For a smooth module,
    it tends to c^2 times `jacobian_laplacian` as c shrinks.

    Parameters
    ----------
    module, x, graph, normalised
        As for `jacobian_laplacian`.
    p : int, default=5
        The number of edges drawn for each row, with PyTorch's random generator.
    c : float, default=1.0
        How much value moves along an edge, in the features' units.

    Returns
    -------
    Tensor of shape ()
        The penalty. Multiply it by a strength and add it to your loss.

    Examples
    --------
    >>> graph = sparse.csr_array([[0, 2], [2, 0]])
    >>> penalty = stochastic_penalty(lambda x: x @ torch.tensor([1.0, 4.0]), torch.zeros(5, 2), graph, c=0.5)
    >>> round(penalty.item(), 3)  # 0.5^2 * 2 * (1 - 4)^2
    4.5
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
