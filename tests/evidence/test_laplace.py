import numpy as np
import pytest
from scipy import optimize, stats

from fsreg.evidence import weights
from fsreg.evidence.laplace import WIDE, Likelihood
from fsreg.tasks.classification.losses import Logistic
from fsreg.tasks.loss import SquaredError
from fsreg.tasks.survival.loss import Cox

RNG = np.random.default_rng(0)
X, BASIS = RNG.normal(size=(30, 5)), np.c_[np.ones(30), RNG.normal(size=30)]
SIGNAL, WEIGHTS = X[:, 0] + BASIS[:, 1] + RNG.normal(size=30), RNG.uniform(0.5, 1.5, 30)
LOSSES = {
    "logistic": Logistic((SIGNAL > 0).astype(int), WEIGHTS, 1),
    "cox": Cox(np.c_[np.exp(-SIGNAL), RNG.random(30) < 0.7, np.zeros(30)], WEIGHTS, 1),
}


@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
def test_the_mode_and_the_evidence_equal_those_in_the_space_of_weights(loss):
    design = np.c_[X, BASIS * WIDE**0.5]

    def objective(w):
        value, gradient = loss.value_and_gradient(design @ w[:, None])
        return value + w @ w / 2, design.T @ gradient[:, 0] + w

    best = optimize.minimize(objective, np.zeros(7), jac=True)
    likelihood = Likelihood(loss, BASIS)
    mode = likelihood.mode(X @ X.T)
    np.testing.assert_allclose(X.T @ mode.coefficients[:, 0], best.x[:5], atol=1e-3)
    hessian = design.T @ loss.hessian_times(mode.outputs, design) + np.eye(7)
    # The wide prior's own scale is the same for every kernel, and is left out.
    wanted = -best.fun - np.linalg.slogdet(hessian)[1] / 2 + np.log(WIDE)
    assert likelihood.posterior(X @ X.T, mode.outputs).log_evidence == pytest.approx(wanted, abs=1e-2)


def test_the_evidence_of_the_squared_loss_is_the_gaussian_density_at_the_best_noise():
    likelihood = Likelihood(SquaredError(SIGNAL[:, None], np.ones(30), 1), BASIS)
    contrasts = np.linalg.svd(BASIS)[0][:, 2:]
    gaps = []
    for kernel in (X @ X.T, 0.01 * X @ X.T):
        found = likelihood.posterior(kernel, likelihood.origin.outputs)
        covariance = found.dispersion * contrasts.T @ (kernel + np.eye(30) / 2) @ contrasts
        gaps.append(
            found.log_evidence - stats.multivariate_normal(cov=covariance).logpdf(contrasts.T @ SIGNAL)
        )
    assert gaps[0] == pytest.approx(gaps[1], abs=1e-3)


def test_the_leave_one_out_loss_equals_refitting_and_its_gradient_equals_differences():
    targets = np.c_[SIGNAL, X[:, 1]].astype(np.float32)
    likelihood = Likelihood(SquaredError(targets, WEIGHTS, 2), BASIS)
    kernels, theta = np.array([X @ X.T, np.outer(X[:, 0], X[:, 0])]), np.array([0.3, 0.2])
    value, gradient, _ = weights.leave_one_out(kernels, theta, likelihood)
    kernel, refitted = np.tensordot(theta, kernels, 1), 0.0
    for row in range(30):
        rest = np.delete(np.arange(30), row)
        point = likelihood.on_rows(rest).mode(kernel[np.ix_(rest, rest)])
        errors = targets[row] - kernel[row, rest] @ point.coefficients - BASIS[row] @ point.unpenalised
        refitted += WEIGHTS[row] * errors @ errors
    assert value == pytest.approx(refitted, rel=1e-5)
    differences = optimize.approx_fprime(
        theta, lambda at: weights.leave_one_out(kernels, at, likelihood)[0], 1e-6
    )
    np.testing.assert_allclose(gradient, differences, rtol=1e-3)


@pytest.mark.parametrize("learn", [weights.by_evidence, weights.by_leave_one_out])
def test_the_weight_goes_to_the_kernel_that_made_the_data(learn):
    rng = np.random.default_rng(1)
    parts = rng.normal(size=(3, 120, 10))
    y = parts[1] @ rng.normal(size=(10, 1)) / 10**0.5 + 0.5 * rng.normal(size=(120, 1))
    likelihood = Likelihood(SquaredError(y, np.ones(120), 1), np.ones((120, 1)))
    found = learn(parts @ parts.transpose(0, 2, 1) / 10, np.zeros(3), likelihood).weights
    assert found[1] > 0.9 * found.sum()
