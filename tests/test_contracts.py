"""Every registered component keeps the contract, and the contract catches components that are wrong."""

import dataclasses
import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy import sparse
from torch import nn

from fsreg import FsregError, plugins, registry
from fsreg.data.targets.events import survival_target
from fsreg.models.configs import LinearConfig, MLPConfig
from fsreg.side.configs import SetsConfig, VectorsConfig
from fsreg.tasks.configs import RegressionConfig
from fsreg.tasks.loss import SquaredError
from fsreg.tasks.regression import Regression
from fsreg.testing import check_component, problems
from fsreg.testing.training import PlainConfig, middling, outputs_after
from fsreg.training.solvers.configs import RidgeConfig

TARGETS = {
    "survival": survival_target(np.arange(60) // 2, np.arange(60) % 3 > 0),
    "multilabel": 1.0 * (np.arange(60)[:, None] % [2, 3, 5] == 0),
}


def each(*kinds):
    configs = [config for kind in kinds for config in registry.registered(kind).values()]
    return [pytest.param(config, id=f"{config.key}={config.name}") for config in configs]


@pytest.mark.parametrize("config", each(*registry.ALL_KINDS))
def test_every_component_keeps_the_contract(config):
    with pytest.raises(FsregError, match=f"Unknown key {config.key}.nonsense"):
        registry.create(config.key, {"name": config.name, "nonsense": 1})
    if config.name == "encoder":
        pytest.skip("needs a model; tests/side gives it one")
    check_component(config(), y=TARGETS.get(config.name) if config.key == "task" else None)


def test_sources_keep_it_with_a_file(tmp_path):
    (tmp_path / "sets.gmt").write_text("s\tna\ta\tb\nt\tna\tb\tc\n")
    (tmp_path / "vectors.csv").write_text("name,u,v\na,1,2\nb,3,5\nc,4,1\n")
    for config in (
        SetsConfig(path=str(tmp_path / "sets.gmt")),
        VectorsConfig(path=str(tmp_path / "vectors.csv")),
    ):
        check_component(config, names=["c", "a", "unknown", "b"])


def test_listing_components_and_the_plugin_interface_import_nothing_heavy():
    code = (
        "import sys, fsreg.plugins, fsreg.cli.schema as s; s.store();"
        "print({'torch', 'numpy', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("order", [1, -1])
def test_all_regularisers_combine(order):
    problem, reg = problems.problem(is_sparse=True), None
    for config in list(registry.registered("reg").values())[::order]:
        reg = dataclasses.replace(middling(config()), also=reg)
    assert np.isfinite(outputs_after(MLPConfig(), reg, problem, 3)).all()


@pytest.mark.parametrize("config", [config for config in each("reg") if config.values[0].needs_seam])
def test_a_module_without_the_seam_is_refused_naming_both_parts(config):
    with pytest.raises(FsregError, match=f"reg={config.name}.*model=plain"):
        outputs_after(PlainConfig(), middling(config()), problems.problem(), 3)


def unseeded_data(config, seed):
    return plugins.Dataset(np.random.default_rng().normal(size=(4, 2)), np.arange(4), ("a", "b"))


def twin_columns(config, seed):
    return plugins.Dataset(np.ones((4, 2)), np.arange(4), ("a", "a"))


class ByPosition(plugins.Source):
    def __init__(self, config, own):
        pass

    def describe(self, names, X):
        return plugins.SideInfo(np.ones(len(names), bool), np.eye(len(names), dtype=np.float32))


def one_way(config, info):
    return sparse.eye_array(len(info.known), k=1, format="csr")


def blind_to_known(config, info):
    return one_way(config, info) + one_way(config, info).T


class Sound(plugins.Model):
    def __init__(self, config, shape):
        super().__init__()
        self.input = plugins.InputLayer(shape.n_features, shape.n_outputs, 0.1)

    def head(self, a):
        return a


class MixesRows(Sound):
    def head(self, a):
        return a - a.mean(dim=0)


class ForgetsItsState(Sound):
    def __init__(self, config, shape):
        super().__init__(config, shape)
        self.gain = 2.0 if shape.n_rows else 1.0

    def head(self, a):
        return a * self.gain


class CannotLearn(Sound):
    def head(self, a):
        return a * 0


class Idle(plugins.Regulariser):
    pass


class Infinite(plugins.Regulariser):
    def parametrise(self, model):
        nn.init.constant_(model.input.bias, torch.nan)


class Unseeded(plugins.Regulariser):
    def penalty(self, model, x, a):
        return np.random.default_rng().uniform(1, 1000) * model.head(a).square().mean()


class UnhashedForm(plugins.Form):
    def digest(self):
        return ""


class Unhashed(plugins.Source):
    def describe(self, names, X):
        return plugins.SideInfo(np.ones(len(names), bool), other={"size": UnhashedForm(np.ones(len(names)))})


class WrongGradient(SquaredError):
    def gradient(self, outputs):
        return super().gradient(outputs) / 2


class Constant(plugins.Solver):
    def fit(self, spec, problem):
        weight = np.zeros((problem.train.X.shape[1], problem.n_outputs))
        return plugins.Fitted({"input.weight": weight, "input.bias": problem.loss(spec).best_constant()}, "")


@pytest.mark.parametrize(
    ("base", "implementation", "fault"),
    [
        (plugins.DataConfig, unseeded_data, "same rows for the same seed"),
        (plugins.DataConfig, twin_columns, "a name of its own"),
        (plugins.SideFileConfig, ByPosition, "order its vectors as the names"),
        (plugins.SimilarityConfig, one_way, "symmetric"),
        (plugins.SimilarityConfig, blind_to_known, "not `known`"),
        (plugins.ModelConfig, MixesRows, "depend on other rows"),
        (plugins.ModelConfig, ForgetsItsState, "predict from its saved weights"),
        (plugins.ModelConfig, CannotLearn, "learn the easy task"),
        (plugins.SideConfig, Unhashed, "hash all of size"),
        (RegressionConfig, Regression, "gradient of loss=squared"),
        (RidgeConfig, Constant, "better than a constant"),
        (plugins.RegConfig, Idle, "change what model=linear learns"),
        (plugins.RegConfig, Infinite, "diverged"),
        (plugins.RegConfig, Unseeded, "random numbers from PyTorch"),
    ],
)
def test_a_wrong_component_fails(base, implementation, fault, own_registry, monkeypatch):
    monkeypatch.setattr(problems, "wrong", implementation, raising=False)
    monkeypatch.setattr(problems, "wrong_loss", WrongGradient, raising=False)

    @plugins.register("wrong", f"{problems.__name__}:wrong")
    class Wrong(base):
        """Wrong in one way."""

        strengths = (1.0,)
        losses = {"squared": f"{problems.__name__}:wrong_loss"}  # noqa: RUF012

    with pytest.raises(AssertionError, match=f"{base.key}=wrong .*{fault}"):
        check_component(Wrong())


def test_a_name_cannot_be_registered_twice():
    with pytest.raises(FsregError, match="Both fsreg and tests register model=mlp"):
        registry.register("mlp", "a:b")(type("Twin", (LinearConfig,), {"__module__": "tests"}))
