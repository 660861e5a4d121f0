import numpy as np
import pytest
from scipy import special, stats
from sklearn.linear_model import LogisticRegression

from fsreg.data.dataset import Dataset
from fsreg.data.targets.splits import folds
from fsreg.evaluation import held_out
from fsreg.evaluation.run import held_out_rows
from fsreg.tasks.base import task_named
from fsreg.tasks.classification.delong import auc_influence

TASK = task_named("classification").fit(np.arange(2))


def one_part(scores, y, groups=None, task=TASK):
    part = held_out.Tested(np.arange(len(y)), scores[:, None], task)
    return held_out.HeldOutRows(Dataset(scores[:, None], y, groups=groups), [part])


def delong(y, *scores):
    """The covariance matrix of the paper's equations 3 to 5, from every pair of rows."""
    kernels = np.array([(np.sign(s[y == 1][:, None] - s[y == 0]) + 1) / 2 for s in scores])
    return np.cov(kernels.mean(axis=2)) / (y == 1).sum() + np.cov(kernels.mean(axis=1)) / (y == 0).sum()


def draw(random, n, slope=1.5):
    scores = random.normal(-0.8, slope, n)
    return scores, (random.random(n) < special.expit(scores)).astype(int)


def test_the_aucs_interval_is_delongs_on_the_logit_scale():
    scores, y = draw(np.random.default_rng(0), 120)
    scores = scores.round(1)
    assert np.square(auc_influence(scores, y == 1)).sum() == pytest.approx(delong(y, scores))
    found = one_part(scores, y).intervals([])["auc"]
    auc = found["value"]
    margin = stats.t.ppf(0.975, 119) * delong(y, scores) ** 0.5 / auc / (1 - auc)
    assert [found["low"], found["high"]] == pytest.approx(
        special.expit(special.logit(auc) + np.array([-margin, margin]))
    )


def test_a_difference_of_aucs_is_delongs_paired_test():
    random = np.random.default_rng(1)
    scores, y = draw(random, 120)
    worse = scores + random.normal(size=120)
    found = one_part(scores, y).difference(one_part(worse, y), "auc")
    variance = np.array([1, -1]) @ delong(y, scores, worse) @ [1, -1]
    assert found["high"] - found["value"] == pytest.approx(stats.t.ppf(0.975, 119) * variance**0.5)


def test_copies_of_a_row_in_one_group_add_no_certainty():
    scores, y = draw(np.random.default_rng(2), 60)
    once = one_part(scores, y).intervals([])["brier"]
    grouped = one_part(scores.repeat(5), y.repeat(5), np.arange(60).repeat(5)).intervals([])["brier"]
    assert grouped == pytest.approx(once)


def test_no_error_is_no_certainty_and_the_jackknife_serves_any_measure():
    y = np.arange(40) % 2
    found = one_part(4.0 * y - 2, y).intervals([])
    assert found["error"]["high"] == pytest.approx(stats.binomtest(0, 40).proportion_ci(method="wilson").high)
    assert "macro_f1" not in found
    random = np.random.default_rng(3)
    spread = np.std([one_part(*draw(random, 200)).metrics[0]["macro_f1"] for _ in range(100)])
    found = one_part(*draw(random, 200)).intervals(["macro_f1"])["macro_f1"]
    assert (found["high"] - found["low"]) / 4 == pytest.approx(spread, rel=0.4)


@pytest.mark.parametrize("design", ["test set", "cross-validation"])
def test_the_intervals_cover_the_trained_models_true_measures(design):
    random, weights, covered = np.random.default_rng(4), np.append([1.0, 0.7, 0.5], np.zeros(17)), []
    X = random.normal(size=(4000 + 100 * 80, 20))
    y = (random.random(len(X)) < special.expit(X @ weights - 0.7)).astype(int)
    for rows in np.arange(4000, len(X)).reshape(100, 80):
        parts = folds(y[rows], None, 5) if design != "test set" else [(np.arange(40), np.arange(40, 80))]
        models = [LogisticRegression(C=0.1).fit(X[rows[train]], y[rows[train]]) for train, _ in parts]
        tested = [
            held_out.Tested(held, model.decision_function(X[rows[held]])[:, None], TASK)
            for model, (_, held) in zip(models, parts, strict=True)
        ]
        found = held_out_rows(Dataset(X[rows], y[rows]), design, parts, tested).intervals([])
        kept = models[0] if design == "test set" else LogisticRegression(C=0.1).fit(X[rows], y[rows])
        truth = TASK.metrics(kept.decision_function(X[:4000])[:, None], y[:4000])
        covered.append(
            [found[name]["low"] <= truth[name] <= found[name]["high"] for name in ("auc", "brier", "error")]
        )
    assert np.mean(covered, axis=0).min() >= 0.9


def test_a_perfect_auc_on_three_events_is_no_certainty():
    y = (np.arange(100) > 96).astype(int)
    assert one_part(np.arange(100.0) / 50, y).intervals([])["auc"]["low"] < 0.8


def test_unseen_labels_have_no_part_in_the_intervals_of_the_probabilities():
    scores, y = draw(np.random.default_rng(0), 400)
    clean = one_part(scores, y).intervals([])
    mixed = one_part(np.append(scores, np.full(20, 5.0)), np.append(y, np.full(20, 7))).intervals([])
    for name in ("brier", "log_loss"):
        assert mixed[name] == pytest.approx(clean[name], rel=1e-3)
