"""Diffusion: the prior lives in the parametrisation W = P U, with ordinary weight decay on U."""

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from fsreg.models.base import Model
from fsreg.models.input_layer import Rows
from fsreg.priors import diffusion
from fsreg.regularisers.base import Context, Regulariser
from fsreg.regularisers.configs import GaussianConfig
from fsreg.regularisers.gaussian_prior import decay_units, gaussian_prior
from fsreg.regularisers.l2 import head_norm
from fsreg.regularisers.sparse_product import SparseProduct


class TimesP(nn.Module):
    """U -> P U. U's first rows are the input layer's own, and covariates pass through as they are."""

    scale: Tensor
    vectors: Tensor
    sizes: Tensor | None

    def __init__(self, prior: diffusion.Diffusion, n_units: int) -> None:
        super().__init__()
        self.alpha, self.steps, self.times_adjacency = (
            prior.alpha,
            prior.steps,
            nn.Identity() if prior.adjacency is None else SparseProduct(prior.adjacency),
        )
        near, far = torch.tensor(prior.scale).tensor_split([len(prior.vectors)])
        self.register_buffer("scale", torch.where(near > 0, near, 1.0)[:, None], persistent=False)
        self.register_buffer("vectors", torch.tensor(prior.vectors) * far, persistent=False)
        self.register_buffer(
            "sizes", None if prior.sizes is None else torch.tensor(prior.sizes), persistent=False
        )
        self.low_rank = nn.Parameter(torch.zeros(len(far), n_units))

    def forward(self, U: Tensor) -> Tensor:
        smoothed = diffusion.diffuse(self.times_adjacency, U * self.scale, self.alpha, self.steps)
        W = torch.addmm(smoothed, self.vectors, self.low_rank)
        return W if self.sizes is None else W * self.sizes


class Diffusion(Regulariser):
    penalised: Tensor

    def __init__(self, config: GaussianConfig, context: Context) -> None:
        super().__init__(config, context)
        self.prior = gaussian_prior(config, context.prior, context.X, context.residuals)
        self.units = decay_units(config, context.unit, context.X.shape[0])
        self.register_buffer("penalised", torch.tensor(~context.prior.free).float(), persistent=False)

    def parametrise(self, model: Model) -> None:
        times_p = TimesP(self.prior, len(model.input.bias))
        # The penalty is on what enters P, which another regulariser may have parametrised already.
        times_p.register_forward_pre_hook(self._remember)
        parametrize.register_parametrization(model.input, "weight", times_p)

    def _remember(self, times_p: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        self.latest = [inputs[0], times_p.get_parameter("low_rank")]

    def penalty(self, model: Model, x: Rows, a: Tensor) -> Tensor:
        U, low_rank = self.latest
        size = self.penalised @ U.square().sum(dim=1) + low_rank.square().sum()
        return self.strength * (self.units[0] * size + self.units[1] * head_norm(model))
