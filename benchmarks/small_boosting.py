"""The most accurate boosted trees within a number of bytes, for two classes.

The trees are packed bit by bit, in preorder. A node has one bit that says whether it is a leaf. A split has a
feature's number and a threshold on an even grid. A leaf has its value, and a tree one byte for its leaves' scale.
The grids themselves are not counted, which favours the trees.
"""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import lightgbm
import numpy as np

OPTIONS = {
    "leaves": (2, 4, 8, 16, 32, 64, 128, 256, 512),
    "rate": (0.025, 0.05, 0.1, 0.2, 0.35, 0.6, 1.0),
    "threshold_bits": (2, 3, 4, 6, 8),
    "least_rows": (5, 20, 80),
}
LEAF_BITS = (3, 4, 6, 8)
# The shape is chosen on at most this many cells. If that leaves rows out, the refit takes as many trees as fit.
TUNING_CELLS = 12_000_000


class Shape(NamedTuple):
    leaves: int
    rate: float
    threshold_bits: int
    least_rows: int

    def neighbours(self) -> Iterator["Shape"]:
        for name, values in OPTIONS.items():
            at = values.index(getattr(self, name))
            yield from (self._replace(**{name: values[i]}) for i in (at + 1, at - 1) if 0 <= i < len(values))

    def bits(self, leaves: int, n_features: int, leaf_bits: int) -> int:
        split = math.ceil(math.log2(n_features)) + self.threshold_bits
        return 8 + leaves * (1 + leaf_bits) + (leaves - 1) * (1 + split)


class Boosted:
    """LightGBM's trees on gridded rows, as many as fit with leaves of `leaf_bits`."""

    def __init__(self, X: np.ndarray, y: np.ndarray, budget: int, shape: Shape, leaf_bits: int) -> None:
        self.shape, self.budget, self.n_features = shape, budget, X.shape[1]
        self.low, self.high = np.quantile(X[:5000], [0.001, 0.999], axis=0).astype(np.float32)
        options = {"objective": "binary", "num_leaves": shape.leaves, "learning_rate": shape.rate}
        options |= {
            "min_data_in_leaf": shape.least_rows,
            "lambda_l2": 1,
            "max_bin": 256,
            "min_data_in_bin": 1,
        }
        options |= {"num_threads": 1, "verbose": -1, "bin_construct_sample_cnt": 10_000}
        booster = lightgbm.Booster(options, lightgbm.Dataset(self.gridded(X), y, params=options))
        self.leaves: list[np.ndarray] = []
        spent = 0
        while spent <= 8 * budget and not booster.update():
            tree = booster.dump_model(1, len(self.leaves))["tree_info"][0]
            values = [booster.get_leaf_output(len(self.leaves), i) for i in range(tree["num_leaves"])]
            self.leaves.append(np.array(values))
            spent += shape.bits(len(values), self.n_features, leaf_bits)
        self.booster = booster

    def gridded(self, X: np.ndarray) -> np.ndarray:
        levels = 2**self.shape.threshold_bits
        return np.clip(
            np.round((X - self.low) * (levels / np.maximum(self.high - self.low, 1e-9))), 0, levels
        )

    def sizes(self, leaf_bits: int) -> np.ndarray:
        """The bytes of the first tree, of the first two, and so on within the budget."""
        bits = np.cumsum([self.shape.bits(len(values), self.n_features, leaf_bits) for values in self.leaves])
        return np.ceil(bits[bits <= 8 * self.budget] / 8).astype(int)

    def places(self, X: np.ndarray) -> np.ndarray:
        return self.booster.predict(self.gridded(X), pred_leaf=True, num_threads=1).T

    def sums(self, places: np.ndarray, leaf_bits: int) -> Iterator[np.ndarray]:
        """The rows' scores after each tree within the budget."""
        total, top = 0.0, 2 ** (leaf_bits - 1) - 1
        for values, at in zip(self.leaves[: len(self.sizes(leaf_bits))], places, strict=False):
            step = 2 ** (np.ceil(8 * np.log2(np.abs(values).max() / top + 1e-9)) / 8)
            total = total + (np.round(values / step) * step)[at]
            yield total


def best_within(
    budget: int, X: np.ndarray, y: np.ndarray, X_test: np.ndarray, y_test: np.ndarray
) -> dict[str, Any]:
    """Climb to the shape that does best on a fifth of the training rows, refit on all, and test.

    Trials are ranked by the Brier score, which is less noisy than the error.
    """
    rows = min(len(y), TUNING_CELLS // X.shape[1])
    cut = rows * 4 // 5

    @functools.cache
    def trial(shape: Shape) -> tuple[float, int, int]:
        model = Boosted(X[:cut], y[:cut], budget, shape, min(LEAF_BITS))
        places = model.places(X[cut:rows])
        return min(
            (np.mean((0.5 + 0.5 * np.tanh(total / 2) - y[cut:rows]) ** 2), bits, count)
            for bits in LEAF_BITS
            for count, total in enumerate(model.sums(places, bits), 1)
        )

    shape = Shape(16, 0.6, 4, 20) if budget < 8000 else Shape(32, 0.35, 4, 20)
    while better := next((other for other in shape.neighbours() if trial(other) < trial(shape)), None):
        shape = better
    _, leaf_bits, count = trial(shape)
    model = Boosted(X, y, budget, shape, leaf_bits)
    sizes = model.sizes(leaf_bits)[: count if rows == len(y) else None]
    total = next(t for i, t in enumerate(model.sums(model.places(X_test), leaf_bits), 1) if i == len(sizes))
    found = {
        "trees": len(sizes),
        "leaf_bits": leaf_bits,
        "trials": trial.cache_info().currsize,
        **shape._asdict(),
    }
    return {"accuracy": 100 * float(np.mean((total > 0) == y_test)), "bytes": int(sizes[-1]), **found}
