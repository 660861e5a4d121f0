import numpy as np
import pytest
from scipy import special
from sklearn import metrics

from fsreg.tasks.base import task_named


def labels(n, seed=0):
    """Outputs that are on another scale for each label, the labels, and their true probabilities."""
    rng = np.random.default_rng(seed)
    logits = 2 * rng.standard_normal((n, 3)) - [0, 2, 4]
    return (
        logits * [0.5, 0.3, 0.7] + [1, 0, -1],
        1.0 * (rng.random((n, 3)) < special.expit(logits)),
        special.expit(logits),
    )


def test_the_measures_equal_those_of_scikit_learn():
    outputs, y, _ = labels(200)
    scores, task = outputs.round(1), task_named("multilabel").fit(y)
    figures = task.metrics(scores, y)
    assert figures["average_precision"] == pytest.approx(metrics.average_precision_score(y, scores))
    for average in ("micro", "macro"):
        assert figures[f"{average}_f1"] == pytest.approx(metrics.f1_score(y, scores > 0, average=average))
    assert figures["brier"] == pytest.approx(
        metrics.brier_score_loss(y.ravel(), special.expit(scores).ravel())
    )
    y[::2, 0] = np.nan
    wanted = metrics.average_precision_score(y[1::2, 0], scores[1::2, 0])
    assert task.metrics_by_target(scores, y)["0"]["average_precision"] == pytest.approx(wanted)


def test_each_label_gets_its_own_calibration():
    outputs, y, wanted = labels(8000)
    y[::2, 1] = np.nan
    task = task_named("multilabel").fit(y).calibrated(outputs, y, np.ones(len(y)))
    assert np.abs(task.probabilities(task.scores(outputs)) - wanted).mean(axis=0).max() < 0.01


def test_a_label_with_hardly_any_rows_keeps_its_order_and_a_low_probability():
    outputs, y, _ = labels(100)
    y[:, 1], y[:, 2] = 0, np.arange(100) == outputs[:, 2].argmin()
    task = task_named("multilabel").fit(y).calibrated(outputs, y, np.ones(100))
    assert (task.scale > 0).all()
    assert task.probabilities(task.scores(outputs))[:, 1:].mean() < 0.04
