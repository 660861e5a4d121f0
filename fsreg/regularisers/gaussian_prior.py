"""The prior that an `l2`, `diffusion` or `evidence` configuration stands for, without PyTorch, for every solver."""

import numpy as np

from fsreg.data.dataset import Matrix
from fsreg.evidence.parametrisation import as_diffusion, fitted_to_residuals
from fsreg.priors.diffusion import Diffusion
from fsreg.priors.prior import Prior
from fsreg.regularisers.configs import DiffusionConfig, EvidenceConfig, GaussianConfig


def gaussian_prior(config: GaussianConfig, prior: Prior, X: Matrix, residuals: np.ndarray) -> Diffusion:
    if isinstance(config, EvidenceConfig):
        diffusion, share = as_diffusion(fitted_to_residuals(prior, X, residuals))
        return diffusion.fitted(X, residuals, share, 0.0 if isinstance(config.focus, str) else config.focus)
    if not isinstance(config, DiffusionConfig):
        return Diffusion.plain(prior).fitted(X, residuals, 0.0, float(config.focus))
    share = float(config.vector_share)
    rarity = 0.0 if prior.rarity is None else float(config.rarity)
    diffusion = Diffusion.over(prior, float(config.alpha), int(config.steps), share > 0, rarity)
    return diffusion.fitted(X, residuals, share, float(config.focus))


def decay_units(config: GaussianConfig, unit: float, n_rows: int) -> tuple[float, float]:
    """What a strength of 1 is for the input layer, and for the head, whose inputs are of size 1 on any data."""
    return (unit, 1 / n_rows) if config.relative else (1.0, 1.0)
