"""A random forest that is tuned and calibrated on its out-of-bag rows, and so needs no inner folds.

scikit-learn's forests spend most of their time on few rows in checking and cloning each tree. These are its trees.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from fsreg.data.dataset import Matrix
from fsreg.evaluation import learners
from fsreg.training.problem import Problem
from fsreg.training.solvers.unpenalised import dense

#: From the trees' mean predictions to outputs.
Link = Callable[[np.ndarray], np.ndarray]


class Forest:
    """Regression trees on `Task.soft_targets`. On the indicators of classes, their criterion is Gini's."""

    def __init__(self, problem: Problem, new: Matrix, max_features: int, seed: int) -> None:
        self._train, self._max_features = problem.train, max_features
        self._targets = problem.task.soft_targets(problem.train.y).astype(np.float64)
        self._rows = np.vstack([dense(problem.train.X), dense(new)], dtype=np.float32)
        self._columns = np.asfortranarray(self._rows[: len(self._train)])
        self._random = np.random.RandomState(seed)
        self._sums, self._votes = np.zeros((len(self._rows), problem.n_outputs)), np.zeros(len(self._rows))
        self.size = 0

    def grow(self, size: int) -> "Forest":
        """Add trees until there are so many."""
        n, weights = len(self._train), self._train.weights
        tree = DecisionTreeRegressor(max_features=self._max_features, random_state=self._random)
        for _ in range(size - self.size):
            drawn = self._random.multinomial(n, weights / weights.sum()).astype(np.float64)
            tree.fit(self._columns, self._targets, drawn, check_input=False)
            is_out = np.concatenate([drawn == 0, np.ones(len(self._rows) - n, bool)])
            self._sums += is_out[:, None] * tree.tree_.predict(self._rows).reshape(self._sums.shape)
            self._votes += is_out
        self.size = max(size, self.size)
        return self

    def predictions(self) -> list[np.ndarray]:
        """For each training row by the trees that did not see it, and for the new rows by all trees."""
        means = self._sums / np.maximum(self._votes, 1)[:, None]
        means[self._votes == 0] = self._targets.mean(axis=0)
        return np.split(means, [len(self._train)])


def out_of_bag(
    problem: Problem, new: Matrix, grid: Sequence[int], link: Link, seed: int
) -> Iterator[tuple[np.ndarray, Callable[[], list[np.ndarray]]]]:
    """For each `max_features`, a small forest's out-of-bag outputs, and a function that finishes that forest."""
    for max_features in grid:
        forest = Forest(problem, new, max_features, seed).grow(learners.TREES)

        def finish(forest: Forest = forest) -> list[np.ndarray]:
            return list(map(link, forest.grow(learners.MORE_TREES).predictions()))

        yield link(forest.predictions()[0]), finish
