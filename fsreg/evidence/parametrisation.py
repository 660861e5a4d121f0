"""The learned covariance as one W = P U, for the models and solvers that do not work on kernels."""

import dataclasses

import numpy as np

from fsreg.data.dataset import Matrix
from fsreg.evidence.covariance import FittedCovariance
from fsreg.evidence.terms import DENSE_DIFFUSION, SPARSE_DIFFUSION, Smooth
from fsreg.priors.covariances import Directions
from fsreg.priors.diffusion import Diffusion
from fsreg.priors.prior import Prior
from fsreg.tasks.loss import SquaredError

# The weights of the terms are learned from at most so many rows.
MOST_ROWS = 1000
# Kinds of term with less of the variance than this are left out.
LEAST_SHARE = 0.02


def fitted_to_residuals(prior: Prior, X: Matrix, residuals: np.ndarray) -> FittedCovariance:
    """By least squares on the errors of the best constant, which every task has."""
    if len(residuals) > MOST_ROWS:
        rows = np.sort(np.random.default_rng(0).permutation(len(residuals))[:MOST_ROWS])
        X, residuals = X[rows], residuals[rows]
    targets = residuals / (residuals.std() or 1.0)
    loss = SquaredError(targets, np.ones(len(targets)), targets.shape[1])
    return FittedCovariance.fit(X, loss, prior, by_leave_one_out=not isinstance(X, np.ndarray))


def as_diffusion(covariance: FittedCovariance) -> tuple[Diffusion, float]:
    """P before it is scaled to the data, and the share of the variance that runs along its vectors.

    The diagonal terms and the directions are kept exactly. In place of a sum with the graph's term, weight passes
    along the graph the more, the larger that term's share is.
    """
    prior, diffusion = covariance.prior, Diffusion.plain(covariance.prior)
    along, smooth = covariance.share_of(Directions), covariance.share_of(Smooth)
    if smooth >= LEAST_SHARE:
        alpha, steps = DENSE_DIFFUSION if isinstance(covariance.X, np.ndarray) else SPARSE_DIFFUSION
        alpha *= (smooth / (1 - along)) ** 0.5
        diffusion = dataclasses.replace(Diffusion.over(prior, alpha, steps, with_vectors=False), sizes=None)
    variances = covariance.variances_without(Directions)
    if covariance.sets:
        weights = covariance.all_set_weights
        variances = variances + covariance.set_variances(weights) / weights.sum()
    directions = [
        factor**0.5 * kernel.covariance.vectors
        for factor, kernel in covariance.parts
        if isinstance(kernel.covariance, Directions) and factor * kernel.size >= LEAST_SHARE
    ]
    vectors = np.hstack([diffusion.vectors, *directions], dtype=np.float32)
    roots = np.sqrt(variances / (variances.max() or 1.0) + 1e-6) * ~prior.free
    scale = np.concatenate([roots, np.ones(vectors.shape[1])], dtype=np.float32)
    return dataclasses.replace(diffusion, vectors=vectors, scale=scale), min(along, 0.99)
