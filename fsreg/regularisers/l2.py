"""Weight decay."""

import torch
from torch import Tensor

from fsreg.models.base import Model
from fsreg.models.input_layer import Rows
from fsreg.models.opaque import IdentityLayer
from fsreg.regularisers.base import Context, Regulariser
from fsreg.regularisers.configs import L2Config


def head_norm(model: Model) -> Tensor | float:
    """The sum of the squared weights outside the input layer, biases aside."""
    weights = (p for name, p in model.named_parameters() if p.ndim > 1 and not name.startswith("input."))
    return sum(weight.square().sum() for weight in weights)


def input_norm(weight: Tensor, free: Tensor) -> Tensor:
    """The sum of the squared weights of an input layer, but for the rows of the features `free`."""
    return weight.square().sum() - weight[free].square().sum() if len(free) else weight.square().sum()


class L2(Regulariser):
    free: Tensor

    def __init__(self, config: L2Config, context: Context) -> None:
        super().__init__(config, context)
        self.register_buffer("free", torch.tensor(context.prior.free.nonzero()[0]), persistent=False)
        # The head's inputs are of size 1 whatever the data, so its unit depends on the number of rows alone.
        self.units = (context.unit, 1 / context.X.shape[0]) if config.relative else (1.0, 1.0)

    def penalty(self, model: Model, x: Rows, a: Tensor) -> Tensor | float:
        first = 0.0 if isinstance(model.input, IdentityLayer) else input_norm(model.input.weight, self.free)
        return self.strength * (self.units[0] * first + self.units[1] * head_norm(model))
