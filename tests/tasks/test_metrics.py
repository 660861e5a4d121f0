import numpy as np
import pytest
from sklearn import metrics as peer

from fsreg.tasks.base import task_named
from fsreg.tasks.classification.scores import probabilities


@pytest.mark.parametrize("labels", [["a", "b"], ["a", "b", "c"]])
def test_classification_figures_are_scikit_learns(labels):
    rng = np.random.default_rng(0)
    y = rng.choice(labels, 50)
    task = task_named("classification").fit(y)
    scores = rng.normal(size=(50, task.n_outputs))
    p, predicted = probabilities(scores), task.decode(scores)
    wanted = {
        "error": 1 - peer.accuracy_score(y, predicted),
        "macro_f1": peer.f1_score(y, predicted, average="macro"),
        "auc": peer.roc_auc_score(y, p[:, 1] if len(labels) == 2 else p, multi_class="ovr"),
        "log_loss": peer.log_loss(y, p),
        "brier": peer.brier_score_loss(y, p, labels=labels, scale_by_half=False),
    }
    assert task.metrics(scores, y) == pytest.approx(wanted, rel=1e-5)


def test_a_label_that_training_never_saw_is_an_error():
    task = task_named("classification").fit(np.array(["a", "b"]))
    figures = task.metrics(np.array([[-9.0], [9.0], [9.0], [-9.0]]), np.array(["a", "b", "new", "new"]))
    assert (figures["error"], figures["auc"]) == (0.5, 1)


def test_regression_figures_are_scikit_learns_also_far_from_zero():
    rng = np.random.default_rng(0)
    y = 1e9 + rng.normal(size=30)
    scores = y + rng.normal(size=30)
    wanted = {"rmse": peer.root_mean_squared_error, "mae": peer.mean_absolute_error, "r2": peer.r2_score}
    figures = task_named("regression").fit(y).metrics(scores[:, None], y)
    assert figures == pytest.approx({name: figure(y, scores) for name, figure in wanted.items()}, rel=1e-5)
