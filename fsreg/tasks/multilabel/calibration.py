"""Platt's scaling for each label, with a slope that leans on the other labels' where its own rows are few."""

import numpy as np
from scipy import special

# The prior standard deviation of a label's slope, as a share of the slope that suits all the labels.
SLOPE_SPREAD = 0.3
# Keeps the order of the rows where the outputs carry no signal.
LEAST_SLOPE = 1e-3
MOST_STEPS, TOLERANCE = 50, 1e-3


def calibrate(outputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scales and offsets, one for each label, under which `outputs * scale + offset` are the best logits.

    `y` is (rows, labels), with 0, 1, or NaN where a row does not say.
    """
    weights = (weights / weights.mean())[:, None] * ~np.isnan(y)
    positives, total = (weights * (y == 1)).sum(axis=0), weights.sum(axis=0)
    # Platt's soft targets: n rows cannot show a probability nearer to 1 than about 1 / n.
    wanted = np.where(y == 1, (positives + 1) / (positives + 2), 1 / (total - positives + 2))
    mean = (weights * outputs).sum(axis=0) / total.clip(1e-12)
    centred = outputs - mean
    spread = float(np.sqrt(np.average(centred**2, weights=weights + 1e-12))) or 1.0
    rows, base_rate = (centred / spread, wanted, weights), special.logit((positives + 0.5) / (total + 1))
    slope, intercept = _newton(*rows, np.zeros(len(mean)), base_rate, 0.05, is_shared=True)
    if slope[0] > LEAST_SLOPE:
        slope, intercept = _newton(*rows, slope, intercept, (SLOPE_SPREAD * slope[0]) ** -2, is_shared=False)
    scale = slope.clip(LEAST_SLOPE) / spread
    return scale, np.where(slope > LEAST_SLOPE, intercept, base_rate) - scale * mean


def _newton(
    x: np.ndarray,
    wanted: np.ndarray,
    weights: np.ndarray,
    slope: np.ndarray,
    intercept: np.ndarray,
    precision: float,
    is_shared: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Logistic regression of every label at once, with a Gaussian prior about the given slopes."""
    prior = slope
    gather = np.mean if is_shared else np.asarray

    def objective(slope: np.ndarray, intercept: np.ndarray) -> float:
        logits = x * slope + intercept
        return float(
            np.vdot(weights, np.logaddexp(0, logits) - wanted * logits)
            + precision / 2 * np.square(slope - prior).sum()
        )

    value = objective(slope, intercept)
    for _ in range(MOST_STEPS):
        p = special.expit(x * slope + intercept)
        errors, bends = weights * (p - wanted), weights * p * (1 - p)
        # About the mean under the curvature, a step in the slope and one in the intercept are independent.
        mass = bends.sum(axis=0) + 1e-9
        middle = (bends * x).sum(axis=0) / mass
        pull = gather((errors * (x - middle)).sum(axis=0) + precision * (slope - prior))
        slope_step = pull / gather((bends * (x - middle) ** 2).sum(axis=0) + precision)
        intercept_step, size = errors.sum(axis=0) / mass - middle * slope_step, 1.0
        while (
            new := objective(slope - size * slope_step, intercept - size * intercept_step)
        ) > value and size > 1e-6:
            size /= 2
        slope, intercept, gain, value = (
            slope - size * slope_step,
            intercept - size * intercept_step,
            value - new,
            new,
        )
        if gain < TOLERANCE:
            break
    return slope, intercept
