"""Fitting a few coefficients with their standard errors, which scikit-learn does not give."""

from typing import Any

import numpy as np

from fsreg.tasks.loss import Loss

# The 97.5% point of the normal distribution.
Z = 1.959964


def maximum_likelihood(
    loss: Loss, X: np.ndarray, offset: Any = 0.0, precision: Any = 0.0
) -> tuple[np.ndarray, np.ndarray] | None:
    """The coefficients and standard errors of the outputs `X @ coefficients + offset`, by Newton's method.

    `precision` is that of a Gaussian prior about zero, for each coefficient. The result is None where no estimate
    exists, as when the columns repeat each other or separate the classes.
    """
    coefficients, prior = np.zeros(X.shape[1]), np.eye(X.shape[1]) * precision
    for _ in range(60):
        outputs = (X @ coefficients + offset)[:, None]
        information = X.T @ loss.hessian_times(outputs, X) + prior
        if not information.any() or np.linalg.cond(information) > 1e12:
            return None
        covariance = np.linalg.inv(information)
        step = covariance @ (X.T @ loss.gradient(outputs)[:, 0] + prior @ coefficients)
        if (change := np.abs(X @ step).max()) < 1e-7:
            return coefficients, np.sqrt(np.diag(covariance))
        # Far from the minimum a whole step can overshoot.
        coefficients -= step / max(change / 4, 1)
    return None


def wald(estimate: float, error: float) -> dict[str, float]:
    return {"value": float(estimate), "low": float(estimate - Z * error), "high": float(estimate + Z * error)}
