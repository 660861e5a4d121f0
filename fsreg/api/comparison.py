"""`fsreg.compare`: the command `fsreg compare`, for rows in memory."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fsreg.api import arguments
from fsreg.errors import FsregError
from fsreg.evaluation import comparison
from fsreg.evaluation.baseline import as_baseline
from fsreg.evaluation.configs import CompareOptions
from fsreg.evaluation.run import with_task
from fsreg.registry import AUTO
from fsreg.reports import wording
from fsreg.reports.comparison import REPORT, RESULT, write_comparison

# The defaults that differ from those of `train`.
DEFAULTS = {"model": "linear", "evaluation.repeats": 3}


class Comparison(dict[str, Any]):
    """What `compare` returns: a dict with the content of `result.json`, which prints as the verdict."""

    @property
    def verdict(self) -> str:
        """`helps`, `no evidence` or `hurts`."""
        return str(self["verdict"])

    def __repr__(self) -> str:
        return "\n".join(wording.verdict(self))

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> Path:
        """Write `result.json` and `report.html`, and return their folder.

        Parameters
        ----------
        folder : str or path
            It is created if it does not exist.
        overwrite : bool, default=False
            Replace files of those names instead of raising an error.
        """
        folder = Path(folder)
        for name in (RESULT, REPORT):
            if (folder / name).exists() and not overwrite:
                raise FsregError(f"{folder} already holds {name}. Choose another, or pass overwrite=True.")
        folder.mkdir(parents=True, exist_ok=True)
        write_comparison(self, folder)
        return folder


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
) -> Comparison:
    """Test whether the side-information helps, against shuffled copies of it, no prior and standard baselines.

    Every method gets the same outer splits, and is tuned inside each of them.

    Parameters
    ----------
    X, y, groups, sample_weight, feature_names
        As for `FSRegClassifier.fit`. The task is guessed from `y`, unless `options` has `task`.
    side, reg, random_state, n_jobs
        As for `FSRegClassifier`. `side` must give some side-information.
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
    >>> X = np.random.default_rng(0).normal(size=(40, 40))
    >>> vectors = np.repeat(np.eye(4), 10, axis=0)  # The features form four groups.
    >>> y = X @ vectors @ [1, -1, 0.5, 0]
    >>> quick = {"compare.baselines": "none", "evaluation.repeats": 1}
    >>> compare(X, y, vectors, options=quick).verdict
    'helps'
    """
    keys = arguments.joined(options, reg=reg)
    keys = DEFAULTS | (keys if model is None else {"model": model} | arguments.joined(keys, model=model))
    own = {key: keys.pop(key) for key in list(keys) if key.startswith("compare.")}
    chosen = CompareOptions.from_dict({key.removeprefix("compare."): value for key, value in own.items()})
    if not isinstance(estimators, Mapping | None):
        raise FsregError('estimators must be a dict such as {"knn": KNeighborsClassifier()}.')
    added = [as_baseline(str(name), estimator) for name, estimator in (estimators or {}).items()]
    by_row = {"sample_weight": sample_weight, "groups": groups}
    data, settings, knowledge = arguments.inputs(
        X, y, side, keys, random_state=random_state, feature_names=feature_names, **by_row
    )
    if test is not None:
        data = dataclasses.replace(data, is_test=_mask(test, len(data)))
        settings = with_task(dataclasses.replace(settings, task=str(keys.get("task", AUTO))), data)
    monitor = arguments.monitor(keys, n_jobs)
    return Comparison(comparison.compare(data, settings, knowledge, chosen, added, monitor))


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
