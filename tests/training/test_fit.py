import dataclasses
import warnings

import numpy as np
import pytest

from fsreg import FSRegClassifier, FsregError, FsregWarning
from fsreg.priors.forms import Variances
from fsreg.training.fit import cheapest_solver, fit
from tests import problems

L2 = {"reg": "l2", "reg.strength": 1, "reg.focus": 0}


@pytest.mark.parametrize(
    ("options", "solver"),
    [
        ({"model": "linear", "loss": "squared"}, "ridge"),
        ({"model": "linear"}, "conjugate_gradients"),
        ({"model": "linear", "loss": "hinge"}, "lightning"),
        ({"model": "linear", "solver": "lbfgs"}, "lbfgs"),
        ({"model": "mlp"}, "small_mlp"),
        ({"model": "mlp", "model.activation": "relu"}, "lbfgs"),
        ({"model": "mlp", "batch_size": 8}, "lightning"),
        ({"model": "ldkl"}, "ldkl"),
        ({"model": "ldkl", "trainer.max_steps": 5}, "lightning"),
    ],
)
def test_the_cheapest_solver_that_accepts_is_taken(options, solver):
    assert cheapest_solver(problems.spec(L2 | options), problems.problem()).name == solver


def test_a_named_solver_narrows_the_search_or_is_refused():
    X, y, _ = problems.clustered()
    model = FSRegClassifier(options={"solver": "lasso"}).fit(X, y)
    assert {trial["reg"].partition("(")[0] for trial in model.trials_} == {"group_lasso"}
    with pytest.raises(FsregError, match="solver=lasso cannot fit model=mlp reg=l2"):
        FSRegClassifier("mlp", "l2", options={"solver": "lasso"}).fit(X, y)


@pytest.mark.parametrize(("reg", "module"), [("group_lasso", "lasso"), ("l2", "gaussian")])
def test_a_solver_that_stops_at_its_cap_says_so(reg, module, monkeypatch):
    X, y, _ = problems.clustered()
    model = FSRegClassifier("linear", reg, options={"reg.strength": 0.1, "loss": "logistic"})
    with warnings.catch_warnings(action="error", category=FsregWarning):
        assert model.fit(X, y).chosen_["converged"]
    monkeypatch.setattr(f"fsreg.training.solvers.{module}.MOST_ITERATIONS", 1)
    with pytest.warns(FsregWarning, match="stopped at its cap on iterations"):
        model.fit(X, y)
    assert not model.chosen_["converged"]
    assert not any(trial["converged"] for trial in model.trials_)


def test_diffusion_gives_no_weight_to_a_feature_without_prior_variance():
    problem = problems.problem("target")
    options = {"reg": "diffusion", "reg.alpha": 0.5, "reg.steps": 1, "reg.vector_share": 0, "reg.rarity": 0}
    prior = dataclasses.replace(problem.prior, other={"variances": Variances(np.arange(12.0))})
    fitted = fit(problems.spec(L2 | options | {"model": "linear"}), dataclasses.replace(problem, prior=prior))
    assert (fitted.weights["input.weight"][:, 0] == 0).tolist() == [True] + [False] * 11
