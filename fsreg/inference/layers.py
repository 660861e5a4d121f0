"""The linear model and the MLP in NumPy."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from fsreg.data.dataset import Matrix

ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda a: np.maximum(a, 0),
    "tanh": np.tanh,
    "sigmoid": special.expit,
    "softplus": lambda a: np.logaddexp(a, 0),
    "gelu": lambda a: a * special.ndtr(a),
    "silu": lambda a: a * special.expit(a),
    "elu": lambda a: np.where(a > 0, a, np.expm1(np.minimum(a, 0))),
    "identity": lambda a: a,
}
# In float32 a row's seventh digit depends on its place in the batch, which scikit-learn's contract forbids.
# So batches of up to this many multiplications use float64. For larger ones, speed matters more.
MAX_FLOAT64_PRODUCTS = 1_000_000


class LinearPredictor:
    def __init__(self, config: Any, weights: dict[str, np.ndarray], n_features: int, n_outputs: int) -> None:
        self.weight, self.bias = weights["input.weight"], weights["input.bias"]

    def __call__(self, X: Matrix) -> np.ndarray:
        is_cheap = X.shape[0] * self.weight.size <= MAX_FLOAT64_PRODUCTS
        return (X.astype(np.float64) if is_cheap else X) @ self.weight + self.bias


class MLPPredictor(LinearPredictor):
    def __init__(self, config: Any, weights: dict[str, np.ndarray], n_features: int, n_outputs: int) -> None:
        super().__init__(config, weights, n_features, n_outputs)
        self.activation = ACTIVATIONS[config.activation]
        self.layers = [
            (weights[f"layers.{i}.weight"], weights[f"layers.{i}.bias"]) for i in range(len(config.hidden))
        ]

    def __call__(self, X: Matrix) -> np.ndarray:
        a = super().__call__(X)
        for weight, bias in self.layers:
            a = self.activation(a) @ weight.T + bias
        return a
