"""Predicting from a file of any length, and scoring along the way. Nothing here imports PyTorch."""

import dataclasses
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from fsreg.data.configs import DataConfig
from fsreg.data.dataset import Dataset
from fsreg.data.preprocessing.drift import cohort_moments
from fsreg.data.reading.cells import examples
from fsreg.data.reading.stream import read_batches
from fsreg.data.target import Target, class_indices, probabilities
from fsreg.data.targets.labels import is_missing
from fsreg.errors import FsregError, FsregWarning
from fsreg.inference.model import SavedModel

#: Some rows, and their scores.
Scored = tuple[Dataset, np.ndarray]
# Drift is judged on at most about this many cells, taken evenly from the whole file.
SAMPLED_CELLS = 2_000_000


def predictions(
    model: SavedModel, config: DataConfig, allow_missing: bool = False, restandardise: bool = False
) -> Iterator[Scored]:
    def features() -> Iterator[tuple[Dataset, Any]]:
        done = 0
        for batch in read_batches(config, model.featuriser):
            try:
                yield batch, model.featuriser.transform(batch.X, allow_missing)
            except FsregError as error:
                raise FsregError(_in_file(str(error), getattr(config, "path", ""), done)) from None
            done += len(batch)

    reference = model.reference
    if restandardise:
        if reference is None:
            raise FsregError("restandardise=true is for a model that was trained on dense columns.")
        cohort = cohort_moments(X for _, X in features())
        for batch, X in features():
            yield batch, model.scores_of_features(reference.restandardised(X, cohort))
        return
    sample = _Sample()
    for batch, X in features():
        if reference:
            sample.add(X)
        yield batch, model.scores_of_features(X)
    if reference and (drifted := reference.drifted(sample.rows(), model.featuriser.names)):
        message = (
            f"{len(drifted):,} of {len(model.featuriser.names):,} features are on another scale than in training: "
            f"{examples(drifted)}. If these rows are a cohort like the training rows, measured otherwise, "
            "add restandardise=true."
        )
        warnings.warn(message, FsregWarning, stacklevel=2)


def _in_file(message: str, path: str, rows_before: int) -> str:
    """The featuriser's message about one batch, in the terms of the file and the command line."""
    message = re.sub(r"^Row (\d+)", lambda row: f"Data row {int(row[1]) + rows_before}", message)
    return f"{path}: {message.replace('allow missing columns', 'set allow_missing=true')}"


class _Sample:
    """A bounded share of all the rows. One batch would not do: a file sorted by class drifts in every part."""

    def __init__(self) -> None:
        self._parts: list[np.ndarray] = []
        self._share, self._random = 1.0, np.random.default_rng(0)

    def add(self, X: np.ndarray) -> None:
        self._parts.append(X[self._random.random(len(X)) < self._share])
        if sum(map(len, self._parts)) > max(SAMPLED_CELLS // X.shape[1], 200):
            rows = self.rows()
            self._parts, self._share = [rows[self._random.random(len(rows)) < 0.5]], self._share / 2

    def rows(self) -> np.ndarray:
        return np.concatenate(self._parts)


class Tally:
    """The figures that add up row by row, over the rows that have labels."""

    def __init__(self, target: Target) -> None:
        # A file holds Python's True and False as text.
        if target.labels is not None and target.labels.dtype == bool:
            target = dataclasses.replace(target, labels=target.labels.astype(str))
        self.target, self.rows, self.labelled = target, 0, 0
        self._unseen: set[str] = set()
        #: In regression, one for each target.
        self._sums: dict[str, Any] = {}
        self._counts: Counter[str] = Counter()

    def counting(self, batches: Iterable[Scored]) -> Iterator[Scored]:
        for batch, scores in batches:
            self.rows += len(batch)
            if batch.y is not None and (known := ~is_missing(batch.y)).any():
                self.labelled += int(known.sum())
                for name, losses in self._losses(batch.y[known], scores[known]).items():
                    self._sums[name] = self._sums.get(name, 0.0) + losses.sum(axis=0)
                    self._counts[name] += len(losses)
            yield batch, scores
        if self._unseen:
            message = f"Labels that training never saw count as errors: {examples(sorted(self._unseen))}."
            warnings.warn(message, FsregWarning, stacklevel=2)

    def _losses(self, y: np.ndarray, scores: np.ndarray) -> dict[str, np.ndarray]:
        if self.target.labels is None:
            errors = scores - y.astype(np.float64).reshape(scores.shape)
            return {"rmse": errors**2, "mae": np.abs(errors)}
        codes = self.target.encode(y)
        seen = codes >= 0
        if len(self._unseen) < 1000:
            self._unseen.update(map(str, y[~seen]))
        likelihoods = probabilities(scores)[seen, codes[seen]]
        return {"error": class_indices(scores) != codes, "log_loss": -np.log(likelihoods.clip(1e-300))}

    def figures(self, column: int | None = None) -> dict[str, float]:
        """Of one target, or of all together."""
        means = {
            name: float(np.mean(total if column is None else total[column])) / self._counts[name]
            for name, total in self._sums.items()
            if self._counts[name]
        }
        return {name: mean**0.5 if name == "rmse" else mean for name, mean in means.items()}

    def by_target(self) -> dict[str, dict[str, float]]:
        """Empty unless there are several."""
        if self.target.labels is not None or self.target.n_outputs == 1:
            return {}
        return {name: self.figures(j) for j, name in enumerate(self.target.shown_names)}
