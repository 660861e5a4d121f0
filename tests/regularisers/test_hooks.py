"""Dropout, swap, weight decay and diffusion, each against its definition."""

import numpy as np
import pytest
import torch

from fsreg.models.input_layer import as_rows
from fsreg.regularisers.configs import DropoutConfig, SwapConfig
from fsreg.regularisers.gaussian_prior import gaussian_prior
from fsreg.training.batches import Batch
from fsreg.training.objective import Objective, seeded
from tests import problems


def objective_and_batch(options, problem):
    with seeded(0):
        objective = Objective(problems.spec(options), problem)
    for parameter in objective.parameters():
        torch.nn.init.normal_(parameter)
    return objective, Batch.of(problem.train, torch.float32, torch.device("cpu"))


@pytest.mark.parametrize("is_sparse", [False, True])
def test_dropout_keeps_the_mean_and_spares_covariates(is_sparse):
    torch.manual_seed(0)
    problem = problems.problem(n=8, is_sparse=is_sparse, free=[2])
    x, dropout = as_rows(problem.train.X), DropoutConfig(strength=0.25).build(problems.context_of(problem))
    draws, plain = torch.stack([dropout.augment(x).to_dense() for _ in range(1000)]), x.to_dense()
    assert (draws[:, :, 2] == plain[:, 2]).all()
    assert (draws[:, :, 3:][:, plain[:, 3:] != 0] == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    torch.testing.assert_close(draws.mean(dim=0), plain, rtol=0.1, atol=0)


def test_dropout_of_hidden_units_is_for_training_only():
    options = {"model": "mlp", "reg": "dropout", "reg.strength": 0.5, "reg.features": False}
    objective, batch = objective_and_batch(options, problems.problem())
    assert objective(batch)[0] != objective(batch)[0]
    assert objective.held_out_losses(batch) == objective.held_out_losses(batch)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_swap_moves_whole_values_to_neighbours_in_proportion_to_their_similarity(is_sparse):
    torch.manual_seed(0)
    problem = problems.problem(is_sparse=is_sparse)
    rows = np.tile(2 * np.eye(12, dtype=np.float32), (3000, 1))
    x = as_rows(type(problem.train.X)(rows) if is_sparse else rows)
    moved = SwapConfig(strength=0.4).build(problems.context_of(problem)).augment(x).to_dense().numpy()
    assert (moved.max(axis=1) == 2).all()
    S = problem.prior.graph.toarray()
    wanted = 0.6 * np.eye(12) + 0.4 * S / S.sum(axis=1, keepdims=True).clip(1e-9)
    wanted[-1, -1] = 1
    np.testing.assert_allclose(moved.reshape(3000, 12, 12).mean(axis=0) / 2, wanted, atol=0.03)


def test_swap_as_a_penalty_vanishes_only_where_linked_features_have_equal_weights():
    options = {"model": "linear", "reg": "swap", "reg.strength": 0.5, "reg.consistency": 1}
    objective, batch = objective_and_batch(options, problems.problem())
    loss, total = objective(batch)
    assert total > loss + 0.1
    objective.model.input.weight.data[:-1] = 0.7
    torch.testing.assert_close(*objective(batch))


def test_l2_is_the_sum_of_squares_without_biases_and_covariates():
    options = {
        "model": "mlp",
        "model.hidden": [3],
        "reg": "l2",
        "reg.strength": 0.5,
        "reg.focus": 0,
        "reg.relative": False,
    }
    objective, batch = objective_and_batch(options, problems.problem(free=[0]))
    loss, total = objective(batch)
    squares = (
        objective.model.input.weight[1:].square().sum() + objective.model.layers[0].weight.square().sum()
    )
    torch.testing.assert_close(total - loss, 0.5 * squares)


def test_diffusion_in_pytorch_is_the_prior_of_the_linear_solvers():
    problem = problems.problem()
    options = {"model": "linear", "reg": "diffusion", "reg.strength": 2, "reg.alpha": 0.8, "reg.steps": 3}
    options |= {"reg.vector_share": 0.3, "reg.focus": 0.5}
    objective, batch = objective_and_batch(options, problem)
    layers = objective.model.input.parametrizations.weight
    U = torch.cat([layers.original, layers[0].low_rank]).detach().numpy()
    loss, total = objective(batch)
    assert (total - loss).item() == pytest.approx(2 * problem.unit * np.square(U).sum(), rel=1e-4)
    prior = gaussian_prior(problems.spec(options).reg, problem.prior, problem.train.X, problem.residuals)
    np.testing.assert_allclose(objective.folded_weights()["input.weight"], prior.times(U), atol=1e-5)
