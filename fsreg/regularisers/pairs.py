"""What the analytical and stochastic penalties share: pairs of similar features, and the output that they watch."""

import math
from collections.abc import Callable

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from fsreg.models.base import Model
from fsreg.priors.laplacian import Edges, edges, with_unit_degree
from fsreg.regularisers.base import Context, Regulariser
from fsreg.regularisers.configs import PairPenaltyConfig

Head = Callable[[Tensor], Tensor]
# Whole numbers, because a running sum in the model's precision would stop growing over a dense graph.
TICKETS = 2**52


class Pairs(nn.Module):
    """The edges of a graph, each once."""

    ends: Tensor
    cumulative: Tensor
    scale: Tensor

    def __init__(self, edges: Edges) -> None:
        super().__init__()
        self.total = float(edges.weight.sum(dtype=np.float64))
        cumulative = edges.weight.cumsum(dtype=np.float64) * (TICKETS / (self.total or 1.0))
        ends = np.stack([edges.i, edges.j], axis=1, dtype=np.int64)
        self.register_buffer("ends", torch.from_numpy(ends), persistent=False)
        self.register_buffer("cumulative", torch.from_numpy(cumulative).long(), persistent=False)
        self.register_buffer("scale", torch.tensor(edges.scale), persistent=False)

    def __len__(self) -> int:
        return len(self.ends)

    def draw(self, *shape: int) -> Tensor:
        """Pairs (*shape, 2), each drawn with probability S_ij / total."""
        tickets = torch.randint(TICKETS, (math.prod(shape),), device=self.ends.device)
        drawn = torch.searchsorted(self.cumulative, tickets).clamp_max_(len(self) - 1)
        return self.ends.index_select(0, drawn).unflatten(0, shape)


def watched(scores: Tensor, output: str) -> Tensor:
    if output == "scores":
        return scores
    return scores.softmax(dim=1) if output == "softmax" and scores.shape[1] > 1 else scores.sigmoid()


def pair_graph(config: PairPenaltyConfig, context: Context) -> sparse.csr_array:
    return with_unit_degree(context.graph) if config.relative else context.graph


class PairPenalty(Regulariser):
    def __init__(self, config: PairPenaltyConfig, context: Context) -> None:
        super().__init__(config, context)
        self.output, self.normalised = config.output, config.laplacian == "normalised"
        # A dense graph's edges take longer to list than a short fit does.
        key = "edges", config.relative, self.normalised
        self.pairs = Pairs(
            context.prior.derive(key, lambda: edges(pair_graph(config, context), self.normalised))
        )
        self.weight = self.strength * (context.unit if config.relative else 1.0)

    def head(self, model: Model) -> Head:
        return lambda a: watched(model.smooth_head(a), self.output)
