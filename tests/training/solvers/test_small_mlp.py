import dataclasses

import numpy as np
import pytest
import torch
from scipy import optimize

from fsreg.inference.model import predictor_of
from fsreg.training.solvers import configs, lbfgs, small_mlp
from tests import problems

MLP = {"model": "mlp", "model.hidden": [4, 3], "reg.strength": 0.5, "reg.focus": 0.5}
DIFFUSION = {"reg": "diffusion", "reg.alpha": 0.8, "reg.steps": 2, "reg.vector_share": 0.2}


def with_a_covariate(problem):
    prior, kept = problem.prior, np.arange(12) > 0
    graph = (prior.graph * kept * kept[:, None]).tocsr()
    prior = dataclasses.replace(
        prior, free=~kept, graph=graph, vectors=prior.vectors * kept[:, None], _derived={}
    )
    return dataclasses.replace(problem, prior=prior)


@pytest.mark.parametrize("task", problems.TASKS)
@pytest.mark.parametrize("is_sparse", [False, True])
def test_the_loss_is_that_of_the_saved_weights_and_the_gradient_is_its_own(task, is_sparse):
    problem = with_a_covariate(problems.problem(task, is_sparse=is_sparse, weighted=True))
    spec, rows = problems.spec(MLP | DIFFUSION), problem.train
    network = small_mlp.Network(spec, problem)
    point = np.random.default_rng(0).normal(0, 0.4, len(network.decay))
    loss, _, gradient = network.evaluate(point, 0.5)
    outputs = predictor_of(spec.model, network.weights(point), 12, problem.n_outputs)(rows.X)
    total = problem.loss_class(spec).on_tensors(
        *map(torch.tensor, (outputs.astype(float), rows.y, rows.weights))
    )
    assert loss == pytest.approx(total.item() / len(rows), rel=1e-4)
    slopes = optimize.approx_fprime(point, lambda at: network.evaluate(at, 0.5)[1], 1e-3)
    np.testing.assert_allclose(gradient, slopes, atol=0.01)


@pytest.mark.parametrize("reg", [{"reg": "l2"}, DIFFUSION])
def test_it_reaches_the_minimum_that_autograd_does(reg, monkeypatch):
    monkeypatch.setattr(lbfgs, "ITERATIONS", 1000)
    problem, spec = (
        with_a_covariate(problems.problem("binary")),
        problems.spec(MLP | reg | {"model.hidden": [1]}),
    )
    ours, theirs = (
        predictor_of(spec.model, next(solver.build().path(spec, [0.5], problem)).weights, 12, 1)(
            problem.train.X
        )
        for solver in (configs.SmallMLPConfig(), configs.FullBatchConfig())
    )
    assert theirs.std() > 0.5
    np.testing.assert_allclose(ours, theirs, atol=0.03)
