import dataclasses
import functools
import time

import numpy as np
import pytest
import torch

from fsreg.training import ranks
from fsreg.training.batches import Batches
from fsreg.training.fit import fit
from fsreg.training.module import FSRegModule
from fsreg.training.problem import Diverged
from fsreg.training.solvers import lightning
from fsreg.training.trainer import trainer_arguments
from tests import problems

MLP = {"model": "mlp", "model.hidden": [8], "reg.strength": 0.1, "trainer.max_steps": 12, "batch_size": 13}
DDP = {"trainer.strategy": "ddp", "trainer.devices": 2}


@pytest.fixture(autouse=True, scope="module")
def _no_processes_left():
    yield
    ranks.stop()


@pytest.mark.parametrize("count", [2, 5])
def test_ranks_divide_each_batch_and_their_weights_give_its_mean(count, monkeypatch):
    monkeypatch.setattr(Batches, "BLOCK", 300)
    examples, place = problems.problem("target", n=38).train, (torch.float64, torch.device("cpu"))
    whole, *parts = (Batches(examples, 7, 0) for _ in range(count + 1))
    for rank, part in enumerate(parts):
        part.share = rank, count
    for index in range(len(whole)):
        means = [part.get(0, index, *place).y.mean() * part.weight(index) for part in parts]
        torch.testing.assert_close(sum(means) / count, whole.get(0, index, *place).y.mean())


# 40 rows leave a last batch of one, which is fewer than the ranks.
@pytest.mark.parametrize(
    ("options", "is_sparse"),
    [
        ({"reg": "none"}, True),
        ({"reg": "analytical", "reg.edges": 0, "reg.projections": 0}, True),
        (
            {"reg": "diffusion", "reg.vector_share": 0.4, "reg.focus": 0, "reg.alpha": 1, "reg.steps": 2},
            False,
        ),
        ({"reg": "group_lasso", "optimiser.name": "sgd"}, True),
    ],
    ids=str,
)
def test_two_ranks_find_what_one_finds(options, is_sparse):
    problem = problems.problem(n=40, held=20, is_sparse=is_sparse)
    alone, shared = (fit(problems.spec(MLP | options | more), problem) for more in ({}, DDP))
    for name, weights in alone.weights.items():
        np.testing.assert_allclose(shared.weights[name], weights, atol=2e-5)
    assert shared.stopped_at == alone.stopped_at
    assert shared.history == [pytest.approx(point, rel=1e-3) for point in alone.history]


def test_ranks_stop_early_and_diverge_together():
    problem = problems.problem("target", n=12, held=100)
    options = MLP | DDP | {"reg": "none", "trainer.max_steps": 200, "validation.patience": 2}
    with pytest.raises(Diverged):
        fit(problems.spec(options | {"optimiser.name": "sgd", "optimiser.lr": 1e30}), problem)
    assert fit(problems.spec(options | {"optimiser.lr": 0.03}), problem).history[-1]["step"] < 200


def test_ranks_draw_apart_stay_alike_and_resume(tmp_path):
    options = MLP | DDP | {"model": "ldkl", "reg": "stochastic"}
    del options["model.hidden"]
    spec, problem = problems.spec(options), problems.problem(n=40, held=20, is_sparse=True)

    def watched(stop, checkpoint, progress):
        def finish_step(module, finish=FSRegModule._finish_step):
            state = torch.cat([value.flatten() for value in module.objective.model.state_dict().values()])
            states, draws = module.all_gather(state), module.all_gather(torch.get_rng_state().long())
            assert torch.equal(*states)
            assert not torch.equal(*draws)
            steps.append(module.step)
            if module.step == stop:
                raise Diverged("as good as an interrupt")
            finish(module)

        with pytest.MonkeyPatch.context() as patch:
            steps = []
            patch.setattr(lightning, "SECONDS_BETWEEN_CHECKPOINTS", 0)
            patch.setattr(FSRegModule, "_finish_step", finish_step)
            fitted = lightning._fit(
                spec, problem, trainer_arguments(spec.training.trainer)[0], checkpoint, progress
            )
        return dataclasses.replace(fitted, solver=f"from step {steps[0]}")

    def run(*args):
        return ranks.run(functools.partial(watched, *args), 2, "gloo", lambda _: None)

    with pytest.raises(Diverged):
        run(6, tmp_path / "fit.ckpt")
    resumed, wanted = run(None, tmp_path / "fit.ckpt"), fit(spec, problem)
    assert resumed.solver == "from step 4"
    np.testing.assert_equal(resumed.weights, wanted.weights)
    assert resumed.history == wanted.history


def test_an_error_on_one_rank_ends_the_others():
    def failing(_):
        if torch.distributed.get_rank():
            raise KeyError("only here")
        time.sleep(600)

    with pytest.raises(KeyError, match="only here"):
        ranks.run(failing, 2, "gloo", lambda _: None)
