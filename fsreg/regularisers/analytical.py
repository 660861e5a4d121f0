"""The analytical penalty: the mean over rows of Tr[J L J^T] (Mollaysa et al. 2017, eq. 8).

With a = xW + b and delta = d(output)/da, J = delta W^T, so nothing of size rows x outputs x features is built.
"""

import torch
from scipy import sparse
from torch import Tensor

from fsreg.models.base import Model
from fsreg.models.input_layer import InputLayer, Rows
from fsreg.models.opaque import IdentityLayer
from fsreg.priors.laplacian import laplacian
from fsreg.regularisers.base import Context
from fsreg.regularisers.configs import AnalyticalConfig
from fsreg.regularisers.pairs import Head, PairPenalty, Pairs, pair_graph
from fsreg.regularisers.sparse_product import SparseProduct


def head_jacobian(head: Head, a: Tensor, n_outputs: int, projections: int = 0) -> Tensor:
    """delta, stacked as (outputs * rows, units) by one backward pass over copies of `a`.

    With fewer `projections` than outputs, random signs combine the outputs, which leaves delta^T delta unbiased.
    """
    if 0 < projections < n_outputs:
        signs = torch.randint(2, (projections * len(a), n_outputs), device=a.device) * 2 - 1
        directions = signs.to(a.dtype) / projections**0.5
    else:
        directions = torch.eye(n_outputs, dtype=a.dtype, device=a.device).repeat_interleave(len(a), dim=0)
    copies = a.repeat(len(directions) // len(a), 1).requires_grad_()
    return torch.autograd.grad(head(copies), copies, directions, create_graph=True)[0]


def exact_trace(delta: Tensor, layer: InputLayer, times_laplacian: SparseProduct) -> Tensor:
    """Tr[delta (W^T L W) delta^T], by way of whichever of W and J^T has fewer columns."""
    if isinstance(layer, IdentityLayer):
        return (delta.T * times_laplacian(delta.T)).sum()
    if len(delta) < delta.shape[1]:
        jacobian = layer.weight @ delta.T
        return (jacobian * times_laplacian(jacobian)).sum()
    return ((delta @ (layer.weight.T @ times_laplacian(layer.weight))) * delta).sum()


def sampled_trace(delta: Tensor, layer: InputLayer, pairs: Pairs, count: int) -> Tensor:
    """An unbiased estimate of the same trace from `count` edges, whatever the size of the graph."""
    ends = pairs.draw(count)
    steps = pairs.scale.take(ends).to(delta.dtype)
    steps[:, 1].neg_()
    differences = layer.moves(ends, steps)
    if len(delta) < delta.shape[1]:
        return (delta @ differences.T).square().sum() * (pairs.total / count)
    return ((delta.T @ delta) * (differences.T @ differences)).sum() * (pairs.total / count)


class Analytical(PairPenalty):
    def __init__(self, config: AnalyticalConfig, context: Context) -> None:
        super().__init__(config, context)
        # With sparse rows, the two rows of W that each edge touches are most of a step's cost.
        usual = 256 if sparse.issparse(context.X) else 512
        self.edges = usual if isinstance(config.edges, str) else config.edges
        self.projections, self.n_outputs = config.projections, context.residuals.shape[1]
        self.times_laplacian = None
        if not 0 < self.edges < len(self.pairs):
            self.times_laplacian = SparseProduct(laplacian(pair_graph(config, context), self.normalised))

    def penalty(self, model: Model, x: Rows, a: Tensor) -> Tensor:
        delta = head_jacobian(self.head(model), a, self.n_outputs, self.projections)
        if self.times_laplacian is None:
            return sampled_trace(delta, model.input, self.pairs, self.edges) * (self.weight / len(a))
        return exact_trace(delta, model.input, self.times_laplacian) * (self.weight / len(a))
