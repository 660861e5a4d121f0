import numpy as np
import pytest
from scipy import sparse

from fsreg import FSRegClassifier
from fsreg.evaluation.contributions import contributions


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_contribution_is_what_the_score_loses_without_the_feature(form):
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 6)) * (random.random((60, 6)) < 0.7)
    options = {"model.hidden": [4], "reg.strength": 0.1, "search.folds": 2}
    model = FSRegClassifier("mlp", "l2", options=options).fit(form(X), X[:, :3].argmax(axis=1)).model_
    # One row alone is explained as it would be among others.
    ((found,),) = contributions(model, model.featuriser.transform(form(X[:1])), None, top=3)
    scores, without = model.scores(X[:1])[0], np.tile(X[0], (6, 1))
    np.fill_diagonal(without, X.mean(axis=0) if form is np.asarray else 0)
    changes = scores.max() - model.scores(without)[:, scores.argmax()]
    assert found.features.tolist() == np.argsort(-np.abs(changes))[:3].tolist()
    assert found.amounts == pytest.approx(changes[found.features], abs=1e-3)
