import itertools
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_circles

from fsreg.errors import FsregError
from fsreg.inference.ldkl.predictor import Walker
from fsreg.inference.ldkl.tree import Tree
from fsreg.ldkl.configs import LDKLConfig, LDKLSolverConfig, balanced_bytes
from fsreg.ldkl.training import cutting, trials
from fsreg.ldkl.training.growing import grow
from fsreg.ldkl.training.losses import SIGMOID, row_losses
from fsreg.ldkl.training.recipe import Recipe, TrainSet
from fsreg.ldkl.training.trials import completed
from fsreg.priors.prior import Prior
from fsreg.regularisers.configs import DropoutConfig, L2Config, NoneConfig
from fsreg.settings import Optimiser, Training
from fsreg.tasks.base import task_named
from fsreg.training.problem import Diverged, Examples, Problem, Spec

X, y = make_circles(1200, noise=0.07, factor=0.5, random_state=0)
X = X.astype(np.float32)


def problem(X=X[:800], y=y[:800], held=None):
    train, validation = (rows and Examples(*rows, np.ones(len(rows[1]))) for rows in ((X, y), held))
    return Problem(
        train, validation, task_named("classification").fit(np.arange(2)), Prior(np.zeros(X.shape[1], bool))
    )


def solved(rows, training=None, reg=None, stop_at=1.0, **options):
    spec = Spec(LDKLConfig(**{"steps": 400} | options), reg or NoneConfig(), training or Training(), stop_at)
    fitted = LDKLSolverConfig().build().fit(spec, rows)
    return Tree.from_weights(fitted.weights, spec.model.sigma), fitted


def accuracy(tree):
    return np.mean((Walker(tree)(X[800:])[:, 0] > 0) == y[800:])


@pytest.mark.parametrize(
    ("reg", "training", "accepted"),
    [
        (NoneConfig(), Training(batch_size=8), True),
        (L2Config(strength=1), Training(optimiser=Optimiser(name="sgd")), True),
        (DropoutConfig(strength=0), Training(), False),
        (L2Config(strength=1, focus=1), Training(), False),
        (L2Config(strength=1, also=DropoutConfig(strength=0.1)), Training(), False),
        (NoneConfig(), Training(trainer={"max_steps": 5}), False),
    ],
)
def test_what_the_solver_takes(reg, training, accepted):
    assert LDKLSolverConfig().accepts(Spec(LDKLConfig(), reg, training), problem()) == accepted


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("training", [Training(), Training(loss="hinge", optimiser=Optimiser(name="sgd"))])
def test_it_learns_a_circle(form, training):
    assert accuracy(solved(problem(form(X[:800])), training)[0]) > 0.97


def test_a_seed_fixes_the_tree():
    first, again, other = (solved(problem(), Training(seed=seed))[0].planes for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_reg_l2_is_the_three_lambdas_at_twice_its_strength():
    by_reg = solved(problem(), reg=L2Config(strength=0.25, relative=False), noise=0)[0]
    by_lambdas = solved(problem(), lambda_w=0.5, lambda_v=0.5, lambda_theta=0.5, noise=0)[0]
    np.testing.assert_array_equal(by_reg.planes, by_lambdas.planes)


def test_held_out_rows_stop_a_fit_that_does_them_harm_and_a_refit_stops_there_too():
    contrary = problem(held=(X[800:], 1 - y[800:]))
    tree, fitted = solved(contrary, noise=0.08)
    assert fitted.stopped_at < 0.2
    assert fitted.history[-1]["step"] < 400
    np.testing.assert_array_equal(
        solved(problem(), stop_at=fitted.stopped_at, noise=0.08)[0].planes, tree.planes
    )
    assert solved(contrary, Training(early_stopping=False))[1].stopped_at == 1
    assert solved(problem(held=(X[:800], y[:800])), noise=0)[1].stopped_at == 1


def test_divergence_is_named():
    rows = Examples(X, 100 * X[:, :1], np.ones(len(X)))
    with pytest.raises(Diverged, match=r"optimiser\.lr"):
        solved(
            Problem(rows, None, task_named("regression").fit(rows.y), Prior(np.zeros(2, bool))),
            Training(optimiser=Optimiser(name="sgd", lr=1e3)),
        )


def test_trials_choose_little_noise_for_a_fine_boundary():
    train_set = TrainSet.of(problem(X, (X[:, 0] // 0.15 % 2).astype(int)))
    assert completed(Recipe.of(LDKLConfig(depth=4), Training(), X.shape), train_set).noise <= 0.03


@pytest.mark.parametrize(("rows", "wanted"), [(60, 0.08), (200, 1.0)])
def test_few_held_out_rows_need_less_evidence_against_more_noise(rows, wanted):
    def losses(index):
        """Above the first noise tried, each is worse than that by half a standard error."""
        return (np.resize([1.0, -1.0], rows) + 0.5 / rows**0.5) * (index > trials.FIRST_TRIED)

    assert trials.NOISES[trials._walk(losses, trials.FIRST_TRIED)] == wanted


def test_sparse_rows_stay_sparse():
    wide = sparse.random_array((3000, 50_000), density=2e-4, format="csr", dtype=np.float32, rng=0)
    rows = problem(wide, np.arange(3000) % 2)
    solved(rows, depth=0, steps=1)
    tracemalloc.start()
    solved(rows, depth=1, steps=20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 256 * 50_000 * 4 / 2


def test_growing_adds_one_node_at_a_time_within_the_depth():
    recipe = Recipe.of(LDKLConfig(depth=2, noise=0.03, steps=400), Training(), X.shape)
    trees = list(grow(TrainSet.of(problem()), recipe, 7, np.random.default_rng(0)))
    assert [len(tree) for tree in trees] == [1, 2, 3, 4, 5, 6, 7]
    assert all(set(small.nodes) < set(large.nodes) for small, large in itertools.pairwise(trees))
    assert trees[-1].depth == 2
    assert accuracy(trees[-1]) > 0.98 > accuracy(trees[0])


def test_a_nodes_gain_is_the_loss_that_cutting_it_adds():
    tree, train_set = solved(problem(), depth=2, steps=50)[0], TrainSet.of(problem())

    def loss(tree):
        return row_losses(SIGMOID, Walker(tree)(train_set.X), train_set.targets).sum()

    gains = cutting.gains(tree, train_set)
    for subtree in ([3], [6], [1, 3, 4]):
        without = tree.keep(~np.isin(tree.nodes, subtree))
        assert loss(without) - loss(tree) == pytest.approx(gains[subtree].sum(), abs=0.01)
    for size in range(1, 8):
        nodes = cutting.fewer_nodes(tree, train_set, size).nodes
        assert len(nodes) <= size
        assert set((nodes[1:] - 1) // 2) <= set(nodes)


def test_auto_depth_keeps_to_its_budgets():
    def depths(**options):
        return [variant.depth for variant in LDKLConfig(depth="auto", **options).variants(50_000, 10, 1)]

    assert depths() == [3, 5, 8, 10]
    assert max(depths(max_bytes=balanced_bytes(4, 10, 1))) == 4
    assert max(depths(max_bytes=balanced_bytes(4, 10, 1) - 1)) == 3
    with pytest.raises(FsregError, match=r"88 bytes, more than model\.max_bytes=50"):
        depths(max_bytes=50)
    with pytest.raises(FsregError, match=r"model\.depth=auto"):
        LDKLConfig(depth=3, max_ns=1e-3).variants(100, 10, 1)


def test_a_time_budget_takes_the_deepest_tree_that_is_quick_enough(monkeypatch):
    monkeypatch.setattr("fsreg.inference.ldkl.predictor.balanced_ns", lambda depth, *_: 10 * (depth + 1))
    assert LDKLConfig(depth="auto", max_ns=65).variants(50_000, 10, 1)[-1].depth == 5


def test_model_auto_tries_no_tree_on_wide_data():
    assert LDKLConfig.candidates(300, 5000) == []
    assert LDKLConfig.candidates(5000, 10)
