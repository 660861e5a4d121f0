"""What all the scikit-learn estimators share."""

import copy
import dataclasses
import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fsreg.api import arguments, inspection, rows, tables
from fsreg.api.options import joined
from fsreg.api.results import Explanation, Report
from fsreg.data.dataset import Dataset
from fsreg.data.reading.stream import config_for
from fsreg.errors import FsregError, suggest
from fsreg.evaluation.recalibration import recalibrated
from fsreg.evaluation.suggestions import suggestions
from fsreg.inference import storage
from fsreg.registry import AUTO
from fsreg.search.monitor import Monitor
from fsreg.search.search import Outcome, search
from fsreg.search.workspace import Workspace
from fsreg.settings import Settings
from fsreg.store import digest
from fsreg.tasks.base import task_named
from fsreg.tasks.labelled import labelled

Found = TypeVar("Found", bound=Outcome)


class _Estimator(BaseEstimator):
    """A subclass may override `__init__` and `_options`, but must keep the keyword parameters."""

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
        verbose: bool = False,
    ) -> None:
        self.model = model
        self.reg = reg
        self.side = side
        self.options = options
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, as in scikit-learn.

        Parameters
        ----------
        deep : bool, default=True
            Also list each key of `options` under the name that `set_params` takes, such as `reg__strength`.
        """
        options = self.options if deep and isinstance(self.options, Mapping) else {}
        nested = {
            str(key).replace(".", "__") if "." in str(key) else f"options__{key}": value
            for key, value in options.items()
        }
        return super().get_params(deep=False) | nested

    def set_params(self, **params: Any) -> Self:
        """Set parameters, or single keys of `options`, and return the estimator.

        Parameters
        ----------
        **params
            `reg__strength=1` sets the key `reg.strength`, and `options__metric="auc"` a key that has no dot.
            A grid search takes the same names.
        """
        super().set_params(**{name: value for name, value in params.items() if "__" not in name})
        sections = list(Settings.__dataclass_fields__)
        for name in (name for name in params if "__" in name):
            key = name.removeprefix("options__").replace("__", ".")
            if (section := key.partition(".")[0]) not in sections:
                raise FsregError(f"Invalid parameter {name!r}. {suggest(section, sections)}")
            self.options = joined(self.options) | {key: params[name]}
        return self

    def _options(self) -> dict[str, Any]:
        """The command line's keys that the parameters stand for."""
        return joined(self.options, model=self.model, reg=self.reg)

    def _task_for(self, y: Any) -> str:
        return self._task

    def _check_targets(self, data: Dataset, y: Any) -> None:
        """Raise an error if the labelled rows do not suit the estimator. `y` is as the user gave it."""

    def _keep(self, data: Dataset, y: Any) -> None:
        """Set the task's own attributes, after a successful fit."""

    def _options_for(self, task: str) -> dict[str, Any]:
        """With the task. `options` may name another of the same kind, such as a plugin's."""
        keys = {key: value for key, value in self._options().items() if key != "task" or value != AUTO}
        is_alike = task_named(keys.get("task", task)).estimator_type == task_named(task).estimator_type
        return {"task": task} | keys if is_alike else joined(keys, task=task)

    def _call(
        self, X: Any, y: Any, side: Any, options: dict[str, Any], **by_row: Any
    ) -> AbstractContextManager[arguments.Call]:
        own = {"random_state": self.random_state, "n_jobs": self.n_jobs, "verbose": self.verbose}
        return arguments.call(X, y, side, options, **own, **by_row)

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, feature_names: Any = None
    ) -> Self:
        """Choose whatever is `auto` by cross-validation on these rows, then fit that choice on all of them.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features), or list of str
            The training rows, or documents. NaN is filled in, and a frame's text columns become categories,
            except those that `options={"data.text": COLUMN}` names as documents.
        y : array-like of shape (n_rows,)
            The labels or values. The shape (n_rows, n_targets) means several targets for a regressor, and several
            labels a row, as 0 and 1, for a classifier. A row with only None or NaN is learned from as an
            unlabelled row.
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
        given = self.side, self._options_for(self._task_for(y))
        with self._call(X, y, *given, **by_row) as call:
            self._check_targets(call.data, y)
            data, settings, knowledge = call.inputs()
            space = Workspace(data, settings, knowledge)
            outcome = search(space, call.monitor)
        model = dataclasses.replace(
            outcome.model,
            data=config_for(space.featuriser, data),
            settings=call.files.hidden(outcome.model.settings),
        )
        effects = inspection.effects(model, space.featuriser.names, data, space.X)
        for stale in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, stale)
        if not data.is_text:
            validate_data(self, X if hasattr(X, "columns") else data.X, skip_check_array=True)
        self.model_, self.features_ = model, np.array(space.featuriser.names, dtype=object)
        self.__dict__.update(effects)
        self._keep(data, y)
        self.chosen_ = call.files.hidden(outcome.chosen())
        self.trials_ = [trial.to_dict() for trial in outcome.trials]
        self.coverage_ = knowledge.coverage(space.featuriser.names)
        # The other methods describe this fit, whatever `set_params` changes later.
        self._fitted_with = given
        # For `report`. The weights are left out, so that a pickle holds them once.
        self._outcome = dataclasses.replace(
            outcome, model=model, fitted=dataclasses.replace(outcome.fitted, weights={})
        )
        self._rows_digest = _digest_of(call.data)
        return outcome

    def explain(
        self, X: Any, y: Any = None, refits: int | str = AUTO, top: int = 20, **by_row: Any
    ) -> Explanation:
        """Rank the features, and any sets in the side-information, by how far they move the predictions.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features), or list of str
            The rows to measure on, usually those that `fit` had.
        y : array-like of shape (n_rows,), optional
            With labels, the model is refitted on parts of the rows to show how stable the ranks are.
        refits : int or "auto", default="auto"
            The number of those refits. `"auto"` is 50 for a linear model (12 above 1,000 rows) and 6 for others.
        top : int, default=20
            The stability is the share of refits in which a feature is among this many.
        **by_row
            The keywords of `fit`.

        Returns
        -------
        Explanation
            It has the data frames `features`, `sets` and `contributions`. `save(folder)` writes them, with plots.
        """
        check_is_fitted(self)
        with self._call(X, y, *self._for_other_rows(), **by_row) as call:
            return inspection.explanation(self.model_, call, 0 if y is None else refits, top)

    def report(self, X: Any, y: Any, held_out: tuple[Any, Any] | None = None, **by_row: Any) -> Report:
        """Estimate the model's error, and make the report that `fsreg train` writes.

        Parameters
        ----------
        X, y
            The rows that `fit` had. The estimator does not keep them.
        held_out : tuple (X, y), optional
            Rows that the model has not seen, to test it on. Without them the whole search is cross-validated, which
            takes up to five times as long as `fit`.
        **by_row
            The keywords that `fit` had.

        Returns
        -------
        Report
            A dict with the content of `result.json`, such as `["metrics"]["test"]`. A notebook shows it as the page
            `report.html`, and `save(folder)` writes both files.
        """
        check_is_fitted(self)
        with self._call(X, y, *self._fitted_with, **by_row) as call:
            if _digest_of(call.data) != self._rows_digest:
                raise FsregError(
                    "report needs the rows that fit had. To test on new rows, call "
                    "report(X_train, y_train, held_out=(X_test, y_test))."
                )
            if held_out is not None:
                data = rows.with_test_rows(
                    call.data, *rows.pair(held_out), call.data_options, by_row.get("feature_names")
                )
                call = dataclasses.replace(call, data=data)
            return inspection.report(dataclasses.replace(self._outcome, model=self.model_), call)

    def recalibrate(self, X: Any, y: Any) -> Self:
        """Return a copy whose scores are shifted and stretched to fit a new setting.

        Parameters
        ----------
        X, y
            At least 8 labelled rows that are a fair sample of that setting.

        Returns
        -------
        estimator
            Its `recalibration_` has the measures on these rows `before` and, cross-validated, `after`.
        """
        check_is_fitted(self)
        old, local = self.model_.task, copy.copy(self)
        with self._call(X, y, *self._for_other_rows()) as call:
            data = labelled(call.data, old.name)
        assert data.y is not None
        new, local.recalibration_, conformal = recalibrated(old, self._scores(data.X), data.y)
        local.model_ = self.model_.recalibrated(new, conformal)
        if hasattr(self, "coef_"):
            stretch = new.scale[0] / old.scale[0]
            shift = (new.offset - stretch * old.offset).reshape(np.shape(vars(self)["intercept_"]))
            local.__dict__.update(
                coef_=stretch * self.coef_, intercept_=stretch * vars(self)["intercept_"] + shift
            )
        return local

    def suggest(self, X: Any, count: int = 50, labelled: Any = None) -> np.ndarray:
        """Choose the rows to label next: ones that the model is unsure of, and that differ from each other.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features), or list of str
            The rows to choose from. Training rows, empty rows and copies are passed over.
        count : int, default=50
            How many to choose.
        labelled : rows as in `X`, optional
            All the rows that are labelled. Without it, the model recognises up to 2,000 of its training rows.

        Returns
        -------
        ndarray of shape (count,)
            Positions in `X`, the least sure first. There are fewer, with a warning, if too few rows are left. When
            you fit again, give the chosen rows' new positions as the option `data.suggestions`. They are harder than
            most, and are then left out of the error estimate and of the sets.

        Examples
        --------
        >>> from fsreg import FSRegClassifier
        >>> model = FSRegClassifier("linear").fit([[x] for x in (1, 2, 3, 7, 8, 9)], list("aaabbb"))
        >>> model.suggest([[0.0], [3.0], [5.0], [10.0]], count=1).tolist()
        [2]
        """
        table = self._rows(X)
        return suggestions(self.model_, table, count, None if labelled is None else self._rows(labelled))

    def _for_other_rows(self) -> tuple[Any, dict[str, Any]]:
        """The `side` and the options of the fit, without the positions of its rows."""
        side, options = self._fitted_with
        return side, {key: value for key, value in options.items() if key != "data.suggestions"}

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self)
        if self.model_.featuriser.vocabulary:
            return X
        # Plain arrays skip scikit-learn's checks, which cost many times a prediction.
        is_plain = type(X) is np.ndarray and X.dtype.kind == "f" and X.shape[1:] == (self.n_features_in_,)
        has_names = hasattr(self, "feature_names_in_")
        if is_plain and len(X) and not has_names:
            return X
        table = tables.as_rows(X)
        # The model matches a frame's columns by name, where scikit-learn would insist on their order.
        if not hasattr(table, "iloc"):
            validate_data(self, X if hasattr(X, "columns") else table, reset=False, skip_check_array=True)
        return table

    def _scores(self, X: Any) -> np.ndarray:
        table = self._rows(X)
        return self.model_.scores(table)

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


def _digest_of(data: Dataset) -> str:
    """Enough of the rows to notice that `report` has been given other ones."""
    return digest(repr(None if data.y is None else data.y.tolist()), data.names)
