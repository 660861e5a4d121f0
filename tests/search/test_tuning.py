import math

import numpy as np
import pytest

from fsreg.search.tuning import Patience, score, scores_along
from fsreg.tasks.regression import Regression
from tests import problems


@pytest.fixture
def space():
    X = np.random.default_rng(0).normal(size=(40, 2))
    return problems.workspace(X, X[:, 0], options={"search.folds": 2})


def missing_by(space, *errors):
    return [space.y[fold.held] + error for fold, error in zip(space.folds, errors, strict=True)]


def test_folds_are_pooled_unless_the_task_forbids_it(space, monkeypatch):
    assert score(space, space.folds, missing_by(space, 1, 7)).loss == pytest.approx(5)
    monkeypatch.setattr(Regression, "pools_folds", False)
    assert score(space, space.folds, missing_by(space, 1, 7)).loss == pytest.approx(4)
    assert score(space, space.folds, missing_by(space, 1, np.nan)).loss == math.inf


@pytest.mark.parametrize(
    ("patience", "count"),
    [(Patience(2), 6), (Patience(1), 3), (Patience(2, clear_loss=0.1), 3), (Patience(2, 0.3), 4)],
)
def test_a_path_ends_when_its_patience_does(space, patience, count):
    path = (missing_by(space, error, error) for error in (4, 2, 3, 1.9, 2, 2, 1))
    assert len(list(scores_along(space, space.folds, path, patience))) == count
