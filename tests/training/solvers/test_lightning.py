import dataclasses

import numpy as np
import pytest
import torch
from scipy import sparse

from fsreg import FsregError
from fsreg.inference.model import predictor_of
from fsreg.models.input_layer import InputLayer
from fsreg.regularisers import l2
from fsreg.training import module
from fsreg.training.batches import Batches
from fsreg.training.fit import fit
from fsreg.training.row_adam import RowAdam
from tests import problems

MLP = {"model": "mlp", "model.hidden": [8], "reg": "stochastic", "reg.strength": 0.1, "trainer.max_steps": 30}


def test_the_same_seed_gives_the_same_weights_and_leaves_global_state_alone():
    state, problem = torch.get_rng_state(), problems.problem(is_sparse=True)
    first, again, other = (
        fit(problems.spec(MLP | {"seed": seed}), problem).weights["input.weight"] for seed in (0, 0, 1)
    )
    assert (first == again).all()
    assert (first != other).any()
    assert torch.equal(state, torch.get_rng_state())


def test_early_stopping_keeps_the_best_weights():
    problem = problems.problem("target", n=12, held=100)
    options = MLP | {
        "reg.strength": 0,
        "trainer.max_steps": 400,
        "optimiser.lr": 0.03,
        "validation.patience": 3,
    }
    spec = problems.spec(options)
    fitted = fit(spec, problem)
    best = min(fitted.history, key=lambda point: point["validation_loss"])
    assert best["step"] == round(400 * fitted.stopped_at) < fitted.history[-1]["step"] < 400
    predicted = predictor_of(spec.model, fitted.weights, 12, 1)(problem.validation.X)
    assert np.square(predicted - problem.validation.y).mean() == pytest.approx(
        best["validation_loss"], rel=1e-4
    )
    to_the_end = fit(problems.spec(options | {"early_stopping": False, "trainer.max_steps": 60}), problem)
    assert (to_the_end.history[-1]["step"], to_the_end.stopped_at) == (60, 1)


def test_a_refit_stops_at_its_share_of_the_schedule():
    spec = dataclasses.replace(problems.spec(MLP), stop_at=0.5)
    assert fit(spec, problems.problem()).history[-1]["step"] == 15


@pytest.mark.parametrize("reg", [{"reg": "l2", "reg.focus": 1}, {"reg": "group_lasso", "reg.over": "sets"}])
def test_lightning_reaches_the_exact_solvers_minimum_and_its_zeros(reg):
    problem, options = problems.problem("target", n=32, d=16), {"model": "linear", "reg.strength": 0.3, **reg}
    exact = fit(problems.spec(options), problem).weights["input.weight"]
    trained = fit(problems.spec(options | {"trainer.max_steps": 400, "optimiser.lr": 0.03}), problem)
    assert trained.solver == "lightning"
    np.testing.assert_allclose(trained.weights["input.weight"], exact, atol=0.01)
    assert ((trained.weights["input.weight"] == 0) == (exact == 0)).all()


def test_full_batch_training_fits_a_curve_that_no_line_can():
    problem = problems.problem("target", n=100, d=5)
    problem = dataclasses.replace(
        problem, train=dataclasses.replace(problem.train, y=np.cos(2 * problem.train.X[:, :1]))
    )
    spec = problems.spec(
        {"model": "mlp", "model.hidden": [8], "reg": "l2", "reg.focus": 0, "reg.strength": 1e-3}
    )
    fitted = fit(spec, problem)
    assert fitted.solver == "lbfgs"
    assert (
        np.abs(predictor_of(spec.model, fitted.weights, 5, 1)(problem.train.X) - problem.train.y).mean()
        < 0.05
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"optimiser.name": "sgd", "optimiser.lr": 1e6}, "diverged"),
        ({"trainer.max_step": 3}, "Did you mean 'max_steps'"),
        ({"trainer.accelerator": "abacus"}, "abacus"),
        ({"trainer.val_check_interval": 1000}, "validation.interval"),
        ({"trainer.check_val_every_n_epoch": 2}, "validation.interval"),
        ({"trainer.limit_val_batches": 2}, "validation.interval"),
        ({"trainer.num_sanity_val_steps": 2}, "validation.interval"),
        ({"trainer.max_steps": 0}, "positive"),
        ({"optimiser.name": "lbfgs"}, "takes no trainer"),
    ],
)
def test_mistakes_get_one_message(options, message):
    with pytest.raises(FsregError, match=message):
        fit(problems.spec(MLP | options), problems.problem("target"))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["in place", "gathered"])
def test_row_adam_is_adam_on_the_rows_that_it_touches(dtype):
    torch.manual_seed(0)
    start, rows = torch.randn(6, 3, dtype=dtype), torch.tensor([4, 1, 4])
    ours, theirs = start.clone().requires_grad_(), start.clone().requires_grad_()
    for weight, optimiser in ((ours, RowAdam([ours], 0.1)), (theirs, torch.optim.Adam([theirs], 0.1))):
        for _ in range(5):
            optimiser.zero_grad()
            torch.nn.functional.embedding(rows, weight, sparse=weight is ours).sin().sum().backward()
            optimiser.step()
    torch.testing.assert_close(ours, theirs)
    assert not torch.equal(ours, start)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_bursts_of_steps_give_what_lightning_gives_step_by_step(is_sparse, monkeypatch):
    monkeypatch.setattr(module, "BURST", 4)
    problem, options = problems.problem(is_sparse=is_sparse, held=20), MLP | {"batch_size": 9}
    burst, stepwise = (
        fit(problems.spec(options | extra), problem) for extra in ({}, {"trainer.accumulate_grad_batches": 1})
    )
    assert burst.history == stepwise.history
    np.testing.assert_array_equal(burst.weights["input.weight"], stepwise.weights["input.weight"])


def test_accumulated_batches_count_as_one_step():
    spec = problems.spec(MLP | {"trainer.accumulate_grad_batches": 2, "trainer.max_steps": 5})
    assert [point["step"] for point in fit(spec, problems.problem()).history] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("reg", ["none", "l2", "dropout", "swap", "stochastic", "analytical"])
def test_a_step_on_sparse_rows_has_a_gradient_for_few_rows_of_w(reg, monkeypatch):
    monkeypatch.setattr(l2, "SAMPLED_ROWS", 2)
    options = MLP | {"reg": reg} | {"l2": {"reg.focus": 0}, "analytical": {"reg.edges": 2}}.get(reg, {})
    trained = module.FSRegModule(problems.spec(options), problems.problem(is_sparse=True), print)
    trained.loss_at(0, 0, 0, trained.configure_optimizers()).backward()
    assert trained.objective.model.input.weight.grad.is_sparse


def test_weight_decay_on_sampled_rows_is_unbiased():
    torch.manual_seed(0)
    layer, precision = InputLayer(1000, 3, 1.0), torch.rand(1000)
    exact = l2.input_norm(layer, precision).item()
    layer.sparse_gradient = True
    estimates = [l2.input_norm(layer, precision).item() for _ in range(200)]
    assert np.mean(estimates) == pytest.approx(exact, rel=0.02)
    assert np.std(estimates) > 0


@pytest.mark.parametrize("is_sparse", [False, True])
def test_an_epoch_holds_each_row_once_with_its_own_target(is_sparse, monkeypatch):
    monkeypatch.setattr(Batches, "BLOCK", 100)
    examples = problems.problem("target", n=23, is_sparse=is_sparse).train
    batches = Batches(examples, 4, seed=0)
    epoch = [batches.get(1, i, torch.float64, torch.device("cpu")) for i in range(len(batches))]
    seen = torch.cat([torch.cat([batch.y, batch.x.to_dense()], dim=1) for batch in epoch]).numpy()
    whole = np.hstack([examples.y, sparse.csr_array(examples.X).toarray()])
    assert (seen != whole).any()
    np.testing.assert_array_equal(seen[seen[:, 0].argsort()], whole[whole[:, 0].argsort()])
