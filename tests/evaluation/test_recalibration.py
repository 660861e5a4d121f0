import numpy as np
import pytest

from fsreg.evaluation.recalibration import recalibrated
from fsreg.tasks.base import task_named


def test_recalibrating_changes_the_probabilities_and_not_the_auc():
    task = task_named("classification").fit(np.arange(2))
    y = np.arange(12) % 2
    scores = 3 + 0.2 * (y + np.random.default_rng(0).normal(size=12))[:, None]
    figures = recalibrated(task, scores, y)[1]
    assert figures["after"]["auc"] == pytest.approx(figures["before"]["auc"])
    assert figures["after"]["brier"] < 0.7 * figures["before"]["brier"]
