"""Any `nn.Module` behind the seam, at the price of dense rows."""

import torch
from torch import Tensor, nn

from fsreg.models.base import Model, Shape
from fsreg.models.configs import ModelConfig
from fsreg.models.input_layer import InputLayer, Rows


class IdentityLayer(InputLayer):
    """a = x: an input layer whose W is the identity, which is never stored."""

    def __init__(self, n_features: int) -> None:
        nn.Module.__init__(self)
        self.n_features = n_features
        # Unused, but it follows the module's device and precision.
        self.register_buffer("bias", torch.zeros(()), persistent=False)

    def forward(self, x: Rows) -> Tensor:
        return x if isinstance(x, Tensor) else x.to_dense()

    def moves(self, features: Tensor, steps: Tensor) -> Tensor:
        return steps.new_zeros(len(steps), self.n_features).scatter_add_(1, features, steps)


class Opaque(Model):
    """A module without the seam. All of it is the head, so the penalties differentiate it by autograd."""

    def __init__(self, module: nn.Module, n_features: int) -> None:
        super().__init__()
        self.input = IdentityLayer(n_features)
        self.module = module

    def head(self, a: Tensor) -> Tensor:
        return self.module(a).reshape(len(a), -1)


def build_model(config: ModelConfig, shape: Shape) -> Model:
    module = config.build(shape)
    return module if isinstance(module, Model) else Opaque(module, shape.n_features)
