"""Every reported measure equals scikit-learn's, whatever the units of the target or the size of the logits."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from sklearn import metrics as peer

from fsreg.cli.main import main
from fsreg.data.dataset import Dataset
from fsreg.evaluation.stream import Scored, Tally
from fsreg.tasks.base import task_named

PEERS = {
    "rmse": lambda *pair, **more: peer.mean_squared_error(*pair, **more) ** 0.5,
    "mae": peer.mean_absolute_error,
}
examples = settings(deadline=None, max_examples=60)
generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@st.composite
def regressions(draw):
    """A fitted task, predictions and targets. Each target has its own unit and offset."""
    rng, n, m = draw(generators), draw(st.integers(2, 30)), draw(st.integers(1, 3))
    unit = 10.0 ** np.array(draw(st.lists(st.integers(-30, 30), min_size=m, max_size=m)))
    offset = unit * draw(st.sampled_from([0, -1, 1e3, -1e6, 1e9]))
    y = rng.normal(size=(n, m)) * unit + offset
    scores = y + rng.normal(size=(n, m)) * unit * draw(st.sampled_from([0, 1e-4, 1, 30]))
    y = y[:, 0] if m == 1 else y
    return task_named("regression").fit(y), scores, y


@st.composite
def classifications(draw):
    """A fitted task, logits and labels, among which every class occurs."""
    rng, k = draw(generators), draw(st.integers(2, 4))
    y = np.array(list("abcd"))[np.concatenate([np.arange(k), rng.integers(k, size=draw(st.integers(0, 30)))])]
    task = task_named("classification").fit(y)
    # Whole numbers give ties.
    logits = rng.normal(size=(len(y), task.n_outputs)).round(draw(st.sampled_from([0, 6])))
    offset = draw(st.sampled_from([0, -1e3, 1e6])) if k > 2 else 0
    return task, logits * draw(st.sampled_from([1e-3, 0.1, 1, 3])) + offset, y


def approximately(figures):
    """Without pytest's absolute tolerance, under which all small figures would be equal."""
    return pytest.approx(figures, rel=1e-6, abs=0)


def regression_figures(y, scores):
    return {name: measure(y, scores) for name, measure in (PEERS | {"r2": peer.r2_score}).items()}


def classification_figures(task, scores, y, weights=None):
    p = special.softmax(scores if task.n_outputs > 1 else np.c_[0 * scores, scores], axis=1)
    predicted, weighted = np.array(task.classes)[p.argmax(axis=1)], {"sample_weight": weights}
    return {
        "error": peer.zero_one_loss(y, predicted, **weighted),
        "macro_f1": peer.f1_score(y, predicted, average="macro", zero_division=0, **weighted),
        "auc": peer.roc_auc_score(y, p if task.n_outputs > 1 else p[:, 1], multi_class="ovr", **weighted),
        "log_loss": peer.log_loss(y, p, **weighted),
        "brier": peer.brier_score_loss(y, p, labels=task.classes, scale_by_half=False, **weighted),
    }


def tallied(task, scores, y):
    """The figures of `predict`, which sees the rows in batches."""
    tally = Tally(task)
    batches = [
        Scored(Dataset(scores[at], y[at]), scores[at], scores[at])
        for i in range(0, len(y), 7)
        for at in [slice(i, i + 7)]
    ]
    assert len(list(tally.counting(batches))) == len(batches)
    return tally.figures()


@examples
@given(regressions())
def test_regression(case):
    task, scores, y = case
    wanted = regression_figures(y, scores)
    assert task.metrics(scores, y) == approximately(wanted)
    assert tallied(task, scores, y) == approximately({name: wanted[name] for name in PEERS})
    by_target = list(task.metrics_by_target(scores, y).values())
    assert by_target == [
        approximately(regression_figures(y[:, j], scores[:, j]))
        for j in range(y.shape[1] if y.ndim == 2 else 0)
    ]


@examples
@given(regressions(), generators)
def test_weighted_regression_on_held_out_rows(case, rng):
    task, scores, y = case
    weights, outputs, encoded = rng.uniform(size=len(y)), task.encode(scores), task.encode(y)
    error = task.held_out_error(outputs, encoded, weights)
    assert error == approximately(PEERS["rmse"](y, scores, sample_weight=weights))
    for name, measure in PEERS.items():
        loss = task.selection_loss(name, outputs, encoded, weights)
        assert loss == approximately(measure(encoded, outputs, sample_weight=weights))


@examples
@given(classifications())
def test_classification(case):
    wanted, found = classification_figures(*case), case[0].metrics(*case[1:])
    assert {name: found[name] for name in wanted} == pytest.approx(wanted)
    assert tallied(*case) == pytest.approx({name: wanted[name] for name in ("error", "log_loss")})


@examples
@given(classifications(), generators)
def test_weighted_classification_on_held_out_rows(case, rng):
    task, scores, y = case
    weights = rng.uniform(0.1, 1, len(y))
    for name, wanted in classification_figures(*case, weights).items():
        loss = task.selection_loss(name, scores, task.encode(y), weights)
        # A millionth of the Brier score is added to break ties.
        assert loss == pytest.approx(1 - wanted if name in ("auc", "macro_f1") else wanted, abs=3e-6), name


@examples
@given(generators, st.integers(-20, 20))
def test_the_auc_of_two_classes_depends_only_on_the_order_of_the_scores(rng, exponent):
    y, scores = np.arange(30) % 2, rng.normal(size=(30, 1)) * 10.0**exponent
    auc = task_named("classification").fit(y).metrics(scores, y)["auc"]
    assert auc == pytest.approx(peer.roc_auc_score(y, scores))


@pytest.mark.parametrize(("unit", "offset"), [(1e-3, 0), (1e-12, 0), (1e12, 0), (1, 1e9)])
def test_a_run_reports_the_figures_of_its_own_predictions(unit, offset, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fsreg.reports.html.training_page", lambda result: "")
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), columns=list("abcy"))
    rows["y"] = (rows.a + 2 * rows.y) * unit + offset
    rows[:40].to_csv("train.csv", index=False, float_format="%.17e")
    rows[40:].to_csv("test.csv", index=False, float_format="%.17e")
    assert (
        main(["data=table", "data.path=train.csv", "data.test_path=test.csv", "model=linear", "out=run"]) == 0
    )
    assert main(["predict", "run=run", "data.path=test.csv", "out=new"]) == 0
    predicted = pd.read_csv("new/predictions.csv", dtype=str).prediction.map(float)
    wanted = regression_figures(rows.y[40:], predicted)
    assert 0 < wanted["r2"] < 0.5
    reported = json.loads((tmp_path / "run/result.json").read_text())["metrics"]["test"]
    assert {name: reported[name] for name in wanted} == approximately(wanted)
