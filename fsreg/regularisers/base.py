"""The three hooks of a regulariser, and what it is told about the data."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from torch import Tensor, nn

from fsreg.data.dataset import Matrix
from fsreg.models.base import Model
from fsreg.models.input_layer import Rows
from fsreg.priors.prior import Prior
from fsreg.regularisers.configs import RegConfig


@dataclass(frozen=True)
class Context:
    """What a regulariser is told about the data.

    Parameters
    ----------
    prior : Prior
    X : ndarray or sparse array of shape (rows, features)
        The preprocessed training rows.
    residuals : ndarray of shape (rows, outputs)
        The weighted errors of the best constant prediction.
    unit : float
        The weight, beside the mean loss, of a quadratic penalty of strength 1.

    Examples
    --------
    >>> Context(Prior(np.zeros(2, bool)), np.array([[3.0, 0.0]]), np.zeros((1, 1)), unit=1.0).typical_value
    3.0
    """

    prior: Prior
    X: Matrix
    residuals: np.ndarray
    unit: float

    @property
    def graph(self) -> sparse.csr_array:
        assert self.prior.graph is not None, "declare needs = 'graph'"
        return self.prior.graph

    @functools.cached_property
    def typical_value(self) -> float:
        """The root mean square of the values that are not zero."""
        values = self.X.data if isinstance(self.X, sparse.csr_array) else self.X
        return float(np.linalg.norm(values) / max(int(np.count_nonzero(values)), 1) ** 0.5) or 1.0


class Regulariser(nn.Module):
    """A regulariser that does nothing. Override any of its three hooks. Buffers follow the model to its device.

    Parameters
    ----------
    config : RegConfig
        Its options, with the strength filled in.
    context : Context

    Examples
    --------
    >>> class SmallActivations(Regulariser):
    ...     def penalty(self, model, x, a):
    ...         return self.strength * a.square().mean()
    """

    def __init__(self, config: RegConfig, context: Context) -> None:
        super().__init__()
        self.strength = float(config.strength)

    def parametrise(self, model: Model) -> None:
        """Change the model, once, before training. Parametrisations are folded into its weights afterwards."""

    def augment(self, x: Rows) -> Rows:
        """The rows to train on in place of a batch."""
        return x

    def penalty(self, model: Model, x: Rows, a: Tensor) -> Tensor | float:
        """What is added to the mean loss of the batch `x`, whose input layer gave `a`."""
        return 0.0


class Combination(nn.Module):
    """Several regularisers, applied in order. A strength of zero switches one off."""

    def __init__(self, configs: Iterable[RegConfig], context: Context) -> None:
        super().__init__()
        self.parts: list[Regulariser] = [config.build(context) for config in configs if config.is_active]
        self.registered = nn.ModuleList(self.parts)

    def parametrise(self, model: Model) -> None:
        for part in self.parts:
            part.parametrise(model)

    def augment(self, x: Rows) -> Rows:
        return functools.reduce(lambda rows, part: part.augment(rows), self.parts, x)

    def penalty(self, model: Model, x: Rows, a: Tensor) -> Tensor | float:
        return sum(part.penalty(model, x, a) for part in self.parts)
