"""The scikit-learn estimators for classification and regression."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from fsreg.api.base import _Estimator
from fsreg.api.options import joined
from fsreg.data.dataset import Dataset
from fsreg.data.targets.values import is_missing
from fsreg.registry import AUTO
from fsreg.tasks.classification.scores import class_indices


class FSRegClassifier(ClassifierMixin, _Estimator):
    """A classifier that chooses its model and regulariser, and uses what is known about the features.

    Parameters
    ----------
    model : str or configuration object, default="auto"
        `"linear"`, `"mlp"`, `"ldkl"` or a plugin's model. `"auto"` tries those that suit the size of the data.
    reg : str or configuration object, default="auto"
        The regulariser. `"diffusion"`, `"analytical"`, `"stochastic"` and `"swap"` use the side-information, and
        `"group_lasso"` can. `"l2"`, `"dropout"` and `"none"` do not. `"auto"` tries both kinds.
    side : array, data frame, sparse matrix, path, dict, str or list, optional
        What is known about the features:

        - a vector for each, as an array (n_features, n_dimensions) or a frame indexed by feature name;
        - a graph, as a sparse matrix (n_features, n_features);
        - a file of word vectors, gene sets (`.gmt`) or edges, which is matched by feature name;
        - sets of features, as `{"pathway": ["TP53", "MDM2"]}`;
        - an earlier study on other rows, as a fitted estimator's `model_`;
        - the name of a source, such as `"axis"` or `"encoder"`. The command `fsreg list` shows them all;
        - a frame for a source that `options` names, as in `side=scores, options={"side": "relevance"}`;
        - a list of any of these.
    class_weight : "balanced" or dict, optional
        A weight for each label. `"balanced"` gives every class the same total weight.
    options : dict, optional
        Any of the command line's keys, such as `{"model.hidden": [100], "data.covariates": ["age"]}`. A data frame
        may stand for a file. `set_params` and grid searches name single keys, as in `reg__strength`.
    random_state : int or RandomState, optional
        The seed of the folds and of training. None means 0, so that a fit can always be repeated.
    n_jobs : int, optional
        Processes for the candidates and folds; -1 is one on each core. None follows `joblib.parallel_config`.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels or, with several labels a row, the positions of the columns of `y`.
    features_ : ndarray of shape (n_features,)
        The names that `coef_` and `feature_importances_` go by: the columns, with `column=value` for each category,
        or the words.
    coef_, intercept_ : ndarrays of shapes (n_classes, n_features) and (n_classes,)
        Only if a linear model was chosen. Two classes share one row, for the logit of `classes_[1]`. Scaling is
        undone, but after a logarithm, TF-IDF or scatter correction they multiply the transformed values.
    feature_importances_ : ndarray of shape (n_features,)
        How far each feature typically moves the predictions of the training rows. They add up to 1.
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

    def __init__(
        self,
        model: Any = AUTO,
        reg: Any = AUTO,
        *,
        side: Any = None,
        class_weight: Any = None,
        options: Mapping[str, Any] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            model, reg, side=side, options=options, random_state=random_state, n_jobs=n_jobs, verbose=verbose
        )
        self.class_weight = class_weight

    def _options(self) -> dict[str, Any]:
        return joined(super()._options(), class_weight=self.class_weight)

    def _task_for(self, y: Any) -> str:
        shape = y.shape if hasattr(y, "shape") else np.asarray(y, dtype=object).shape
        return "multilabel" if len(shape) == 2 and shape[1] > 1 else self._task

    def _check_targets(self, data: Dataset, y: Any) -> None:
        assert data.y is not None
        if data.y.ndim == 1:
            # For scikit-learn's warning about a column vector, and its error about amounts.
            column_or_1d(np.empty(np.asarray(y).shape), warn=True)
            check_classification_targets(data.y[~is_missing(data.y)].tolist())

    def _keep(self, data: Dataset, y: Any) -> None:
        assert data.y is not None
        if data.y.ndim == 2:
            self.classes_, self._indicator_type = np.arange(data.y.shape[1]), data.y.dtype
        else:
            given = np.ravel(np.asarray(y))
            self.classes_ = np.unique(given if len(given) == len(data) else data.y)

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
        scores = self._scores(X)
        return self.model_.task.probabilities(scores)

    def predict(self, X: Any) -> np.ndarray:
        """Predict the most probable class or, with several labels a row, 0 or 1 for each.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features), or list of str
            Rows of the kind that `fit` had. A frame's columns are matched by name.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_labels)
        """
        scores, task = self._scores(X), self.model_.task
        if not task.classes:
            return task.decode(scores).astype(self._indicator_type)
        return self.classes_.take(class_indices(scores - task.cut))

    def predict_set(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Predict a conformal set of classes for each row, from the held-out predictions that `fit` made.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features), or list of str
            Rows of the kind that `fit` had. A frame's columns are matched by name.
        coverage : float, default=0.9
            The share of new rows whose set should hold the label or, with several labels a row, all of them.

        Returns
        -------
        bool ndarray of shape (n_rows, n_classes)
            The columns are in the order of `classes_`. A set may be empty.

        Examples
        --------
        >>> X, y = np.arange(40.0)[:, None], ["low"] * 20 + ["high"] * 20
        >>> FSRegClassifier("linear").fit(X, y).predict_set([[0.0], [39.0]]).tolist()
        [[False, True], [True, False]]
        """
        table = self._rows(X)
        return self.model_.predict_set(table, coverage)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class FSRegRegressor(RegressorMixin, _Estimator):
    """A regressor that chooses its model and regulariser, and uses what is known about the features.

    Parameters
    ----------
    model, reg, side, options, random_state, n_jobs, verbose
        As for `FSRegClassifier`.

    Attributes
    ----------
    coef_, intercept_ : ndarray of shape (n_features,) and float
        Only if a linear model was chosen. Several targets give the shapes (n_targets, n_features) and (n_targets,).
    features_, feature_importances_, chosen_, trials_, coverage_, model_, n_features_in_, feature_names_in_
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

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Predict a conformal interval for each row, from the held-out predictions that `fit` made.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features), or list of str
            Rows of the kind that `fit` had. A frame's columns are matched by name.
        coverage : float, default=0.9
            The share of new rows whose interval should hold the value, for each target.

        Returns
        -------
        ndarray of shape (n_rows, 2) or (n_rows, n_targets, 2)
            The lower and the upper end.

        Examples
        --------
        >>> X, y = np.arange(40.0)[:, None], np.arange(40) + np.resize([-1, 1], 40)
        >>> FSRegRegressor("linear").fit(X, y).predict_interval([[20.0]]).round().tolist()
        [[19.0, 21.0]]
        """
        table = self._rows(X)
        return self.model_.predict_interval(table, coverage)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
