"""Swap: eq. 1 of Mollaysa et al. with the steps that sparse counts really take, a feature's whole value."""

import torch
from scipy import sparse
from torch import Tensor, nn

from fsreg.models.base import Model
from fsreg.models.input_layer import Rows
from fsreg.regularisers.base import Context, Regulariser
from fsreg.regularisers.configs import SwapConfig


class Neighbours(nn.Module):
    starts: Tensor
    targets: Tensor
    cumulative: Tensor

    def __init__(self, graph: sparse.csr_array) -> None:
        super().__init__()
        weights = torch.tensor(graph.data, dtype=torch.float64)
        self.register_buffer("starts", torch.tensor(graph.indptr).long(), persistent=False)
        self.register_buffer("targets", torch.tensor(graph.indices).long(), persistent=False)
        self.register_buffer(
            "cumulative", torch.cat([weights.new_zeros(1), weights.cumsum(0)]), persistent=False
        )

    def destinations(self, features: Tensor, rate: float) -> Tensor:
        """Each feature itself or, at this rate, a neighbour drawn in proportion to S. An isolated one stays."""
        first, end = self.starts[features], self.starts[features + 1]
        moves = (torch.rand(features.shape, device=features.device) < rate) & (end > first)
        low, high = self.cumulative[first[moves]], self.cumulative[end[moves]]
        edge = (
            torch.searchsorted(self.cumulative, torch.lerp(low, high, torch.rand_like(low)), right=True) - 1
        )
        return features.masked_scatter(moves, self.targets[torch.minimum(edge, end[moves] - 1)])


def swap(x: Rows, neighbours: Neighbours, rate: float) -> Rows:
    """The rows with some features' values added to a neighbour's instead. Each row keeps its sum."""
    if isinstance(x, Tensor):
        features = torch.arange(x.shape[1], device=x.device).expand_as(x)
        return torch.zeros_like(x).scatter_add_(1, neighbours.destinations(features, rate), x)
    return x._replace(columns=neighbours.destinations(x.columns, rate))


class Swap(Regulariser):
    def __init__(self, config: SwapConfig, context: Context) -> None:
        super().__init__(config, context)
        self.consistency = config.consistency
        self.neighbours = Neighbours(context.graph)

    def augment(self, x: Rows) -> Rows:
        return x if self.consistency else swap(x, self.neighbours, self.strength)

    def penalty(self, model: Model, x: Rows, a: Tensor) -> Tensor | float:
        if not self.consistency:
            return 0.0
        change = model.smooth_head(model.input(swap(x, self.neighbours, self.strength))) - model.smooth_head(
            a
        )
        return self.consistency * change.square().sum(dim=1).mean()
