"""One step from ridge towards the lasso: features that correlate with the target get more of the prior's variance."""

import numpy as np

from fsreg.evidence.covariance import FittedCovariance
from fsreg.evidence.kernels import Kernel, gram
from fsreg.priors.covariances import Directions
from fsreg.priors.diffusion import relevance

# A part with less of the variance than this is not worth a new kernel.
LEAST_SHARE = 0.05
# The focus improves every part but the directions, which then deserve less of their learned weight.
DIRECTIONS_FACTOR = 0.5

#: A factor, a kernel, and the scale of each of its features, if they differ.
Part = tuple[float, Kernel, np.ndarray | None]


def focused(covariance: FittedCovariance, residuals: np.ndarray, power: float) -> list[Part]:
    """The covariance's parts, with a scale for each feature. `residuals` is zero on the held-out rows."""
    parts: list[Part] = []
    for factor, kernel in covariance.parts:
        if isinstance(kernel.covariance, Directions):
            parts.append((factor * DIRECTIONS_FACTOR, kernel, None))
        else:
            is_large = factor * kernel.size >= LEAST_SHARE
            parts.append((factor, kernel, _scale(kernel, residuals, power) if is_large else None))
    return parts


def kernel_of(parts: list[Part]) -> np.ndarray:
    matrices = [
        factor * (kernel.matrix if scale is None else gram(kernel.features, scale))
        for factor, kernel, scale in parts
    ]
    return np.sum(matrices, axis=0)


def _scale(kernel: Kernel, residuals: np.ndarray, power: float) -> np.ndarray | None:
    pulls = kernel.features.T @ residuals.astype(kernel.X.dtype)
    explained, variances = np.einsum("ij,ij->i", pulls, pulls), kernel.variances
    if not explained @ variances > 0:
        return None
    sizes = relevance(explained, variances) ** power
    return np.sqrt(sizes * (variances.sum() / (sizes @ variances)))
