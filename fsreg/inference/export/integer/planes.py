"""Planes w.x + b with weights of 8 or 16 bits, whose sums cannot overflow."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg

from fsreg.inference.export.integer.arithmetic import INPUT_MAX, SUM_MAX

# Rounding errors are passed on within blocks of this many columns, since the cost is cubic in their number.
BLOCK = 1024
# This share of the mean variance is added to each, so that rounding does not rely on chance correlations.
DAMPING = 0.02


class Rounded(NamedTuple):
    """Some planes, each times 2 ** exponent. The weights are whole, and the biases not yet."""

    weights: np.ndarray
    biases: np.ndarray
    exponents: np.ndarray


def in_units(planes: np.ndarray, unit: np.ndarray | float, origin: np.ndarray | float) -> np.ndarray:
    """Rewrite planes in x, with the bias last, as planes in (x - origin) / unit."""
    weights = planes[..., :-1]
    return np.concatenate([weights * unit, planes[..., -1:] + (weights * origin).sum(-1, keepdims=True)], -1)


def room(planes: np.ndarray, bits: int) -> np.ndarray:
    """The largest factor by which each plane can be multiplied, so that its weights fit in `bits`.

    A plane that is nearly all bias gets less, since it would make the other planes' biases coarse.
    """
    weights, biases = np.abs(planes[..., :-1]), np.abs(planes[..., -1])
    size = np.maximum(weights.max(axis=-1), biases / (2 * INPUT_MAX * weights.shape[-1] ** 0.5))
    return (2 ** (bits - 1) - 1) / np.maximum(size, 1e-30)


def rounded(planes: np.ndarray, rows: np.ndarray, bits: int) -> Rounded:
    """Round planes so that their sums change little on these rows.

    The weights are rounded one at a time, and those that are left make up for each error as far as the columns'
    correlations allow, as in GPTQ (Frantar et al. 2023). The bias then takes the mean error.
    """
    exponents = np.minimum(np.floor(np.log2(room(planes, bits))), 30)
    scaled, top = planes * 2 ** exponents[:, None], 2 ** (bits - 1) - 1
    weights, mean = scaled[:, :-1].copy(), rows.mean(axis=0)
    for start in range(0, len(mean), BLOCK):
        block, centred = weights[:, start : start + BLOCK], rows[:, start : start + BLOCK]
        centred = centred - mean[start : start + BLOCK]
        covariance = centred.T @ centred / len(rows)
        variances = covariance.diagonal().copy()
        covariance[np.diag_indices(len(variances))] += DAMPING * variances.mean() + 1
        order = np.argsort(-variances, kind="stable")
        factor = linalg.cholesky(linalg.inv(covariance[np.ix_(order, order)]))
        ordered = block[:, order]
        for j, spread in enumerate(factor / factor.diagonal()[:, None]):
            whole = np.clip(np.round(ordered[:, j]), -top, top)
            ordered[:, j:] -= np.outer(ordered[:, j] - whole, spread[j:])
            ordered[:, j] = whole
        block[:, order] = ordered
    return Rounded(weights, scaled[:, -1] + (scaled[:, :-1] - weights) @ mean, exponents)


@dataclass(frozen=True)
class Planes:
    """A plane's sum is (weights.x + bias * 2 ** bias_shift) >> drop. Its value is that over 2 ** shift."""

    weights: np.ndarray
    biases: np.ndarray
    shifts: np.ndarray
    bias_shift: int
    #: The bits that are dropped so that every sum fits in 32. If there are any, the C adds in 64 bits.
    drop: int

    @classmethod
    def of(cls, parts: Sequence[Rounded], bits: int) -> Self:
        weights, biases, exponents = map(np.concatenate, zip(*parts, strict=True))
        bias_shift = _bits_over(np.abs(biases).max(), 2 ** (2 * bits - 1) - 1)
        weights = weights.astype(f"int{bits}")
        biases = np.round(biases / 2**bias_shift).astype(f"int{2 * bits}")
        drop = _bits_over(_largest_sums(weights, biases, bias_shift).max(), SUM_MAX)
        return cls(weights, biases, np.clip(exponents - drop, -127, 127).astype(np.int8), bias_shift, drop)

    @property
    def bits(self) -> int:
        return 8 * self.weights.itemsize

    @functools.cached_property
    def bounds(self) -> np.ndarray:
        """No int16 input gives a plane a value beyond this."""
        return (
            _largest_sums(self.weights, self.biases, self.bias_shift) / 2**self.drop + 1
        ) / 2.0**self.shifts + 1

    def sums(self, rows: np.ndarray, at: np.ndarray | slice = slice(None)) -> np.ndarray:
        """(rows, planes). float64 is exact for these products, and far quicker than NumPy's integers."""
        products = (rows @ self.weights[at].T.astype(np.float64)).astype(np.int64)
        return (products + (self.biases[at].astype(np.int64) << self.bias_shift)) >> self.drop


def _largest_sums(weights: np.ndarray, biases: np.ndarray, bias_shift: int) -> np.ndarray:
    lengths = np.abs(weights.astype(np.float64)).sum(axis=1)
    return lengths * (INPUT_MAX + 1) + np.abs(biases.astype(np.float64)) * 2**bias_shift


def _bits_over(value: float, limit: int) -> int:
    """How many halvings bring a value within the limit."""
    return int(np.ceil(np.log2(max(value / limit, 1))))
