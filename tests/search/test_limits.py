import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from fsreg import FSRegClassifier, FsregError
from fsreg.ldkl.configs import LDKLConfig
from fsreg.models.configs import LinearConfig, MLPConfig
from fsreg.search.limits import affordable


@pytest.mark.parametrize(
    ("model", "options", "said"),
    [
        ("ldkl", {"model.depth": 14}, "model=ldkl would have .* weights on 20,000 features"),
        ("ldkl", {"model.depth": 40}, "model.depth=40 must be"),
        ("mlp", {"model.hidden": [50_000]}, "model=mlp would have 1,000,100,001 weights"),
        ("mlp", {"model.hidden": [10**9]}, "at most 65,536"),
    ],
)
def test_a_model_too_large_is_refused_before_it_is_built(model, options, said):
    X = sparse.random_array((20, 20_000), density=0.001, rng=0)
    tracemalloc.start()
    try:
        with pytest.raises(FsregError, match=said):
            FSRegClassifier(model, options=options).fit(X, np.arange(20) % 2)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


def test_among_several_only_those_too_large_are_dropped():
    models = [LinearConfig(), MLPConfig(hidden=[500, 100]), LDKLConfig(depth=10)]
    assert affordable(models, 1000, 100_000, 20) == models[:2]


def test_a_class_for_every_row_is_refused():
    with pytest.raises(FsregError, match="task=regression"):
        affordable([LinearConfig()], 100_000, 5, 100_000)


@pytest.mark.parametrize("config", [LinearConfig(), MLPConfig(hidden=[4, 3])], ids=lambda config: config.name)
def test_the_count_is_that_of_the_fitted_weights(config):
    X, options = np.random.default_rng(0).normal(size=(30, 5)), {"trainer.max_steps": 1, "search.folds": 1}
    weights = FSRegClassifier(config, "none", options=options).fit(X, np.arange(30) % 3).model_.weights
    assert sum(array.size for array in weights.values()) == config.n_weights(5, 3)
