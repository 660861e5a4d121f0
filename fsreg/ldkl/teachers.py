"""The models that a tree can learn from. Each gives targets as a `TrainSet` holds them."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np
from sklearn import base, svm
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel

from fsreg.data.dataset import Matrix
from fsreg.data.targets import splits
from fsreg.errors import FsregError
from fsreg.inference.ldkl.predictor import Walker
from fsreg.ldkl.configs import MOST_SUMMED, LDKLConfig
from fsreg.ldkl.shapes import usual_trees
from fsreg.ldkl.training.descent import Descent
from fsreg.ldkl.training.losses import held_out_losses
from fsreg.ldkl.training.recipe import Recipe, TrainSet
from fsreg.ldkl.training.start import first_trees
from fsreg.ldkl.training.trials import completed
from fsreg.registry import AUTO
from fsreg.settings import Training
from fsreg.tasks.base import Task
from fsreg.tasks.classification.task import MARGIN_LOGIT
from fsreg.training.problem import Examples
from fsreg.training.solvers import lbfgs

C = 10.0
SUBSAMPLE, BLOCK = 6000, 2048
# In units of 1 over the mean squared distance between rows.
GAMMAS = 2.0 ** np.arange(-1, 6)
KERNEL_GAMMAS, PENALTIES, LANDMARKS = 4.0 ** np.arange(-1, 3), (3.0, 0.5, 0.1, 0.02, 0.003), 500

MACHINES = {"classifier": svm.SVC, "regressor": svm.SVR}


class Teacher(Protocol):
    def targets(self, raw: Matrix, preprocessed: Matrix) -> np.ndarray: ...


class Committee:
    """The mean of teachers that err in different places."""

    def __init__(self, *members: Teacher) -> None:
        self.members = members

    def targets(self, raw: Matrix, preprocessed: Matrix) -> np.ndarray:
        return np.mean([member.targets(raw, preprocessed) for member in self.members], axis=0)


class TreesTeacher:
    """A sum of trees that no budget limits: at least as deep as the student's, and at least twice as many."""

    def __init__(self, rows: TrainSet, student: Recipe) -> None:
        depth, n_outputs = max(int(student.model.depth), int(LDKLConfig.depth)), rows.targets.shape[1]
        trees = max(usual_trees(depth, rows.X.shape[1], n_outputs), min(2 * student.trees, MOST_SUMMED))
        model = LDKLConfig(depth, trees, noise=student.noise or 0, steps=student.model.steps)
        recipe = Recipe.of(model, Training(seed=student.training.seed), rows.X.shape, n_outputs=n_outputs)
        recipe, rng = completed(recipe, rows), np.random.default_rng(student.training.seed)
        self.task, self.predict = (
            rows.task,
            Walker(Descent(first_trees(rows, recipe, rng), rows, recipe, rng).run()),
        )

    def targets(self, raw: Matrix, preprocessed: Matrix) -> np.ndarray:
        return self.task.soft_predictions(self.predict(preprocessed))


class RbfTeacher:
    """An RBF-SVM on preprocessed rows. Its gamma and calibration come from a subsample."""

    def __init__(self, rows: Examples, task: Task, most_rows: int, seed: int) -> None:
        self.task, self.n_outputs = task, task.n_outputs
        sample = self._part(rows, SUBSAMPLE, seed)
        train, held = map(sample.take, splits.holdout(task.strata(sample.y), None, 1 / 3, seed))
        unit = euclidean_distances(sample.X[:: len(sample) // 500 + 1], squared=True).mean() or 1.0
        trials = []
        for gamma in GAMMAS / unit:
            self._fit(train, gamma)
            outputs = self._outputs(held.X)
            scaled = MARGIN_LOGIT * outputs if task.needs_calibration else outputs
            loss = held_out_losses(scaled, task.soft_targets(held.y), held.weights, task)
            trials.append((loss.sum(), gamma, outputs))
            if len(trials) > 2 and trials[-3][0] < trials[-2][0] < trials[-1][0]:
                break
        _, gamma, outputs = min(trials, key=lambda trial: trial[0])
        self.task = task.calibrated(outputs, held.y, held.weights)
        self._fit(self._part(rows, most_rows, seed), gamma)

    def _part(self, rows: Examples, most: int, seed: int) -> Examples:
        if len(rows) <= most:
            return rows
        return rows.take(splits.holdout(self.task.strata(rows.y), None, 1 - most / len(rows), seed)[0])

    def _fit(self, rows: Examples, gamma: float) -> None:
        """One machine for each output, kept as one matrix of coefficients over their support vectors."""
        coefficients, self.intercepts = (
            np.zeros((len(rows), self.n_outputs), np.float32),
            np.zeros(self.n_outputs),
        )
        kind, X = MACHINES[self.task.estimator_type], _for_libsvm(rows.X)
        for output, wanted in enumerate(self.task.soft_targets(rows.y).astype(np.float32).T):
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
        return self.task.soft_predictions(self._outputs(preprocessed))


class KernelTeacher:
    """A Gaussian-kernel model under the task's own loss, for the tasks that an SVM cannot learn.

    The kernel is taken at some of the rows (Nystrom's method). Its gamma and penalty are chosen on a third of them.
    """

    def __init__(self, rows: Examples, task: Task, most_rows: int, seed: int) -> None:
        self.task = task
        order = np.random.default_rng(seed).permutation(len(rows))
        self.landmarks, sample = rows.X[order[:LANDMARKS]], rows.take(order[:SUBSAMPLE])
        train, held = map(sample.take, splits.holdout(task.strata(sample.y), None, 1 / 3, seed))
        unit, metric = (
            euclidean_distances(self.landmarks, squared=True).mean() or 1.0,
            task.selection_metric(AUTO),
        )
        trials = []
        for gamma in KERNEL_GAMMAS / unit:
            kernel = rbf_kernel(held.X, self.landmarks, gamma)
            for penalty, (coefficients, intercepts) in zip(
                PENALTIES, self._path(train, gamma, PENALTIES), strict=True
            ):
                loss = task.selection_loss(metric, kernel @ coefficients + intercepts, held.y, held.weights)
                trials.append((loss, gamma, penalty))
        _, self.gamma, penalty = min(trials)
        ((self.coefficients, self.intercepts),) = self._path(
            rows.take(order[:most_rows]), self.gamma, [penalty]
        )

    def _path(
        self, rows: Examples, gamma: float, penalties: Sequence[float]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each penalty, the landmarks' coefficients and the intercepts."""
        values, vectors = np.linalg.eigh(rbf_kernel(self.landmarks, gamma=gamma).astype(np.float64))
        whitening = vectors[:, values > 1e-4] / np.sqrt(values[values > 1e-4])
        features = np.c_[rbf_kernel(rows.X, self.landmarks, gamma) @ whitening, np.ones(len(rows))]
        loss = self.task.loss_class()(rows.y, rows.weights, self.task.n_outputs)

        def evaluate(penalty: float, point: np.ndarray) -> tuple[float, float, np.ndarray]:
            weights = point.reshape(features.shape[1], -1)
            value, gradient = loss.value_and_gradient(features @ weights)
            slopes = features.T @ gradient
            slopes[:-1] += 2 * penalty * weights[:-1]
            return value, value + penalty * np.square(weights[:-1]).sum(), slopes.ravel()

        point = np.zeros(features.shape[1] * self.task.n_outputs)
        for penalty in penalties:
            point = lbfgs.minimise(functools.partial(evaluate, penalty), point)[0]
            weights = point.reshape(features.shape[1], -1)
            yield whitening @ weights[:-1], weights[-1]

    def targets(self, raw: Matrix, preprocessed: Matrix) -> np.ndarray:
        blocks = (preprocessed[at : at + BLOCK] for at in range(0, preprocessed.shape[0], BLOCK))
        outputs = [rbf_kernel(block, self.landmarks, self.gamma) @ self.coefficients for block in blocks]
        return np.vstack(outputs) + self.intercepts


def _for_libsvm(X: Matrix) -> Matrix:
    if isinstance(X, np.ndarray):
        return X
    return type(X)((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape)


class GivenTeacher:
    """A fitted scikit-learn model that takes the raw rows."""

    def __init__(self, model: Any, task: Task) -> None:
        self.model, self.task = model, task
        if not hasattr(model, "predict"):
            raise FsregError(f"The teacher must be a fitted scikit-learn model, not {type(model).__name__}.")
        if list(getattr(model, "classes_", ())) != task.classes:
            raise FsregError(
                f"The teacher must be a {task.estimator_type} that was fitted on the same classes or targets as y has."
            )

    def refitted(self, raw: Matrix, y: np.ndarray) -> "GivenTeacher":
        """A copy that has seen these rows alone. A `FrozenEstimator` stays as it is."""
        return GivenTeacher(base.clone(self.model).fit(self._rows(raw), y), self.task)

    def _rows(self, raw: Matrix) -> Any:
        if not hasattr(self.model, "feature_names_in_"):
            return _for_libsvm(raw)
        import pandas as pd

        return pd.DataFrame(raw, columns=self.model.feature_names_in_)

    def targets(self, raw: Matrix, preprocessed: Matrix) -> np.ndarray:
        return self.task.teacher_targets(self.model, self._rows(raw))
