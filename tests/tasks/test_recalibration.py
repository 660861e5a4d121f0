import numpy as np
import pytest
from scipy import special

from fsreg import FSRegRegressor
from fsreg.tasks.base import task_named

RANDOM = np.random.default_rng(0)


def test_regression_learns_another_unit_and_offset():
    task = task_named("regression").fit(RANDOM.normal(50, 10, 100))
    outputs = RANDOM.normal(size=(30, 1))
    wanted = 1.8 * task.scores(outputs) + 32
    local = task.recalibrated(task.scores(outputs), wanted[:, 0] + RANDOM.normal(0, 0.5, 30), np.ones(30))
    np.testing.assert_allclose(local.scores(outputs), wanted, atol=0.7)


def test_classes_get_the_true_logits_from_many_rows_and_stay_finite_on_few():
    task, outputs = task_named("classification").fit(np.arange(3)), RANDOM.normal(0, 2, (5000, 3))
    logits = 0.5 * outputs + [1, 0, -1]
    y = (logits + RANDOM.gumbel(size=logits.shape)).argmax(axis=1)
    local = task.recalibrated(outputs, y, np.ones(5000))
    assert local.probabilities(local.scores(outputs)) == pytest.approx(
        special.softmax(logits, axis=1), abs=0.04
    )
    assert 1 < task.recalibrated(outputs[:9], outputs[:9].argmax(axis=1), np.ones(9)).scale[0] < 2


def test_an_estimator_gives_a_recalibrated_copy():
    X = RANDOM.normal(size=(80, 3))
    model = FSRegRegressor("linear", "l2").fit(X[:50], X[:50, 0])
    local = model.recalibrate(X[50:], 2 * X[50:, 0] + 5)
    assert local.recalibration_["after"]["rmse"] < 0.05 < 4 < local.recalibration_["before"]["rmse"]
    assert X @ local.coef_ + local.intercept_ == pytest.approx(local.predict(X), abs=1e-4)
    assert model.predict(X) == pytest.approx(X[:, 0], abs=0.02)
