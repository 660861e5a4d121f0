"""What the analytical and stochastic penalties share: pairs of similar features, and the output that they watch."""

from collections.abc import Callable

import torch
from scipy import sparse
from torch import Tensor, nn

from fsreg.models.base import Model
from fsreg.regularisers.base import Context, Regulariser
from fsreg.regularisers.configs import PairPenaltyConfig
from fsreg.similarity.laplacian import edges, with_unit_degree

Head = Callable[[Tensor], Tensor]


class Pairs(nn.Module):
    """The edges of a graph, each once."""

    ends: Tensor
    weight: Tensor
    cumulative: Tensor
    scale: Tensor

    def __init__(self, graph: sparse.csr_array, normalised: bool) -> None:
        super().__init__()
        i, j, weight, scale = (torch.tensor(part) for part in edges(graph, normalised))
        self.total = float(weight.sum(dtype=torch.float64))
        self.register_buffer("ends", torch.stack([i, j], dim=1).long(), persistent=False)
        self.register_buffer("weight", weight, persistent=False)
        # In float32 the running sum over a dense graph would stop growing.
        self.register_buffer("cumulative", weight.double().cumsum(0), persistent=False)
        self.register_buffer("scale", scale, persistent=False)

    def __len__(self) -> int:
        return len(self.ends)

    def draw(self, *shape: int) -> Tensor:
        """Pairs (*shape, 2), each drawn with probability S_ij / total."""
        points = torch.rand(shape, dtype=torch.float64, device=self.ends.device) * self.total
        return self.ends[torch.searchsorted(self.cumulative, points).clamp_max_(len(self) - 1)]


def watched(scores: Tensor, output: str) -> Tensor:
    if output == "scores":
        return scores
    return scores.softmax(dim=1) if output == "softmax" and scores.shape[1] > 1 else scores.sigmoid()


class PairPenalty(Regulariser):
    def __init__(self, config: PairPenaltyConfig, context: Context) -> None:
        super().__init__(config, context)
        self.output, self.normalised = config.output, config.laplacian == "normalised"
        self.graph = with_unit_degree(context.graph) if config.relative else context.graph
        self.pairs = Pairs(self.graph, self.normalised)
        self.weight = self.strength * (context.unit if config.relative else 1.0)

    def head(self, model: Model) -> Head:
        return lambda a: watched(model.smooth_head(a), self.output)
