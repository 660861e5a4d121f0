"""The smoothed tree that training sees.

    f(x) = sum over nodes k of I_k(x) tanh(sigma v_k.x) (w_k.x)

Nodes are numbered level by level: the children of k are 2k + 1 and, where theta_k.x > 0, 2k + 2. The
input layer's units are every theta, then every v, then for each node one w for each output.
"""

import torch
from torch import Tensor

from fsreg.models.base import Model, Shape
from fsreg.models.input_layer import InputLayer
from fsreg.models.ldkl.configs import LDKLConfig

# The share of the schedule after which routing is hard, so that w and v settle on the tree that predicts.
HARD_FROM = 0.9
# Side-information penalties grow with the sharpness and mean nothing under hard routing, so they get their own.
PENALTY_SHARPNESS = 1.0


def indicators(right: Tensor) -> Tensor:
    """I_k for every node, from each router's share for its right child: (rows, routers) -> (rows, nodes)."""
    levels = [right.new_ones(len(right), 1)]
    while (width := levels[-1].shape[1]) <= right.shape[1]:
        to_right = levels[-1] * right[:, width - 1 : 2 * width - 1]
        levels.append(torch.stack([levels[-1] - to_right, to_right], dim=2).flatten(1))
    return torch.cat(levels, dim=1)


class LDKL(Model):
    router_size: Tensor

    def __init__(self, config: LDKLConfig, shape: Shape) -> None:
        super().__init__()
        self.config = config
        routers, nodes = 2**config.depth - 1, 2 ** (config.depth + 1) - 1
        self.sections = [routers, nodes, nodes * shape.n_outputs]
        self.input = InputLayer(shape.n_features, sum(self.sections), spread=0.1 / shape.row_norm)
        with torch.no_grad():
            # Open gates: each node starts as a linear model and learns to bend.
            self.input.bias[routers : routers + nodes] = 1.0 / config.sigma
        # A running mean of |theta.x|. Detached, or the rows of a batch would affect each other.
        self.register_buffer("router_size", torch.full((routers,), 0.1))
        self.sharpness: float | None = 1.0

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

    def _tree(self, a: Tensor, sharpness: float | None) -> Tensor:
        """The tree at the given sharpness; None routes each row along one path."""
        theta, v, w = a.split(self.sections, dim=1)
        if sharpness is None:
            right = (theta > 0).to(a.dtype)
        else:
            right = torch.sigmoid(theta * (2 * sharpness / self.router_size))  # (1 + tanh(s theta.x)) / 2
        gates = indicators(right) * torch.tanh(self.config.sigma * v)
        return (gates.unsqueeze(2) * w.unflatten(1, (v.shape[1], -1))).sum(dim=1)
