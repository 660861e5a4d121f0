"""A trained model, from raw rows to predictions."""

import dataclasses
import functools
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fsreg.data.configs import DataConfig
from fsreg.data.dataset import Matrix
from fsreg.data.fingerprints import Fingerprints
from fsreg.data.preprocessing.drift import Reference
from fsreg.data.preprocessing.featurisers import Featuriser, MixedFeaturiser
from fsreg.data.preprocessing.pipeline import Preprocessing
from fsreg.errors import FsregError
from fsreg.inference.conformal import Conformal
from fsreg.tasks.base import Task

Predictor = Callable[[Matrix], np.ndarray]


def predictor_of(config: Any, weights: dict[str, np.ndarray], n_features: int, n_outputs: int) -> Predictor:
    """The function from preprocessed rows to outputs that a model's configuration names."""
    return config.resolve(config.predictor)(config, weights, n_features, n_outputs)


def without_words(counts: Any) -> np.ndarray:
    """True for the documents that have no known word, given the featuriser's sparse counts."""
    return np.diff(counts.indptr) == 0


@dataclass(frozen=True)
class SavedModel:
    """Everything that prediction needs. Rows are arrays, sparse matrices, data frames or a list of texts."""

    featuriser: Featuriser
    preprocessing: Preprocessing
    #: The model's configuration object.
    config: Any
    weights: dict[str, np.ndarray]
    task: Task
    #: How the training file was read; None for a model that was given its rows in memory.
    data: DataConfig | None = None
    #: The training rows in brief, to notice a cohort on another scale.
    reference: Reference | None = None
    #: The settings that train this model again, with every choice made: a record that prediction never reads.
    settings: dict[str, Any] = field(default_factory=dict)
    #: Hashes of the training rows, by which `side=study` notices them in a later study.
    fingerprints: Fingerprints | None = None
    #: (outputs,): the scores of a document with no known word. With None, it is scored like any other row.
    empty_scores: np.ndarray | None = None
    #: How far off the held-out predictions were, for sets and intervals.
    conformal: Conformal | None = None

    @property
    def classes_(self) -> np.ndarray:
        """The sorted labels, in the order of the columns of `predict_proba`. Only a classifier has them."""
        if not self.task.classes:
            raise AttributeError(f"A {self.task.name} model has no classes_.")
        return np.array(self.task.classes)

    @functools.cached_property
    def predictor(self) -> Predictor:
        return predictor_of(self.config, self.weights, len(self.featuriser.names), self.task.n_outputs)

    @functools.cached_property
    def _shortcut(self) -> Callable[[np.ndarray], np.ndarray | None] | None:
        """From a plain array straight to scores, where no step lies between and the predictor offers that.

        It gives None for values that are not finite, which the full path then fills in or refuses.
        """
        plain = self.featuriser.columns == self.featuriser.names and self.preprocessing.is_identity
        if not (plain and hasattr(self.predictor, "shortcut")):
            return None
        return self.predictor.shortcut(self.task.scale, self.task.offset)

    @functools.cached_property
    def is_used(self) -> np.ndarray:
        """True for the features that can change a prediction."""
        weight = self.weights.get("input.weight")
        if weight is None or not all(step.is_columnwise for step in self.preprocessing.steps):
            return np.ones(len(self.featuriser.names), dtype=bool)
        return np.any(weight, axis=1)

    @functools.cached_property
    def reader(self) -> Featuriser:
        """The featuriser for new rows, which may lack the columns that the model does not use."""
        return self.featuriser if self.is_used.all() else self.featuriser.sparing(self.is_used)

    def __getstate__(self) -> dict[str, Any]:
        """Without the cached predictor, which is built again for the machine that unpickles it."""
        return {part.name: getattr(self, part.name) for part in dataclasses.fields(self)}

    def folded(self) -> "SavedModel":
        """The same model with its feature scaling inside the input layer, where that loses no precision."""
        # Beside words, the centring stays apart, so that an explanation can tell a column from its mean.
        if "input.weight" not in self.weights or isinstance(self.featuriser, MixedFeaturiser):
            return self
        rest, weight, bias = self.preprocessing.fold_into(
            self.weights["input.weight"], self.weights["input.bias"]
        )
        weights = self.weights | {"input.weight": weight, "input.bias": bias}
        return dataclasses.replace(self, preprocessing=rest, weights=weights)

    def recalibrated(self, task: Task, conformal: Conformal | None) -> "SavedModel":
        """The same model under a task with another scale and offset, and with the misfits under that task."""
        empty = self.empty_scores
        if empty is not None:
            empty = task.scores((empty - self.task.offset) / self.task.scale)
        return dataclasses.replace(self, task=task, empty_scores=empty, conformal=conformal)

    def limits(self, coverage: float) -> np.ndarray:
        """What `Task.covering` needs to hold the truth in this share of new rows."""
        if not (isinstance(coverage, numbers.Real) and 0 < coverage < 1):
            raise FsregError(f"coverage={coverage} must be a share between 0 and 1, such as 0.9.")
        if type(self.task).covering is Task.covering:
            raise FsregError(f"A {self.task.name} model gives no sets or intervals. Leave out coverage.")
        if self.conformal is None:
            raise FsregError(
                "coverage needs held-out predictions, and this model keeps none: it is from an earlier fsreg, or its "
                "training held no rows out. Train it again with early_stopping=true, or recalibrate it on new rows."
            )
        return self.conformal.limits(float(coverage))

    def is_blank(self, features: Matrix) -> np.ndarray:
        """True for the documents with no known word, and the rows whose every cell is empty."""
        if self.featuriser.is_text:
            return without_words(features)
        if not (self.featuriser.imputes and isinstance(features, np.ndarray)):
            return np.zeros(features.shape[0], dtype=bool)
        return np.asarray(np.isnan(features).all(axis=1))

    def scores_of_features(self, features: Matrix, batches: np.ndarray | None = None) -> np.ndarray:
        """Scores (rows, outputs) of rows that have been through the featuriser, which also gives their `batches`."""
        outputs = self.predictor(self.preprocessing.transform(features, batches))
        scores = self.task.scores(outputs)
        if self.empty_scores is not None:
            scores[without_words(features)] = self.empty_scores
        return scores

    def scores(self, X: Any) -> np.ndarray:
        """Calibrated logits, or values in the target's units, of shape (rows, outputs)."""
        is_plain = (
            type(X) is np.ndarray and X.dtype.char in "fd" and X.shape[1:] == (len(self.featuriser.columns),)
        )
        if is_plain and self._shortcut and (scores := self._shortcut(X)) is not None:
            return scores
        return self.scores_of_features(self.reader.transform(X), self.featuriser.batches(X))

    def decision_function(self, X: Any) -> np.ndarray:
        """As `scores`, but of shape (rows,) where there is one output, as in scikit-learn."""
        scores = self.scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        return self.task.decode(self.scores(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """One column for each of the sorted labels."""
        return self.task.probabilities(self.scores(X))

    def predict_set(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """As `FSRegClassifier.predict_set`: booleans of shape (n_rows, n_classes)."""
        limits = self.limits(coverage)
        if (sets := self.task.covering(self.scores(X), limits)).dtype != bool:
            raise FsregError(f"A {self.task.name} model has no sets. Use predict_interval.")
        return sets

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """As `FSRegRegressor.predict_interval`: the ends, of shape (n_rows, 2) or (n_rows, n_targets, 2)."""
        limits = self.limits(coverage)
        if (ends := self.task.covering(self.scores(X), limits)).dtype == bool:
            raise FsregError(f"A {self.task.name} model has no intervals. Use predict_set.")
        return ends[:, 0] if self.task.n_outputs == 1 else ends

    def predict_survival(self, X: Any, times: Sequence[float], strata: Any = None) -> np.ndarray:
        """Predict each row's chance of being free of the event at some times, with a survival model.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features), or list of str
        times : array-like of shape (n_times,)
            In the units of the training times.
        strata : array-like of shape (n_rows,), optional
            Each row's stratum, if the model has strata.

        Returns
        -------
        ndarray of shape (n_rows, n_times)
        """
        return self.task.survival(self.scores(X), times, strata)
