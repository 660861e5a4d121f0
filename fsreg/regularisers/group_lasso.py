"""The group lasso on the rows of W, with exact zeros under any gradient optimiser.

The optimiser moves U, and the model sees V, which is U with each group shrunk towards zero by a threshold.
The loss's gradient passes straight through to U, and the penalty's is that of its Moreau envelope. Where the
two cancel, V is a stationary point of the penalised objective (Robinson's normal map).
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from fsreg.models.base import Model
from fsreg.models.input_layer import Rows
from fsreg.priors.groups import Groups
from fsreg.regularisers.base import Context, Regulariser
from fsreg.regularisers.configs import GroupLassoConfig
from fsreg.regularisers.l2 import head_norm

# The threshold of a lone feature, for rows of length 1: a few of Adam's steps, so that noise does not cross it.
THRESHOLD = 0.1


class SumOfCopies(nn.Module):
    """W from the groups' copies. The input layer's own weights remain only for covariates."""

    features: Tensor
    owner: Tensor
    thresholds: Tensor
    free: Tensor

    def __init__(self, groups: Groups, free: np.ndarray, weight: Tensor, threshold: float) -> None:
        super().__init__()
        self.register_buffer("features", torch.tensor(groups.features).long(), persistent=False)
        self.register_buffer("owner", torch.tensor(groups.group_of_each_copy), persistent=False)
        self.register_buffer("thresholds", threshold * torch.tensor(groups.weights).float(), persistent=False)
        self.register_buffer("free", torch.tensor(free)[:, None], persistent=False)
        self.copies = nn.Parameter(weight.detach()[self.features])

    def norms(self) -> Tensor:
        squares = self.copies.square().sum(dim=1)
        floor = max(1e-30, torch.finfo(squares.dtype).tiny)
        return (
            squares.new_zeros(len(self.thresholds)).index_add(0, self.owner, squares).clamp_min(floor).sqrt()
        )

    def forward(self, weight: Tensor) -> Tensor:
        with torch.no_grad():
            shrunk = self.copies * (1 - self.thresholds / self.norms()).clamp_min(0)[self.owner, None]
        return (weight * self.free).index_add(0, self.features, shrunk + (self.copies - self.copies.detach()))

    def envelope(self) -> Tensor:
        """The sum over groups of threshold * |V|, plus half of |U - V|^2."""
        norms = self.norms()
        inside = torch.minimum(norms, self.thresholds)
        return (inside * (norms - inside / 2)).sum()


class GroupLasso(Regulariser):
    def __init__(self, config: GroupLassoConfig, context: Context) -> None:
        super().__init__(config, context)
        self.groups, self.free = Groups.of(context.prior, config.uses_prior), context.prior.free
        n = context.X.shape[0]
        # A strength of 1 is the least at which a linear model keeps no feature.
        self.weight = (
            self.strength * float(self.groups.pull(context.X.T @ context.residuals).max(initial=0)) / n
        )
        self.threshold, self.head_decay = THRESHOLD / (context.unit * n) ** 0.5, 1 / n

    def parametrise(self, model: Model) -> None:
        self.sum_of_copies = [SumOfCopies(self.groups, self.free, model.input.weight, self.threshold)]
        parametrize.register_parametrization(model.input, "weight", self.sum_of_copies[0])

    def penalty(self, model: Model, x: Rows, a: Tensor) -> Tensor:
        # Without some decay, a head would grow to make up for whatever the input layer gives away.
        return self.sum_of_copies[0].envelope() * (
            self.weight / self.threshold
        ) + self.head_decay * head_norm(model)
