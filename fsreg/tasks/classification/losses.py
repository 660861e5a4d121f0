"""The training losses for classes. All but the softmax set each class against the rest."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from fsreg.tasks.loss import RowLoss, SquaredError

if TYPE_CHECKING:
    from torch import Tensor


def signs(y: Any, n_outputs: int) -> Any:
    """+1 for a row's class and -1 for the others, as an array or a tensor. Two classes share the second's column."""
    classes = [1] if n_outputs == 1 else range(n_outputs)
    return (
        2.0 * (y[:, None] == (np.array(classes) if isinstance(y, np.ndarray) else y.new_tensor(classes))) - 1
    )


class SquaredMargin(SquaredError):
    targets_of = staticmethod(signs)


class Hinge(RowLoss):
    is_smooth = False
    targets_of = staticmethod(signs)

    @staticmethod
    def row_losses(outputs: Any, targets: Any) -> Any:
        return (1 - outputs * targets).clip(min=0).sum(1)

    def gradient(self, outputs: np.ndarray) -> np.ndarray:
        return (outputs * self.targets < 1) * -self.targets * self.weights

    def curvature(self, outputs: np.ndarray) -> np.ndarray:
        return np.zeros_like(outputs)


class SquaredHinge(RowLoss):
    targets_of = staticmethod(signs)

    @staticmethod
    def row_losses(outputs: Any, targets: Any) -> Any:
        return ((1 - outputs * targets).clip(min=0) ** 2).sum(1)

    def gradient(self, outputs: np.ndarray) -> np.ndarray:
        return np.minimum(self.targets * outputs - 1, 0) * self.targets * (2 * self.weights)

    def curvature(self, outputs: np.ndarray) -> np.ndarray:
        return (outputs * self.targets < 1) * (2 * self.weights)


class Sigmoid(RowLoss):
    """Cross-entropy of a sigmoid on each output (Mollaysa et al. 2017, eq. 27)."""

    steepest = 0.5
    targets_of = staticmethod(signs)

    @staticmethod
    def row_losses(outputs: Any, targets: Any) -> Any:
        if isinstance(outputs, np.ndarray):
            return np.logaddexp(0, -outputs * targets).sum(1)
        from torch.nn.functional import softplus

        return softplus(-outputs * targets).sum(1)

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        return special.expit(outputs)

    def gradient(self, outputs: np.ndarray) -> np.ndarray:
        return (self.probabilities(outputs) - (self.targets > 0)) * self.weights

    def curvature(self, outputs: np.ndarray) -> np.ndarray:
        p = self.probabilities(outputs)
        return p * (1 - p) * self.weights


class Logistic(Sigmoid):
    """Cross-entropy of the softmax. With two classes, the first one's logit is zero."""

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        return special.softmax(outputs, axis=1) if self.n_outputs > 1 else special.expit(outputs)

    def value(self, outputs: np.ndarray) -> float:
        return self.value_and_gradient(outputs)[0]

    def value_and_gradient(self, outputs: np.ndarray) -> tuple[float, np.ndarray]:
        is_own = self.targets > 0
        total = (
            np.logaddexp.reduce(outputs, 1, keepdims=True) if self.n_outputs > 1 else np.logaddexp(outputs, 0)
        )
        losses = total - (outputs * is_own).sum(axis=1, keepdims=True)
        return float(np.vdot(losses, self.weights)), self.weights * (np.exp(outputs - total) - is_own)

    @classmethod
    def on_tensors(cls, outputs: "Tensor", y: "Tensor", weights: "Tensor") -> "Tensor":
        from torch.nn.functional import cross_entropy

        if outputs.shape[1] == 1:
            return super().on_tensors(outputs, y, weights)
        return cross_entropy(outputs, y, reduction="none") @ weights
