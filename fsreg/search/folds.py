"""The inner folds, on which candidates are compared."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from fsreg.data.dataset import Matrix
from fsreg.data.targets import splits
from fsreg.registry import AUTO
from fsreg.settings import Settings

# Inner folds are repeated until about this many predictions have been made, which steadies a choice on few rows.
WANTED_PREDICTIONS, MOST_REPEATS = 150, 3


@dataclass(frozen=True, eq=False)
class Fold:
    train: np.ndarray
    held: np.ndarray


class InnerSplits:
    def __init__(self, X: Matrix, strata: np.ndarray, groups: np.ndarray | None, settings: Settings) -> None:
        self._X, self._strata, self._given_groups, self._settings = X, strata, groups, settings

    @functools.cached_property
    def folds(self) -> list[Fold]:
        n, count, repeats = len(self._strata), self._settings.search.folds, 1
        if isinstance(count, str):
            count = 5 if n <= 1000 else 3 if n <= 2500 else 1
            repeats = min(math.ceil(WANTED_PREDICTIONS / n), MOST_REPEATS)
        if count == 1:
            return [self.validation]
        parts = splits.folds(self._strata, self.groups, count, repeats, self._settings.seed)
        return [Fold(*part) for part in parts]

    @functools.cached_property
    def validation(self) -> Fold:
        share = self._settings.validation.share
        return Fold(*splits.holdout(self._strata, self.groups, share, self._settings.seed))

    @functools.cached_property
    def groups(self) -> np.ndarray | None:
        """Rows that are held out together. In wide data identical rows are copies, so they count as a group."""
        n, d = self._X.shape
        if self._given_groups is not None or d <= n or self._settings.search.folds != AUTO:
            return self._given_groups
        copies = splits.first_copies(self._X)
        return copies if n / 2 < len(np.unique(copies)) < n else None

    def thinned(self, fold: Fold, n_rows: int) -> Fold:
        """The fold with about `n_rows` of its training rows, from every stratum."""
        kept, _ = splits.holdout(
            self._strata[fold.train], None, 1 - n_rows / len(fold.train), self._settings.seed
        )
        return Fold(fold.train[kept], fold.held)
