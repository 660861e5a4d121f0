"""The estimator for survival, with scikit-survival's interface."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fsreg.api.base import _Estimator
from fsreg.data.dataset import Dataset
from fsreg.data.targets.events import from_records
from fsreg.data.targets.values import is_missing
from fsreg.errors import FsregError
from fsreg.tasks.survival.curves import Steps
from fsreg.tasks.survival.task import Survival


class FSRegSurvival(_Estimator):
    """A Cox model that chooses its form and regulariser, and uses what is known about the features.

    Its target is scikit-survival's: an array of records whose first field is True for an event and False for a
    censored row, and whose second is the time. A field named `stratum` gives each of its values a baseline hazard of
    its own. A frame's `to_records(index=False)` makes such an array.

    Parameters
    ----------
    model, reg, side, options, random_state, n_jobs, verbose
        As for `FSRegClassifier`. `options={"data.covariates": ["age"]}` leaves columns unpenalised.

    Attributes
    ----------
    unique_times_ : ndarray of shape (n_times,)
        The distinct times of the training rows, at which the survival functions are given.
    chosen_, trials_, coverage_, model_, features_, coef_, feature_importances_, n_features_in_, feature_names_in_
        As for `FSRegClassifier`. A coefficient is the logarithm of a hazard ratio.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> time = rng.exponential(np.exp(-2 * X[:, 0]))
    >>> y = np.rec.fromarrays([time < 3, time.clip(max=3)], names=["event", "time"])
    >>> model = FSRegSurvival(model="linear").fit(X[:70], y[:70])
    >>> model.score(X[70:], y[70:]) > 0.75, model.predict_survival(X[70:], times=[0.5, 1]).shape
    (True, (30, 2))
    """

    _task = "survival"
    #: Tells scikit-survival that a higher prediction means an earlier event.
    _predict_risk_score = True

    def _keep(self, data: Dataset, y: Any) -> None:
        assert data.y is not None
        self.unique_times_ = np.unique(data.y["time"])

    def predict(self, X: Any) -> np.ndarray:
        """Predict risk scores: the logarithm of each row's hazard, relative to the average training row.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features), or list of str
            Rows of the kind that `fit` had. A frame's columns are matched by name.

        Returns
        -------
        ndarray of shape (n_rows,)
            Higher means an earlier event.
        """
        return self._scores(X)[:, 0]

    def score(self, X: Any, y: Any) -> float:
        """Measure Harrell's concordance index.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features), or list of str
            Rows of the kind that `fit` had.
        y : array of records of shape (n_rows,)
            Their events and times.

        Returns
        -------
        float
            0.5 is chance and 1 is perfect. It is NaN if no two rows can be compared.
        """
        scores, y = self._scores(X), from_records(y)[0]
        known = ~is_missing(y)
        return self.model_.task.metrics(scores[known], y[known]).get("c_index", np.nan)

    def predict_survival(self, X: Any, times: Sequence[float], strata: Any = None) -> np.ndarray:
        """Predict each row's chance of being free of the event at some times.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features), or list of str
            Rows of the kind that `fit` had.
        times : array-like of shape (n_times,)
            In the units of the training times.
        strata : array-like of shape (n_rows,), optional
            Each row's stratum, if the model has strata.

        Returns
        -------
        ndarray of shape (n_rows, n_times)
        """
        rows = self._rows(X)
        return self.model_.predict_survival(rows, times, strata)

    def predict_survival_function(self, X: Any, return_array: bool = False, strata: Any = None) -> np.ndarray:
        """Predict each row's whole survival curve.

        Parameters
        ----------
        X, strata
            As for `predict_survival`.
        return_array : bool, default=False
            Return the values at `unique_times_` instead of functions.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_times)
            Step functions, which take times and have the attributes `x` and `y`; or their values.
        """
        return self._curves(self._at_unique_times(X, strata), 1.0, return_array)

    def predict_cumulative_hazard_function(
        self, X: Any, return_array: bool = False, strata: Any = None
    ) -> np.ndarray:
        """Predict each row's cumulative hazard, which is the negative logarithm of its survival.

        Parameters
        ----------
        X, return_array, strata
            As for `predict_survival_function`.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_times)
        """
        return self._curves(-np.log(self._at_unique_times(X, strata).clip(1e-300)), 0.0, return_array)

    def _at_unique_times(self, X: Any, strata: Any) -> np.ndarray:
        rows, task = self._rows(X), self.model_.task
        if not (isinstance(task, Survival) and task.baseline):
            raise FsregError(f"task={task.name} has no baseline hazard. Use predict.")
        # Rows of weight zero may have been followed for longer than the baseline hazard runs.
        return self.model_.predict_survival(
            rows, self.unique_times_.clip(max=task.baseline.end).tolist(), strata
        )

    def _curves(self, values: np.ndarray, start: float, return_array: bool) -> np.ndarray:
        return values if return_array else np.array([Steps(self.unique_times_, row, start) for row in values])
