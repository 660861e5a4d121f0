"""The quick linear solvers against scikit-learn, and against the conditions for a minimum."""

import dataclasses

import numpy as np
import pytest
from sklearn import linear_model, svm

from fsreg.priors.groups import Groups
from fsreg.regularisers.gaussian_prior import gaussian_prior
from fsreg.training.fit import fit
from fsreg.training.solvers import gaussian, lasso
from fsreg.training.solvers.unpenalised import dense
from tests import problems

L2 = {"model": "linear", "reg": "l2", "reg.strength": 0.3, "reg.focus": 0}
DIFFUSION = L2 | {
    "reg": "diffusion",
    "reg.alpha": 0.8,
    "reg.steps": 2,
    "reg.vector_share": 0.2,
    "reg.focus": 0.5,
}


@pytest.fixture(autouse=True)
def _solve_precisely(monkeypatch):
    monkeypatch.setattr(gaussian, "TOLERANCE", 1e-8)
    monkeypatch.setattr(lasso, "TOLERANCE", 1e-4)
    monkeypatch.setattr(lasso, "SLACK", 1e-4)


def outputs(fitted, problem):
    return problem.train.X @ fitted.weights["input.weight"] + fitted.weights["input.bias"]


@pytest.mark.parametrize("options", [L2, DIFFUSION])
@pytest.mark.parametrize(("n", "d"), [(60, 12), (15, 40)])
@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("solver", ["ridge", "conjugate gradients"])
def test_ridge_is_scikit_learns_on_the_diffused_rows(options, n, d, is_sparse, solver, monkeypatch):
    if solver != "ridge":
        monkeypatch.setattr("fsreg.training.solvers.configs.MOST_EXACT_WORK", 0)
    problem, spec = problems.problem("targets", n, d, is_sparse, weighted=True), problems.spec(options)
    rows = (
        gaussian_prior(spec.reg, problem.prior, problem.train.X, problem.residuals)
        .transposed_times(problem.train.X.T)
        .T
    )
    peer = linear_model.Ridge(alpha=0.3 * problem.row_norm**2).fit(
        rows, problem.train.y, problem.train.weights
    )
    fitted = fit(spec, problem)
    assert fitted.solver == solver
    np.testing.assert_allclose(outputs(fitted, problem), peer.predict(rows), atol=2e-3)


@pytest.mark.parametrize("task", ["binary", "classes"])
@pytest.mark.parametrize("loss", ["logistic", "squared_hinge"])
def test_classification_losses_reach_scikit_learns_minimum(task, loss):
    problem = problems.problem(task, weighted=True)
    C = 1 / (2 * 0.3 * problem.row_norm**2)
    peer = linear_model.LogisticRegression(C=C, tol=1e-9)
    if loss == "squared_hinge":
        peer = svm.LinearSVC(C=C, tol=1e-9, intercept_scaling=100, max_iter=10_000)
    wanted = peer.fit(problem.train.X, problem.train.y, problem.train.weights).coef_
    np.testing.assert_allclose(
        fit(problems.spec(L2 | {"loss": loss}), problem).weights["input.weight"].T, wanted, atol=2e-3
    )


@pytest.mark.parametrize("is_sparse", [False, True])
def test_the_lasso_is_scikit_learns_with_the_same_zeros(is_sparse, monkeypatch):
    monkeypatch.setattr(lasso, "DENSE_CELLS", 0)
    problem = problems.problem("targets", 30, 50, is_sparse)
    X, y = dense(problem.train.X), problem.train.y
    strongest = np.linalg.norm(X.T @ (y - y.mean(axis=0)), axis=1).max() / len(y)
    wanted = linear_model.MultiTaskLasso(alpha=0.2 * strongest, tol=1e-6).fit(X, y).coef_.T
    weight = fit(
        problems.spec({"model": "linear", "reg": "group_lasso", "reg.strength": 0.2}), problem
    ).weights["input.weight"]
    np.testing.assert_allclose(weight, wanted, atol=2e-3)
    assert 0 < weight.any(axis=1).sum() == wanted.any(axis=1).sum() < 50


@pytest.mark.parametrize("task", ["binary", "classes"])
def test_the_latent_group_lasso_meets_its_optimality_conditions(task):
    problem = problems.problem(task, d=20)
    spec = problems.spec({"model": "linear", "reg": "group_lasso", "reg.over": "sets", "reg.strength": 0.4})
    fitted, groups = fit(spec, problem), Groups.of(problem.prior, True)
    penalty = 0.4 * groups.pull(problem.train.X.T @ problem.residuals).max()
    pull = groups.pull(problem.train.X.T @ problem.loss(spec).gradient(outputs(fitted, problem))) / penalty
    # No group pulls harder than the penalty, and the features in use are the union of those that pull as hard.
    assert pull.max() == pytest.approx(1, abs=0.01)
    used = set(np.flatnonzero(fitted.weights["input.weight"].any(axis=1)))
    assert used == set(groups.features[pull[groups.group_of_each_copy] > 0.99])
    assert len(used) < 20


@pytest.mark.parametrize(
    "reg",
    [{"reg.strength": 1e6}, DIFFUSION | {"reg.strength": 1e6}, {"reg": "group_lasso", "reg.strength": 5}],
)
def test_covariates_are_fitted_however_strong_the_penalty(reg):
    problem = problems.problem("target", free=[0, 1])
    options = {"model": "linear", **reg} if reg.get("reg") == "group_lasso" else L2 | reg
    weight = fit(problems.spec(options), problem).weights["input.weight"][:, 0]
    wanted = linear_model.LinearRegression().fit(problem.train.X[:, :2], problem.train.y[:, 0]).coef_
    np.testing.assert_allclose(weight, np.r_[wanted, np.zeros(10)], atol=1e-3)


def test_a_strength_means_the_same_on_any_scale():
    problem = problems.problem("target")
    scaled = dataclasses.replace(problem, train=dataclasses.replace(problem.train, X=problem.train.X * 1000))
    spec = problems.spec(DIFFUSION)
    np.testing.assert_allclose(
        outputs(fit(spec, scaled), scaled), outputs(fit(spec, problem), problem), atol=1e-4
    )


def test_the_lasso_recovers_from_a_step_that_is_too_long(monkeypatch):
    problem, spec = (
        problems.problem("target"),
        problems.spec({"model": "linear", "reg": "group_lasso", "reg.strength": 0.1}),
    )
    wanted, estimate = fit(spec, problem).weights["input.weight"], lasso._WorkingSet._largest_eigenvalue
    monkeypatch.setattr(lasso._WorkingSet, "_largest_eigenvalue", lambda self: estimate(self) / 3)
    np.testing.assert_allclose(fit(spec, problem).weights["input.weight"], wanted, atol=1e-3)
