"""Adjusting a model's outputs to a new setting, from a few labelled rows."""

import numpy as np

from fsreg.tasks.loss import Loss

# The prior standard deviations of the logarithm of the stretch, and of a shift.
STRETCH, SHIFT = 0.4, 3.0


def stretch_and_shift(loss: Loss, outputs: np.ndarray) -> tuple[float, np.ndarray]:
    """The most probable `stretch` and `shift` (outputs,) for `outputs * stretch + shift`. The stretch is positive."""
    from scipy import optimize

    mean = outputs.mean(axis=0, dtype=np.float64)
    centred = outputs - mean
    # In regression a shift is measured well by any few rows, and may be of any size.
    precision = np.append(STRETCH**-2, np.full(len(mean), 0 if loss.is_squared else SHIFT**-2))

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        stretched = np.exp(point[0]) * centred
        value, gradient = loss.value_and_gradient(stretched + mean + point[1:])
        slopes = np.append(np.vdot(gradient, stretched), gradient.sum(axis=0))
        if loss.is_squared:
            # The Gaussian log-likelihood, at the noise variance that suits these residuals best.
            half, total = outputs.size / 2, value + 1e-9
            value, slopes = half * np.log(total), half * slopes / total
        return value + precision @ point**2 / 2, slopes + precision * point

    best = optimize.minimize(objective, np.zeros(1 + len(mean)), jac=True).x
    stretch = float(np.exp(best[0]))
    return stretch, best[1:] + (1 - stretch) * mean
