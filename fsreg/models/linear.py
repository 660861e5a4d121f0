"""The linear model: an input layer and nothing else."""

from torch import Tensor

from fsreg.models.base import Model, Shape
from fsreg.models.configs import LinearConfig
from fsreg.models.input_layer import InputLayer


class Linear(Model):
    def __init__(self, config: LinearConfig, shape: Shape) -> None:
        super().__init__()
        self.input = InputLayer(shape.n_features, shape.n_outputs, spread=0.0)

    def head(self, a: Tensor) -> Tensor:
        return a
