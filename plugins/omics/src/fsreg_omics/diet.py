"""Diet Networks (Romero et al. 2017), without the paper's optional reconstruction of the input."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn.utils import parametrize

from fsreg.plugins import InputLayer, Model, Prior, Shape
from fsreg_omics.configs import DietConfig


class DietNetwork(Model):
    def __init__(self, config: DietConfig, shape: Shape) -> None:
        super().__init__()
        self.input = InputLayer(shape.n_features, config.units, spread=0.1 / shape.row_norm)
        self.output = nn.Linear(config.units, shape.n_outputs)
        # fsreg folds a parametrisation into W after training, so the saved model needs no side-information.
        if shape.prior is not None:
            generator = Generator(config, embedding(shape.prior, config.dimensions), shape.row_norm)
            parametrize.register_parametrization(self.input, "weight", generator)

    def head(self, a: Tensor) -> Tensor:
        return self.output(a.tanh())


class Generator(nn.Module):
    """A row of W from each row of Z. Only the features that Z does not describe keep weights of their own."""

    Z: Tensor
    unknown: Tensor

    def __init__(self, config: DietConfig, Z: Tensor, row_norm: float) -> None:
        super().__init__()
        # The optimiser expects every parameter of an input layer to be of size 1 / row_norm.
        self.register_buffer("Z", Z * row_norm, persistent=False)
        self.register_buffer("unknown", torch.where(~Z.any(dim=1))[0], persistent=False)
        self.first = nn.Parameter(torch.randn(Z.shape[1], config.generator_units) / row_norm)
        self.second = nn.Parameter(torch.randn(config.generator_units, config.units) * 0.1 / row_norm)

    def forward(self, own: Tensor) -> Tensor:
        generated = (self.Z @ self.first).tanh() @ self.second / len(self.second) ** 0.5
        return generated.index_copy(0, self.unknown, own)

    def right_inverse(self, weight: Tensor) -> Tensor:
        return weight[self.unknown]


def embedding(prior: Prior, dimensions: int) -> Tensor:
    """Z, with rows of length 1 or 0: a feature's vector, or else its sets, or else its neighbourhood in the graph."""
    Z = prior.vectors if prior.vectors is not None else prior.sets
    if Z is None:
        assert prior.graph is not None
        Z = prior.graph + sparse.diags_array(prior.graph.max(axis=1).toarray())
    if Z.shape[1] > dimensions:
        Z = Z @ torch.randn(Z.shape[1], dimensions).numpy()
    dense = Z if isinstance(Z, np.ndarray) else Z.toarray()
    return nn.functional.normalize(torch.tensor(dense, dtype=torch.float32))
