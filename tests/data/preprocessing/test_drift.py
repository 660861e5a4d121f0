import numpy as np
import pytest

from fsreg.data.preprocessing.drift import Reference, cohort_moments

NAMES = [f"g{i}" for i in range(500)]


def draw(n_rows, seed, kind="normal"):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 500))
    return {
        "normal": X + 1e9,
        "skewed": np.exp(2 * X),
        "rare": X * (X > 2),
        "gaps": np.where(X > 1, np.nan, X),
    }[kind]


@pytest.mark.parametrize("kind", ["normal", "skewed", "rare", "gaps"])
@pytest.mark.parametrize("n_rows", [1, 6, 30, 1000])
def test_rows_like_the_training_rows_raise_no_alarm(kind, n_rows):
    assert Reference.fit(draw(100, 0, kind)).drifted(draw(n_rows, 1, kind), NAMES) == []


def test_shifted_and_stretched_features_are_named():
    reference, X = Reference.from_state(*Reference.fit(draw(100, 0)).to_state()), draw(60, 1)
    X[:, 3] += 3
    X[:, 7] += 30
    X[:, 9] = (X[:, 9] - 1e9) * 0.01 + 1e9
    assert reference.drifted(X, NAMES) == ["g7", "g3", "g9"]
    assert len(reference.drifted(X[:1] * 2, NAMES)) == 500


def test_restandardising_undoes_a_change_of_units_batch_by_batch():
    X = draw(100, 0, "gaps")
    cohort = X * np.arange(1, 501) + 7
    moments = cohort_moments([cohort[:33], cohort[33:]])
    np.testing.assert_allclose(Reference.fit(X).restandardised(cohort[:2], moments), X[:2], atol=1e-9)
