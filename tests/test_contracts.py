"""What every registered component must do. A new component is tested by being registered."""

import dataclasses
import json
import pkgutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy import sparse
from torch import nn

from fsreg import FsregError, registry
from fsreg.data.dataset import default_names
from fsreg.inference.model import predictor_of
from fsreg.models.base import Shape
from fsreg.models.configs import ModelConfig
from fsreg.models.input_layer import as_rows
from fsreg.models.opaque import build_model
from fsreg.regularisers.configs import Situation
from fsreg.settings import Settings
from fsreg.side.info import SideInfo
from fsreg.similarity.graph import feature_graph
from fsreg.training.fit import fit
from fsreg.training.problem import Spec
from tests import problems


def each(*kinds):
    configs = [config for kind in kinds for config in registry.registered(kind).values()]
    return [pytest.param(config, id=f"{config.key}={config.name}") for config in configs]


def middling(config):
    """A regulariser with nothing left on auto."""
    reg = config().variants(Situation(frozenset({"graph", "vectors", "sets"})))[0]
    return reg.at(config.strengths[len(config.strengths) * 2 // 3] if config.strengths else 0)


def outputs_after(model, reg, problem, steps, lr="auto"):
    training = Settings.from_options({"trainer.max_steps": steps, "optimiser.lr": lr})
    weights = fit(Spec(model, reg, training), problem).weights
    return predictor_of(model, weights, problem.train.X.shape[1], problem.n_outputs)(problem.train.X)


@pytest.mark.parametrize("config", each(*registry.KINDS))
def test_every_component_describes_itself_and_survives_json(config):
    assert config.summary().endswith(".")
    assert callable(pkgutil.resolve_name(config.implementation))
    assert registry.create(config.key, json.loads(json.dumps(config().to_dict()))) == config()
    with pytest.raises(FsregError, match=f"Unknown key {config.key}.nonsense"):
        registry.create(config.key, {"name": config.name, "nonsense": 1})


def test_listing_components_imports_nothing_heavy():
    code = (
        "import sys, fsreg.cli.schema as s; s.store(); print({'torch', 'numpy', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("config", each("data"))
def test_every_data_set_loads_or_asks_for_its_file(config):
    if "path" in config.paths:
        with pytest.raises(FsregError, match=r"data\.path"):
            config().build(0)
    else:
        data = config().build(0)
        assert data.X.shape == (len(data.y), len(set(data.names)))


@pytest.mark.parametrize("config", each("side"))
def test_every_source_describes_each_feature_or_names_the_key_that_it_lacks(config):
    if config.name == "encoder":
        pytest.skip("needs a model; tests/side gives it one")
    X = np.random.default_rng(0).normal(size=(10, 16))
    try:
        info = config().build(None).describe(default_names(16), X)
    except FsregError as error:
        assert "side.path" in str(error)  # noqa: PT017
    else:
        assert {
            part.shape[0] for part in (info.known, info.vectors, info.graph, info.sets) if part is not None
        } == {16}


@pytest.mark.parametrize("config", each("similarity"))
def test_every_similarity_gives_a_graph_that_leaves_unknown_features_alone(config):
    problem = problems.problem(d=30)
    info = SideInfo(np.arange(30) < 29, problem.prior.vectors, sets=problem.prior.sets)
    S = feature_graph(config(), config().adapted(info, problem.train.X, problem.residuals)).toarray()
    np.testing.assert_allclose(S, S.T)
    assert S.min() == 0 < S.max()
    assert not S.diagonal().any()
    assert not S[-1].any()


@pytest.mark.parametrize("config", each("model"))
def test_every_model_predicts_without_pytorch_what_it_computes_with_it(config):
    torch.manual_seed(0)
    model, X = build_model(config(), Shape(12, 3)).eval(), problems.problem().train.X
    for parameter in model.parameters():
        nn.init.normal_(parameter, std=0.3)
    wanted = model(as_rows(X)).detach().numpy()
    predictor = predictor_of(config(), model.weights(), 12, 3)
    for rows in (X, sparse.csr_array(X)):
        np.testing.assert_allclose(model(as_rows(rows)).detach(), wanted, atol=1e-4)
        np.testing.assert_allclose(predictor(rows), wanted, atol=1e-3)
    np.testing.assert_allclose(model(as_rows(X[:1])).detach(), wanted[:1], atol=1e-4)


@pytest.mark.parametrize("task", problems.TASKS)
@pytest.mark.parametrize("config", each("model"))
def test_every_model_learns_every_task_from_the_rows_that_have_weight(config, task):
    problem = problems.problem(task, n=128, d=6)
    # The second half is the first with its targets reversed, and counts for nothing.
    rows = problem.train.take(np.tile(np.arange(64), 2))
    rows = dataclasses.replace(
        rows, y=np.concatenate([rows.y[:64], rows.y[:63:-1]]), weights=np.repeat([2.0, 0.0], 64)
    )
    problem = dataclasses.replace(problem, train=rows)
    outputs = outputs_after(config(), registry.create("reg", {"name": "none"}), problem, 60, lr=0.04)[:64]
    if problem.is_regression:
        assert np.square(outputs - rows.y[:64]).mean() < 0.15
    else:
        assert (
            np.mean((outputs.argmax(axis=1) if task == "classes" else outputs[:, 0] > 0) != rows.y[:64])
            < 0.15
        )


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("model", each("model"))
@pytest.mark.parametrize("config", each("reg"))
def test_every_regulariser_changes_every_model_unless_its_strength_is_zero(config, model, is_sparse):
    problem, reg = problems.problem(is_sparse=is_sparse, free=[5]), middling(config)
    plain = outputs_after(model(), registry.create("reg", {"name": "none"}), problem, 4)
    outputs = outputs_after(model(), reg, problem, 4)
    assert np.isfinite(outputs).all()
    assert np.array_equal(outputs, plain) == (not config.strengths)
    np.testing.assert_array_equal(outputs_after(model(), reg.at(0), problem, 4), plain)


@pytest.mark.parametrize("order", [1, -1])
def test_all_regularisers_combine(order):
    problem, reg = problems.problem(is_sparse=True), None
    for config in list(registry.registered("reg").values())[::order]:
        reg = dataclasses.replace(middling(config), also=reg)
    assert np.isfinite(outputs_after(registry.create("model", {"name": "mlp"}), reg, problem, 3)).all()


def plain_module(config, shape):
    return nn.Sequential(nn.Linear(shape.n_features, 5), nn.Tanh(), nn.Linear(5, shape.n_outputs))


@pytest.mark.parametrize("config", each("reg"))
def test_a_module_without_the_seam_trains_or_is_refused_naming_both_parts(config, monkeypatch):
    monkeypatch.setattr(sys.modules["tests.problems"], "plain_module", plain_module, raising=False)

    class Plain(ModelConfig):
        name, implementation = "plain", "tests.problems:plain_module"

    problem = problems.problem(is_sparse=True)
    if config.needs_seam:
        with pytest.raises(FsregError, match=f"reg={config.name}.*model=plain"):
            outputs_after(Plain(), middling(config), problem, 3)
    else:
        assert outputs_after(Plain(), middling(config), problem, 3).shape == (60, 3)


def test_a_name_cannot_be_registered_twice():
    with pytest.raises(FsregError, match="Both fsreg and tests register model=mlp"):
        registry.register("mlp", "a:b")(type("Twin", (ModelConfig,), {"__module__": "tests"}))
