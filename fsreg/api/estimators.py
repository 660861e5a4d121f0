"""The scikit-learn estimators for classification and regression."""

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
    """A subclass may override `__init__` and `_options`, but must keep `side`, `random_state` and `n_jobs`."""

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
        """Check that the targets suit the task, and return the data."""
        return data

    def _keep(self, y: Any) -> None:
        """Set the task's own attributes, after a successful fit."""

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, feature_names: Any = None
    ) -> Self:
        """Choose whatever is `auto` by cross-validation on these rows, then fit that choice on all of them.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features), or list of str
            The training rows, or documents. NaN is filled in, and a frame's text columns become categories.
        y : array-like of shape (n_rows,)
            The labels or values. A regressor also takes the shape (n_rows, n_targets).
        sample_weight : array-like of shape (n_rows,), optional
            Weights for the training loss and the held-out loss.
        groups : array-like of shape (n_rows,), optional
            Rows with the same value, such as one patient's samples, are held out together.
        feature_names : list of str, optional
            Names for the columns of an array or a sparse matrix, which `side` is then matched with.

        Returns
        -------
        self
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
        """Save the model for `fsreg.load(folder)` and `fsreg predict run=folder`, and return the folder.

        Parameters
        ----------
        folder : str or path
            It is created if it does not exist. The model goes into its subfolder `model`.
        overwrite : bool, default=False
            Replace a model that is already there instead of raising an error.
        """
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
    model : str or configuration object, default="auto"
        `"linear"`, `"mlp"`, `"ldkl"` or a plugin's model. `"auto"` tries those that suit the size of the data.
    reg : str or configuration object, default="auto"
        The regulariser. `"diffusion"`, `"analytical"`, `"stochastic"` and `"swap"` use the side-information, and
        `"group_lasso"` can. `"l2"`, `"dropout"` and `"none"` do not. `"auto"` tries both kinds.
    side : array, data frame, sparse matrix, path, str or configuration object, optional
        What is known about the features:

        - a vector for each, as an array (n_features, n_dimensions) or a frame indexed by feature name;
        - a graph, as a sparse matrix (n_features, n_features);
        - a file of word vectors, gene sets (`.gmt`) or edges, which is matched by feature name;
        - the name of a source, such as `"axis"` or `"encoder"`. The command `fsreg list` shows them all.
    options : dict, optional
        Any of the command line's keys, such as `{"model.hidden": [100], "search.folds": 3}`.
    random_state : int or RandomState, optional
        The seed of the folds and of training. None means 0, so that a fit can always be repeated.
    n_jobs : int, optional
        Processes for the candidates and folds; -1 is one on each core. None follows `joblib.parallel_config`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    chosen_ : dict
        The `"model"`, `"reg"` and `"preprocess"` that won. `"uses_prior"` says whether they use `side`.
    trials_ : list of dict
        Everything that was tried, with its held-out loss. `pandas.DataFrame(trials_)` makes a table of it.
    coverage_ : list of dict
        How many features each source of side-information described.
    model_ : SavedModel
        The fitted model, as `fsreg.load` returns it.
    n_features_in_, feature_names_in_
        The number of columns of `X` and, for a frame, their names. Documents have neither.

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
        """Predict calibrated logits.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features), or list of str
            Rows of the kind that `fit` had. A frame's columns are matched by name.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            With two classes the shape is (n_rows,), and a positive value favours `classes_[1]`.
        """
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict calibrated probabilities.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features), or list of str
            Rows of the kind that `fit` had. A frame's columns are matched by name.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The columns are in the order of `classes_`.
        """
        return probabilities(self._scores(X))

    def predict(self, X: Any) -> np.ndarray:
        """Predict the most probable class.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features), or list of str
            Rows of the kind that `fit` had. A frame's columns are matched by name.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        indices = class_indices(self._scores(X) - self.model_.task.cut)
        return self.classes_.take(indices)


class FSRegRegressor(RegressorMixin, _Estimator):
    """A regressor that chooses its model and regulariser, and uses what is known about the features.

    Parameters
    ----------
    model, reg, side, options, random_state, n_jobs
        As for `FSRegClassifier`.

    Attributes
    ----------
    chosen_, trials_, coverage_, model_, n_features_in_, feature_names_in_
        As for `FSRegClassifier`.

    Examples
    --------
    There are fewer rows than features, but `vectors` says that the features form four groups.

    >>> X = np.random.default_rng(0).normal(size=(100, 40))
    >>> vectors = np.repeat(np.eye(4), 10, axis=0)
    >>> y = X @ vectors @ [1, -1, 0.5, 0]
    >>> model = FSRegRegressor(side=vectors).fit(X[:25], y[:25])
    >>> model.chosen_["uses_prior"], model.score(X[25:], y[25:]) > 0.9
    (True, True)
    """

    _task = "regression"

    def predict(self, X: Any) -> np.ndarray:
        """Predict values, in the targets' units.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features), or list of str
            Rows of the kind that `fit` had. A frame's columns are matched by name.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_targets)
        """
        scores = self._scores(X)
        return self.model_.task.decode(scores)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
