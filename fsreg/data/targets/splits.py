"""Which rows are trained on, and which are held out."""

import dataclasses
import hashlib
import itertools
import logging
import warnings
from collections import Counter
from typing import TypeAlias

import numpy as np

from fsreg.data.dataset import Dataset, Matrix
from fsreg.data.reading.cells import examples
from fsreg.data.target import guess_task
from fsreg.data.targets.labels import is_missing
from fsreg.errors import FsregError, FsregWarning
from fsreg.registry import AUTO

logger = logging.getLogger(__name__)

#: The sorted positions of the training rows, and of the held-out rows.
Split: TypeAlias = tuple[np.ndarray, np.ndarray]

# scikit-learn balances classes one group at a time, in Python. With more groups chance balances them too.
MOST_STRATIFIED_GROUPS = 2000


def labelled(data: Dataset, task: str = AUTO) -> Dataset:
    """The rows that have labels, with a count of the others and a warning of classes too rare to learn."""
    if data.y is None:
        raise FsregError("The data have no labels. Name their column in data.target.")
    missing = is_missing(data.y)
    if missing[slice(None) if data.is_test is None else ~data.is_test].all():
        raise FsregError("No training row has a label. Check data.target.")
    if missing.any():
        logger.info("%s of %s rows have no label, and are left out.", f"{missing.sum():,}", f"{len(data):,}")
        # Documents without a label still have words, unless they belong to the test set.
        spare = missing if data.is_test is None else missing & ~data.is_test
        more = tuple(data.X[spare]) if data.is_text else ()
        data = dataclasses.replace(data.take(~missing), unlabelled=data.unlabelled + more)
    assert data.y is not None
    y = np.array(data.y.tolist()) if data.y.dtype == object else data.y
    is_test = data.is_test
    if is_test is not None and not is_test.any():
        _warn("No test row has a label, so the error is estimated on held-out training rows.")
        is_test = None
    if is_test is not None and data.groups is not None:
        both = np.intersect1d(data.groups[is_test], data.groups[~is_test])
        if len(both):
            _warn(
                f"These groups have both training and test rows, which flatters the error: {examples(both)}."
            )
    if (guess_task(y) if task == AUTO else task) == "classification":
        counts = Counter((y if is_test is None else y[~is_test]).tolist())
        if rare := sorted(label for label, count in counts.items() if count == 1):
            _warn(f"These classes have one training row, too few to learn or to test: {examples(rare)}.")
        if unseen := sorted(set(y.tolist()) - set(counts)):
            _warn(
                f"These classes occur only in test rows, which will all count as errors: {examples(unseen)}."
            )
    has_gaps = isinstance(data.X, np.ndarray) and data.X.dtype.kind == "f" and bool(np.isnan(data.X).any())
    return dataclasses.replace(data, y=y, is_test=is_test, has_gaps=data.has_gaps or has_gaps)


def folds(
    y: np.ndarray,
    groups: np.ndarray | None,
    is_regression: bool,
    n_splits: int,
    repeats: int = 1,
    seed: int = 0,
) -> list[Split]:
    """Shuffled folds, repeat after repeat, with fewer than `n_splits` each where rows or groups are too few.

    A class that lies in one row, or in one group, is in every training part and is never held out.
    """
    from sklearn import model_selection

    classes, units = _codes(y, groups, is_regression)
    free = _free_rows(classes, units)
    if len(np.unique(units[free])) < 2:
        if len(np.unique(units)) < len(units):
            _warn("There are too few groups to hold one out, so rows of one group are trained and tested on.")
            return folds(y, None, is_regression, n_splits, repeats, seed)
        _warn("There are too few rows to hold any out, so the error is measured on the training rows.")
        return [(np.arange(len(y)), np.arange(len(y)))] * repeats
    n_units, largest_class = len(np.unique(units[free])), np.bincount(classes[free]).max()
    count = max(min(n_splits, n_units, largest_class), 2)
    is_grouped, is_stratified = n_units < len(free), not is_regression and largest_class >= count
    if is_grouped:
        is_stratified &= n_units <= MOST_STRATIFIED_GROUPS
        splitter = model_selection.StratifiedGroupKFold if is_stratified else model_selection.GroupKFold
    else:
        splitter = model_selection.StratifiedKFold if is_stratified else model_selection.KFold
    state, splits = np.random.RandomState(seed % 2**32), []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The (least populated class|number of unique classes)")
        for _ in range(repeats):
            parts = splitter(count, shuffle=True, random_state=state).split(
                free, classes[free], units[free] if is_grouped else None
            )
            splits += [_split(free[held], classes, units) for _, held in parts]
    return [split for split in splits if len(split[1])] or folds(
        y, None, is_regression, n_splits, repeats, seed
    )


def holdout(
    y: np.ndarray, groups: np.ndarray | None, is_regression: bool, share: float, seed: int = 0
) -> Split:
    """One split that holds out about `share` of the rows, under the rules of `folds`."""
    from sklearn import model_selection

    classes, units = _codes(y, groups, is_regression)
    free = _free_rows(classes, units)
    size, n_classes = round(share * len(y)), len(np.unique(classes[free]))
    if units.max() + 1 < len(y) or not 0 < n_classes <= size <= len(free) - n_classes:
        return folds(y, groups, is_regression, max(round(1 / share), 2), 1, seed)[0]
    _, held = model_selection.train_test_split(
        free, test_size=size, stratify=classes[free], random_state=seed % 2**32
    )
    return _split(held, classes, units)


def first_copies(X: Matrix) -> np.ndarray:
    """For each row, the position of the first that equals it."""
    if isinstance(X, np.ndarray):
        contents = (row.tobytes() for row in X)
    else:
        spans = itertools.starmap(slice, itertools.pairwise(X.indptr))
        contents = (X.indices[span].tobytes() + X.data[span].tobytes() for span in spans)
    first: dict[bytes, int] = {}
    return np.array([first.setdefault(hashlib.sha1(row).digest(), i) for i, row in enumerate(contents)])


def _codes(y: np.ndarray, groups: np.ndarray | None, is_regression: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each row's class, which is the same for all in regression, and the unit that it is held out with."""
    classes = (
        np.zeros(len(y), dtype=np.intp) if is_regression else np.unique(y, return_inverse=True)[1].ravel()
    )
    return classes, np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]


def _free_rows(classes: np.ndarray, units: np.ndarray) -> np.ndarray:
    """The rows that may be held out without taking a whole class from training."""
    pair_class, pair_unit = np.divmod(np.unique(classes * len(units) + units), len(units))
    return np.flatnonzero(~np.isin(units, pair_unit[np.bincount(pair_class)[pair_class] == 1]))


def _split(held: np.ndarray, classes: np.ndarray, units: np.ndarray) -> Split:
    is_held = np.zeros(len(classes), dtype=bool)
    is_held[held] = True
    # By chance, all the few units of a class may have fallen into one fold.
    for lost in np.setdiff1d(classes, classes[~is_held]):
        is_held &= units != units[np.argmax(classes == lost)]
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)


def _warn(message: str) -> None:
    warnings.warn(message, FsregWarning, stacklevel=3)
