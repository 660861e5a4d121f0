import numpy as np
import pytest
from scipy import sparse

from fsreg.data.configs import PreprocessConfig
from fsreg.data.dataset import default_names
from fsreg.data.preprocessing.featurisers import ColumnFeaturiser
from fsreg.data.preprocessing.pipeline import Preprocessing
from fsreg.evaluation.attribution import attribution
from fsreg.inference.model import SavedModel
from fsreg.ldkl.configs import LDKLConfig
from fsreg.models.configs import LinearConfig, MLPConfig
from fsreg.tasks.base import task_named

D = 12
PLAIN = {"log": False, "tfidf": False, "scatter": "none", "derivative": 0, "window": 5, "scale": "standard"}


def model_of(X, config, width=2, free=None, **steps):
    rng = np.random.default_rng(1)
    shapes = {"input.weight": (D, width), "input.bias": width}
    if isinstance(config, MLPConfig):
        shapes |= {"layers.0.weight": (2, width), "layers.0.bias": 2}
    tree = {"nodes": np.arange(3)} if isinstance(config, LDKLConfig) else {}
    return SavedModel(
        ColumnFeaturiser(default_names(D), is_sparse=sparse.issparse(X)),
        Preprocessing.fit(X, PreprocessConfig(**PLAIN | steps), free),
        config,
        {name: rng.standard_normal(shape, np.float32) / 2 for name, shape in shapes.items()} | tree,
        task_named("regression").fit(np.array([[7.0, -1.5], [13.0, -0.5]])),
    )


def rows(is_sparse=False):
    X = np.random.default_rng(0).random((25, D)) * np.arange(1, D + 1)
    return sparse.csr_array(X * (X % 1 < 0.4)) if is_sparse else X


@pytest.mark.parametrize("shift", [0, 1e6])
@pytest.mark.parametrize("derivative", [0, 2])
def test_coefficients_in_original_units_give_the_scores(derivative, shift):
    X = rows() + shift
    model = model_of(X, LinearConfig(), derivative=derivative).folded()
    found = attribution(model, X)
    assert set(found.multiplies) == {"value"}
    assert X @ found.coefficients + found.intercept == pytest.approx(model.scores(X), abs=1e-3)
    if not derivative:
        assert found.effect == pytest.approx(found.coefficients * X.std(axis=0)[:, None])


def test_the_formula_says_what_a_coefficient_multiplies():
    X, free = rows(), np.arange(D) == 0
    model = model_of(X, LinearConfig(), free=free, log=True).folded()
    found = attribution(model, X)
    assert found.multiplies[0] == "value"
    terms = [
        eval(formula, {"log": np.log, "value": x}) for formula, x in zip(found.multiplies, X.T, strict=True)
    ]
    assert np.transpose(terms) @ found.coefficients + found.intercept == pytest.approx(
        model.scores(X), abs=1e-4
    )
    spectral = model_of(X, LinearConfig(), scatter="snv", derivative=1)
    assert set(attribution(spectral, X).multiplies) == {"derivative(snv(value))"}


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize(
    ("config", "width"),
    [
        (LinearConfig(), 2),
        (MLPConfig(hidden=[4]), 4),
        (MLPConfig(hidden=[20]), 20),
        (LDKLConfig(depth=1), 10),
    ],
)
def test_attributions_equal_leaving_each_feature_out(config, width, is_sparse):
    X = rows(is_sparse)
    model = model_of(X, config, width)
    found, dense = attribution(model, X), X.toarray() if is_sparse else X
    for j in range(D):
        without = dense.copy()
        without[:, j] = 0 if is_sparse else dense[:, j].mean()
        change, moved = model.scores(dense) - model.scores(without), dense[:, j] - without[:, j]
        assert found.importance[j] == pytest.approx(np.sqrt(np.square(change).mean(axis=0)), abs=2e-3)
        assert found.effect[j] == pytest.approx(moved @ change / np.sqrt(25 * moved @ moved), abs=2e-3)
