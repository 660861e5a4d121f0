"""Predicting from a file of any length, and scoring along the way. Nothing here imports PyTorch."""

import dataclasses
import operator
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fsreg.data.configs import DataConfig
from fsreg.data.dataset import Dataset, Matrix
from fsreg.data.preprocessing.drift import cohort_moments
from fsreg.data.reading.cells import examples
from fsreg.data.reading.stream import read_batches
from fsreg.errors import FsregError, FsregWarning
from fsreg.evaluation.held_out import HeldOutRows, Tested
from fsreg.inference.model import SavedModel
from fsreg.tasks.base import Task

# Drift is judged on at most about this many cells, taken evenly from the whole file.
SAMPLED_CELLS = 2_000_000
# The measures that are no sums over rows are taken from a random sample of at most so many scores.
KEPT_SCORES = 200_000


class Scored(NamedTuple):
    """Some rows of a file, with what a model makes of them."""

    rows: Dataset
    #: The rows through the featuriser.
    features: Matrix
    scores: np.ndarray


def predictions(
    model: SavedModel, config: DataConfig, allow_missing: bool = False, restandardise: bool = False
) -> Iterator[Scored]:
    def features() -> Iterator[tuple[Dataset, Any]]:
        done = 0
        for batch in read_batches(config, model.featuriser):
            try:
                yield batch, model.reader.transform(batch.X, allow_missing)
            except FsregError as error:
                raise FsregError(_in_file(str(error), getattr(config, "path", ""), done)) from None
            done += len(batch)

    if model.featuriser.batch:
        if restandardise:
            raise FsregError("The model aligns each batch by itself. Leave out restandardise=true.")
        # A first pass measures the new batches.
        codes: Any = model.featuriser.batches
        steps = model.preprocessing.adapted((X, codes(part.X)) for part, X in features())
        adapted = dataclasses.replace(model, preprocessing=steps)
        for part, X in features():
            yield Scored(part, X, adapted.scores_of_features(X, codes(part.X)))
        return
    reference = model.reference
    if restandardise:
        if reference is None:
            raise FsregError("restandardise=true is for a model that was trained on dense columns.")
        cohort = cohort_moments(X for _, X in features())
        for batch, X in features():
            yield Scored(batch, X, model.scores_of_features(reference.restandardised(X, cohort)))
        return
    sample = _Sample()
    for batch, X in features():
        if reference:
            sample.add(X)
        yield Scored(batch, X, model.scores_of_features(X))
    if reference:
        # A column that the model does not use may have been absent, and cannot do harm.
        matters = model.is_used & model.preprocessing.depends_on_scale(len(model.is_used))
        reference.warn_of_drift(
            np.where(matters, sample.rows(), np.nan), model.featuriser.names, "restandardise=true"
        )


def _in_file(message: str, path: str, rows_before: int) -> str:
    """The featuriser's message about one batch, in the terms of the file and the command line."""
    message = re.sub(r"^Row (\d+)", lambda row: f"Data row {int(row[1]) + rows_before}", message)
    return f"{path}: {message}"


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
    """Keeps the labelled rows' scores for measuring. Of very many it keeps a sample, and exact sums beside it."""

    def __init__(self, task: Task) -> None:
        self.task, self.rows, self.labelled = task, 0, 0
        self._kept: list[tuple[np.ndarray, np.ndarray]] = []
        self._share, self._random = 1.0, np.random.default_rng(0)
        self._unseen: set[str] = set()
        #: With an entry for each target, where there are several.
        self._sums: dict[str, Any] = {}
        self._counts: dict[str, Any] = {}

    def counting(self, batches: Iterable[Scored]) -> Iterator[Scored]:
        for scored in batches:
            batch, _, scores = scored
            self.rows += len(batch)
            if batch.y is not None and (known := self.task.is_labelled(batch.y)).any():
                self.labelled += int(known.sum())
                y = batch.y[known]
                self._keep(scores[known], y)
                if len(self._unseen) < 1000:
                    self._unseen.update(map(str, y[~self.task.is_known(y)]))
                for name, losses in self.task.row_metrics(scores[known], y).items():
                    self._sums[name] = self._sums.get(name, 0.0) + np.nansum(losses, axis=0)
                    self._counts[name] = self._counts.get(name, 0) + (~np.isnan(losses)).sum(axis=0)
            yield scored
        if self._unseen:
            message = f"Labels that training never saw count as errors: {examples(sorted(self._unseen))}."
            warnings.warn(message, FsregWarning, stacklevel=2)

    def _keep(self, scores: np.ndarray, y: np.ndarray) -> None:
        kept = self._random.random(len(y)) < self._share
        self._kept.append((scores[kept], y[kept]))
        if sum(part.size for part, _ in self._kept) > KEPT_SCORES:
            scores, y = map(np.concatenate, zip(*self._kept, strict=True))
            kept = self._random.random(len(y)) < 0.5
            self._kept, self._share = [(scores[kept], y[kept])], self._share / 2

    def held_out(self) -> HeldOutRows:
        scores, y = map(np.concatenate, zip(*self._kept, strict=True))
        y = np.array(y.tolist()) if y.dtype == object and y.ndim == 1 else y
        return HeldOutRows(Dataset(scores, y), [Tested(np.arange(len(y)), scores, self.task)])

    def figures(self, column: int | None = None) -> dict[str, float]:
        """Of one target, or of all together."""
        part = np.sum if column is None else operator.itemgetter(column)
        means = {
            name: float(part(total) / part(self._counts[name]))
            for name, total in self._sums.items()
            if part(self._counts[name])
        }
        return {name: self.task.from_mean(name, mean) for name, mean in means.items()}

    def by_target(self) -> dict[str, dict[str, float]]:
        """Empty unless there are several."""
        if not (self._sums and all(np.size(total) > 1 for total in self._sums.values())):
            return {}
        return {name: self.figures(j) for j, name in enumerate(self.task.output_names)}
