"""Preprocessing, fitted on the training rows of one fold."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fsreg.data.configs import PreprocessConfig
from fsreg.data.dataset import Matrix
from fsreg.data.preprocessing.featurisers.columns import sum_of_squares
from fsreg.data.preprocessing.moments import Moments, row_blocks, sample_rows
from fsreg.data.preprocessing.steps import STEPS, Derivative, Impute, Log, Msc, Scale, Snv, Step, TfIdf
from fsreg.data.preprocessing.variants import variants
from fsreg.errors import FsregError
from fsreg.registry import AUTO

# After `fold_into`, float32 subtracts numbers up to this many times their difference, and loses 4 of its 24 bits.
MAX_FOLDED_OFFSET = 16


@dataclass(frozen=True)
class Preprocessing:
    steps: tuple[Step, ...] = ()

    @classmethod
    def fit(
        cls, X: Matrix, config: PreprocessConfig, free: np.ndarray | None = None, impute: bool = False
    ) -> "Preprocessing":
        """Fit the steps. Log and the spectral steps skip the `free` columns. `impute` prepares for later NaN."""
        if AUTO in (config.log, config.tfidf, config.scatter, config.derivative, config.window, config.scale):
            config = variants(config, X, False, free)[0]
        columns = np.arange(X.shape[1]) if free is None else np.flatnonzero(~free)
        fitted = cls()
        if isinstance(X, np.ndarray) and (impute or np.isnan(sum_of_squares(X))):
            fitted = fitted._then(_impute(X, columns, config))
        if config.log:
            fitted = fitted._then(_log(X, columns))
        if config.tfidf:
            fitted = fitted._then(_tfidf(X))
        if config.scatter != "none":
            _require_spectra(X, columns, "scatter", 3)
            is_msc = config.scatter == "msc"
            fitted = fitted._then(Msc(columns, fitted._moments(X).mean[columns]) if is_msc else Snv(columns))
        if config.derivative:
            _require_spectra(X, columns, "derivative", int(config.window))
            derivative = Derivative.savitzky_golay(columns, int(config.derivative), int(config.window))
            fitted = fitted._then(derivative)
        if config.scale != "none":
            shared = columns if config.scale == "shared" else columns[:0]
            fitted = fitted._then(_scale(fitted._moments(X), shared))
        return fitted

    @property
    def is_identity(self) -> bool:
        """Whether rows without empty cells come out as they went in."""
        return all(isinstance(step, Impute) for step in self.steps)

    def _then(self, step: Step) -> "Preprocessing":
        return Preprocessing((*self.steps, step))

    def _blocks(self, X: np.ndarray) -> Iterator[np.ndarray]:
        for rows in row_blocks(X):
            block = X[rows].astype(np.float64, order="C")
            for step in self.steps:
                step.dense(block)
            yield block

    def _sparse(self, X: sparse.csr_array) -> sparse.csr_array:
        result = sparse.csr_array((X.data.astype(np.float64), X.indices, X.indptr), X.shape)
        for step in self.steps:
            step.sparse(result)
        return result

    def _moments(self, X: Matrix) -> Moments:
        if isinstance(X, np.ndarray):
            return Moments.of(self._blocks(X))
        # The spread is measured around 0, since centring would make the matrix dense.
        squares = np.bincount(X.indices, self._sparse(X).data ** 2, X.shape[1])
        return Moments(np.full(X.shape[1], X.shape[0]), np.zeros(X.shape[1]), np.sqrt(squares / X.shape[0]))

    def transform(self, X: Matrix) -> Matrix:
        """Return preprocessed rows in float32. `X` is never changed, but may itself be the result."""
        if not isinstance(X, np.ndarray):
            if not self.steps:
                return X.astype(np.float32, copy=False)
            values = self._sparse(X).data.astype(np.float32)
            return sparse.csr_array((values, X.indices.copy(), X.indptr.copy()), X.shape)
        if not self.steps or (self.is_identity and not np.isnan(sum_of_squares(X))):
            return np.require(X, np.float32, ["C", "W"])
        result = np.empty(X.shape, np.float32)
        for rows, block in zip(row_blocks(X), self._blocks(X), strict=True):
            result[rows] = block
        return result

    def fold_into(
        self, weight: np.ndarray, bias: np.ndarray
    ) -> tuple["Preprocessing", np.ndarray, np.ndarray]:
        """Move a final `Scale` into the layer x @ weight + bias, unless that costs float32 precision."""
        last = self.steps[-1] if self.steps else None
        if not isinstance(last, Scale):
            return self, weight, bias
        offsets = last.centre / last.scale
        if np.abs(offsets).max() > MAX_FOLDED_OFFSET or np.abs(np.log10(last.scale)).max() > 15:
            return self, weight, bias
        folded = (weight / last.scale[:, None]).astype(weight.dtype)
        return Preprocessing(self.steps[:-1]), folded, (bias - offsets @ weight).astype(bias.dtype)

    def to_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        names = [type(step).__name__.lower() for step in self.steps]
        steps = zip(names, self.steps, strict=True)
        tensors = {f"{name}.{key}": array for name, step in steps for key, array in vars(step).items()}
        return {"steps": names}, tensors

    @classmethod
    def from_state(cls, values: dict[str, Any], tensors: dict[str, np.ndarray]) -> "Preprocessing":
        def step(name: str) -> Step:
            kind: Any = STEPS[name]
            return kind(*(tensors[f"{name}.{field.name}"] for field in dataclasses.fields(kind)))

        return cls(tuple(map(step, values["steps"])))


def _impute(X: np.ndarray, columns: np.ndarray, config: PreprocessConfig) -> Impute:
    """Fill with each column's mean. Before a logarithm, fill with the value whose logarithm is the mean."""
    if not config.log:
        return Impute(Moments.of(X[rows] for rows in row_blocks(X)).mean)
    log = _log(X, columns)
    values = Preprocessing((log,))._moments(X).mean
    values[columns] = np.expm1(values[columns]) * log.offset
    return Impute(values)


def _log(X: Matrix, columns: np.ndarray) -> Log:
    """The offset is near the smallest positive value in the data, which is 1 for counts."""
    chosen = X if len(columns) == X.shape[1] else X[:, columns]
    values = chosen if isinstance(chosen, np.ndarray) else chosen.data
    _refuse_negative(values, "log")
    sample = sample_rows(values) if values.ndim == 2 else values
    positive = sample[sample > 0]
    return Log(columns, np.array([np.quantile(positive, 0.01) if positive.size else 1.0], dtype=np.float64))


def _tfidf(X: Matrix) -> TfIdf:
    _refuse_negative(X if isinstance(X, np.ndarray) else X.data, "tfidf")
    if isinstance(X, np.ndarray):
        frequency = (X > 0).sum(axis=0)
    else:
        frequency = np.bincount(X.indices[X.data > 0], minlength=X.shape[1])
    return TfIdf(np.log((1 + X.shape[0]) / (1 + frequency)) + 1)


def _scale(moments: Moments, shared: np.ndarray) -> Scale:
    spread = moments.spread.copy()
    if len(shared):
        spread[shared] = np.sqrt(np.mean(spread[shared] ** 2))
    return Scale(moments.mean, np.where(spread > 0, spread, 1.0))


def _refuse_negative(values: np.ndarray, option: str) -> None:
    if (values < 0).any():
        raise FsregError(
            f"preprocess.{option}=true needs values from 0 up, but one is {np.nanmin(values):g}."
        )


def _require_spectra(X: Matrix, columns: np.ndarray, option: str, least: int) -> None:
    if not isinstance(X, np.ndarray):
        raise FsregError(
            f"preprocess.{option} is for dense spectra, and these rows are sparse. Leave it out."
        )
    if len(columns) < least:
        raise FsregError(
            f"preprocess.{option} needs at least {least} spectral columns, and there are {len(columns)}. "
            "Leave it out, or lower preprocess.window."
        )
