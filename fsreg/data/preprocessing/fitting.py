"""Fitting the steps that a settled configuration names to training rows."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fsreg.data.configs import PreprocessConfig
from fsreg.data.dataset import Matrix
from fsreg.data.preprocessing.alignment import Align
from fsreg.data.preprocessing.merging import merged
from fsreg.data.preprocessing.moments import Moments, rows_with_values, sample_rows
from fsreg.data.preprocessing.running import batch_moments, dense_chunks, moments_after
from fsreg.data.preprocessing.steps import (
    Clr,
    Derivative,
    Impute,
    Log,
    Msc,
    Rank,
    Scale,
    Snv,
    Step,
    TfIdf,
    proportions,
)
from fsreg.data.preprocessing.variants import COLUMNS, PLAIN, WORDS, TextBlocks
from fsreg.errors import FsregError

#: Positions of columns, each with the options that apply to them.
Configs = Sequence[tuple[np.ndarray, PreprocessConfig]]


def fit_steps(X: Matrix, config: PreprocessConfig, columns: np.ndarray, impute: bool) -> tuple[Step, ...]:
    """The steps for these columns. The other columns are only filled in and scaled."""
    steps: list[Step] = []
    if (config.rank or config.clr) and not isinstance(X, np.ndarray):
        option = "rank" if config.rank else "clr"
        raise FsregError(f"preprocess.{option} is for dense rows, and these are sparse. Leave it out.")
    if config.rank:
        steps.append(Rank(columns))
    if config.clr:
        steps.append(_clr(X, columns))
    if impute:
        steps.append(_impute_logs(X, columns) if config.log else Impute(moments_after(steps, X).mean))
    if config.log:
        steps.append(_log(X, columns))
    if config.tfidf:
        steps.append(_tfidf(X))
    if config.scatter != "none":
        _require_spectra(X, columns, "scatter", 3)
        is_msc = config.scatter == "msc"
        steps.append(Msc(columns, moments_after(steps, X).mean[columns]) if is_msc else Snv(columns))
    if config.derivative:
        _require_spectra(X, columns, "derivative", int(config.window))
        steps.append(Derivative.savitzky_golay(columns, int(config.derivative), int(config.window)))
    if config.scale != "none":
        steps.append(_scale(moments_after(steps, X), [(columns, config)]))
    return tuple(steps)


def fit_blocks(
    X: Matrix, config: PreprocessConfig, blocks: Mapping[str, np.ndarray], free: np.ndarray, impute: bool
) -> tuple[Step, ...]:
    """Each block's own steps, fitted to the rows that have the block."""
    parts = []
    for name, at in blocks.items():
        try:
            steps = fit_steps(rows_with_values(X[:, at]), config.of_block(name), np.arange(len(at)), impute)
        except FsregError as error:
            raise FsregError(
                f"In the block {name!r}: {error} A key for one block is written preprocess.blocks.NAME.KEY."
            ) from None
        parts.append((at, steps))
    if len(at := np.flatnonzero(free)):
        parts.append((at, fit_steps(X[:, at], dataclasses.replace(PLAIN, scale="standard"), at[:0], impute)))
    return merged(parts, X.shape[1])


def fit_text_blocks(
    X: Any, config: PreprocessConfig, blocks: TextBlocks, free: np.ndarray
) -> tuple[Step, ...]:
    """The steps for words with other columns. Those columns are filled in and centred, as in a dense table."""
    parts: list[tuple[np.ndarray, Sequence[Step]]] = []
    if (at := blocks.get(WORDS)) is not None:
        parts.append((at, fit_steps(X[:, at], config.of_block(WORDS), np.arange(len(at)), False)))
    if (at := blocks.get(COLUMNS)) is not None:
        steps = list(fit_steps(X[:, at].toarray(), config.of_block(COLUMNS), np.arange(len(at)), True))
        if isinstance(last := steps[-1], Scale):
            # Together the columns are then as long as a row of TF-IDF, so that many do not drown the words.
            steps[-1] = Scale(last.centre, last.scale * np.sqrt(len(at)))
        parts.append((at, steps))
    if len(at := np.flatnonzero(free)):
        standard = dataclasses.replace(PLAIN, scale="standard")
        parts.append((at, fit_steps(X[:, at].toarray(), standard, at[:0], True)))
    return merged(parts, X.shape[1])


def with_alignment(
    steps: Sequence[Step], X: Matrix, batches: np.ndarray, configs: Configs
) -> tuple[Step, ...]:
    """The steps, with the batches aligned before the scaling, which is fitted again."""
    if not isinstance(X, np.ndarray):
        raise FsregError("data.batch needs dense rows, and these are sparse. Leave it out.")
    unscaled = [step for step in steps if not isinstance(step, Scale)]
    columns = np.sort(np.concatenate([at for at, _ in configs]))
    aligned = (*unscaled, Align.fit(columns, batch_moments(unscaled, [(X, batches)])))
    if len(unscaled) == len(steps):
        return aligned
    return (*aligned, _scale(Moments.of(dense_chunks(aligned, X, batches)), configs))


def _impute_logs(X: Matrix, columns: np.ndarray) -> Impute:
    """Under a logarithm, an empty cell gets the value whose logarithm is the mean."""
    log = _log(X, columns)
    values = moments_after([log], X).mean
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


def _clr(X: Matrix, columns: np.ndarray) -> Clr:
    """The offset, which stands in for a zero, is half of about the smallest share in the training rows."""
    _refuse_negative(X[:, columns], "clr")
    shares = proportions(sample_rows(X[:, columns]))
    positive = shares[shares > 0]
    offset = np.array([np.quantile(positive, 0.01) / 2 if positive.size else 1.0])
    typical = Moments.of([np.log(shares + offset)]).mean
    return Clr(columns, offset, typical - typical.mean())


def _tfidf(X: Matrix) -> TfIdf:
    _refuse_negative(X if isinstance(X, np.ndarray) else X.data, "tfidf")
    if isinstance(X, np.ndarray):
        frequency = (X > 0).sum(axis=0)
    else:
        frequency = np.bincount(X.indices[X.data > 0], minlength=X.shape[1])
    return TfIdf(np.log((1 + X.shape[0]) / (1 + frequency)) + 1)


def _scale(moments: Moments, configs: Configs) -> Scale:
    """Columns that `configs` does not cover are standardised."""
    spread = moments.spread.copy()
    for columns, config in configs:
        if len(columns) and config.scale != "standard":
            spread[columns] = np.sqrt(np.mean(spread[columns] ** 2)) if config.scale == "shared" else 1.0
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
