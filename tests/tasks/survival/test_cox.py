import numpy as np
import pandas as pd
import pytest

from fsreg.tasks.survival.cox import PartialLikelihood
from fsreg.tasks.survival.curves import BaselineHazard


def slow_loss(y, weights, scores):
    total, risks = 0.0, weights * np.exp(scores)
    for time, stratum in {(t, s) for t, e, s in y if e}:
        at_risk = (y[:, 2] == stratum) & (y[:, 0] >= time)
        tied = at_risk & (y[:, 0] == time) & (y[:, 1] == 1)
        for k in range(tied.sum()):
            total += weights[tied].mean() * np.log(risks[at_risk].sum() - k / tied.sum() * risks[tied].sum())
        total -= weights[tied] @ scores[tied]
    return total


def differences(function, point, step=1e-5):
    return np.array([function(point + d) - function(point - d) for d in step * np.eye(len(point))]) / (
        2 * step
    )


def test_the_loss_and_its_derivatives_equal_the_slow_ones(tied):
    X, y, weights = tied
    loss, scores = PartialLikelihood(y, weights), X[:, 0]
    hessian = differences(loss.gradient, scores)
    assert loss.value(scores) == pytest.approx(slow_loss(y, weights, scores))
    unweighted = PartialLikelihood(y, np.ones(len(y)))
    assert unweighted.by_row(scores).sum() == pytest.approx(unweighted.value(scores))
    np.testing.assert_allclose(loss.gradient(scores), differences(loss.value, scores), atol=1e-7)
    np.testing.assert_allclose(loss.hessian_times(scores, X), hessian @ X, atol=1e-7)
    np.testing.assert_allclose(loss.curvature(scores), np.diag(hessian), atol=1e-7)


def test_a_row_of_weight_zero_is_absent(tied):
    X, y, weights = tied
    kept = np.arange(len(y)) % 3 > 0
    whole, part = PartialLikelihood(y, weights * kept), PartialLikelihood(y[kept], weights[kept])
    assert whole.value(X[:, 0]) == pytest.approx(part.value(X[kept, 0]))
    np.testing.assert_allclose(whole.gradient(X[:, 0])[kept], part.gradient(X[kept, 0]))


def test_huge_scores_and_batches_without_an_event_stay_finite(tied):
    X, y, weights = tied
    loss = PartialLikelihood(y, weights)
    assert loss.value(X[:, 0] + 1e6) == pytest.approx(loss.value(X[:, 0]))
    assert np.isfinite(loss.hessian_times(1e4 * X[:, 0], X)).all()
    censored = PartialLikelihood(y * [1, 0, 1], weights)
    assert censored.value(X[:, 0]) == 0
    assert not censored.gradient(X[:, 0]).any()


@pytest.mark.filterwarnings("ignore:.*weights are not integers")
@pytest.mark.parametrize("weighted", [False, True])
def test_coefficients_errors_and_survival_equal_those_of_lifelines(tied, weighted):
    lifelines = pytest.importorskip("lifelines")
    X, y, weights = tied
    weights = weights if weighted else np.ones(len(y))
    frame = pd.DataFrame(np.c_[X, y, weights], columns=["a", "b", "c", "time", "event", "stratum", "weight"])
    peer = lifelines.CoxPHFitter().fit(
        frame, "time", "event", strata="stratum", weights_col="weight", fit_options={"precision": 1e-12}
    )
    loss, beta = PartialLikelihood(y, weights), np.zeros(3)
    for _ in range(8):
        information = X.T @ loss.hessian_times(X @ beta, X)
        beta -= np.linalg.solve(information, X.T @ loss.gradient(X @ beta))
    np.testing.assert_allclose(beta, peer.params_, atol=1e-5)
    np.testing.assert_allclose(np.linalg.inv(information), peer.variance_matrix_, atol=1e-6)
    assert -loss.value(X @ beta) == pytest.approx(peer.log_likelihood_)
    times = np.array([0.0, 2.0, 5.0])
    survival = BaselineHazard.fit(y, X @ beta, weights, 3).survival(X @ beta, y[:, 2], times)
    np.testing.assert_allclose(
        survival, peer.predict_survival_function(frame, times)[frame.index].T, atol=1e-5
    )
