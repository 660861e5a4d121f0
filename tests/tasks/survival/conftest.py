import numpy as np
import pytest

from fsreg.tasks.survival.outcomes import outcomes


@pytest.fixture
def tied():
    """Three features, and outcomes with many ties, times of zero and three strata; then the rows' weights."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((90, 3))
    time = np.floor(4 * rng.exponential(np.exp(-X @ [0.8, -0.5, 0.0])))
    return X, outcomes(time, rng.random(90) < 0.7, rng.integers(3, size=90)), rng.uniform(0.5, 3, 90)
