import numpy as np
import pytest
from sklearn.datasets import make_moons

from fsreg import LDKLClassifier
from fsreg.inference.ldkl.predictor import Walker
from fsreg.inference.ldkl.tree import Tree, W, balanced, parents_of
from fsreg.ldkl.training import cutting
from fsreg.ldkl.training.losses import SIGMOID, row_losses
from fsreg.ldkl.training.recipe import TrainSet
from tests.ldkl.test_solver import problem

X, y = make_moons(101_000, noise=0.3, random_state=0)
ROWS = TrainSet.of(problem())
NODES = balanced(2, trees=3)
SUM = Tree(NODES, np.random.default_rng(0).standard_normal((len(NODES), 3, 3), np.float32), 1.0)


def loss(tree):
    return row_losses(SIGMOID, Walker(tree)(ROWS.X), ROWS.targets).sum()


def test_in_a_sum_too_a_gain_is_the_loss_that_a_cut_adds():
    gains = cutting.gains(SUM, ROWS)
    for subtree in ([3], [8, 10, 11], [20]):
        without = SUM.keep(~np.isin(np.arange(len(SUM)), subtree))
        assert loss(without) - loss(SUM) == pytest.approx(gains[subtree].sum(), abs=0.05)
    for count in (1, 5, 12, 20):
        nodes = cutting.fewer_nodes(SUM, ROWS, count).nodes
        assert len(nodes) <= max(count, 3)
        assert np.sum(parents_of(nodes) == len(nodes)) == np.sum(nodes == 0) == 3


def test_the_tree_that_is_missed_least_goes():
    losses = []
    for gone in range(3):
        rest = Tree.summed([part for k, part in enumerate(SUM.parts) if k != gone])
        rest.planes[:, W:] *= 1.5
        losses.append(loss(rest))
    assert loss(cutting.fewer_trees(SUM, ROWS, 2)) == pytest.approx(min(losses))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("held_out", [None, (X[800:900], y[800:900])], ids=["twin", "100 rows"])
def test_with_few_held_out_rows_a_sum_shrinks_within_its_tolerance(seed, held_out):
    options = {"search.folds": 1, "model.steps": 500}
    model = LDKLClassifier(trees=4, options=options, random_state=seed).fit(X[:800], y[:800])
    for tolerance in (0.002, 0.02):
        pruned = model.prune(X[:800], y[:800], tolerance, held_out)
        assert pruned.score(X[1000:], y[1000:]) >= model.score(X[1000:], y[1000:]) - tolerance
    assert len(pruned.tree_.roots) * (pruned.tree_.depth + 1) <= 8
