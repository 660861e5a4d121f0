import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge

from fsreg import FsregError, FSRegRegressor
from fsreg.tasks.base import task_named


@pytest.mark.parametrize(
    ("task", "name"),
    [("regression", "squared"), *(("multilabel", name) for name in ("logistic", "squared", "squared_hinge"))],
)
def test_a_loss_with_gaps_is_the_sum_of_each_output_s_on_its_own_rows(task, name):
    rng = np.random.default_rng(0)
    full, outputs, weights = (
        1.0 * (rng.random((20, 3)) < 0.5),
        rng.standard_normal((20, 3)),
        rng.uniform(1, 2, 20),
    )
    y = np.where(rng.random((20, 3)) < 0.3, np.nan, full)
    complete, loss = (task_named(task).fit(its).loss_class(name) for its in (full, y))
    alone = [complete(full[:, [j]], weights * ~np.isnan(y[:, j]), 1) for j in range(3)]
    bound, tensor = loss(y, weights, 3), torch.tensor(outputs, requires_grad=True)
    assert bound.value(outputs) == pytest.approx(
        sum(its.value(outputs[:, [j]]) for j, its in enumerate(alone))
    )
    for method in ("gradient", "curvature"):
        wanted = np.hstack([getattr(its, method)(outputs[:, [j]]) for j, its in enumerate(alone)])
        np.testing.assert_allclose(getattr(bound, method)(outputs), wanted)
    loss.on_tensors(tensor, torch.tensor(y), torch.tensor(weights)).backward()
    np.testing.assert_allclose(tensor.grad, bound.gradient(outputs), atol=1e-6)


@pytest.mark.parametrize(("solver", "tolerance"), [("ridge", 1e-4), ("conjugate_gradients", 0.1)])
def test_ridge_fits_each_target_to_the_rows_that_have_it(solver, tolerance):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 8))
    y = X[:, :2] + [0, 100] + 0.2 * rng.standard_normal((60, 2))
    y[:30, 0] = y[35:, 1] = np.nan
    keys = {
        "reg.strength": 0.1,
        "reg.relative": False,
        "reg.focus": 0,
        "preprocess.scale": "none",
        "solver": solver,
    }
    predicted = FSRegRegressor("linear", "l2", options=keys).fit(X, y).predict(X)
    for j, known in enumerate(~np.isnan(y.T)):
        np.testing.assert_allclose(
            predicted[:, j], Ridge(60 * 0.1).fit(X[known], y[known, j]).predict(X), atol=tolerance
        )


def test_a_target_without_any_value_is_refused():
    with pytest.raises(FsregError, match="No training row has a value for 'target 2'"):
        FSRegRegressor().fit(np.eye(6), np.c_[np.arange(6), np.full(6, np.nan)])
