import dataclasses

import numpy as np
import pytest
from scipy import sparse, special

from fsreg import FsregError, registry
from fsreg.data.dataset import Dataset, default_names
from fsreg.evaluation.run import train
from fsreg.regularisers.configs import L2Config
from fsreg.search.candidates import candidates
from fsreg.search.halving import best_of
from fsreg.search.search import search
from fsreg.search.stacking import learned_by
from fsreg.search.trials import Trial
from fsreg.settings import Settings
from fsreg.tasks.classification.calibration import calibrate
from fsreg.tasks.classification.scores import probabilities
from tests.problems import clustered, workspace


def tried(outcome):
    return {(trial.spec.model.name, trial.spec.reg.name, trial.uses_prior) for trial in outcome.trials}


def test_auto_takes_a_true_prior():
    X, y, graph = clustered(n=1060, d=80)
    outcome = search(workspace(X[:60], y[:60], graph))
    assert tried(outcome) == {("linear", "evidence", True), ("linear", "evidence", False)}
    assert outcome.best.uses_prior
    blind = search(workspace(X[:60], y[:60], graph), prior_use="barred")
    errors = [np.mean(found.model.predict(X[60:]) != y[60:]) for found in (outcome, blind)]
    assert errors[0] < errors[1] - 0.08


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_copies_of_a_wide_row_stay_in_one_inner_fold(form):
    X, y, graph = clustered(n=40, d=80)
    rows = np.r_[:40, :20]
    for fold in workspace(form(X[rows]), y[rows], graph).folds:
        assert not set(rows[fold.train]) & set(rows[fold.held])


def test_auto_leaves_a_false_prior_for_a_sparse_model():
    X, _, graph = clustered(n=60, d=80)
    outcome = search(workspace(X, X[:, 0] - X[:, 1], graph))
    assert not outcome.best.uses_prior
    assert outcome.best.spec.reg.stack == {"lasso": 1}
    assert set(np.flatnonzero(np.abs(outcome.model.weights["input.weight"]) > 0.01)) == {0, 1}


def test_auto_takes_a_non_linear_model_where_the_data_need_one():
    X = np.random.default_rng(0).normal(size=(400, 3))
    y = (X[:, 0] * X[:, 1] > 0).astype(int)
    model = search(workspace(X[:120], y[:120])).model
    assert np.mean(model.predict(X[120:]) != y[120:]) < 0.12


def test_a_named_regulariser_has_zero_among_its_strengths_and_a_given_strength_has_no_rival():
    X, y, graph = clustered()
    options = {"model": "mlp", "reg": "stochastic"}
    assert 0 in {
        strength for found in candidates(workspace(X, y, graph, options)) for strength in found.strengths
    }
    assert [
        found.strengths for found in candidates(workspace(X, y, graph, options | {"reg.strength": 2}))
    ] == [(2,)]


@pytest.mark.parametrize(("loss_at_zero", "wanted"), [(0.99, 1), (0.95, 0)])
def test_zero_wins_only_by_a_margin(loss_at_zero, wanted):
    found = candidates(workspace(*clustered(), {"model": "mlp", "reg": "stochastic"}))[0]
    assert best_of([Trial(found, 0, loss_at_zero), Trial(found, 1, 1.0)]).strength == wanted


def test_a_second_regularisers_strength_is_searched_too():
    options = {"model": "mlp", "reg": "stochastic", "reg.strength": 1, "reg.also": "dropout"}
    assert {found.spec.reg.also.strength for found in candidates(workspace(*clustered(), options))} == {
        0,
        0.1,
        0.3,
        0.5,
    }


def test_a_useless_source_among_two_gets_no_weight(tmp_path):
    X, y, graph = clustered(n=100, d=100)
    order = np.random.default_rng(0).permutation(100)
    pairs = zip(*sparse.triu(graph).nonzero(), strict=True)
    (tmp_path / "edges.csv").write_text(
        "source,target\n" + "".join(f"x{order[i]},x{order[j]}\n" for i, j in pairs)
    )
    options = {"model": "linear", "side.also": "graph", "side.also.path": str(tmp_path / "edges.csv")}
    outcome = search(workspace(X, y, graph, options | {"reg": "diffusion"}))
    assert {trial.candidate.mix for trial in outcome.trials} == {None, (1, 1), (1, 0), (0, 1)}
    assert outcome.best.candidate.mix == (1, 0)
    space = workspace(X, y, graph, options)
    shares = {each["name"]: each["share"] for each in learned_by(space, search(space).best)["sources"]}
    assert shares["own"] > 0.6
    assert shares["graph"] < 0.1


def test_a_source_or_metric_that_depends_on_rows_sees_each_folds_training_rows_alone():
    X, y, _ = clustered()
    space, altered = workspace(X, y, options={"side": "correlation"}), X.copy()
    altered[space.folds[0].held] *= np.arange(60)
    other = workspace(altered, y, options={"side": "correlation"})
    same = [
        (space.prior((1,), a).graph != other.prior((1,), b).graph).nnz == 0
        for a, b in zip(space.folds, other.folds, strict=True)
    ]
    assert same[:2] == [True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reg": "stochastic"}, "reg=stochastic needs side-information"),
        ({"reg": "group_lasso", "reg.over": "sets"}, "needs side-information \\(sets\\)"),
        ({"reg": "none", "side": "vectors", "side.path": "absent.bin"}, "absent.bin"),
        ({"metric": "rmse"}, "not for classification"),
        ({"class_weight": {"cat": 2}}, "names the class 'cat'"),
    ],
)
def test_what_cannot_work_is_refused_before_training(options, message):
    with pytest.raises(FsregError, match=message):
        search(workspace(*clustered()[:2], options=options))


@pytest.mark.parametrize("metric", ["log_loss", "error", "auc", "macro_f1"])
def test_the_metric_decides(metric):
    outcome = search(workspace(*clustered(), {"metric": metric, "model": "linear", "search.folds": 3}))
    assert outcome.metric == metric
    assert outcome.best.loss == min(trial.loss for trial in outcome.trials)
    if metric == "error":
        assert outcome.best.loss == pytest.approx(outcome.best.error, abs=1e-5)


def test_a_budget_ends_the_search_and_still_gives_a_model():
    X, y, graph = clustered()
    outcome = search(workspace(X, y, graph, {"search.budget": 1e-9}))
    assert len(outcome.trials) == 1
    assert np.mean(outcome.model.predict(X) != y) < 0.2


def test_class_weights_move_the_decision():
    X, y, _ = clustered(n=200, d=10)
    y = np.where(np.random.default_rng(1).random(200) < 0.4, 1 - y, y)
    shares = [
        search(workspace(X, y, options={"model": "linear", "class_weight": w})).model.predict(X).mean()
        for w in ({1: 5}, {0: 5})
    ]
    assert shares[0] > 0.9 > 0.1 > shares[1]


def test_a_component_joins_the_search_by_being_registered(monkeypatch):
    registry.registered("reg")
    monkeypatch.setitem(registry._registries, "reg", dict(registry._registries["reg"]))
    registry.register("mine", "fsreg.regularisers.l2:L2")(
        type("Mine", (L2Config,), {"strengths": (1.0, 2.0)})
    )
    assert ("linear", "mine", False) in tried(search(workspace(*clustered(), {"model": "linear"})))


def test_test_rows_influence_no_choice_and_no_weight():
    X, y, graph = clustered()
    data = Dataset(X, y, default_names(60), is_test=np.arange(80) >= 50, side=graph)
    altered = dataclasses.replace(
        data, X=np.where(data.is_test[:, None], 100 * X + 5, X), y=np.where(data.is_test, 1 - y, y)
    )
    first, second = (train(rows, Settings.from_options({})).outcome for rows in (data, altered))
    assert [trial.to_dict() for trial in first.trials] == [trial.to_dict() for trial in second.trials]
    np.testing.assert_array_equal(first.model.scores(X), second.model.scores(X))


def test_without_a_test_set_every_row_is_tested_once_by_a_model_that_never_saw_it():
    X, y = np.random.default_rng(0).normal(size=(60, 200)), np.arange(60) % 2
    run = train(Dataset(X, y, default_names(200)), Settings.from_options({"model": "linear", "reg": "l2"}))
    rows, scores = np.concatenate([part.rows for part in run.held_out.parts]), run.held_out.pooled()[0]
    assert (run.estimate, sorted(rows), len(run.space.y)) == ("cross-validation", list(range(60)), 60)
    # The labels are noise, which the model can learn by heart.
    assert np.mean((scores[:, 0] > 0) != y[rows]) > 0.3


@pytest.mark.parametrize("k", [2, 4])
def test_calibration_recovers_probabilities_from_shrunken_outputs(k):
    rng = np.random.default_rng(0)
    frequencies = np.arange(1, k + 1) ** 2 / np.sum(np.arange(1, k + 1) ** 2)
    y = rng.choice(k, 5000, p=frequencies)
    evidence = 2 * (2 * np.eye(k)[y] + rng.normal(size=(5000, k)))
    outputs = 0.01 * evidence + frequencies
    outputs = outputs[:, 1:] - outputs[:, :1] if k == 2 else outputs
    scale, offsets = calibrate(outputs, y, np.ones(5000))
    truth = special.softmax(evidence + np.log(frequencies), axis=1)
    assert np.abs(probabilities(outputs * scale + offsets) - truth).mean() < 0.01


def test_outputs_without_signal_give_the_class_frequencies():
    y = np.arange(400) % 4 // 3
    scale, offsets = calibrate(np.ones((400, 1)), y, np.ones(400))
    assert probabilities(np.ones((1, 1)) * scale + offsets)[0, 1] == pytest.approx(0.25, abs=0.01)
