"""Which rows are trained on, and which are held out."""

import hashlib
import itertools
import warnings
from typing import TypeAlias

import numpy as np

from fsreg.data.dataset import Matrix
from fsreg.errors import FsregWarning

#: The sorted positions of the training rows, and of the held-out rows.
Split: TypeAlias = tuple[np.ndarray, np.ndarray]

# scikit-learn balances classes one group at a time, in Python. With more groups chance balances them too.
MOST_STRATIFIED_GROUPS = 2000


def folds(
    strata: np.ndarray,
    groups: np.ndarray | None,
    n_splits: int,
    repeats: int = 1,
    seed: int = 0,
) -> list[Split]:
    """Shuffled folds, repeat after repeat, with fewer than `n_splits` each where rows or groups are too few.

    `strata` has a code for each row, such as its class. A stratum that lies in a single row or group
    is in every training part and is never held out.
    """
    from sklearn import model_selection

    classes, units = _codes(strata, groups)
    free = _free_rows(classes, units)
    if len(np.unique(units[free])) < 2:
        if len(np.unique(units)) < len(units):
            _warn("There are too few groups to hold one out, so rows of one group are trained and tested on.")
            return folds(strata, None, n_splits, repeats, seed)
        _warn("There are too few rows to hold any out, so the error is measured on the training rows.")
        return [(np.arange(len(strata)), np.arange(len(strata)))] * repeats
    n_units, largest_class = len(np.unique(units[free])), np.bincount(classes[free]).max()
    count = max(min(n_splits, n_units, largest_class), 2)
    is_grouped, is_stratified = n_units < len(free), classes.any() and largest_class >= count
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
    return [split for split in splits if len(split[1])] or folds(strata, None, n_splits, repeats, seed)


def holdout(strata: np.ndarray, groups: np.ndarray | None, share: float, seed: int = 0) -> Split:
    """One split that holds out about `share` of the rows, under the rules of `folds`."""
    from sklearn import model_selection

    classes, units = _codes(strata, groups)
    free = _free_rows(classes, units)
    size, n_classes = round(share * len(strata)), len(np.unique(classes[free]))
    if units.max() + 1 < len(strata) or not 0 < n_classes <= size <= len(free) - n_classes:
        return folds(strata, groups, max(round(1 / share), 2), 1, seed)[0]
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


def _codes(strata: np.ndarray, groups: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Each row's stratum, and the unit that it is held out with, both numbered from 0."""
    classes = np.unique(strata, return_inverse=True)[1]
    return classes, np.arange(len(strata)) if groups is None else np.unique(groups, return_inverse=True)[1]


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
