"""The multi-layer perceptron."""

import itertools

from torch import Tensor, nn

from fsreg.models.base import Model, Shape
from fsreg.models.configs import INITIAL_ACTIVATION, MLPConfig
from fsreg.models.input_layer import InputLayer

ACTIVATIONS: dict[str, type[nn.Module]] = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
    "softplus": nn.Softplus,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "elu": nn.ELU,
    "identity": nn.Identity,
}


class MLP(Model):
    def __init__(self, config: MLPConfig, shape: Shape) -> None:
        super().__init__()
        self.input = InputLayer(shape.n_features, config.hidden[0], INITIAL_ACTIVATION / shape.row_norm)
        widths = [*config.hidden, shape.n_outputs]
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in itertools.pairwise(widths))
        self.activation = ACTIVATIONS[config.activation]()
        # Idle until the dropout regulariser gives it a rate.
        self.dropout = nn.Dropout(0.0)
        for name, parameter in self.layers.named_parameters():
            (nn.init.xavier_uniform_ if name.endswith("weight") else nn.init.zeros_)(parameter)
        if config.init == "glorot":
            nn.init.xavier_uniform_(self.input.weight)

    def head(self, a: Tensor) -> Tensor:
        for layer in self.layers:
            a = layer(self.dropout(self.activation(a)))
        return a

    def smooth_head(self, a: Tensor) -> Tensor:
        for layer in self.layers:
            a = layer(self.activation(a))
        return a
