"""Predicting from a file of any length, and scoring along the way. Nothing here imports PyTorch."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from fsreg.data.cells import examples
from fsreg.data.configs import DataConfig
from fsreg.data.dataset import Dataset
from fsreg.data.drift import cohort_moments
from fsreg.data.labels import is_missing
from fsreg.data.stream import read_batches
from fsreg.data.target import Target, class_indices, probabilities
from fsreg.errors import FsregError, FsregWarning
from fsreg.inference.model import SavedModel

#: Some rows, and their scores.
Scored = tuple[Dataset, np.ndarray]


def predictions(
    model: SavedModel, config: DataConfig, allow_missing: bool = False, restandardise: bool = False
) -> Iterator[Scored]:
    def features() -> Iterator[tuple[Dataset, Any]]:
        for batch in read_batches(config, model.featuriser):
            yield batch, model.featuriser.transform(batch.X, allow_missing)

    reference = model.reference
    if restandardise:
        if reference is None:
            raise FsregError("restandardise=true is for a model that was trained on dense columns.")
        cohort = cohort_moments(X for _, X in features())
        yield from (
            (batch, model.scores_of_features(reference.restandardised(X, cohort))) for batch, X in features()
        )
        return
    for batch, X in features():
        if reference and (drifted := reference.drifted(X, model.featuriser.names)):
            message = (
                f"{len(drifted):,} of {X.shape[1]:,} features are on another scale than in training: {examples(drifted)}. "
                "If these rows are a cohort like the training rows, measured otherwise, add restandardise=true."
            )
            warnings.warn(message, FsregWarning, stacklevel=2)
            reference = None
        yield batch, model.scores_of_features(X)


class Tally:
    """The figures that add up row by row, over the rows that have labels."""

    def __init__(self, target: Target) -> None:
        self.target, self.rows, self.labelled = target, 0, 0
        self._sums: dict[str, float] = {}
        self._counts: Counter[str] = Counter()

    def counting(self, batches: Iterable[Scored]) -> Iterator[Scored]:
        for batch, scores in batches:
            self.rows += len(batch)
            if batch.y is not None and (known := ~is_missing(batch.y)).any():
                self.labelled += int(known.sum())
                for name, losses in self._losses(batch.y[known], scores[known]).items():
                    self._sums[name] = self._sums.get(name, 0.0) + float(losses.sum())
                    self._counts[name] += losses.size
            yield batch, scores

    def _losses(self, y: np.ndarray, scores: np.ndarray) -> dict[str, np.ndarray]:
        if self.target.labels is None:
            errors = scores - y.astype(np.float64).reshape(scores.shape)
            return {"rmse": errors**2, "mae": np.abs(errors)}
        codes = self.target.encode(y)
        seen = codes >= 0
        if not seen.all():
            unseen = examples(sorted(set(map(str, y[~seen]))))
            warnings.warn(
                f"Labels that training never saw count as errors: {unseen}.", FsregWarning, stacklevel=2
            )
        likelihoods = probabilities(scores)[seen, codes[seen]]
        return {"error": class_indices(scores) != codes, "log_loss": -np.log(likelihoods.clip(1e-300))}

    def figures(self) -> dict[str, float]:
        means = {name: total / self._counts[name] for name, total in self._sums.items() if self._counts[name]}
        return {name: mean**0.5 if name == "rmse" else mean for name, mean in means.items()}
