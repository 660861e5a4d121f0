"""Dropout (Srivastava et al. 2014), on the features and on whatever `nn.Dropout` a model offers."""

import torch
from torch import Tensor, nn

from fsreg.models.base import Model
from fsreg.models.input_layer import Rows
from fsreg.regularisers.base import Context, Regulariser
from fsreg.regularisers.configs import DropoutConfig


def drop(values: Tensor, rate: Tensor) -> Tensor:
    """Each value is zeroed at its rate, and the rest grow so that the mean stays."""
    return values * (torch.rand_like(values) >= rate) / (1 - rate)


class Dropout(Regulariser):
    rates: Tensor

    def __init__(self, config: DropoutConfig, context: Context) -> None:
        super().__init__(config, context)
        self.features, self.hidden = config.features, config.hidden
        self.register_buffer("rates", self.strength * torch.tensor(~context.prior.free), persistent=False)

    def parametrise(self, model: Model) -> None:
        for module in model.modules():
            if self.hidden and isinstance(module, nn.Dropout):
                module.p = self.strength

    def augment(self, x: Rows) -> Rows:
        if not self.features:
            return x
        if isinstance(x, Tensor):
            return drop(x, self.rates)
        return x._replace(values=drop(x.values, self.rates[x.columns]))
