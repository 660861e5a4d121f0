"""Training off the CPU. Where there is no GPU, PyTorch's `meta` device shows tensors that were left behind."""

import pytest
import torch
from torch.fx.experimental import _config as meta_config
from torch.utils import _pytree
from torch.utils._python_dispatch import TorchDispatchMode

from fsreg import FsregError, registry
from fsreg.inference.model import predictor_of
from fsreg.ldkl.configs import LDKLConfig
from fsreg.models.configs import LinearConfig, MLPConfig
from fsreg.regularisers.configs import (
    AnalyticalConfig,
    DiffusionConfig,
    GroupLassoConfig,
    L2Config,
    SwapConfig,
)
from fsreg.search.candidates import candidates
from fsreg.settings import Settings
from fsreg.testing.training import middling
from fsreg.training import ranks
from fsreg.training.batches import Batch
from fsreg.training.fit import fit
from fsreg.training.module import FSRegModule
from fsreg.training.objective import Objective
from fsreg.training.problem import Spec
from fsreg.training.row_adam import RowAdam
from fsreg.training.solvers import lightning
from tests import problems

REGS = [config() for config in registry.registered("reg").values() if not config.is_plugin()]
REGS += [AnalyticalConfig(edges=3, projections=1), SwapConfig(consistency=1)]
META = torch.device("meta")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def cases(test):
    for name, values in (("reg", REGS), ("model", [LinearConfig(), MLPConfig(), LDKLConfig()])):
        test = pytest.mark.parametrize(name, values, ids=lambda config: config.name)(test)
    return pytest.mark.parametrize("is_sparse", [False, True], ids=["dense", "sparse"])(test)


def spec(model, reg, **trainer):
    options = {f"trainer.{key}": value for key, value in ({"max_steps": 40} | trainer).items()}
    return Spec(model, middling(reg), Settings.from_options(options | {"batch_size": 16}))


class OneDevice(TorchDispatchMode):
    """Refuses what CUDA would and `meta` lets pass: a CPU tensor beside one on the device, unless it is a scalar."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        tensors = [leaf for leaf in _pytree.tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        assert len({tensor.device for tensor in tensors if tensor.ndim}) <= 1, f"{function} mixes devices"
        # `meta` has no product of a sparse matrix.
        if function is torch.ops.aten.mm.default and args[0].layout == torch.sparse_csr:
            return args[1].new_empty(args[0].shape[0], args[1].shape[1])
        return function(*args, **(kwargs or {}))


@cases
def test_a_step_leaves_no_tensor_on_the_cpu(model, reg, is_sparse):

    problem = problems.problem(n=8, is_sparse=is_sparse)
    objective = Objective(spec(model, reg), problem).to(META)
    batch = Batch.of(problem.train, torch.float32, META)
    with OneDevice(), meta_config.patch(meta_nonzero_assume_all_nonzero=True):
        objective(batch)[1].backward()
    assert all(parameter.grad.device == META for parameter in objective.parameters())


def test_the_stand_in_notices_a_tensor_left_behind():
    problem = problems.problem(n=8)
    objective = Objective(spec(MLPConfig(), AnalyticalConfig(edges=3)), problem).to(META)
    objective.regularisers.parts[0].pairs.cumulative = torch.arange(5)
    with pytest.raises(AssertionError, match="mixes devices"), OneDevice():
        objective(Batch.of(problem.train, torch.float32, META))


def test_adams_count_from_a_checkpoint_follows_the_weights():
    weight = torch.nn.Parameter(torch.ones(2, device=META))
    optimiser = RowAdam([weight], 0.1)
    optimiser._state(weight)
    optimiser.state[weight]["step"] = torch.tensor(3.0)
    assert {tensor.device for tensor in optimiser._state(weight)} == {META}


def test_asking_for_a_gpu_that_is_not_there_names_the_fix(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(FsregError, match=r"accelerator=gpu needs a CUDA GPU.*Leave the key out"):
        fit(spec(MLPConfig(), REGS[0], accelerator="gpu"), problems.problem())


def outputs(spec, problem, **more):
    weights = fit(spec, problem, **more).weights
    return torch.tensor(predictor_of(spec.model, weights, 12, problem.n_outputs)(problem.train.X))


@pytest.mark.parametrize("precision", ["bf16-mixed", "bf16-true", "16-true"])
@pytest.mark.parametrize(
    ("model", "reg", "is_sparse"),
    [
        (MLPConfig(), DiffusionConfig(), False),
        (LinearConfig(), DiffusionConfig(also=AnalyticalConfig(strength=0.1, edges=3)), True),
        (MLPConfig(), AnalyticalConfig(edges=0), False),
        (LinearConfig(), GroupLassoConfig(), False),
    ],
    ids=["diffusion", "sparse", "analytical", "group_lasso"],
)
def test_half_precision_learns_what_single_precision_does(model, reg, is_sparse, precision):
    problem = problems.problem(is_sparse=is_sparse)
    half, single = (outputs(spec(model, reg, precision=name), problem) for name in (precision, "32-true"))
    assert (half - single).norm() <= 0.05 * single.norm()


def test_an_operation_that_the_precision_lacks_is_refused_with_advice_that_works(monkeypatch):
    def penalty(self, model, x, a):
        return torch.linalg.svdvals(a).sum()

    monkeypatch.setattr("fsreg.regularisers.l2.L2.penalty", penalty)
    with pytest.raises(FsregError, match=r"precision=16-true .* Set trainer.precision=32-true"):
        fit(spec(MLPConfig(), L2Config(), precision="16-true"), problems.problem())
    assert fit(spec(MLPConfig(), L2Config(), precision="32-true"), problems.problem()).history


def test_a_penalty_that_mps_cannot_run_is_refused_before_any_fit():
    options = {"model": "mlp", "trainer.accelerator": "mps"}
    with pytest.raises(
        FsregError, match=r"cannot run with trainer.accelerator=mps.*Set trainer.accelerator=cpu"
    ):
        candidates(problems.workspace(*problems.clustered(), options))
    assert candidates(problems.workspace(*problems.clustered(), options | {"reg": "dropout"}))


@needs_gpu
def test_a_gpu_learns_what_the_cpu_does():
    for is_sparse in (False, True):
        problem = problems.problem(is_sparse=is_sparse, held=30)
        for model in (LinearConfig(), MLPConfig(), LDKLConfig()):
            for reg in REGS:
                cpu, gpu = (outputs(spec(model, reg, accelerator=name), problem) for name in ("cpu", "gpu"))
                # The two devices draw other random numbers.
                assert (gpu - cpu).norm() <= 0.5 * cpu.norm(), (model, reg, is_sparse)


@needs_gpu
def test_a_gpu_fit_goes_on_from_its_checkpoint(tmp_path, monkeypatch):
    def loss_at(module, step, *args, loss_at=FSRegModule.loss_at):
        if step == 10:
            raise KeyboardInterrupt
        return loss_at(module, step, *args)

    problem, file = problems.problem(is_sparse=True, held=30), tmp_path / "fit.ckpt"
    wanted = spec(MLPConfig(), AnalyticalConfig(edges=3), accelerator="gpu", max_steps=150)
    monkeypatch.setattr(lightning, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    with monkeypatch.context() as patch:
        patch.setattr(FSRegModule, "loss_at", loss_at)
        with pytest.raises(KeyboardInterrupt):
            fit(wanted, problem, checkpoint=file)
    assert file.exists()
    torch.testing.assert_close(
        outputs(wanted, problem, checkpoint=file), outputs(wanted, problem), atol=1e-3, rtol=0
    )


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two CUDA GPUs")
def test_two_gpus_find_what_one_finds():
    problem = problems.problem(is_sparse=True, held=30)
    one, two = (outputs(spec(MLPConfig(), REGS[0], accelerator="gpu", devices=n), problem) for n in (1, 2))
    ranks.stop()
    torch.testing.assert_close(two, one, atol=1e-3, rtol=0)
