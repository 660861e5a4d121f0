"""What every solver may ask of a training loss."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

if TYPE_CHECKING:
    from torch import Tensor


class Loss:
    """The weighted loss of a batch of rows, as a function of the model's outputs for them.

    It need not be a sum over the rows. A subclass defines `value`, `gradient` and `curvature` in NumPy, and then
    works with every solver. Outputs have the shape (rows, outputs).

    Parameters
    ----------
    y : ndarray
        The targets, as `Task.encode` gives them.
    weights : ndarray of shape (rows,)
        The rows' weights. They are kept as a column.
    n_outputs : int
        The number of outputs for each row.

    Examples
    --------
    >>> loss = SquaredError(np.array([[1.0], [3.0]]), np.ones(2), 1)
    >>> loss.value(np.zeros((2, 1))), loss.best_constant()
    (10.0, array([2.], dtype=float32))
    """

    #: Whether it has a gradient everywhere, as the full-batch solvers need.
    is_smooth: ClassVar[bool] = True
    #: Whether it is the squared distance to `Task.targets`, so that ridge regression minimises it.
    is_squared: ClassVar[bool] = False
    #: Whether it is that distance over the targets that are not NaN, so that ridge regression minimises each output's.
    is_squared_where_known: ClassVar[bool] = False

    def __init__(self, y: np.ndarray, weights: np.ndarray, n_outputs: int) -> None:
        self.y, self.weights, self.n_outputs = y, weights.astype(np.float32)[:, None], n_outputs

    def value(self, outputs: np.ndarray) -> float:
        """The total over the batch."""
        raise NotImplementedError

    def gradient(self, outputs: np.ndarray) -> np.ndarray:
        """The derivative of `value` by each output."""
        raise NotImplementedError

    def curvature(self, outputs: np.ndarray) -> np.ndarray:
        """The second derivative of `value` by each output: the diagonal of the Hessian."""
        raise NotImplementedError

    def hessian_times(self, outputs: np.ndarray, V: np.ndarray) -> np.ndarray:
        """The Hessian times V (rows, k), for one output. A loss that is no sum over rows must override this."""
        return self.curvature(outputs) * V

    def value_and_gradient(self, outputs: np.ndarray) -> tuple[float, np.ndarray]:
        return self.value(outputs), self.gradient(outputs)

    def curvature_bound(self, outputs: np.ndarray) -> float:
        """A bound on the Hessian's eigenvalues near these outputs, from which solvers take their step size."""
        return 2 * float(self.curvature(outputs).max()) or 1.0

    def best_constant(self) -> np.ndarray:
        """The outputs, the same for all rows, that have the least loss."""
        outputs = np.zeros((len(self.y), self.n_outputs), np.float32)
        for _ in range(50):
            step = self.gradient(outputs).sum(axis=0) / self.curvature(outputs).sum(axis=0).clip(1e-12)
            outputs -= step.clip(-1, 1)
            if np.abs(step).max() < 1e-5:
                break
        return outputs[0]

    def starting_outputs(self) -> np.ndarray:
        """Constant outputs from which an iterative solver can start."""
        return self.best_constant()

    @classmethod
    def on_tensors(cls, outputs: "Tensor", y: "Tensor", weights: "Tensor") -> "Tensor":
        """`value` for PyTorch. By default it is computed in NumPy, and `gradient` is handed to autograd."""
        fixed = outputs.detach()
        loss = cls(y.cpu().numpy(), weights.float().cpu().numpy(), outputs.shape[1])
        value, gradient = loss.value_and_gradient(fixed.cpu().double().numpy())
        return value + ((outputs - fixed) * outputs.new_tensor(gradient)).sum()


class RowLoss(Loss):
    """A sum over rows, with one formula for arrays and tensors, so that a GPU never waits for NumPy."""

    #: The largest second derivative for a row of weight 1.
    steepest: ClassVar[float] = 2.0

    def __init__(self, y: np.ndarray, weights: np.ndarray, n_outputs: int) -> None:
        super().__init__(y, weights, n_outputs)
        self.targets = self.targets_of(y, n_outputs).astype(np.float32)

    @staticmethod
    def targets_of(y: Any, n_outputs: int) -> Any:
        return y

    @staticmethod
    def row_losses(outputs: Any, targets: Any) -> Any:
        raise NotImplementedError

    def value(self, outputs: np.ndarray) -> float:
        return float(self.row_losses(outputs, self.targets) @ self.weights[:, 0])

    def curvature_bound(self, outputs: np.ndarray) -> float:
        return float(self.weights.max()) * self.steepest

    def starting_outputs(self) -> np.ndarray:
        return np.average(self.targets, axis=0, weights=self.weights[:, 0])

    @classmethod
    def on_tensors(cls, outputs: "Tensor", y: "Tensor", weights: "Tensor") -> "Tensor":
        return cls.row_losses(outputs, cls.targets_of(y, outputs.shape[1]).to(outputs.dtype)) @ weights


class SquaredError(RowLoss):
    is_squared = True

    @staticmethod
    def row_losses(outputs: Any, targets: Any) -> Any:
        return ((outputs - targets) ** 2).sum(1)

    def value_and_gradient(self, outputs: np.ndarray) -> tuple[float, np.ndarray]:
        errors = outputs - self.targets
        return float(np.vdot(errors, errors * self.weights)), self.gradient(outputs)

    def gradient(self, outputs: np.ndarray) -> np.ndarray:
        return (outputs - self.targets) * (2 * self.weights)

    def curvature(self, outputs: np.ndarray) -> np.ndarray:
        return np.broadcast_to(2 * self.weights, outputs.shape)
