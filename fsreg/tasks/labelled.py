"""From the rows as they were read to the labelled rows of a task."""

import dataclasses
import logging
import warnings

import numpy as np

from fsreg.data.dataset import Dataset
from fsreg.data.reading.cells import examples
from fsreg.data.targets.values import has_no_label, holds_amounts, is_missing
from fsreg.data.unlabelled import with_unlabelled, without_labelled_copies
from fsreg.errors import FsregError, FsregWarning
from fsreg.registry import AUTO
from fsreg.tasks.base import task_named

logger = logging.getLogger(__name__)


def guess_task(y: np.ndarray) -> str:
    """What `task=auto` means for these labelled rows.

    >>> guess_task(np.array([0, 1, 1, 0])), guess_task(np.array([0.5, 1.0, 2.5, 0.5]))
    ('classification', 'regression')
    """
    if y.dtype.names:
        return "survival"
    return "regression" if y.ndim == 2 or holds_amounts(y) else "classification"


def task_of(data: Dataset) -> str:
    """What `task=auto` means for these data, judged by their training rows."""
    assert data.y is not None
    if data.settled.get("label_type") == "tags":
        return "multilabel"
    return guess_task(data.y if data.is_test is None else data.y[~data.is_test])


def labelled(data: Dataset, task_name: str = AUTO) -> Dataset:
    """The rows that have labels, once the task has checked them."""
    if data.y is None:
        raise FsregError("The data have no labels. Name their column in data.target.")
    missing = has_no_label(data.y) if task_name == AUTO else ~task_named(task_name).is_labelled(data.y)
    if missing[slice(None) if data.is_test is None else ~data.is_test].all():
        raise FsregError("No training row has a label. Check data.target.")
    if missing.any():
        logger.info("%s of %s rows have no label.", f"{missing.sum():,}", f"{len(data):,}")
        # Those of the test set are not learned from.
        spare = data.take(missing if data.is_test is None else missing & ~data.is_test)
        data = dataclasses.replace(data.take(~missing), file_rows=np.flatnonzero(~missing))
        data = with_unlabelled(data, spare)
    data = without_labelled_copies(data)
    assert data.y is not None
    y, is_test = np.array(data.y.tolist()) if data.y.dtype == object else data.y, data.is_test
    if is_test is not None and not is_test.any():
        _warn("No test row has a label, so the error is estimated on held-out training rows.")
        is_test = None
    if is_test is not None and data.groups is not None:
        both = np.intersect1d(data.groups[is_test], data.groups[~is_test])
        if len(both):
            _warn(
                f"These groups have both training and test rows, which flatters the error: {examples(both)}."
            )
    is_training = np.ones(len(y), dtype=bool) if is_test is None else ~is_test
    data = dataclasses.replace(data, y=y, is_test=is_test)
    task = task_named(task_of(data) if task_name == AUTO else task_name)
    dataclasses.replace(task, names=data.target_names).check(y, is_training)
    if task.name == "regression" and y.ndim == 2:
        _warn_of_time_and_event(y, data.target_names)
        if task_name == AUTO and np.isin(y[~np.isnan(y)], (0, 1)).all():
            _warn(
                "The targets are all 0 or 1, but are fitted as regressions. For labels, add task=multilabel."
            )
    has_gaps = isinstance(data.X, np.ndarray) and data.X.dtype.kind == "f" and bool(np.isnan(data.X).any())
    return dataclasses.replace(data, has_gaps=data.has_gaps or has_gaps)


def _warn_of_time_and_event(y: np.ndarray, names: tuple[str, ...]) -> None:
    if y.shape[1] != 2 or y.dtype.kind not in "fiub":
        return
    values = [set(column[~is_missing(column)].tolist()) for column in y.T]
    for time, event in ((0, 1), (1, 0)):
        if values[event] in ({0, 1}, {1, 2}) and len(values[time]) > 2 and min(values[time]) >= 0:
            keys = (
                f" data.time={names[time]} data.event={names[event]} in place of data.target" if names else ""
            )
            _warn(
                "The two targets look like a time and an event, but they are fitted as two regressions, which takes "
                f"no account of censoring. For the time to the event, use task=survival{keys}."
            )


def _warn(message: str) -> None:
    warnings.warn(message, FsregWarning, stacklevel=3)
