"""The smoothed tree that training sees.

    f(x) = sum over nodes k of I_k(x) tanh(sigma v_k.x) (w_k.x)

Nodes are numbered level by level: the children of k are 2k + 1 and, where theta_k.x > 0, 2k + 2. The
input layer's units are every router's theta, then every v, then for each node one w for each output.
Several trees are summed, and their nodes follow one another.
"""

import numpy as np
import torch
from torch import Tensor

from fsreg.errors import FsregError
from fsreg.inference.ldkl.tree import balanced, levels_of, parents_of, routers_of
from fsreg.ldkl.configs import HARD_FROM, LDKLConfig
from fsreg.ldkl.pace import paces
from fsreg.models.base import Model, Shape
from fsreg.models.input_layer import InputLayer

# Side-information penalties grow with the sharpness and mean nothing under hard routing, so they get their own.
PENALTY_SHARPNESS = 1.0


def pace(nodes: np.ndarray, shape: Shape) -> np.ndarray:
    """A factor for each unit of the input layer."""
    theta, v, w = paces(nodes, shape.n_rows or np.inf, shape.n_features).T
    return np.concatenate([theta[routers_of(nodes)], v, np.repeat(w / np.sum(nodes == 0), shape.n_outputs)])


class LDKL(Model):
    """A balanced tree or, given `nodes`, those of its nodes that pruning or growing has left."""

    router_size: Tensor
    pace: Tensor
    turns: Tensor
    parents: Tensor
    places: Tensor

    def __init__(self, config: LDKLConfig, shape: Shape, nodes: np.ndarray | None = None) -> None:
        super().__init__()
        if config.grow and nodes is None:
            raise FsregError(
                "model.grow needs LDKL's own solver: reg=none or reg=l2, and no trainer.* key. "
                "For survival or targets with gaps, grow the tree with fsreg distil."
            )
        self.config = config
        self.nodes = balanced(int(config.depth), config.fewest_trees) if nodes is None else nodes
        self._index_tree()
        routers = int(routers_of(self.nodes).sum())
        self.sections = [routers, len(self.nodes), len(self.nodes) * shape.n_outputs]
        self.input = InputLayer(shape.n_features, sum(self.sections), spread=0.1 / shape.row_norm)
        self.register_buffer("pace", torch.tensor(pace(self.nodes, shape)).float(), persistent=False)
        with torch.no_grad():
            # Open gates: each node starts as a linear model and learns to bend.
            self.input.bias[routers : routers + len(self.nodes)] = 1.0 / config.sigma
            self.input.bias.div_(self.pace)
        # A running mean of |theta.x|. Detached, or the rows of a batch would affect each other.
        self.register_buffer("router_size", torch.full((routers,), 0.1))
        self.sharpness: float | None = 1.0

    def _index_tree(self) -> None:
        """Below the roots, level by level: the place of each node's parent on its level, and the turn from it."""
        nodes, levels, routers = self.nodes, levels_of(self.nodes), routers_of(self.nodes)
        order, counts = np.argsort(levels, kind="stable"), np.bincount(levels)
        places, lower = np.argsort(order), order[counts[0] :]
        above = parents_of(nodes)[lower]
        parents = places[above] - (np.cumsum(counts) - counts)[levels[above]]
        turns = np.cumsum(routers)[above] - 1 + routers.sum() * (1 - nodes[lower] % 2)
        for name, indices in (("parents", parents), ("turns", turns), ("places", places)):
            self.register_buffer(name, torch.tensor(indices), persistent=False)
        self.n_trees, *self.widths = counts.tolist()

    def weights(self) -> dict[str, np.ndarray]:
        weights, factors = super().weights(), self.pace.cpu().numpy()
        paced = {name: weights[name] * factors for name in ("input.weight", "input.bias")}
        return weights | paced | {"nodes": self.nodes}

    def own_penalty(self) -> Tensor | float:
        # Each tree is penalised at the size that it would have alone.
        lambdas = self.config.lambda_theta, self.config.lambda_v, self.config.lambda_w * self.n_trees**2
        if not any(lambdas):
            return 0.0
        parts = (self.input.weight * self.pace).split(self.sections, dim=1)
        return sum(strength / 2 * part.square().sum() for strength, part in zip(lambdas, parts, strict=True))

    def anneal(self, progress: float) -> None:
        self.sharpness = self.config.sharpness ** (progress / HARD_FROM) if progress < HARD_FROM else None

    def head(self, a: Tensor) -> Tensor:
        if not self.training:
            return self._tree(a, None)
        size = a.detach()[:, : self.sections[0]].abs().mean(dim=0)
        self.router_size = torch.lerp(self.router_size, size, 0.1).clamp_min(1e-6)
        return self._tree(a, self.sharpness)

    def smooth_head(self, a: Tensor) -> Tensor:
        return self._tree(a, PENALTY_SHARPNESS)

    def indicators(self, right: Tensor) -> Tensor:
        """I_k for every node, from each router's share for its right child: (rows, routers) -> (rows, nodes)."""
        shares = torch.cat([1 - right, right], dim=1).index_select(1, self.turns)
        levels = [right.new_ones(len(right), self.n_trees)]
        if self.widths:
            for parents, share in zip(
                self.parents.split(self.widths), shares.split(self.widths, dim=1), strict=True
            ):
                levels.append(levels[-1].index_select(1, parents) * share)
        by_level = torch.cat(levels, dim=1)
        return by_level if self.n_trees == 1 else by_level.index_select(1, self.places)

    def _tree(self, a: Tensor, sharpness: float | None) -> Tensor:
        """The tree at the given sharpness; None routes each row along one path."""
        theta, v, w = (a * self.pace).split(self.sections, dim=1)
        if sharpness is None:
            right = (theta > 0).to(a.dtype)
        else:
            right = (1 + torch.tanh(theta * (sharpness / self.router_size))) / 2
        gates = self.indicators(right) * torch.tanh(self.config.sigma * v)
        return (gates.unsqueeze(2) * w.unflatten(1, (v.shape[1], -1))).sum(dim=1)
