"""A saved Diet Network is a plain MLP, and predicts without PyTorch."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fsreg_omics.configs import DietConfig


def predictor(
    config: DietConfig, weights: dict[str, np.ndarray], n_features: int, n_outputs: int
) -> Callable[[Any], np.ndarray]:
    def predict(X: Any) -> np.ndarray:
        hidden = np.tanh(X @ weights["input.weight"] + weights["input.bias"])
        return hidden @ weights["output.weight"].T + weights["output.bias"]

    return predict
