"""Weight decay."""

import numpy as np
import torch
from torch import Tensor

from fsreg.models.base import Model
from fsreg.models.input_layer import InputLayer, Rows
from fsreg.models.opaque import IdentityLayer
from fsreg.regularisers.base import Context, Regulariser
from fsreg.regularisers.configs import L2Config
from fsreg.regularisers.gaussian_prior import decay_units, gaussian_prior

# Rows of W that stand in for all of them where a step touches only some.
SAMPLED_ROWS = 256


def head_norm(model: Model) -> Tensor | float:
    """The sum of the squared weights outside the input layer, biases aside."""
    weights = (p for name, p in model.named_parameters() if p.ndim > 1 and not name.startswith("input."))
    return sum(weight.square().sum() for weight in weights)


def input_norm(layer: InputLayer, precision: Tensor) -> Tensor | float:
    """The sum over features of precision |w|^2 or, so that a row-wise step stays so, an unbiased estimate of it."""
    if isinstance(layer, IdentityLayer):
        return 0.0
    if not layer.is_row_wise or len(precision) <= SAMPLED_ROWS:
        return precision @ layer.weight.square().sum(dim=1)
    features = torch.randint(len(precision), (SAMPLED_ROWS, 1), device=precision.device)
    return layer.moves(features, precision[features].sqrt()).square().sum() * (len(precision) / SAMPLED_ROWS)


class L2(Regulariser):
    precision: Tensor

    def __init__(self, config: L2Config, context: Context) -> None:
        super().__init__(config, context)
        self.units = decay_units(config, context.unit, context.X.shape[0])
        scale = gaussian_prior(config, context.prior, context.X, context.residuals).scale
        self.register_buffer(
            "precision", torch.tensor(np.where(scale > 0, scale, np.inf) ** -2), persistent=False
        )

    def penalty(self, model: Model, x: Rows, a: Tensor) -> Tensor | float:
        first = input_norm(model.input, self.precision)
        return self.strength * (self.units[0] * first + self.units[1] * head_norm(model))
