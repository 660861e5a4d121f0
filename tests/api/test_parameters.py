"""Nested parameters, class weights and progress."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from fsreg import FSRegClassifier, FsregError, FSRegRegressor, LDKLClassifier
from fsreg.models.configs import MLPConfig
from tests.api.problems import QUICK, grouped


def test_a_nested_parameter_sets_one_option_and_leaves_the_users_dict_alone():
    (X, y, _), options = grouped(), {"search.folds": 2}
    model = FSRegRegressor("linear", "l2", options=options).set_params(
        reg__strength=0.5, options__metric="mae"
    )
    assert options == {"search.folds": 2}
    assert model.options == {"search.folds": 2, "reg.strength": 0.5, "metric": "mae"}
    assert model.get_params()["reg__strength"] == 0.5
    assert FSRegRegressor().set_params(**model.get_params()).options == model.options
    assert clone(model).fit(X, y).chosen_["reg"]["strength"] == 0.5


def test_a_grid_over_nested_parameters_finds_the_best_in_a_pipeline():
    X, y, side = grouped()
    pipeline = make_pipeline(FSRegRegressor("linear", side=side, options=QUICK))
    grid = {
        "fsregregressor__reg": ["l2", "diffusion"],
        "fsregregressor__reg__strength": np.array([0.01, 1e4]),
    }
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, y)
    assert search.best_params_ == {"fsregregressor__reg": "diffusion", "fsregregressor__reg__strength": 0.01}


def test_a_nested_parameter_overrides_a_configuration_object_and_reaches_ldkl():
    X, y, _ = grouped()
    network = FSRegClassifier(MLPConfig(hidden=[9]), "l2").set_params(
        model__hidden=(2,), reg__strength=1, search__folds=1
    )
    assert network.fit(X, y > 0).chosen_["model"]["hidden"] == [2]
    tree = LDKLClassifier(1).set_params(model__steps=7, search__folds=1)
    assert tree.fit(X, y > 0).chosen_["model"]["steps"] == 7


def test_a_misspelt_nested_parameter_is_refused():
    X, y, _ = grouped()
    with pytest.raises(FsregError, match="Did you mean 'reg'"):
        FSRegRegressor().set_params(regg__strength=1)
    with pytest.raises(FsregError, match="Did you mean 'strength'"):
        FSRegRegressor(reg="l2").set_params(reg__strenght=1).fit(X, y)


def test_class_weight_is_the_option_of_that_name():
    X, y, _ = grouped()
    weights = {True: 9}
    plain, by_parameter, by_option = (
        FSRegClassifier("linear", "l2", **more).fit(X, y > 3).predict_proba(X)[:, 1]
        for more in ({}, {"class_weight": weights}, {"options": {"class_weight": weights}})
    )
    np.testing.assert_array_equal(by_parameter, by_option)
    assert by_parameter.mean() > plain.mean()


def test_verbose_shows_progress(capsys):
    X, y, _ = grouped()
    FSRegRegressor("linear", "l2", options=QUICK, verbose=True).fit(X, y)
    assert "100%" in capsys.readouterr().out
