"""LDKL's peers: python benchmarks/ldkl_peers.py [TASK ...] [--methods rbf_svm ...]

Every choice is made on training rows. Times are CPU seconds, and the fit's leaves out those choices.
With --most-seconds, a longer fit is stopped, and only that is recorded.
"""

import argparse
import multiprocessing
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from ldkl_tasks import TASKS, record, row_ns
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

SUBSAMPLE = 8000


def rbf_svm(X: np.ndarray, y: np.ndarray) -> Any:
    """C = 10; the scaling and gamma are those that do best on a subsample."""
    X, y = X[:SUBSAMPLE], y[:SUBSAMPLE]
    cut, trials = len(y) * 2 // 3, []
    for scaler in (StandardScaler(), MinMaxScaler(), FunctionTransformer()):
        distances = euclidean_distances(scaler.fit_transform(X).astype(float), squared=True)
        for gamma in 2.0 ** np.arange(-1, 7) / distances.mean():
            kernel = np.exp(-gamma * distances[:, :cut])
            svm = SVC(C=10, kernel="precomputed").fit(kernel[:cut], y[:cut])
            trials.append((svm.score(kernel[cut:], y[cut:]), gamma, scaler))
            if len(trials) > 1 and trials[-1][0] < trials[-2][0] - 0.03 and trials[-2][2] is scaler:
                break
    _, gamma, scaler = max(trials, key=lambda trial: trial[0])
    return make_pipeline(scaler, SVC(C=10, gamma=gamma, cache_size=2000))


def lightgbm(X: np.ndarray, y: np.ndarray) -> Any:
    from lightgbm import LGBMClassifier

    return LGBMClassifier(n_jobs=1, verbose=-1)


def linear_svm(X: np.ndarray, y: np.ndarray) -> Any:
    return make_pipeline(MinMaxScaler(), LinearSVC(tol=1e-3))


def tuned(model: Any, grid: dict[str, list[int]], X: np.ndarray, y: np.ndarray) -> Any:
    search = GridSearchCV(model, grid, cv=ShuffleSplit(1, test_size=0.3, random_state=0), refit=False)
    return model.set_params(**search.fit(X[:SUBSAMPLE], y[:SUBSAMPLE]).best_params_)


def decision_tree(X: np.ndarray, y: np.ndarray) -> Any:
    model = DecisionTreeClassifier(criterion="entropy", random_state=0)
    return tuned(model, {"min_samples_leaf": [1, 3, 10, 30]}, X, y)


class PerceptronTree(ClassifierMixin, BaseEstimator):
    """Two classes. Each node splits its rows with a linear SVM, and a leaf gives its majority's label."""

    def __init__(self, depth: int = 8) -> None:
        self.depth = depth

    def fit(self, X: np.ndarray, y: np.ndarray) -> "PerceptronTree":
        self.classes_, self.label_, self.children_ = np.array([0, 1]), int(y.mean() > 0.5), []
        if self.depth and np.bincount(y, minlength=2).min() >= 5:
            self.plane_ = LinearSVC(class_weight="balanced", tol=1e-2).fit(X, y)
            side = self.plane_.predict(X)
            if side.min() < side.max():
                self.children_ = [
                    PerceptronTree(self.depth - 1).fit(X[side == s], y[side == s]) for s in (0, 1)
                ]
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        labels = np.full(len(X), self.label_)
        if self.children_ and len(X):
            side = self.plane_.predict(X)
            for s, child in enumerate(self.children_):
                labels[side == s] = child.predict(X[side == s])
        return labels


def perceptron_tree(X: np.ndarray, y: np.ndarray) -> Any:
    model = make_pipeline(MinMaxScaler(), PerceptronTree())
    return tuned(model, {"perceptrontree__depth": [4, 8, 16]}, X, y)


PEERS: dict[str, Callable[[np.ndarray, np.ndarray], Any]] = {
    peer.__name__: peer for peer in (rbf_svm, lightgbm, linear_svm, decision_tree, perceptron_tree)
}


def measure(task: str, method: str, model: Any, rows: tuple[np.ndarray, ...], is_fitted: Any) -> None:
    (X, y, X_test, y_test), start = rows, time.process_time()
    model.fit(X, y)
    fit_s = time.process_time() - start
    is_fitted.set()
    figures = {
        "accuracy": 100 * model.score(X_test, y_test),
        "row_ns": row_ns(model.predict, X_test[:20_000]),
    }
    record(task, method, **figures, fit_s=fit_s, model=str(model))


def run(task: str, methods: list[str], most_seconds: float | None = None) -> None:
    rows, context = TASKS[task].load(), multiprocessing.get_context("fork")
    for method in methods:
        if PEERS[method] is perceptron_tree and rows[1].max() > 1:
            continue
        with threadpool_limits(1):
            is_fitted, model = context.Event(), PEERS[method](*rows[:2])
            child = context.Process(target=measure, args=(task, method, model, rows, is_fitted))
            child.start()
            child.join(most_seconds)
            if child.is_alive() and not is_fitted.is_set():
                child.kill()
                record(task, f"{method}_stopped", fit_s=most_seconds)
            child.join()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    parser.add_argument("--methods", nargs="+", default=list(PEERS), choices=PEERS)
    parser.add_argument("--most-seconds", type=float)
    arguments = parser.parse_args()
    for name in arguments.tasks:
        run(name, arguments.methods, arguments.most_seconds)
