"""The compiled passes against PyTorch's autograd."""

import dataclasses

import numpy as np
import pytest
import torch
from scipy import sparse

from fsreg.inference.ldkl.tree import Tree, balanced, routers_of
from fsreg.ldkl.configs import LDKLConfig
from fsreg.ldkl.training import descent as descents
from fsreg.ldkl.training import tickets
from fsreg.ldkl.training.descent import Descent
from fsreg.ldkl.training.recipe import Recipe, TrainSet
from fsreg.settings import Optimiser, Training
from fsreg.tasks.base import task_named
from fsreg.tasks.configs import ClassificationConfig
from tests.problems import module_of

N, D, RATE = 41, 19, 0.25
LOPSIDED = np.array([0, 1, 2, 4, 5, 6, 9, 13, 14, 20])
SGD = Optimiser(name="sgd", lr=RATE, schedule="constant")


def example(nodes, m, is_regression=False, form=np.asarray):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(N, D)) * (rng.random((N, D)) < 0.7)).astype(np.float32)
    y = rng.normal(size=(N, m)).astype(np.float32) if is_regression else rng.permutation(N) % max(m, 2)
    task = task_named("regression" if is_regression else "classification").fit(y)
    train_set = TrainSet(
        form(X),
        task.soft_targets(y).astype(np.float32),
        rng.random(N, np.float32) * 2,
        task,
        1.0,
        np.zeros(D, bool),
    )
    planes = (rng.normal(size=(len(nodes), 2 + m, D + 1)) / 4).astype(np.float32)
    return Tree(nodes, planes, 0.7), train_set, torch.tensor(X), torch.tensor(y)


def mean_loss(name, outputs, y, train_set):
    return train_set.task.loss_class(name).on_tensors(outputs, y, torch.tensor(train_set.weights)) / N


@pytest.mark.parametrize("nodes", [LOPSIDED, np.r_[balanced(1), LOPSIDED, 0]], ids=["one", "sum"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("loss", "m"), [(loss, m) for loss in (*ClassificationConfig.losses, "regression") for m in (1, 3, 15)]
)
def test_a_step_of_plain_descent_follows_the_gradient_of_the_objective(loss, m, form, nodes):
    tree, train_set, X, y = example(nodes, m, loss == "regression", form)
    config = LDKLConfig(sigma=0.7, lambda_w=0.1, lambda_v=0.2, lambda_theta=0.3, skip=0, steps=100)
    training = Training(loss="squared" if loss == "regression" else loss, optimiser=SGD)
    descent = Descent(tree, train_set, Recipe.of(config, training, (N, D)), np.random.default_rng(0))
    reported = descent.advance(1)

    module = module_of(tree, config)
    module.router_size.fill_(1)
    mean = mean_loss(training.loss, module.smooth_head(module.input(X)), y, train_set)
    (mean + module.own_penalty()).backward()
    torch.optim.SGD(module.parameters(), RATE).step()
    assert reported == pytest.approx(mean.item(), rel=1e-5)
    for name, weights in descent.tree.to_weights().items():
        np.testing.assert_allclose(weights, module.weights()[name], atol=1e-5)


def test_adam_on_sparse_rows_is_pytorchs_where_every_weight_is_touched():
    tree, train_set, X, y = example(balanced(0), 3, form=sparse.csr_array)
    config = LDKLConfig(sigma=0.7, noise=0, decay=0, steps=5)
    recipe = Recipe.of(config, Training(optimiser=Optimiser(lr=0.01, schedule="constant")), (N, D))
    trained = Descent(tree, train_set, recipe, np.random.default_rng(0)).run()
    module = module_of(tree, config)
    optimiser = torch.optim.Adam(module.parameters(), 0.01, betas=(0.9, 0.99))
    for _ in range(5):
        optimiser.zero_grad()
        mean_loss("logistic", module(X), y, train_set).backward()
        optimiser.step()
    np.testing.assert_allclose(
        trained.to_weights()["input.weight"], module.weights()["input.weight"], atol=1e-4
    )


def adam_steps(m, d=D, batch=40):
    tree, train_set, _, _ = example(np.r_[LOPSIDED, balanced(2)], m, is_regression=True)
    tree = dataclasses.replace(tree, planes=tree.planes[:, :, -d - 1 :])
    train_set = dataclasses.replace(train_set, X=train_set.X[:, :d], free=np.arange(d) == 2)
    config = LDKLConfig(sigma=0.7, noise=0.1, lambda_v=0.01, steps=1000, skip=0)
    recipe = Recipe.of(config, Training(batch_size=batch), (10 * N, d))
    descent = Descent(tree, train_set, recipe, np.random.default_rng(0))
    return descent, descent.advance(12)


@pytest.mark.parametrize(("m", "d"), [(5, 16), (14, 7), (40, D)])
def test_the_two_layouts_take_the_same_steps(m, d, monkeypatch):
    many, loss = adam_steps(m, d)
    monkeypatch.setattr(descents, "MANY_OUTPUTS", 100)
    few, same_loss = adam_steps(m, d)
    assert (many.is_many, few.is_many) == (True, False)
    assert loss == pytest.approx(same_loss, rel=1e-4)
    np.testing.assert_allclose(many.tree.planes, few.tree.planes, atol=2e-4)


@pytest.mark.parametrize("m", [1, 6])
def test_shards_change_only_the_rounding_and_threads_nothing(m, monkeypatch):
    whole, loss = adam_steps(m)
    monkeypatch.setattr(descents, "SHARD_ROWS", 1)
    monkeypatch.setattr(descents, "SHARD_WORK", 1)
    found = []
    for threads in (1, 2, 2):
        monkeypatch.setattr(descents, "thread_count", lambda threads=threads: threads)
        sharded, its_loss = adam_steps(m)
        assert (whole.shards, sharded.shards, len(sharded.own)) == (1, 2, threads)
        assert its_loss == pytest.approx(loss, rel=1e-4)
        np.testing.assert_allclose(sharded.tree.planes, whole.tree.planes, atol=2e-4)
        sharded.advance(800)
        found.append(sharded.tree.planes)
    np.testing.assert_array_equal(found[1:], [found[0]] * 2)


def test_a_helper_leaves_after_stalls_and_the_first_thread_does_its_share(monkeypatch):
    def stalled():
        counters = tickets.new_counters()
        counters[tickets.STALLS] = 1000
        return counters

    for name, value in (("SHARD_ROWS", 1), ("SHARD_WORK", 1), ("thread_count", lambda: 2)):
        monkeypatch.setattr(descents, name, value)
    wanted = adam_steps(1)[0].tree.planes
    monkeypatch.setattr(descents, "new_counters", stalled)
    monkeypatch.setattr(descents, "together", lambda calls: [call() for call in reversed(calls)])
    crowded = adam_steps(1)[0]
    assert crowded.calls_alone == descents.CALLS_ALONE
    np.testing.assert_array_equal(crowded.tree.planes, wanted)


def test_under_dropout_each_row_trains_its_share_of_the_trees():
    tree, train_set, _, _ = example(balanced(0, trees=8), 1)
    recipe = Recipe.of(LDKLConfig(trees=8, tree_dropout=0.75, steps=10), Training(), (N, D))
    descent = Descent(tree, train_set, recipe, np.random.default_rng(0))
    descent.advance(1)
    visits = descent.own[0][1]
    assert np.bincount(visits.rows[: visits.levels[0, 1]]).tolist() == [2] * N
    assert descent.nodes.updates.all()


def test_a_row_visits_few_of_a_deep_trees_nodes_and_at_last_one_path():
    tree, train_set, _, _ = example(balanced(9), 1)
    descent = Descent(
        tree,
        train_set,
        Recipe.of(LDKLConfig(steps=10, skip=0.1), Training(), (N, D)),
        np.random.default_rng(0),
    )
    descent.advance(1)
    assert 10 * N < np.diff(descent.own[0][1].levels).sum() < 60 * N
    descent.advance(9)
    routers, updates = descent.tree.planes[routers_of(tree.nodes), 0], descent.nodes.updates.sum()
    descent.advance(10)
    assert descent.nodes.updates.sum() - updates <= 10 * N
    np.testing.assert_array_equal(descent.tree.planes[routers_of(tree.nodes), 0], routers)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_penalty_spares_covariates(form):
    tree, train_set, _, _ = example(balanced(1), 1, form=form)
    train_set = dataclasses.replace(train_set, weights=np.zeros(N, np.float32), free=np.arange(D) == 2)
    recipe = Recipe.of(LDKLConfig(steps=20), Training(optimiser=SGD), (N, D), l2=1.0)
    trained = Descent(tree, train_set, recipe, np.random.default_rng(0)).run()
    shrunk = np.ones(D + 1)
    shrunk[np.flatnonzero(~train_set.free)] = (1 - RATE) ** 20
    np.testing.assert_allclose(trained.planes[0, 1:], tree.planes[0, 1:] * shrunk, rtol=1e-4)
