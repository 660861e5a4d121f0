"""The fast forms of eq. 8 and eq. 10 against the sums as the paper writes them, in float64."""

import itertools

import numpy as np
import pytest
import torch
from torch import nn

from fsreg import registry
from fsreg.models.base import Shape
from fsreg.models.input_layer import as_rows
from fsreg.models.opaque import Opaque
from fsreg.priors.laplacian import edges, laplacian
from fsreg.regularisers import stochastic
from fsreg.regularisers.configs import AnalyticalConfig, StochasticConfig
from fsreg.regularisers.pairs import Pairs, watched
from tests import problems

N, D = 4, 7
MODELS = {
    "linear": {"name": "linear"},
    "mlp1": {"name": "mlp", "hidden": [20]},
    "mlp2": {"name": "mlp", "hidden": [5, 4], "activation": "sigmoid"},
    "mlp3": {"name": "mlp", "hidden": [5, 4, 3], "activation": "softplus"},
    "ldkl": {"name": "ldkl", "depth": 2},
    "opaque": None,
}


class Case:
    def __init__(self, name, task="classes", is_sparse=False):
        torch.manual_seed(0)
        self.problem = problems.problem(task, N, D, is_sparse)
        m = self.problem.n_outputs
        if MODELS[name]:
            self.model = registry.create("model", MODELS[name]).build(Shape(D, m))
        else:
            self.model = Opaque(nn.Sequential(nn.Linear(D, 5), nn.Tanh(), nn.Linear(5, m)), D)
        for tensor in self.model.double().parameters():
            nn.init.normal_(tensor, std=0.5)
        for tensor in self.model.buffers():
            if tensor.is_floating_point() and tensor.ndim:
                tensor.fill_(1.0)
        self.x = as_rows(self.problem.train.X, torch.float64)
        self.dense = self.x.to_dense()
        self.S = self.problem.prior.graph.toarray()

    def f(self, row, output="scores"):
        return watched(self.model.smooth_head(self.model.input(row[None])), output)[0]

    def penalty(self, config):
        regulariser = config.build(problems.context_of(self.problem))
        return regulariser.penalty(self.model, self.x, self.model.input(self.x))

    def eq_8(self, normalised=False, output="scores"):
        scale = np.where(self.S.any(axis=1), self.S.sum(axis=1), 1) ** -0.5 if normalised else np.ones(D)
        total = 0
        for row in self.dense:
            J = torch.autograd.functional.jacobian(lambda r: self.f(r, output), row, create_graph=True)
            for i, j in itertools.combinations(range(D), 2):
                total = total + self.S[i, j] * (scale[i] * J[:, i] - scale[j] * J[:, j]).square().sum()
        return total / N

    def gradient(self, value):
        parts = torch.autograd.grad(value, list(self.model.parameters()), materialize_grads=True)
        return torch.cat([part.flatten() for part in parts])

    def assert_same(self, fast, slow):
        assert slow > 1e-6
        torch.testing.assert_close(fast, slow, rtol=1e-10, atol=0)
        torch.testing.assert_close(self.gradient(fast), self.gradient(slow), rtol=1e-8, atol=1e-11)


def paper(config, **options):
    return config(**{"strength": 1, "relative": False, "laplacian": "plain", **options})


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("task", "is_sparse", "kind", "output"),
    [
        ("classes", False, "plain", "scores"),
        ("classes", True, "normalised", "softmax"),
        ("binary", True, "plain", "sigmoid"),
        ("targets", False, "normalised", "scores"),
    ],
)
def test_analytical_equals_the_sum_over_pairs(name, task, is_sparse, kind, output):
    case = Case(name, task, is_sparse)
    fast = case.penalty(paper(AnalyticalConfig, edges=0, laplacian=kind, output=output))
    case.assert_same(fast, case.eq_8(kind == "normalised", output))


def test_for_a_linear_model_it_is_the_laplacian_of_the_weights():
    case = Case("linear")
    W, L = case.model.input.weight, torch.tensor(laplacian(case.problem.prior.graph).toarray())
    case.assert_same(case.penalty(paper(AnalyticalConfig, edges=0)), torch.trace(W.T @ L @ W))


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("is_sparse", [False, True])
def test_stochastic_equals_the_outputs_of_rows_really_perturbed(name, is_sparse):
    case, p = Case(name, is_sparse=is_sparse), 3
    config = paper(StochasticConfig, p=p, c=0.7)
    torch.manual_seed(1)
    fast = case.penalty(config)
    torch.manual_seed(1)
    ends, steps = Pairs(edges(case.problem.prior.graph)).draw(N, p), stochastic.draw_steps(case.dense, p, 0.7)
    slow, unit = 0, torch.eye(D, dtype=torch.float64)
    for k, draw in itertools.product(range(N), range(p)):
        (i, j), ((l_i, l_j), (m_i, m_j)) = ends[k, draw], steps[k, draw]
        assert l_i + l_j == pytest.approx(m_i + m_j)
        first = case.f(case.dense[k] + l_i * unit[i] + l_j * unit[j])
        slow = slow + (first - case.f(case.dense[k] + m_i * unit[i] + m_j * unit[j])).square().sum()
    case.assert_same(fast, slow / (N * p) * np.triu(case.S).sum())


def test_steps_stay_within_c_and_every_move_has_size_c():
    first, second = stochastic.draw_steps(torch.zeros(50, 1), 40, 0.7).unbind(dim=2)
    assert torch.allclose(first - second, torch.tensor([0.7, -0.7]))
    assert 0.69 < torch.cat([first, second]).abs().max() <= 0.7


def assert_mean_is(samples, wanted):
    samples = torch.stack(samples).detach()
    error = samples.std(dim=0) / len(samples) ** 0.5
    # The second check shows that there were samples enough to notice a bias.
    assert ((samples.mean(dim=0) - wanted).abs() <= 4.5 * error + 1e-12).all()
    assert error.norm() < 0.06 * wanted.norm()


@pytest.mark.parametrize("name", ["linear", "mlp1", "ldkl", "opaque"])
@pytest.mark.parametrize("sampling", [{"edges": 6}, {"edges": 0, "projections": 2}])
def test_sampled_edges_and_projections_are_unbiased_in_value_and_gradient(name, sampling):
    case = Case(name)
    regulariser = paper(AnalyticalConfig, laplacian="normalised", **sampling).build(
        problems.context_of(case.problem)
    )
    values = [regulariser.penalty(case.model, case.x, case.model.input(case.x)) for _ in range(300)]
    exact = case.eq_8(normalised=True)
    assert values[0] != values[1]
    assert_mean_is(values, exact.detach())
    assert_mean_is([case.gradient(value) for value in values], case.gradient(exact))


def test_stochastic_is_unbiased_for_the_sum_over_all_pairs_at_a_large_step():
    case, c = Case("mlp2"), 2.0
    a, steps = case.model.input(case.x), stochastic.draw_steps(case.dense, 4000, c)
    wanted = sum(
        case.S[pair]
        * stochastic.squared_changes(
            case.model.smooth_head, a, case.model.input, torch.tensor(pair).expand(N, 4000, 2), steps
        ).mean()
        for pair in itertools.combinations(range(D), 2)
    )
    assert_mean_is([case.penalty(paper(StochasticConfig, c=c, p=20)) for _ in range(100)], wanted.detach())


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("kind", ["plain", "normalised"])
def test_for_small_steps_stochastic_is_proportional_to_analytical(name, kind):
    case, c = Case(name), 1e-4
    estimate = case.penalty(paper(StochasticConfig, c=c, p=15_000, laplacian=kind))
    assert estimate.item() == pytest.approx(c**2 * case.eq_8(kind == "normalised").item(), rel=0.04)


def test_a_relative_strength_means_the_same_for_both():
    case = Case("mlp1")
    analytical = case.penalty(AnalyticalConfig(strength=3, edges=0))
    assert case.penalty(StochasticConfig(strength=3, c=1e-3, p=15_000)).item() == pytest.approx(
        analytical.item(), rel=0.04
    )


def test_a_sum_over_the_drawn_pairs_is_not_scaled_to_the_graph():
    case, values = Case("mlp1"), []
    for over in ("graph", "drawn"):
        torch.manual_seed(0)
        values.append(case.penalty(paper(StochasticConfig, sum_over=over)).item())
    assert values[1] == pytest.approx(values[0] * N * 5 / (case.S.sum().item() / 2))
