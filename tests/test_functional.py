import numpy as np
import pytest
import torch
from scipy import sparse
from torch import nn

from fsreg import FsregError
from fsreg.functional import jacobian_laplacian, stochastic_penalty
from tests.problems import random_graph

GRAPH = random_graph(9)


def by_definition(module, x):
    S = torch.tensor(GRAPH.toarray())
    jacobians = [
        torch.autograd.functional.jacobian(module, row[None], create_graph=True).reshape(-1, 9) for row in x
    ]
    return sum(torch.trace(J @ (torch.diag(S.sum(dim=1)) - S) @ J.T) for J in jacobians) / len(x)


def cases():
    torch.manual_seed(0)
    image = nn.Sequential(nn.Conv2d(1, 2, 2), nn.Tanh(), nn.Flatten(), nn.Linear(8, 3), nn.Softmax(dim=1))
    scalar = nn.Sequential(nn.Linear(9, 4), nn.SiLU(), nn.Linear(4, 1), nn.Flatten(0))
    return [(image.double(), torch.randn(5, 1, 3, 3).double()), (scalar.double(), torch.randn(5, 9).double())]


@pytest.mark.parametrize(("module", "x"), cases())
def test_value_and_gradient_are_exact_for_any_module(module, x):
    fast, slow = jacobian_laplacian(module, x, sparse.coo_matrix(GRAPH)), by_definition(module, x)
    torch.testing.assert_close(fast, slow)
    gradients = [
        torch.autograd.grad(v, list(module.parameters()), materialize_grads=True) for v in (fast, slow)
    ]
    torch.testing.assert_close(*gradients)
    assert not x.requires_grad


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_it_works_in_a_validation_loop(mode):
    module, x = cases()[1]
    with mode():
        value = jacobian_laplacian(module, x * 1, GRAPH)
    assert value.item() == pytest.approx(by_definition(module, x).item())


@pytest.mark.parametrize(("module", "x"), cases())
def test_the_stochastic_penalty_tends_to_the_analytical(module, x):
    estimate = stochastic_penalty(module, x, GRAPH, p=6000, c=1e-3).item()
    assert estimate == pytest.approx(1e-6 * by_definition(module, x).item(), rel=0.06)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (random_graph(4), "shape"),
        (sparse.triu(GRAPH), "symmetric"),
        (sparse.csr_array(np.eye(9)) - GRAPH, "Laplacian"),
    ],
)
def test_a_wrong_graph_is_refused(graph, message):
    with pytest.raises(FsregError, match=message):
        jacobian_laplacian(*cases()[1], graph)
