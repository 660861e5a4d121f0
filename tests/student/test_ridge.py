import numpy as np
import pytest
from scipy import sparse

from fsreg.student import ridge
from fsreg.student.ridge import Ridge

rng = np.random.default_rng(0)
X, FEATURES, TARGETS = (rng.normal(size=(30, width)).astype(np.float32) for width in (12, 4, 2))
WEIGHTS, VARIANCES = rng.uniform(0, 2, 30).astype(np.float32) * (np.arange(30) > 2), rng.uniform(0, 1, 12)


def plain_ridge(design, weights):
    return np.linalg.solve(
        design.T @ (weights[:, None] * design) + np.eye(design.shape[1]),
        design.T @ (weights[:, None] * TARGETS),
    )


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_it_equals_ridge_on_all_the_columns(kind, monkeypatch):
    monkeypatch.setattr(ridge, "TOLERANCE", 1e-6)
    monkeypatch.setattr(ridge, "BLOCK", 7)
    weight, on_features = Ridge(FEATURES, WEIGHTS).solve(kind(X), VARIANCES, TARGETS)
    expected = plain_ridge(np.hstack([X * VARIANCES**0.5, FEATURES]), WEIGHTS)
    np.testing.assert_allclose(weight, VARIANCES[:, None] ** 0.5 * expected[:12], atol=1e-4)
    np.testing.assert_allclose(on_features, expected[12:], atol=1e-4)


def test_left_out_outputs_equal_a_fit_without_each_row():
    expected = [FEATURES[i] @ plain_ridge(FEATURES, WEIGHTS * (np.arange(30) != i)) for i in range(30)]
    np.testing.assert_allclose(Ridge(FEATURES, WEIGHTS).left_out(TARGETS), expected, atol=1e-4)
