"""What training and the regularisers may expect of a model."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from fsreg.models.input_layer import InputLayer, Rows
from fsreg.priors.prior import Prior


@dataclass(frozen=True)
class Shape:
    """What a model must know about its data."""

    n_features: int
    n_outputs: int
    #: The root mean square length of a preprocessed row. Weights of size 1 / row_norm give outputs near 1.
    row_norm: float = 1.0
    #: Training rows; None where the model is built only to be given saved weights.
    n_rows: int | None = None
    #: What is known about the features, in training alone. A model folds it into the weights that it saves.
    prior: Prior | None = None


class Model(nn.Module):
    """An input layer, then a head. Subclasses take `(config, shape)` and set `self.input`."""

    input: InputLayer

    def head(self, a: Tensor) -> Tensor:
        """Outputs (rows, m) from the input layer's (rows, units). Rows must not affect each other."""
        raise NotImplementedError

    def smooth_head(self, a: Tensor) -> Tensor:
        """The head as the side-information penalties see it: deterministic, and the same all through training."""
        return self.head(a)

    def forward(self, x: Rows) -> Tensor:
        return self.head(self.input(x))

    def anneal(self, progress: float) -> None:
        """Called before each step, with the share of the schedule that has passed."""

    def own_penalty(self) -> Tensor | float:
        """Terms of the model's own objective, added to the mean loss."""
        return 0.0

    def weights(self) -> dict[str, np.ndarray]:
        """What the saved model keeps: at least `input.weight` (features x units) and `input.bias`."""
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.state_dict().items()}
