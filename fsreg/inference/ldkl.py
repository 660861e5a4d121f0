"""LDKL with hard routing."""

from typing import Any

import numpy as np

from fsreg.data.dataset import Matrix
from fsreg.inference.layers import LinearPredictor


class LDKLPredictor(LinearPredictor):
    def __init__(self, config: Any, weights: dict[str, np.ndarray], n_features: int, n_outputs: int) -> None:
        super().__init__(config, weights, n_features, n_outputs)
        self.depth, self.sigma, self.n_outputs = config.depth, config.sigma, n_outputs

    def __call__(self, X: Matrix) -> np.ndarray:
        routers, nodes = 2**self.depth - 1, 2 ** (self.depth + 1) - 1
        theta, v, w = np.split(super().__call__(X), [routers, routers + nodes], axis=1)
        w = w.reshape(len(v), nodes, self.n_outputs)
        rows, node = np.arange(len(v)), np.zeros(len(v), dtype=np.intp)
        outputs = np.zeros_like(w[:, 0])
        for level in range(self.depth + 1):
            outputs += np.tanh(self.sigma * v[rows, node, None]) * w[rows, node]
            if level < self.depth:
                node = 2 * node + 1 + (theta[rows, node] > 0)
        return outputs
