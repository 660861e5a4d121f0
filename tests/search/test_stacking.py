import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fsreg import FsregError
from fsreg.search import runner
from fsreg.search.nonlinearity import promising
from fsreg.search.search import search
from fsreg.search.stacking import learned_by, members_of
from fsreg.settings import Settings
from fsreg.training.fit import fit
from tests.problems import clustered, workspace

RNG = np.random.default_rng(0)
X = RNG.normal(size=(560, 200))
TRUE = RNG.normal(size=200) * (np.arange(200) < 15)
Y = X @ TRUE + RNG.normal(size=560)


@pytest.fixture
def table(tmp_path):
    known = pd.DataFrame({"z": TRUE + 0.1 * np.random.default_rng(1).normal(size=200)})
    known.set_axis([f"x{i}" for i in range(200)]).to_csv(tmp_path / "known.csv", index_label="feature")
    return {"side": "relevance", "side.path": str(tmp_path / "known.csv"), "side.effects": ["z"]}


def error(options, rows=30):
    model = search(workspace(X[:rows], Y[:rows], options=options)).model
    return np.mean((model.predict(X[60:]) - Y[60:]) ** 2) / Y.var()


def test_an_earlier_studys_effects_pull_the_weights_their_way(table):
    assert error(table) < 0.25 < 0.5 < error({})


@pytest.mark.parametrize("trainer", [{}, {"trainer.max_steps": 150}], ids=["lbfgs", "lightning"])
def test_the_mlp_takes_the_learned_prior(table, trainer):
    options = {"model": "mlp", "model.hidden": [8], "reg.strength": 0.1, "search.folds": 1} | trainer
    assert error(options | table | {"reg": "diffusion"}, 40) < 0.6 * error(options | {"reg": "l2"}, 40)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("member", ["ridge", "focus", "lasso"])
def test_a_members_held_out_outputs_are_those_of_its_weights(member, form):
    rows, y, graph = clustered()
    space = workspace(form(rows), y, graph, {"model": "linear"}, covariates=("x0",))
    best = search(space).best
    members, reg = members_of(space, best.candidate), dataclasses.replace(best.spec.reg, stack={member: 1})
    weights, every_row = members.fitted(reg).weights, members.every_row
    outputs = members.problem.train.X @ weights["input.weight"] + weights["input.bias"]
    np.testing.assert_allclose(members.held_out(member, reg, every_row, every_row), outputs, atol=2e-3)


def test_held_out_labels_do_not_reach_the_focus_or_the_lasso():
    space = workspace(X[:60], Y[:60], options={"model": "linear"})
    best, fold = search(space).best, space.folds[0]
    members = members_of(space, best.candidate)
    before = [members.held_out(name, best.spec.reg, fold.train, fold.held) for name in ("focus", "lasso")]
    members.problem.train.y[fold.held] = 9
    members._focuses.clear()
    after = [members.held_out(name, best.spec.reg, fold.train, fold.held) for name in ("focus", "lasso")]
    np.testing.assert_array_equal(before, after)


def test_the_saved_settings_and_the_solver_give_the_same_model_again(table):
    space = workspace(X[:60], Y[:60], options=table)
    outcome = search(space)
    candidate, weight = outcome.best.candidate, outcome.fitted.weights["input.weight"]
    again = fit(outcome.best.spec, space.problem(candidate.preprocess, candidate.mix, space.everything))
    np.testing.assert_allclose(again.weights["input.weight"], weight, atol=1e-5)
    space = type(space)(space.data, Settings.from_record(outcome.model.settings), space.knowledge)
    np.testing.assert_allclose(search(space).fitted.weights["input.weight"], weight, atol=1e-5)


def test_the_lasso_penalises_a_relevant_feature_less(table):
    options = {"reg": "evidence", "reg.stack": {"lasso": 1}, "reg.lasso": 0.05}
    assert error(options | table) < 0.6 * error(options)


def test_many_rows_learn_the_prior_too(table):
    space = workspace(
        X[:, :100], Y, options=table | {"model": "linear", "search.folds": 1, "reg": "evidence"}
    )
    best = search(space).best
    assert not best.candidate.is_stacked
    assert learned_by(space, best)["sources"][1]["share"] > 0.5


@pytest.mark.parametrize("stack", [{"forest": 1}, {"ridge": -1}, {}, 3])
def test_a_wrong_stack_is_refused(stack):
    with pytest.raises(FsregError, match=r"reg\.stack.*ridge, focus, lasso, sets"):
        Settings.from_options({"reg": "evidence", "reg.stack": stack})


def test_slow_models_are_tried_only_where_a_kernel_gains():
    rows = X[:150, :4]
    assert not promising(workspace(rows, rows[:, 0] + 0.5 * X[:150, 9]))
    assert not promising(workspace(rows, (rows[:, 0] + 0.3 * X[:150, 9] > 0).astype(int)))
    assert promising(workspace(rows, rows[:, 0] + rows[:, 1] * rows[:, 2]))


def test_a_trial_is_stopped_between_its_folds_when_the_budget_is_spent(monkeypatch):
    fits, real = [], runner.kept_held_out
    monkeypatch.setattr(runner, "kept_held_out", lambda *given: (real(*given), fits.append(1))[0])
    # The budget is spent after the first trial, of five folds, and one more fit.
    monkeypatch.setattr(runner.TrialRunner, "is_late", property(lambda self: len(fits) > 5))
    options = {"model": "linear", "reg": "l2", "reg.focus": 0, "trainer.max_steps": 5, "search.folds": 5}
    outcome = search(workspace(*clustered()[:2], options=options | {"search.strengths": [1, 0.1, 0.01]}))
    assert (len(outcome.trials), len(fits)) == (1, 6)


def test_rows_far_from_zero_give_the_same_predictions():
    options = {"model": "linear", "preprocess.scale": "none", "reg": "evidence", "reg.stack": {"ridge": 1}}
    near, far = (
        search(workspace(X[:60] + shift, Y[:60], options=options)).model.predict(X[60:] + shift)
        for shift in (0, 1e3)
    )
    np.testing.assert_allclose(far, near, atol=0.02)


def test_a_listed_strength_of_zero_is_tried():
    options = {"model": "linear", "reg": "evidence", "search.strengths": [1, 0]}
    assert {trial.strength for trial in search(workspace(*clustered(), options)).trials} == {0, 1}
