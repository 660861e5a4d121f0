import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fsreg import FSRegClassifier, FsregError, FSRegRegressor, FsregWarning, load
from fsreg.search.search import search
from tests import problems

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(400, 60))).add_prefix("g")
SIGNAL = 2 * X["g3"] - 2 * X["g17"] + 1.5 * X["g40"]
Y = SIGNAL + RANDOM.normal(size=400) > 0
QUICK = {"search.folds": 3, "reg.focus": 0}


@pytest.mark.parametrize("model", ["linear", "mlp"])
def test_it_finds_the_features_and_needs_only_those(model, tmp_path):
    options = (
        QUICK | {"max_features": 3} | ({"model.hidden": [2], "reg.strength": 1} if model == "mlp" else {})
    )
    loaded = load(FSRegClassifier(model, "l2", options=options).fit(X[:150], Y[:150]).save(tmp_path))
    assert loaded.featuriser.columns == ("g3", "g17", "g40")
    assert np.mean(loaded.predict(X[["g40", "g3", "g17"]][150:]) == Y[150:]) > 0.85
    np.testing.assert_allclose(loaded.predict_proba(X.to_numpy()), loaded.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_an_estimator_still_takes_its_whole_array(form):
    rows = form(X.to_numpy())
    model = FSRegRegressor("linear", "l2", options=QUICK | {"max_features": 5}).fit(rows[:100], SIGNAL[:100])
    assert len(model.model_.featuriser.columns) <= 5
    assert model.score(rows[100:], SIGNAL[100:]) > 0.95


def test_forward_selection_passes_over_copies_and_a_category_counts_once():
    kinds = np.array(["a", "b", "c"])[np.arange(400) % 3]
    table = X.assign(kind=kinds, **{f"copy{i}": X["g3"] + 0.01 * X[f"g{50 + i}"] for i in range(6)})
    y = 4 * X["g3"] + X["g17"] + 3 * (kinds == "a") - 3 * (kinds == "b")
    columns = (
        FSRegRegressor("linear", "l2", options=QUICK | {"max_features": 3})
        .fit(table, y)
        .model_.featuriser.columns
    )
    assert len(columns) == 3
    assert {"g17", "kind"} < set(columns)


def test_a_faint_feature_gets_its_whole_weight():
    rows = np.random.default_rng(1).normal(size=(2400, 4))
    y = 0.12 * rows[:, 0] + rows[:, 3]
    model = FSRegRegressor("linear", "l2", options=QUICK | {"max_features": 1}).fit(rows[:, :3], y)
    assert model.coef_[0] == pytest.approx(np.polyfit(rows[:, 0], y, 1)[0], rel=0.25)


def test_a_text_keeps_a_few_words():
    texts = [f"{'good' if i % 2 else 'bad'} film w{i % 7} v{i % 5}" for i in range(40)]
    model = FSRegClassifier("linear", "l2", options=QUICK | {"max_features": 2}).fit(texts, np.arange(40) % 2)
    assert set(model.model_.featuriser.names) <= {"good", "bad"}
    assert model.predict(["a good cast", "a bad cast"]).tolist() == [1, 0]


def test_features_are_selected_inside_the_folds_and_covariates_stay():
    noise, labels = np.random.default_rng(1).normal(size=(60, 3000)), np.arange(60) % 2
    options = QUICK | {"model": "linear", "reg": "l2", "max_features": 10}
    outcome = search(problems.workspace(noise, labels, options=options, covariates=("x7",)))
    # Ten features that were chosen on all these rows would all but separate them.
    assert outcome.signature.trial.error > 0.25
    assert {small.size for small in outcome.small_models} == {1, 2, 3, 5, 10}
    assert "x7" in outcome.model.featuriser.columns
    assert len(outcome.model.featuriser.columns) == outcome.signature.size + 1


def test_a_lasso_needs_only_the_columns_that_it_uses():
    model = FSRegClassifier("linear", "group_lasso", options={"reg.strength": 0.4}).fit(X, Y).model_
    used = X.columns[model.is_used]
    assert 0 < len(used) < 10
    np.testing.assert_allclose(model.predict_proba(X[used]), model.predict_proba(X), atol=1e-6)
    with pytest.raises(FsregError, match=f"lack 1 of the model's {len(used)} columns"):
        model.predict(X[used[1:]])


def test_a_lasso_that_selects_nothing_says_so():
    rows = X.to_numpy()[:80, :4]
    with pytest.warns(FsregWarning, match="reg=group_lasso did best at a strength of 0.*uses all 4 features"):
        FSRegRegressor("linear", "group_lasso").fit(rows, rows.sum(axis=1))
