"""Matching the features' names with the labels in a file of side-information."""

import collections
import functools
import re
from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from fsreg.data.reading.cells import clean, require_distinct
from fsreg.side.configs import FileConfig
from fsreg.side.mapping import read_mapping

# Each option that loosens the match, in the order in which they apply.
FOLDS: dict[str, Callable[[str], str]] = {
    "drop_versions": functools.partial(re.compile(r"(?<=\w)\.\d+$").sub, ""),
    "fold_punctuation": functools.partial(re.compile(r"[\W_]+").sub, "_"),
    "fold_case": str.casefold,
}


def indicator(
    rows: Sequence[int] | np.ndarray, columns: Sequence[int] | np.ndarray, shape: tuple[int, int]
) -> sparse.csr_array:
    """1 at each (row, column), however often it is listed."""
    at = np.asarray(rows, dtype=np.int32), np.asarray(columns, dtype=np.int32)
    return sparse.csr_array((np.ones(len(rows), dtype=np.float32), at), shape=shape).sign()


class Matcher:
    def __init__(self, config: FileConfig) -> None:
        self.config = config
        self._folds = [fold for option, fold in FOLDS.items() if getattr(config, option)]
        self._mapping: dict[str, list[str]] | None = None

    def key(self, name: str) -> str:
        """What must be equal for two names to match."""
        name = clean(name)
        for fold in self._folds:
            name = fold(name)
        return name

    def aliases(self, names: Sequence[str]) -> list[list[str]]:
        """What each feature is called in the file: what the mapping says, or else its own name."""
        if not self.config.mapping:
            return [[name] for name in names]
        if self._mapping is None:
            self._mapping = read_mapping(self.config, {self.key(name) for name in names}, self.key)
        return [self._mapping.get(self.key(name), [name]) for name in names]

    def keys(self, names: Sequence[str]) -> set[str]:
        """The keys of the labels that would match one of these features."""
        return {self.key(alias) for aliases in self.aliases(names) for alias in aliases}

    def links(
        self, names: Sequence[str], labels: Sequence[str], exact_first: bool = False
    ) -> sparse.csr_array:
        """names x labels, 1 where they match. With `exact_first`, an exact match is the only one."""
        require_distinct(names, "feature named", "The data")
        by_key = collections.defaultdict(list)
        for column, label in enumerate(labels):
            by_key[self.key(label)].append(column)
        rows, columns = [], []
        for row, aliases in enumerate(self.aliases(names)):
            for alias in aliases:
                found = by_key.get(self.key(alias), [])
                if exact_first and len(found) > 1:
                    found = [column for column in found if labels[column] == alias] or found
                rows += [row] * len(found)
                columns += found
        return indicator(rows, columns, (len(names), len(labels)))


def matched(links: sparse.csr_array) -> np.ndarray:
    return np.diff(links.indptr) > 0


def mean_rows(links: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """For each feature, the mean of the rows that it matches; zeros where there is none."""
    means = (links @ values).astype(values.dtype, copy=False)
    means /= np.maximum(np.diff(links.indptr), 1)[:, None]
    return means
