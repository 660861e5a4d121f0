import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fsreg
from fsreg import FsregError, FSRegSurvival, registry
from fsreg.evaluation.configs import NONE

QUICK = {"search.folds": 2}


def cohort(n=150, d=4, seed=0):
    """The first half of the features raise the hazard, and times are rounded so that many tie."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d))
    time, end = (
        10 * rng.exponential(np.exp(-1.5 * X[:, : d // 2].sum(axis=1) / (d // 2) ** 0.5)),
        rng.uniform(0, 40, n),
    )
    return X, np.rec.fromarrays([time < end, np.minimum(time, end).round()], names=["status", "months"])


@pytest.mark.filterwarnings("ignore:.*weights are not integers")
@pytest.mark.parametrize("keys", [{"reg": "none"}, {"reg": "auto", "data.covariates": ["a", "b", "c", "d"]}])
def test_an_unpenalised_fit_with_ties_weights_and_strata_equals_that_of_lifelines(keys):
    lifelines = pytest.importorskip("lifelines")
    X, y = cohort()
    X, rng = pd.DataFrame(X * [1, 10, 1, 1] + [0, 60, 0, 0], columns=list("abcd")), np.random.default_rng(1)
    target = pd.DataFrame(y).assign(stratum=rng.choice(["north", "south"], len(y)))
    weights = rng.uniform(0.5, 2, len(y))
    frame = pd.concat([X, target], axis=1).assign(weight=weights)
    peer = lifelines.CoxPHFitter().fit(frame, "months", "status", strata="stratum", weights_col="weight")
    model = FSRegSurvival("linear", options=keys).fit(X, target.to_records(index=False), weights)
    np.testing.assert_allclose(np.ravel(model.coef_), peer.params_, atol=1e-3)
    survival = model.predict_survival(X, [0, 5, 20], target["stratum"])
    np.testing.assert_allclose(
        survival, peer.predict_survival_function(frame, [0, 5, 20])[frame.index].T, atol=1e-3
    )
    with pytest.raises(FsregError, match="needs each row's stratum"):
        model.predict_survival(X, [5])


@pytest.mark.parametrize("solver", ["evidence", "conjugate_gradients"])
def test_a_ridge_fit_equals_that_of_scikit_survival(solver):
    peer = pytest.importorskip("sksurv.linear_model")
    X, y = cohort(60, 80)
    X = StandardScaler().fit_transform(X)
    keys = {"reg.strength": 0.5, "preprocess.scale": "standard"}
    keys |= (
        {"reg": "evidence", "reg.stack": {"ridge": 1}}
        if solver == "evidence"
        else {"reg": "l2", "reg.focus": 0}
    )
    model = FSRegSurvival("linear", options=keys).fit(X, y)
    # A strength s gives each of d standardised features' weights a prior variance of 1 / (2 s d).
    wanted = peer.CoxPHSurvivalAnalysis(alpha=2 * 0.5 * 80, ties="efron").fit(X, y).coef_
    assert model.chosen_["solver"] == solver.replace("_", " ")
    np.testing.assert_allclose(np.ravel(model.coef_), wanted, atol=1e-4 if solver == "evidence" else 5e-3)


def test_it_passes_for_an_estimator_of_scikit_survival(tmp_path):
    metrics = pytest.importorskip("sksurv.metrics")
    X, y = cohort()
    steps = make_pipeline(StandardScaler(), FSRegSurvival("linear", options=QUICK)).fit(X, y)
    assert steps.score(X, y) == pytest.approx(
        metrics.concordance_index_censored(y.status, y.months, steps.predict(X))[0]
    )
    curves, values = (
        steps.predict_survival_function(X[:3]),
        steps.predict_survival_function(X[:3], return_array=True),
    )
    np.testing.assert_array_equal([curve(curve.x) for curve in curves], values)
    assert steps.predict_cumulative_hazard_function(X[:1])[0](7.5) == pytest.approx(-np.log(curves[0](7.5)))
    scorer = metrics.as_integrated_brier_score_scorer(steps, times=np.arange(1, 15))
    assert -0.17 < scorer.fit(X, y).score(X, y) < 0
    search = GridSearchCV(FSRegSurvival("linear", "l2"), {"options": [{"reg.strength": 1.0}]}, cv=2).fit(X, y)
    assert search.best_score_ > 0.7
    model = steps[-1]
    for twin in (pickle.loads(pickle.dumps(model)), fsreg.load(model.save(tmp_path))):
        np.testing.assert_array_equal(twin.predict_survival(X, [3, 9]), model.predict_survival(X, [3, 9]))


PAIRS = [(model, "l2") for model in ("mlp", "ldkl")] + [
    ("linear", reg) for reg, config in registry.registered("reg").items() if not config.is_plugin()
]


@pytest.mark.parametrize(("model", "reg"), PAIRS)
def test_every_model_and_regulariser_learns(model, reg):
    X, y = cohort(400, 8)
    graph = sparse.csr_array(np.kron(np.eye(2), np.ones((4, 4))) - np.eye(8))
    strengths = registry.registered("reg")[reg].strengths
    keys = {"search.folds": 1} | ({"reg.strength": strengths[len(strengths) // 3]} if strengths else {})
    keys |= {
        "linear": {},
        "mlp": {"reg.strength": 0.3},
        "ldkl": {"model.depth": 1, "trainer.max_steps": 300},
    }[model]
    fitted = FSRegSurvival(model, reg, side=graph, options=keys).fit(X[:200], y[:200])
    assert fitted.score(X[200:], y[200:]) > 0.7


def test_compare_finds_a_true_prior_and_runs_the_survival_baselines():
    pytest.importorskip("sksurv")
    X, y = cohort(100, 60)
    vectors = np.repeat(np.eye(2), 30, axis=0)
    result = fsreg.compare(X, y, vectors, options=QUICK | {"evaluation.repeats": 1, "evaluation.folds": 4})
    assert result["task"] == "survival"
    assert result["gains"][NONE]["loss"]["mean"] > 0
    concordance = {name: arm["metrics"]["c_index"] for name, arm in result["arms"].items()}
    assert concordance["cox_elastic_net"] > 0.55
    assert 0.45 < concordance["survival_forest"] < max(concordance.values())


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.arange(6.0), "a time and an event"),
        (np.rec.fromarrays([np.zeros(6, bool), np.arange(6)]), "no event"),
        (np.rec.fromarrays([np.ones(6, bool), np.arange(6) - 1]), r"y\['f1'\]\[0\]: the time -1 is negative"),
        (np.rec.fromarrays([np.arange(6) % 2 + 1, np.arange(6)]), r"y\['f0'\]\[1\] is '2'"),
        (np.rec.fromarrays([np.ones(6, bool), np.ones(6)]), "No training row outlives an event"),
    ],
)
def test_a_bad_target_is_refused(y, message):
    with pytest.raises(FsregError, match=message):
        FSRegSurvival().fit(np.eye(6), y)
