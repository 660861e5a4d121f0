"""Learning the theta_k of K = sum over k of theta_k K_k, by the evidence or by the leave-one-out loss."""

from dataclasses import dataclass

import numpy as np

from fsreg.evidence.kernels import SetKernels
from fsreg.evidence.laplace import Likelihood

# The prior on the terms' shares is Dirichlet. These are its pseudo-counts, for the terms without side-information
# together and for all others together. The first keeps the plain model in the sum.
PLAIN_COUNT, KNOWLEDGE_COUNT = 0.5, 0.25
# The log of the outputs' total variance t has the prior t / (1 + t / typical)^power, given as (typical, power).
# Its tail is heaviest for the squared loss, where a spectrum's signal can be a million times its noise.
TOTAL_PRIOR, TOTAL_PRIOR_FOR_SQUARES = (10.0, 2.0), (0.5, 1.25)
# The bounds on that total.
TOTALS, TOTALS_FOR_SQUARES, TOTALS_BY_LEAVE_ONE_OUT = (1e-2, 300.0), (1e-3, 1e8), (1e-2, 20.0)
# The search ends when the log evidence gains less than this. No weight changes by more than a factor of GROWTH a step.
TOLERANCE, MOST_STEPS, GROWTH = 0.01, 40, 10.0
SET_STEPS, SET_PLAIN_COUNT = 10, 1.0
LEAVE_ONE_OUT_STEPS = 8


@dataclass(frozen=True)
class Weighing:
    weights: np.ndarray
    #: The log evidence, or its counterpart for the leave-one-out loss.
    score: float
    #: The fitted outputs of the training rows.
    outputs: np.ndarray


def pseudo_counts(is_plain: np.ndarray) -> np.ndarray:
    return np.where(
        is_plain, PLAIN_COUNT / max(is_plain.sum(), 1), KNOWLEDGE_COUNT / max((~is_plain).sum(), 1)
    )


def by_evidence(kernels: np.ndarray, counts: np.ndarray, likelihood: Likelihood) -> Weighing:
    """MacKay's fixed point theta_k <- theta_k (a^T K_k a) / tr(Q K_k), with the priors' terms added to both sides."""
    n, flat = kernels.shape[1], kernels.reshape(len(kernels), -1)
    typical, tail = _total_prior(likelihood)
    weights, outputs, last = np.full(len(kernels), typical / len(kernels)), likelihood.origin.outputs, -np.inf
    power = 1.0
    for step in range(MOST_STEPS):
        posterior = likelihood.posterior((weights @ flat).reshape(n, n), outputs)
        a, outputs, total = posterior.point.coefficients, posterior.point.outputs, weights.sum()
        score = posterior.log_evidence + np.log(total) - tail * np.log1p(total / typical)
        with_prior = score + counts @ np.log(weights / total)
        if abs(with_prior - last) < TOLERANCE or step == MOST_STEPS - 1:
            break
        # Half steps cannot overshoot. The first few may lose evidence anyway, while the outputs settle.
        power, last = 0.5 if with_prior < last and step > 4 else power, with_prior
        fits = flat @ (a @ a.T).ravel() / posterior.dispersion
        spreads = a.shape[1] * (flat @ posterior.inverse.ravel())
        weights = _updated(weights, fits, spreads, counts, likelihood, power)
    return Weighing(weights, float(score), outputs)


def of_sets(kernel: np.ndarray, sets: SetKernels, likelihood: Likelihood, total: float) -> np.ndarray:
    """The weight of `kernel`, whose outputs have a variance of 1, and then that of each set.

    Few sets keep any weight, as under the group lasso. The steps are limited, since later ones mostly fit noise.
    """
    count = sets.members.shape[1]
    weights = total / 2 * np.concatenate([[1.0], np.full(count, 1 / count)])
    counts, outputs = np.concatenate([[SET_PLAIN_COUNT], np.zeros(count)]), likelihood.origin.outputs
    for _ in range(SET_STEPS):
        posterior = likelihood.posterior(weights[0] * kernel + sets.kernel(weights[1:]), outputs)
        a, outputs = posterior.point.coefficients, posterior.point.outputs
        fits, spreads = sets.traces(a, posterior.inverse)
        fits = np.concatenate([[np.vdot(a, kernel @ a)], fits]) / posterior.dispersion
        spreads = a.shape[1] * np.concatenate([[np.vdot(kernel, posterior.inverse)], spreads])
        weights = _updated(weights, fits, spreads, counts, likelihood, 1.0)
    return weights


def _total_prior(likelihood: Likelihood) -> tuple[float, float]:
    return TOTAL_PRIOR_FOR_SQUARES if likelihood.loss.is_squared else TOTAL_PRIOR


def _updated(
    weights: np.ndarray,
    fits: np.ndarray,
    spreads: np.ndarray,
    counts: np.ndarray,
    likelihood: Likelihood,
    power: float,
) -> np.ndarray:
    """Twice the derivative of the log posterior by theta_k is `up - down`."""
    total, (typical, tail) = weights.sum(), _total_prior(likelihood)
    up = fits.clip(0) + 2 * counts / weights + 2 / total
    down = spreads.clip(0) + 2 * counts.sum() / total + 2 * tail / (typical + total)
    weights = weights * np.clip(up / down, 1 / GROWTH, GROWTH) ** power
    bounds = TOTALS_FOR_SQUARES if likelihood.loss.is_squared else TOTALS
    return np.maximum(weights / weights.sum(), 1e-12) * np.clip(weights.sum(), *bounds)


def leave_one_out(
    kernels: np.ndarray, weights: np.ndarray, likelihood: Likelihood
) -> tuple[float, np.ndarray, np.ndarray]:
    """The exact leave-one-out squared loss, its gradient by the weights, and the fitted outputs.

    Row i's leave-one-out error is a_i / Q_ii (Rasmussen and Williams 2006, section 5.4.2).
    """
    n, flat = kernels.shape[1], kernels.reshape(len(kernels), -1)
    posterior = likelihood.posterior((weights @ flat).reshape(n, n), likelihood.origin.outputs)
    a, Q = posterior.point.coefficients, posterior.inverse
    diagonal = left_out_divisors(Q)
    errors = a / diagonal
    pulls = likelihood.loss.weights * errors / diagonal
    by_kernel = (Q * (pulls * errors).sum(axis=1)) @ Q - Q @ pulls @ a.T
    value = float(np.vdot(errors, likelihood.loss.weights * errors))
    return value, 2 * flat @ by_kernel.ravel(), posterior.point.outputs


def left_out_divisors(Q: np.ndarray) -> np.ndarray:
    """The Q_ii as a column. A row without weight, or one that a covariate fits alone, has no leave-one-out error."""
    return np.where(Q.diagonal() > 1e-9 * Q.diagonal().max(), Q.diagonal(), np.inf)[:, None]


def by_leave_one_out(kernels: np.ndarray, counts: np.ndarray, likelihood: Likelihood) -> Weighing:
    """For a squared loss that is no true likelihood, as for classes. The evidence then favours the wrong terms."""
    from scipy import optimize

    half, found = likelihood.degrees_of_freedom / 2, list[tuple[float, Weighing]]()

    def objective(logs: np.ndarray) -> tuple[float, np.ndarray]:
        weights = np.exp(logs)
        value, gradient, outputs = leave_one_out(kernels, weights, likelihood)
        value, shares = max(value, 1e-30), weights / weights.sum()
        score = -half * np.log(value)
        found.append((-score - counts @ np.log(shares), Weighing(weights, score, outputs)))
        return found[-1][0], half * weights * gradient / value - counts + counts.sum() * shares

    least, most = np.log(TOTALS_BY_LEAVE_ONE_OUT)
    optimize.minimize(
        objective,
        np.full(len(kernels), np.log(2 / len(kernels))),
        jac=True,
        method="L-BFGS-B",
        bounds=[(least - np.log(len(kernels)), most)] * len(kernels),
        options={"maxiter": LEAVE_ONE_OUT_STEPS, "maxfun": 2 * LEAVE_ONE_OUT_STEPS},
    )
    return min(found, key=lambda pair: pair[0])[1]
