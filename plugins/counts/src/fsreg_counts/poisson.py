"""Counts, as Poisson variables whose mean is the exponential of the score."""

from typing import Any

import numpy as np
from scipy import special

from fsreg import FsregError
from fsreg.plugins import Loss, Section, Task

# Keeps the mean finite while a solver tries a long step.
LARGEST_SCORE = 30


def means(scores: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(scores, LARGEST_SCORE))


class PoissonLoss(Loss):
    def value(self, outputs: np.ndarray) -> float:
        return float(np.sum(self.weights * (means(outputs) - self.y * outputs)))

    def gradient(self, outputs: np.ndarray) -> np.ndarray:
        return self.weights * (means(outputs) - self.y)

    def curvature(self, outputs: np.ndarray) -> np.ndarray:
        return self.weights * means(outputs)


class Poisson(Task):
    score_noun = "the logarithm of the expected count"

    def check(self, y: np.ndarray, is_training: np.ndarray) -> None:
        counts = self.encode(y)
        if counts.shape[1] > 1 or counts.min() < 0 or (counts % 1).any():
            raise FsregError("task=poisson needs one column of whole numbers from 0 up. Set task=regression.")
        if not counts[is_training].any():
            raise FsregError("Every training count is zero. Check data.target.")

    def decode(self, scores: np.ndarray) -> np.ndarray:
        return means(scores[:, 0])

    def row_losses(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        return 2 * special.kl_div(self.encode(y)[:, 0], self.decode(scores))

    def row_metrics(self, scores: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        return super().row_metrics(scores, y) | {"mae": np.abs(self.encode(y)[:, 0] - self.decode(scores))}

    def estimator_outputs(self, estimator: Any, X: Any) -> np.ndarray:
        return np.log(np.maximum(estimator.predict(X), 1e-6))

    def diagnostics(self, scores: np.ndarray, y: np.ndarray) -> dict[str, Any]:
        return {"counts": {"expected": self.decode(scores)[:600].tolist(), "observed": y[:600].tolist()}}

    def sections(self, result: dict[str, Any]) -> list[Section]:
        def draw(figure: Any) -> None:
            axes = figure.subplots()
            axes.scatter("expected", "observed", data=result["counts"], alpha=0.5)
            axes.set(xlabel="expected count", ylabel="observed count")

        return [Section("Counts", plots=[draw])] if "counts" in result else []
