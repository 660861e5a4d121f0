"""Cox's partial likelihood as a training loss."""

import numpy as np

from fsreg.tasks.loss import Loss
from fsreg.tasks.survival.cox import PartialLikelihood


class Cox(Loss):
    """Each event is compared with the rows of the same batch that are still at risk, so the loss couples the rows."""

    def __init__(self, y: np.ndarray, weights: np.ndarray, n_outputs: int) -> None:
        super().__init__(y, weights, n_outputs)
        self.likelihood = PartialLikelihood(y, weights)

    def value(self, outputs: np.ndarray) -> float:
        return self.likelihood.value(outputs[:, 0])

    def gradient(self, outputs: np.ndarray) -> np.ndarray:
        return self.likelihood.gradient(outputs[:, 0]).astype(outputs.dtype)[:, None]

    def curvature(self, outputs: np.ndarray) -> np.ndarray:
        return self.likelihood.curvature(outputs[:, 0]).astype(outputs.dtype)[:, None]

    def hessian_times(self, outputs: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        return self.likelihood.hessian_times(outputs[:, 0], vectors)

    def best_constant(self) -> np.ndarray:
        """Any constant is as good as another, since the baseline hazard absorbs it."""
        return np.zeros(1, np.float32)
