"""A metric on the features' vectors, fitted to the labels: the future work of Mollaysa et al.

Each dimension of Z gets a weight. Fitted on training loss, the weights would collapse to whatever makes the
penalty vanish. Here they minimise the leave-one-out loss of a ridge regression whose prior is that metric's
similarity, which is in closed form and differentiable.
"""

import dataclasses
from collections.abc import Callable

import numpy as np
import torch
from scipy import optimize
from torch import Tensor

from fsreg.data.dataset import Matrix
from fsreg.priors.similarities.configs import LearnedConfig
from fsreg.priors.similarities.graph import check_pairing
from fsreg.priors.vectors import unit_rows
from fsreg.side.info import SideInfo

MAX_ROWS, FOURIER_FEATURES = 600, 256


def learn_metric(config: LearnedConfig, info: SideInfo, X: Matrix, residuals: np.ndarray) -> SideInfo:
    """Return `info` with each dimension of its vectors multiplied by the square root of its fitted weight."""
    if info.graph is not None or not info.known.any():
        return info
    check_pairing(config, info)
    assert info.vectors is not None
    rows = np.random.default_rng(0).permutation(X.shape[0])[:MAX_ROWS]
    X, targets = X[rows], torch.tensor(residuals[rows] - residuals[rows].mean(axis=0)).double()
    plain = X @ X.T
    identity = _normalised(torch.tensor(plain if isinstance(plain, np.ndarray) else plain.toarray()).double())
    embed = _by_angle(info, X) if info.metric == "cosine" else _by_distance(info, X)

    def value_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        variables = torch.tensor(point, requires_grad=True)
        with torch.enable_grad():
            noise, share, logs = variables[0], variables[1].sigmoid(), variables[2:]
            embedded = embed(logs.exp())
            kernel = (1 - share) * identity + share * _normalised(embedded @ embedded.T)
            loss = _leave_one_out(kernel, noise.exp(), targets).log() * len(rows) / 2
            total = loss + config.shrinkage * (logs - logs.mean()).square().sum() / 2
            total.backward()
        assert variables.grad is not None
        return total.item(), variables.grad.numpy()

    start = np.zeros(2 + info.vectors.shape[1])
    options = {"maxiter": config.iterations}
    best = optimize.minimize(
        value_and_gradient, start, jac=True, bounds=[(-7, 7)] * len(start), options=options
    )
    weights = np.exp(best.x[2:])
    return dataclasses.replace(
        info, vectors=(info.vectors * np.sqrt(weights / weights.mean())).astype(np.float32)
    )


def _leave_one_out(kernel: Tensor, noise: Tensor, targets: Tensor) -> Tensor:
    # The constant stands for an intercept.
    inverse = torch.linalg.inv(kernel + 100 + noise * torch.eye(len(kernel)))
    return (inverse @ targets / inverse.diagonal()[:, None]).square().mean() + 1e-30


def _normalised(kernel: Tensor) -> Tensor:
    centred = kernel - kernel.mean(dim=0) - kernel.mean(dim=1, keepdim=True) + kernel.mean()
    return centred / centred.diagonal().mean().clamp_min(1e-30)


def _by_angle(info: SideInfo, X: Matrix) -> Callable[[Tensor], Tensor]:
    """Embed each row as the sum of its features' unit vectors, whose dot products are weighted cosines."""
    assert info.vectors is not None
    sums = torch.tensor(X @ unit_rows(info.vectors, info.known, info.centre)).double()
    return lambda weights: sums * weights.sqrt()


def _by_distance(info: SideInfo, X: Matrix) -> Callable[[Tensor], Tensor]:
    """Embed rows by random Fourier features, whose dot products are a Gaussian of the weighted distance."""
    assert info.vectors is not None
    positions, rows = info.vectors[info.known].astype(np.float64), X[:, np.flatnonzero(info.known)]
    positions = torch.tensor(
        (positions - positions.mean(axis=0)) / (np.sqrt(positions.var(axis=0).sum()) or 1)
    )
    dense = torch.tensor(rows if isinstance(rows, np.ndarray) else rows.toarray()).double()
    frequencies = torch.tensor(
        np.random.default_rng(0).normal(scale=2, size=(positions.shape[1], FOURIER_FEATURES))
    )

    def embed(weights: Tensor) -> Tensor:
        phases = (positions * weights.sqrt()) @ frequencies
        return dense @ torch.cat([phases.cos(), phases.sin()], dim=1)

    return embed
