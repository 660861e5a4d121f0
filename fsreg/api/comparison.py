"""`fsreg.compare`: the command `fsreg compare`, for rows in memory."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from fsreg.api import arguments
from fsreg.api.options import joined
from fsreg.api.results import Comparison
from fsreg.errors import FsregError
from fsreg.evaluation import comparison
from fsreg.evaluation.baseline import as_baseline
from fsreg.evaluation.configs import CompareOptions
from fsreg.registry import AUTO

# The defaults that differ from those of `train`.
DEFAULTS = {"model": "linear", "evaluation.repeats": 3}


def compare(
    X: Any,
    y: Any,
    side: Any = None,
    *,
    model: Any = None,
    reg: Any = AUTO,
    test: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    feature_names: Any = None,
    estimators: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Comparison:
    """Test whether the side-information helps, against shuffled copies of it, no prior and standard baselines.

    Every method gets the same outer splits, and is tuned inside each of them.

    Parameters
    ----------
    X, y, groups, sample_weight, feature_names
        As for `FSRegClassifier.fit`. The task is guessed from `y`, unless `options` has `task`.
    side, reg, random_state, n_jobs, verbose
        As for `FSRegClassifier`. `side` must give some side-information, or else the option
        `data.unlabelled` some rows, which are then judged in its place.
    model : str or configuration object, default="linear"
        Other models take far longer, since the default design makes 45 searches.
    test : array-like, optional
        The test rows of `X`, as a boolean mask or as positions. By default, three repeats of five folds are used.
    estimators : dict, optional
        More baselines, as `{"name": scikit-learn estimator}`. They get the preprocessed features.
    options : dict, optional
        The command line's keys, such as `{"compare.shuffles": 5, "evaluation.repeats": 10}`.

    Returns
    -------
    Comparison
        A dict with the content of `result.json`, such as `"arms"` and `"gains"`. Its `verdict` is `"helps"`,
        `"no evidence"` or `"hurts"`. Print it to read why, or call `save(folder)` for the report.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(30, 40))
    >>> vectors = np.repeat(np.eye(4), 10, axis=0)  # The features form four groups.
    >>> y = X @ vectors @ [1, -1, 0.5, 0]
    >>> quick = {"compare.baselines": "none", "evaluation.repeats": 1}
    >>> compare(X, y, vectors, options=quick).verdict
    'helps'
    """
    keys = joined(options, reg=reg)
    keys = DEFAULTS | (keys if model is None else {"model": model} | joined(keys, model=model))
    own = {key: keys.pop(key) for key in list(keys) if key.startswith("compare.")}
    chosen = CompareOptions.from_dict({key.removeprefix("compare."): value for key, value in own.items()})
    if not isinstance(estimators, Mapping | None):
        raise FsregError('estimators must be a dict such as {"knn": KNeighborsClassifier()}.')
    added = [as_baseline(str(name), estimator) for name, estimator in (estimators or {}).items()]
    by_row = {"sample_weight": sample_weight, "groups": groups, "feature_names": feature_names}
    with arguments.call(
        X, y, side, keys, random_state=random_state, n_jobs=n_jobs, verbose=verbose, **by_row
    ) as call:
        if test is not None:
            call = dataclasses.replace(
                call, data=dataclasses.replace(call.data, is_test=_mask(test, len(call.data)))
            )
        return Comparison(comparison.compare(*call.inputs(), chosen, added, call.monitor))


def _mask(test: Any, n_rows: int) -> np.ndarray:
    mask, test = np.zeros(n_rows, dtype=bool), np.asarray(test)
    try:
        mask[test] = True
    except (IndexError, ValueError):
        raise FsregError(
            f"test must be a mask over the {n_rows:,} rows of X, or positions among them."
        ) from None
    if test.dtype != bool and mask.sum() < test.size:
        raise FsregError("test names a row twice. A mask holds True and False, not 1 and 0.")
    if mask.all() or not mask.any():
        raise FsregError("test must name some of the rows of X, and leave some to train on.")
    return mask
