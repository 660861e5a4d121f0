import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from scipy import sparse

from fsreg import FsregError, LDKLClassifier, load
from fsreg.inference.ldkl import simd, threads
from fsreg.inference.ldkl.predictor import Walker
from fsreg.inference.ldkl.tree import Tree, balanced
from fsreg.ldkl.configs import LDKLConfig
from tests.problems import module_of

SHAPES = {
    "root": balanced(0),
    "balanced": balanced(4),
    "shallow": balanced(3)[:-3],
    "lopsided": np.array([0, 1, 2, 4, 5, 6, 9, 13, 14, 20]),
    "deep": np.r_[balanced(5)[:-3], 63, 64, 90, 127],
}


def random_tree(nodes, d, m):
    planes = np.random.default_rng(0).normal(size=(len(nodes), 2 + m, d + 1)) / d**0.5
    return Tree(nodes, planes.astype(np.float32), sigma=0.7)


def rows(n, d):
    rng = np.random.default_rng(1)
    return (rng.normal(size=(n, d)) * (rng.random((n, d)) < 0.6)).astype(np.float32)


def walked(tree, x):
    planes, node, f = dict(zip(tree.nodes, tree.planes, strict=True)), 0, 0
    while node in planes:
        theta, v, *w = planes[node] @ np.append(x, 1.0)
        f, node = f + np.tanh(tree.sigma * v) * np.array(w), 2 * node + 1 + (theta > 0)
    return f


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("d", "m"), [(1, 1), (15, 2), (16, 1), (47, 5), (48, 1), (101, 18)])
def test_every_kind_of_row_agrees_with_the_formula_and_with_pytorch(shape, d, m):
    tree, X = random_tree(SHAPES[shape], d, m), rows(280, d)
    wanted, walker = np.array([walked(tree, x) for x in X]), Walker(tree)
    module = module_of(tree, LDKLConfig(sigma=tree.sigma))
    for given in (X, X.astype(float), np.asfortranarray(X), sparse.csr_array(X)):
        np.testing.assert_allclose(walker(given), wanted, atol=1e-5)
    np.testing.assert_allclose(module(torch.tensor(X)).detach(), wanted, atol=1e-5)
    np.testing.assert_allclose(Walker(Tree.from_weights(module.weights(), tree.sigma))(X), wanted, atol=1e-5)


@pytest.mark.parametrize(("d", "m"), [(3, 1), (70, 2)])
def test_a_sum_of_trees_is_saved_as_one_layer_and_adds_their_outputs(d, m):
    whole, X = random_tree(np.concatenate([*SHAPES.values(), balanced(1)]), d, m), rows(280, d)
    assert [len(part) for part in whole.parts] == [1, 31, 12, 10, 64, 3]
    wanted = sum(np.array([walked(part, x) for x in X]) for part in whole.parts)
    walker = Walker(Tree.from_weights(Tree.summed(whole.parts).to_weights(), whole.sigma))
    for given in (X, sparse.csr_array(X)):
        np.testing.assert_allclose(walker(given), wanted, atol=2e-5)


@pytest.mark.parametrize("has_avx2", sorted({False, simd.HAS_AVX2}))
@pytest.mark.parametrize(("shape", "d", "m"), [("deep", 17, 1), ("deep", 3, 6), ("shallow", 64, 3)])
def test_tables_change_only_the_rounding(shape, d, m, has_avx2, monkeypatch):
    monkeypatch.setattr("fsreg.inference.ldkl.predictor.HAS_AVX2", has_avx2)
    tree, X = random_tree(SHAPES[shape], d, m), rows(333, d)
    walker = Walker(tree)
    assert (walker.layout[-1] is not None) == has_avx2
    np.testing.assert_allclose(walker(X), [walked(tree, x) for x in X], atol=1e-5)


@pytest.mark.parametrize("d", [10, 70])
def test_a_score_does_not_depend_on_its_batch(d):
    walker, X = Walker(random_tree(SHAPES["lopsided"], d, 2)), rows(300, d)
    whole = walker(X)
    for size in (1, 3, 17, 257):
        np.testing.assert_array_equal(
            np.vstack([walker(X[i : i + size]) for i in range(0, 300, size)]), whole
        )
    assert walker(X[:0]).shape == (0, 2)


@pytest.mark.parametrize("d", [10, 70])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_value_that_is_not_finite_is_refused_even_where_its_weights_are_zero(d, value, form):
    tree = random_tree(balanced(2), d, 1)
    tree.planes[:, :, [0, d - 1]] = 0
    for place in [(0, 0), (130, d - 1), (199, 0)]:
        X = rows(200, d)
        X[place] = value
        with pytest.raises(FsregError, match="NaN"):
            Walker(tree)(form(X))


@pytest.mark.parametrize("shape", [(4, 9), (4, 11), (10,)])
def test_a_wrong_width_is_refused(shape):
    with pytest.raises(FsregError, match="rows of 10 features"):
        Walker(random_tree(balanced(1), 10, 1))(np.zeros(shape))


@pytest.fixture
def two_threads(monkeypatch):
    monkeypatch.setattr(threads, "MIN_WORK", 1000)
    monkeypatch.setattr(threads, "thread_count", lambda: 2)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_threads_change_nothing(form, two_threads):
    walker, X = Walker(random_tree(balanced(3), 10, 1)), rows(2001, 10)
    wanted = np.vstack([walker(form(X[i : i + 1])) for i in range(0, 2001, 100)])
    with ThreadPoolExecutor(4) as callers:
        for scores in callers.map(walker, [form(X)] * 8):
            np.testing.assert_array_equal(scores[::100], wanted)
    X[-1, 0] = np.nan
    with pytest.raises(FsregError):
        walker(form(X))


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_predicts_too(two_threads):
    walker, X = Walker(random_tree(balanced(3), 10, 1)), rows(2000, 10)
    wanted = walker(X)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(walker(X), wanted)
    )
    child.start()
    child.join(30)
    assert child.exitcode == 0


@pytest.fixture(scope="module")
def fitted():
    X = rows(200, 5) * [1, 10, 100, 1, 1] + 3
    return LDKLClassifier(2, options={"search.folds": 1}).fit(X, X[:, 0] > 3.2), X


def test_the_shortcut_equals_the_long_way(fitted):
    model, X = fitted[0].model_, fitted[1]
    assert model._shortcut is not None
    np.testing.assert_array_equal(model.scores(X), model.scores(X.tolist()))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).scores(X), model.scores(X))
    with pytest.raises(FsregError, match="Row 2, column 'x0' is NaN"):
        model.scores(np.array([X[0], X[1] * np.nan]))
    with pytest.raises(FsregError, match="5 columns"):
        model.scores(X[:, :4])


def test_a_model_that_learnt_from_empty_cells_fills_them(fitted):
    X = fitted[1].copy()
    X[::7, 1] = np.nan
    model = LDKLClassifier(1, options={"search.folds": 1}).fit(X, X[:, 0] > 3.2).model_
    filled = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
    np.testing.assert_allclose(model.scores(X), model.scores(filled), atol=1e-4)


def test_predicting_imports_no_torch_and_starts_none_of_numbas_threads(fitted, tmp_path):
    fitted[0].save(tmp_path)
    code = """
import sys, numba, numpy, fsreg
print(fsreg.load(sys.argv[1]).predict(numpy.ones((50_000, 5)))[0], "torch" in sys.modules)
numba.threading_layer()
"""
    said = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True)
    assert said.stdout.split() == [str(load(tmp_path).predict(np.ones((1, 5)))[0]), "False"]
    assert "Threading layer is not initialized" in said.stderr
