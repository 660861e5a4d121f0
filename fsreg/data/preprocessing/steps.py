"""The steps of preprocessing. Each holds plain arrays, keeps the width, and changes rows in place.

A dense step takes a float64 array. `columns` holds the positions, in order, that a step works on.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array


class Step:
    #: Whether each column is changed without regard to the others.
    is_columnwise: ClassVar[bool] = False

    @classmethod
    def kind(cls) -> str:
        return cls.__name__.lower()

    def dense(self, X: np.ndarray) -> None:
        raise NotImplementedError

    def sparse(self, X: csr_array) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class Rank(Step):
    """x = (its rank within the row - 1/2) / the row's count of values. Ties share their mean rank; NaN stays."""

    columns: np.ndarray

    def dense(self, X: np.ndarray) -> None:
        at = selector(self.columns, X)
        for row in X:
            values = row[at]
            ordered = np.sort(values[~np.isnan(values)])
            twice = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
            row[at] = np.where(np.isnan(values), np.nan, twice / max(2 * len(ordered), 1))


@dataclass(frozen=True)
class Clr(Step):
    """The centred log-ratio: x = log(max(x, 0) / the row's total + offset), less the row's mean. NaN stays.

    The row's mean is taken of x - typical[j]. `typical` sums to 0, so that changes nothing in a whole row,
    and keeps a row from being shifted by which of its cells are empty.
    """

    columns: np.ndarray
    #: One value.
    offset: np.ndarray
    typical: np.ndarray

    def dense(self, X: np.ndarray) -> None:
        at = selector(self.columns, X)
        logs = np.log(proportions(X[:, at]) + self.offset)
        count = (~np.isnan(logs)).sum(axis=1, keepdims=True)
        X[:, at] = logs - np.nansum(logs - self.typical, axis=1, keepdims=True) / _nonzero(count)


@dataclass(frozen=True)
class Impute(Step):
    """x = values[j] where x is NaN."""

    is_columnwise = True
    values: np.ndarray

    def dense(self, X: np.ndarray) -> None:
        np.copyto(X, self.values, where=np.isnan(X))

    def sparse(self, X: csr_array) -> None:
        np.copyto(X.data, self.values[X.indices], where=np.isnan(X.data))


@dataclass(frozen=True)
class Log(Step):
    """x = log(1 + max(x, 0) / offset), which keeps zeros."""

    is_columnwise = True
    columns: np.ndarray
    #: One value.
    offset: np.ndarray

    def dense(self, X: np.ndarray) -> None:
        at = selector(self.columns, X)
        X[:, at] = np.log1p(np.maximum(X[:, at], 0) / self.offset)

    def sparse(self, X: csr_array) -> None:
        at = np.isin(X.indices, self.columns, kind="table")
        X.data[at] = np.log1p(np.maximum(X.data[at], 0) / self.offset)


@dataclass(frozen=True)
class TfIdf(Step):
    """x = (x if x < 1 else 1 + log x) * idf[j]; then each row is divided by its length, unless that is 0.

    It works on the first len(idf) columns. Any others are a table's, beside the words.
    """

    idf: np.ndarray

    @property
    def columns(self) -> np.ndarray:
        return np.arange(len(self.idf))

    def dense(self, X: np.ndarray) -> None:
        words = X[:, : len(self.idf)]
        words[:] = _sublinear(words) * self.idf
        words /= _nonzero(np.linalg.norm(words, axis=1, keepdims=True))

    def sparse(self, X: csr_array) -> None:
        at = slice(None) if len(self.idf) == X.shape[1] else X.indices < len(self.idf)
        values = _sublinear(X.data[at]) * self.idf[X.indices[at]]
        rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))[at]
        X.data[at] = values / _nonzero(np.sqrt(np.bincount(rows, values**2, X.shape[0])))[rows]


@dataclass(frozen=True)
class Snv(Step):
    """Subtract each spectrum's mean, and divide by its standard deviation (over n) unless that is 0."""

    columns: np.ndarray

    def dense(self, X: np.ndarray) -> None:
        at = selector(self.columns, X)
        spectra = X[:, at]
        spread = _nonzero(spectra.std(axis=1, keepdims=True))
        X[:, at] = (spectra - spectra.mean(axis=1, keepdims=True)) / spread


@dataclass(frozen=True)
class Msc(Step):
    """x = (x - mean x) / b + mean reference, with b the slope of x on the reference, or 1 if that is 0."""

    columns: np.ndarray
    reference: np.ndarray

    def dense(self, X: np.ndarray) -> None:
        at = selector(self.columns, X)
        level = self.reference.mean()
        shape, centred = self.reference - level, X[:, at] - X[:, at].mean(axis=1, keepdims=True)
        X[:, at] = centred / _nonzero(centred @ shape / _nonzero(shape @ shape))[:, None] + level


@dataclass(frozen=True)
class Derivative(Step):
    """x[columns[j]] = sum over k of weights[j, k] * x[columns[starts[j] + k]], all from the old values."""

    columns: np.ndarray
    starts: np.ndarray
    weights: np.ndarray

    @classmethod
    def savitzky_golay(cls, columns: np.ndarray, order: int, window: int) -> "Derivative":
        """Store SciPy's filter as plain weights, so that prediction and the exports can apply it themselves."""
        from scipy.signal import savgol_coeffs

        positions = np.arange(len(columns))
        starts = np.clip(positions - window // 2, 0, len(columns) - window)
        weights = np.array([savgol_coeffs(window, 2, order, pos=at, use="dot") for at in range(window)])
        return cls(columns, starts, weights[positions - starts])

    def dense(self, X: np.ndarray) -> None:
        at = selector(self.columns, X)
        spectra = X[:, at]
        X[:, at] = sum(spectra[:, self.starts + k] * weight for k, weight in enumerate(self.weights.T))


@dataclass(frozen=True)
class Scale(Step):
    """x = (x - centre[j]) / scale[j]. Sparse rows must store every cell whose centre is not 0."""

    is_columnwise = True
    centre: np.ndarray
    scale: np.ndarray

    def dense(self, X: np.ndarray) -> None:
        X -= self.centre
        X /= self.scale

    def sparse(self, X: csr_array) -> None:
        if self.centre.any():
            X.data -= self.centre[X.indices]
        X.data /= self.scale[X.indices]


def proportions(X: np.ndarray) -> np.ndarray:
    """Each row over its total, with negative values as 0."""
    amounts = np.maximum(X, 0)
    return amounts / _nonzero(np.nansum(amounts, axis=1, keepdims=True))


def selector(columns: np.ndarray, X: np.ndarray) -> np.ndarray | slice:
    """Use a slice if all columns are selected, which avoids a copy."""
    return slice(None) if len(columns) == X.shape[1] else columns


def _sublinear(counts: np.ndarray) -> np.ndarray:
    return np.minimum(counts, 1) + np.log(np.maximum(counts, 1))


def _nonzero(divisor: np.ndarray) -> np.ndarray:
    return np.where(divisor == 0, 1.0, divisor)
