import numpy as np
import pytest

from fsreg.tasks.survival.curves import BaselineHazard, kaplan_meier, kaplan_meier_interval


def test_kaplan_meier_and_its_interval_equal_those_of_lifelines(tied):
    y = tied[1]
    peer = pytest.importorskip("lifelines").KaplanMeierFitter().fit(y[:, 0], y[:, 1])
    times = peer.timeline
    np.testing.assert_allclose(kaplan_meier(y)(times), peer.survival_function_.iloc[:, 0], atol=1e-12)
    ours = np.column_stack([bound(times) for bound in kaplan_meier_interval(y)])
    np.testing.assert_allclose(ours, peer.confidence_interval_, atol=1e-9)


def test_the_baseline_hazard_equals_that_of_scikit_survival(tied):
    X, y, _ = tied
    peer = (
        pytest.importorskip("sksurv.linear_model.coxph").BreslowEstimator().fit(X[:, 0], y[:, 1] > 0, y[:, 0])
    )
    (curve,) = BaselineHazard.fit(y * [1, 1, 0], X[:, 0], np.ones(len(y))).log_hazards
    np.testing.assert_allclose(np.exp(curve(peer.unique_times_)), peer.cum_baseline_hazard_.y)


def test_the_median_is_the_first_time_at_one_half_or_less(tied):
    X, y, weights = tied
    scores, times = 3 * X[:, 0] + 2000, np.unique(y[:, 0])
    baseline = BaselineHazard.fit(y, scores, weights, 3)
    is_half = baseline.survival(scores, y[:, 2], times) <= 0.5
    expected = np.where(is_half.any(axis=1), times[is_half.argmax(axis=1)], np.inf)
    assert 0 < np.isinf(expected).sum() < len(y) / 2
    np.testing.assert_array_equal(baseline.median(scores, y[:, 2]), expected)
