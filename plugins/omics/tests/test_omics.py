from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy import sparse

from fsreg import FSRegClassifier, FsregError, compare, load
from fsreg.plugins import InputLayer, Model, Shape
from fsreg.testing import check_component
from fsreg_omics.attribution import expected_gradients
from fsreg_omics.configs import AttributionConfig, DietConfig

GROUP = np.arange(24) // 6
GRAPH = sparse.csr_array((GROUP[:, None] == GROUP) - np.eye(24))
X = np.random.default_rng(0).normal(size=(40, 24))
Y = X @ np.array([1, -1, 1, -1])[GROUP] > 0
QUICK = {"trainer.max_steps": 10, "search.folds": 1}


@pytest.mark.parametrize("config", [AttributionConfig(), DietConfig()])
def test_the_contract(config):
    check_component(config)


def test_attributions_add_up_to_the_difference_from_the_other_rows():
    torch.manual_seed(0)
    model, x = DietConfig().build(Shape(5, 1, row_norm=0.1)), torch.randn(4, 5)
    outputs = model(x)[:, 0].detach()
    wanted = outputs - (outputs.sum() - outputs) / 3
    np.testing.assert_allclose(expected_gradients(model, x, 20_000).detach().sum(dim=1), wanted, atol=0.02)


class Linear(Model):
    def __init__(self, weights):
        super().__init__()
        self.input = InputLayer(len(weights), 1, 0.0)
        self.input.weight.data[:, 0] = torch.tensor(weights)

    def head(self, a):
        return a


@pytest.mark.parametrize(("weights", "wanted"), [((1, 1, 9), 0), ((1, -1, 9), 0), ((3, -1, 9), 16)])
def test_linked_features_may_act_in_opposite_directions(weights, wanted):
    x = torch.tensor([[1.0, 1, 1], [-1, -1, -1]])
    graph = sparse.csr_array([[0.0, 5, 0], [5, 0, 0], [0, 0, 0]])
    prior = AttributionConfig(strength=1).build(SimpleNamespace(graph=graph, X=x.numpy(), unit=1.0))
    assert prior.penalty(Linear(weights), x, None).item() == pytest.approx(wanted)


@pytest.mark.parametrize("side", [GRAPH, np.eye(4)[GROUP]])
def test_features_described_alike_get_the_same_weights_and_the_model_loads(side, tmp_path):
    options = QUICK | {"preprocess.scale": "none"}
    model = FSRegClassifier("diet", "none", side=side, options=options, random_state=0).fit(X, Y)
    loaded = load(model.save(tmp_path))
    W = loaded.weights["input.weight"]
    np.testing.assert_allclose(W, W[GROUP * 6], atol=1e-6)
    assert not np.allclose(W[0], W[6])
    np.testing.assert_array_equal(loaded.decision_function(X), model.decision_function(X))


@pytest.mark.parametrize(
    ("side", "reg", "said"),
    [
        (None, "l2", "model=diet needs side-information"),
        (GRAPH, "group_lasso", "reg=group_lasso and model=diet"),
    ],
)
def test_pairings_that_cannot_work(side, reg, said):
    with pytest.raises(FsregError, match=said):
        FSRegClassifier("diet", reg, side=side).fit(X, Y)


def test_compare_shuffles_what_the_model_is_generated_from():
    options = QUICK | {"reg.strength": 0.1, "optimiser.lr": 0.05, "compare.baselines": "none"}
    result = compare(
        X, Y, GRAPH, model="diet", reg="l2", test=np.arange(20), options=options | {"compare.shuffles": 2}
    )
    losses = {name: arm["loss"]["mean"] for name, arm in result["arms"].items()}
    assert losses["real_prior"] < 0.7 * min(losses["shuffled_prior"], losses["no_prior"])
