"""Match the features' names with the labels in a file of side-information."""

import collections
import functools
import re
from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from fsreg.data.reading.cells import clean, require_distinct
from fsreg.side.configs import FileConfig
from fsreg.side.mapping import read_mapping

# The options that make matching looser, in the order in which they are applied.
NORMALISERS: dict[str, Callable[[str], str]] = {
    "drop_versions": functools.partial(re.compile(r"(?<=\w)\.\d+$").sub, ""),
    "fold_punctuation": functools.partial(re.compile(r"[\W_]+").sub, "_"),
    "fold_case": str.casefold,
}


def indicator(
    rows: Sequence[int] | np.ndarray, columns: Sequence[int] | np.ndarray, shape: tuple[int, int]
) -> sparse.csr_array:
    """Return a matrix with 1 at each (row, column), even if the pair is listed several times."""
    at = np.asarray(rows, dtype=np.int32), np.asarray(columns, dtype=np.int32)
    return sparse.csr_array((np.ones(len(rows), dtype=np.float32), at), shape=shape).sign()


class Matcher:
    """Compares names under a source's options, such as `mapping` and `fold_case`."""

    def __init__(self, config: FileConfig) -> None:
        self.config = config
        self._normalisers = [step for option, step in NORMALISERS.items() if getattr(config, option)]
        self._mapping: dict[str, list[str]] | None = None
        #: Shorter names, such as `ESR1` for `ESR1_rnaseq`. One is used where the whole name matches nothing.
        self.stems: dict[str, str] = {}

    def key(self, name: str) -> str:
        """Normalise a name. Two names match if their keys are equal."""
        name = clean(name)
        for normalise in self._normalisers:
            name = normalise(name)
        return name

    def aliases(self, names: Sequence[str]) -> list[list[str]]:
        """Return each feature's names in the file: those that the mapping gives, or else its own or its stem."""
        stems = [self.stems.get(name, name) for name in names]
        if not self.config.mapping:
            return [[stem] for stem in stems]
        if self._mapping is None:
            self._mapping = read_mapping(self.config, set(map(self.key, (*names, *stems))), self.key)
        return [
            self._mapping.get(self.key(name)) or self._mapping.get(self.key(stem), [stem])
            for name, stem in zip(names, stems, strict=True)
        ]

    def keys(self, names: Sequence[str]) -> set[str]:
        """Return the keys of the labels that would match one of these features."""
        whole = {self.key(name) for name in names if name in self.stems}
        return whole | {self.key(alias) for aliases in self.aliases(names) for alias in aliases}

    def links(
        self, names: Sequence[str], labels: Sequence[str], exact_first: bool = False
    ) -> sparse.csr_array:
        """Return a names x labels matrix of matches. With `exact_first`, an exact match excludes looser ones."""
        require_distinct(names, "feature named", "The data")
        by_key = collections.defaultdict(list)
        for column, label in enumerate(labels):
            by_key[self.key(label)].append(column)
        rows, columns = [], []
        for row, (name, aliases) in enumerate(zip(names, self.aliases(names), strict=True)):
            for alias in [name] if name in self.stems and self.key(name) in by_key else aliases:
                found = by_key.get(self.key(alias), [])
                if exact_first and len(found) > 1:
                    found = [column for column in found if labels[column] == alias] or found
                rows += [row] * len(found)
                columns += found
        return indicator(rows, columns, (len(names), len(labels)))


def matched(links: sparse.csr_array) -> np.ndarray:
    """Return a mask of the rows that have an entry."""
    return np.diff(links.indptr) > 0


def mean_rows(links: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """Average the rows of `values` that each feature matches. A feature with no match gets zeros."""
    means = (links @ values).astype(values.dtype, copy=False)
    means /= np.maximum(np.diff(links.indptr), 1)[:, None]
    return means
