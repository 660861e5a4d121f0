import numpy as np
import pytest
from scipy import sparse

from fsreg.side import correlation
from fsreg.side.configs import CorrelationConfig


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("rows", "tolerance"), [(40, 1e-5), (1500, 0.15)])
def test_cosines_are_correlations(form, rows, tolerance, describe, monkeypatch):
    monkeypatch.setattr(correlation, "ROWS_AT_ONCE", 400)
    random = np.random.default_rng(0)
    X = random.standard_normal((rows, 3)) @ random.standard_normal((3, 6)) + [0, 1e6, 0, 0, 5, 0]
    X[:, 5] = 0.1
    info = describe(CorrelationConfig(), "abcdef", form(X))
    assert (info.known.tolist(), info.centre) == ([True] * 5 + [False], False)
    np.testing.assert_allclose(info.vectors[:5] @ info.vectors[:5].T, np.corrcoef(X[:, :5].T), atol=tolerance)
    assert not info.vectors[5].any()
