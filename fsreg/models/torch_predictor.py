"""Prediction through PyTorch, for a model that names no predictor of its own."""

import numpy as np
import torch

from fsreg.data.dataset import Matrix
from fsreg.models.base import Shape
from fsreg.models.configs import ModelConfig
from fsreg.models.input_layer import as_rows
from fsreg.models.opaque import build_model

BLOCK = 1024


class TorchPredictor:
    def __init__(
        self, config: ModelConfig, weights: dict[str, np.ndarray], n_features: int, n_outputs: int
    ) -> None:
        with torch.random.fork_rng(devices=[]):
            self.model = build_model(config, Shape(n_features, n_outputs)).eval()
        self.model.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})

    @torch.no_grad()
    def __call__(self, X: Matrix) -> np.ndarray:
        starts = range(0, max(X.shape[0], 1), BLOCK)
        return torch.cat([self.model(as_rows(X[start : start + BLOCK])) for start in starts]).numpy()
