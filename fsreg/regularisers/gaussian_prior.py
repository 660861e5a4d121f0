"""The prior that an `l2` or `diffusion` configuration stands for, without PyTorch, for every solver."""

import numpy as np

from fsreg.data.dataset import Matrix
from fsreg.regularisers.configs import DiffusionConfig, GaussianConfig
from fsreg.similarity.diffusion import Diffusion
from fsreg.similarity.prior import Prior


def gaussian_prior(config: GaussianConfig, prior: Prior, X: Matrix, residuals: np.ndarray) -> Diffusion:
    if not isinstance(config, DiffusionConfig):
        return Diffusion.plain(prior).fitted(X, residuals, 0.0, float(config.focus))
    share = float(config.vector_share)
    rarity = 0.0 if prior.rarity is None else float(config.rarity)
    diffusion = Diffusion.over(prior, float(config.alpha), int(config.steps), share > 0, rarity)
    return diffusion.fitted(X, residuals, share, float(config.focus))
