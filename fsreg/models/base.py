"""What training and the regularisers may expect of a model."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from fsreg.models.input_layer import InputLayer, Rows
from fsreg.priors.prior import Prior


@dataclass(frozen=True)
class Shape:
    """What a model must know about its data.

    Parameters
    ----------
    n_features, n_outputs : int
    row_norm : float
        The root mean square length of a preprocessed row. Weights of size 1 / row_norm give outputs near 1.
    n_rows : int or None
        The number of training rows. None where the model is built only to load saved weights.
    prior : Prior or None
        Given only in training. A model folds it into the weights that it saves.

    Examples
    --------
    >>> Shape(n_features=20, n_outputs=3).row_norm
    1.0
    """

    n_features: int
    n_outputs: int
    row_norm: float = 1.0
    n_rows: int | None = None
    prior: Prior | None = None


class Model(nn.Module):
    """An input layer, then a head. A subclass takes `(config, shape)`, sets `self.input` and defines `head`.

    Attributes
    ----------
    input : InputLayer
        Maps rows (rows, features) to (rows, units). Regularisers work on its weights.

    Examples
    --------
    >>> class Squashed(Model):
    ...     def __init__(self, config, shape):
    ...         super().__init__()
    ...         self.input = InputLayer(shape.n_features, shape.n_outputs, spread=0.1)
    ...
    ...     def head(self, a):
    ...         return a.tanh()
    >>> Squashed(None, Shape(5, 2)).weights()["input.weight"].shape
    (5, 2)
    """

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
