"""The scikit-learn door."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fsreg.api import arguments
from fsreg.data.dataset import Dataset
from fsreg.data.reading.stream import config_for
from fsreg.inference import storage
from fsreg.registry import AUTO
from fsreg.search.monitor import Monitor
from fsreg.search.search import Outcome, search
from fsreg.search.workspace import Workspace
from fsreg.tasks.classification.scores import class_indices, probabilities
from fsreg.tasks.labelled import labelled

Found = TypeVar("Found", bound=Outcome)


class _Estimator(BaseEstimator):
    """A subclass overrides `__init__` and `_options`, and keeps `side`, `random_state` and `n_jobs`."""

    _task: ClassVar[str]

    def __init__(
        self,
        model: Any = AUTO,
        reg: Any = AUTO,
        *,
        side: Any = None,
        options: Mapping[str, Any] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.model = model
        self.reg = reg
        self.side = side
        self.options = options
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _options(self) -> dict[str, Any]:
        """The command line's keys that the parameters stand for."""
        return arguments.joined(self.options, model=self.model, reg=self.reg)

    def _checked(self, data: Dataset, y: Any) -> Dataset:
        """The data, once their targets are known to suit the task."""
        return data

    def _keep(self, y: Any) -> None:
        """Set the task's own attributes, after a fit that has ended well."""

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, feature_names: Any = None
    ) -> Self:
        """Choose whatever is `auto` on held-out parts of these rows, then fit the choice on them all.

        `X` is an array, a sparse matrix, a data frame or a list of texts. Rows with the same value in `groups`
        are held out together. `feature_names` names the columns of an array or a sparse matrix, for `side`.
        """
        self._fit(search, X, y, sample_weight=sample_weight, groups=groups, feature_names=feature_names)
        return self

    def _fit(self, search: Callable[[Workspace, Monitor], Found], X: Any, y: Any, **by_row: Any) -> Found:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        data, settings, knowledge = arguments.inputs(
            X,
            y,
            self.side,
            arguments.joined(self._options(), task=self._task),
            random_state=self.random_state,
            **by_row,
        )
        space = Workspace(self._checked(data, y), settings, knowledge)
        outcome = search(space, arguments.monitor(self._options(), self.n_jobs))
        for stale in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(stale, None)
        if not data.is_text:
            validate_data(self, X if hasattr(X, "columns") else data.X, skip_check_array=True)
        self.model_ = dataclasses.replace(outcome.model, data=config_for(space.featuriser, data))
        self._keep(y)
        self.chosen_ = outcome.chosen()
        self.trials_ = [trial.to_dict() for trial in outcome.trials]
        self.coverage_ = knowledge.coverage(space.featuriser.names)
        return outcome

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self)
        if self.model_.featuriser.is_text:
            return X
        # Plain arrays skip scikit-learn's checks, which cost many times a prediction.
        is_plain = type(X) is np.ndarray and X.dtype.kind == "f" and X.shape[1:] == (self.n_features_in_,)
        has_names = hasattr(self, "feature_names_in_")
        if is_plain and len(X) and not has_names:
            return X
        rows = arguments.as_rows(X)
        # The model matches a frame's columns by name, where scikit-learn would insist on their order.
        if not hasattr(rows, "iloc"):
            validate_data(self, X if hasattr(X, "columns") else rows, reset=False, skip_check_array=True)
        return rows

    def _scores(self, X: Any) -> np.ndarray:
        rows = self._rows(X)
        return self.model_.scores(rows)

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> Path:
        """Write the model as the command line does, for `fsreg.load(folder)` and `fsreg predict run=folder`."""
        check_is_fitted(self)
        storage.save(self.model_, folder, overwrite)
        return Path(folder)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


class FSRegClassifier(ClassifierMixin, _Estimator):
    """A classifier that chooses its model and regulariser, and uses what is known about the features.

    Parameters
    ----------
    model, reg
        `"auto"`, a name that `fsreg list` shows, or a configuration object.
    side
        Vectors, as a d x c array or a data frame indexed by feature name; a graph, as a d x d sparse matrix;
        or a file, the name of a source, or its configuration object.
    options
        The command line's keys, such as `{"model.hidden": [100], "class_weight": "balanced"}`.
    random_state
        The seed. None leaves it at the command line's default, so that a fit can always be repeated.
    n_jobs
        Processes for the candidates and folds; -1 is one on each core. None follows `joblib.parallel_config`.

    Attributes
    ----------
    model_
        The fitted model, as `fsreg.load` gives it.
    chosen_
        The model, regulariser and preprocessing that won, and whether they use the side-information.
    trials_
        Everything that was tried, with its held-out loss: one dict each, ready for `pandas.DataFrame`.
    coverage_
        How many features each source of side-information described.

    Examples
    --------
    >>> texts = ["good film", "bad film", "good plot", "bad plot"] * 3
    >>> FSRegClassifier().fit(texts, ["yes", "no"] * 6).predict(["a good cast"]).tolist()
    ['yes']
    """

    _task = "classification"

    def _checked(self, data: Dataset, y: Any) -> Dataset:
        check_classification_targets(column_or_1d(y, warn=True))
        return labelled(data, self._task)

    def _keep(self, y: Any) -> None:
        self.classes_ = np.unique(column_or_1d(y))

    def decision_function(self, X: Any) -> np.ndarray:
        """Calibrated logits: one for each class or, with two classes, that of the second."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_proba(self, X: Any) -> np.ndarray:
        """One column for each of `classes_`."""
        return probabilities(self._scores(X))

    def predict(self, X: Any) -> np.ndarray:
        indices = class_indices(self._scores(X))
        return self.classes_.take(indices)


class FSRegRegressor(RegressorMixin, _Estimator):
    """A regressor for one target or several, with the parameters and attributes of `FSRegClassifier`."""

    _task = "regression"

    def predict(self, X: Any) -> np.ndarray:
        scores = self._scores(X)
        return self.model_.task.decode(scores)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
