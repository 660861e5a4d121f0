import json

import numpy as np
import pytest
from scipy import signal, sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler

from fsreg.data.configs import PreprocessConfig
from fsreg.data.preprocessing.pipeline import Preprocessing
from fsreg.errors import FsregError

PLAIN = {"log": False, "tfidf": False, "scatter": "none", "derivative": 0, "window": 7, "scale": "none"}
RNG = np.random.default_rng(0)
POSITIVE = RNG.lognormal(size=(9000, 12))
COUNTS = RNG.poisson(0.3, (40, 12)).astype(float) * (np.arange(40) > 0)[:, None]


def fit(X, free=None, impute=False, **options):
    values, tensors = Preprocessing.fit(X, PreprocessConfig(**PLAIN | options), free, impute).to_state()
    return Preprocessing.from_state(json.loads(json.dumps(values)), tensors)


def assert_gives(X, expected, **options):
    before = X.copy()
    result = fit(X, **options).transform(X)
    assert (result.dtype, type(result)) == (np.float32, type(X))
    as_dense = (lambda M: M.toarray()) if sparse.issparse(X) else np.asarray
    np.testing.assert_allclose(as_dense(result), expected, rtol=1e-5, atol=1e-5)
    np.testing.assert_array_equal(as_dense(X), as_dense(before))


def test_standardising_equals_scikit_learn_at_any_scale_and_offset():
    expected = StandardScaler().fit_transform(POSITIVE)
    assert_gives(POSITIVE * np.logspace(-1, 9, 12) + 1e9, expected, scale="standard")
    assert_gives(POSITIVE * 1e-20, expected, scale="standard")


def test_constant_and_empty_columns_become_zero():
    assert_gives(np.tile([0.1, 1e9 + 0.1, np.nan], (70, 1)), np.zeros((70, 3)), scale="standard")


def test_a_shared_scale_keeps_ratios_and_spares_covariates():
    X, free = POSITIVE * np.arange(1, 13), np.arange(12) == 11
    scale = np.where(free, X.std(axis=0), np.sqrt(X[:, :11].var(axis=0).mean()))
    assert_gives(X, (X - X.mean(axis=0)) / scale, scale="shared", free=free)


def test_sparse_rows_are_scaled_without_centring():
    assert_gives(sparse.csr_array(COUNTS), COUNTS / np.sqrt((COUNTS**2).mean(axis=0)), scale="standard")


def test_imputing_equals_scikit_learn():
    X = np.where(RNG.random(POSITIVE.shape) < 0.2, np.nan, POSITIVE)
    assert_gives(X, SimpleImputer().fit_transform(X))
    assert fit(POSITIVE).steps == ()
    filled = fit(POSITIVE, impute=True, log=True, scale="standard").transform(np.full((1, 12), np.nan))
    np.testing.assert_allclose(filled, 0, atol=1e-6)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_tfidf_equals_scikit_learn(kind):
    assert_gives(
        kind(COUNTS), TfidfTransformer(sublinear_tf=True).fit_transform(COUNTS).toarray(), tfidf=True
    )


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_log_is_the_same_in_any_unit_and_spares_covariates(kind):
    X, free = np.c_[COUNTS * 1e-4, -np.ones(40)], np.arange(13) == 12
    assert_gives(kind(X), np.c_[np.log1p(COUNTS), -np.ones(40)], log=True, free=free)


@pytest.mark.parametrize("order", [1, 2])
def test_derivatives_equal_scipy(order):
    X, free = POSITIVE[:20], np.arange(12) == 3
    expected = np.insert(signal.savgol_filter(X[:, ~free], 7, 2, deriv=order), 3, X[:, 3], axis=1)
    assert_gives(X, expected, derivative=order, free=free)


def test_scatter_corrections_equal_their_definitions():
    X = POSITIVE[:20] + 5 * np.arange(12)
    assert_gives(X, [(x - x.mean()) / x.std() for x in X], scatter="snv")
    lines = [np.polyfit(X.mean(axis=0), x, 1) for x in X]
    assert_gives(X, [(x - a) / b for x, (b, a) in zip(X, lines, strict=True)], scatter="msc")


@pytest.mark.parametrize(("offset", "folds"), [(3, True), (1e9, False)])
def test_scaling_is_folded_only_where_float32_allows(offset, folds):
    X, weight, bias = POSITIVE[:50] + offset, RNG.normal(size=(12, 3)).astype("f"), np.ones(3, "f")
    whole = fit(X, impute=True, scale="standard")
    rest, new_weight, new_bias = whole.fold_into(weight, bias)
    assert (rest.is_identity, new_weight.dtype, new_bias.dtype) == (folds, np.float32, np.float32)
    np.testing.assert_allclose(
        rest.transform(X) @ new_weight + new_bias, whole.transform(X) @ weight + bias, atol=2e-5
    )


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (-POSITIVE, {"log": True}, "from 0 up"),
        (-POSITIVE, {"tfidf": True}, "from 0 up"),
        (sparse.csr_array(COUNTS), {"scatter": "snv"}, "dense spectra"),
        (POSITIVE[:, :5], {"derivative": 1}, "at least 7 spectral"),
    ],
)
def test_a_step_that_cannot_work_is_refused(X, options, message):
    with pytest.raises(FsregError, match=message):
        fit(X, **options)
