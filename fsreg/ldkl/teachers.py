"""The models that a tree can learn from. Each gives targets as a `TrainSet` holds them."""

from typing import Any

import numpy as np
from scipy import special
from sklearn import base, svm
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel

from fsreg.data.dataset import Matrix
from fsreg.data.target import Target, probabilities
from fsreg.data.targets import splits
from fsreg.errors import FsregError
from fsreg.ldkl.training.losses import held_out_losses, targets_of
from fsreg.search.calibration import calibrate
from fsreg.training.problem import Examples

C = 10.0
SUBSAMPLE, BLOCK = 6000, 2048
# In units of 1 over the mean squared distance between rows.
GAMMAS = 2.0 ** np.arange(-1, 6)
# The logit at a margin of 1, for a model that gives margins and no probabilities.
MARGIN_LOGIT = 3.0


def _chances(logits: np.ndarray) -> np.ndarray:
    return special.expit(logits) if logits.shape[1] == 1 else probabilities(logits)


class RbfTeacher:
    """An RBF-SVM on preprocessed rows. Its gamma and calibration come from a subsample."""

    def __init__(self, rows: Examples, n_outputs: int, most_rows: int, seed: int) -> None:
        self.is_regression, self.n_outputs = rows.y.ndim == 2, n_outputs
        sample = self._part(rows, SUBSAMPLE, seed)
        train, held = map(sample.take, splits.holdout(sample.y, None, self.is_regression, 1 / 3, seed))
        unit = euclidean_distances(sample.X[:: len(sample) // 500 + 1], squared=True).mean() or 1.0
        trials = []
        for gamma in GAMMAS / unit:
            self._fit(train, gamma)
            outputs = self._outputs(held.X)
            scaled = outputs if self.is_regression else MARGIN_LOGIT * outputs
            loss = held_out_losses(scaled, targets_of(held.y, n_outputs), held.weights, self.is_regression)
            trials.append((loss.sum(), gamma, outputs))
            if len(trials) > 2 and trials[-3][0] < trials[-2][0] < trials[-1][0]:
                break
        _, gamma, outputs = min(trials, key=lambda trial: trial[0])
        self.calibration = None if self.is_regression else calibrate(outputs, held.y, held.weights)
        self._fit(self._part(rows, most_rows, seed), gamma)

    def _part(self, rows: Examples, most: int, seed: int) -> Examples:
        if len(rows) <= most:
            return rows
        return rows.take(splits.holdout(rows.y, None, self.is_regression, 1 - most / len(rows), seed)[0])

    def _fit(self, rows: Examples, gamma: float) -> None:
        """One machine for each output, kept as one matrix of coefficients over their support vectors."""
        coefficients, self.intercepts = (
            np.zeros((len(rows), self.n_outputs), np.float32),
            np.zeros(self.n_outputs),
        )
        kind, X = svm.SVR if self.is_regression else svm.SVC, _for_libsvm(rows.X)
        for output, wanted in enumerate(targets_of(rows.y, self.n_outputs).T):
            machine = kind(C=C, gamma=gamma, cache_size=1000).fit(X, wanted, rows.weights.clip(1e-9))
            duals = machine.dual_coef_
            coefficients[machine.support_, output] = (
                duals if isinstance(duals, np.ndarray) else duals.toarray()
            )[0]
            self.intercepts[output] = machine.intercept_[0]
        # One row at least, for a machine that needs none.
        used = np.union1d(np.flatnonzero(coefficients.any(axis=1)), [0])
        self.gamma, self.vectors, self.coefficients = gamma, rows.X[used], coefficients[used]

    def _outputs(self, X: Matrix) -> np.ndarray:
        """By matrix products, which are many times quicker than libsvm's own prediction."""
        kernels = (
            rbf_kernel(X[at : at + BLOCK], self.vectors, self.gamma) for at in range(0, X.shape[0], BLOCK)
        )
        return np.vstack([kernel @ self.coefficients for kernel in kernels]) + self.intercepts

    def targets(self, raw: Matrix, preprocessed: Matrix) -> np.ndarray:
        outputs = self._outputs(preprocessed)
        return (
            outputs
            if self.calibration is None
            else _chances(outputs * self.calibration[0] + self.calibration[1])
        )


def _for_libsvm(X: Matrix) -> Matrix:
    if isinstance(X, np.ndarray):
        return X
    return type(X)((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape)


class GivenTeacher:
    """A fitted scikit-learn model that takes the raw rows."""

    def __init__(self, model: Any, target: Target) -> None:
        self.model, self.target = model, target
        if not hasattr(model, "predict"):
            raise FsregError(f"The teacher must be a fitted scikit-learn model, not {type(model).__name__}.")
        if target.labels is not None and not np.array_equal(getattr(model, "classes_", None), target.labels):  # type: ignore[arg-type]
            raise FsregError("The teacher must be a classifier that was fitted on the same classes as y has.")

    def refitted(self, raw: Matrix, y: np.ndarray) -> "GivenTeacher":
        """A copy that has seen these rows alone. A `FrozenEstimator` stays as it is."""
        return GivenTeacher(base.clone(self.model).fit(self._rows(raw), y), self.target)

    def _rows(self, raw: Matrix) -> Any:
        if not hasattr(self.model, "feature_names_in_"):
            return _for_libsvm(raw)
        import pandas as pd

        return pd.DataFrame(raw, columns=self.model.feature_names_in_)

    def targets(self, raw: Matrix, preprocessed: Matrix) -> np.ndarray:
        rows, n_outputs = self._rows(raw), self.target.n_outputs
        if self.target.labels is not None and hasattr(self.model, "predict_proba"):
            return self.model.predict_proba(rows)[:, -n_outputs:]
        if self.target.labels is not None and n_outputs == 1 and hasattr(self.model, "decision_function"):
            return _chances(MARGIN_LOGIT * self.model.decision_function(rows)[:, None])
        return targets_of(self.target.encode(np.asarray(self.model.predict(rows))), n_outputs)
