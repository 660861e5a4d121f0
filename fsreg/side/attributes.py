"""`side=attributes`: a table of numbers and categories about each feature."""

import collections
import re

import numpy as np
from scipy import sparse

from fsreg.data.reading.cells import NOT_AVAILABLE, examples, folded, numbers
from fsreg.errors import FsregError
from fsreg.side.configs import AttributesConfig
from fsreg.side.feature_table import FeatureTable, TableSource
from fsreg.side.info import SideInfo
from fsreg.side.matching import indicator, matched

_P = re.compile(r"(?<![a-z])([pq][-_. ]?(val(ue)?s?|adj)?|adj[-_. ]?p|fdr)(?![a-z])", re.I)
# A bare logP is a molecule's partition coefficient.
_LOG_P = re.compile(r"log\d*[-_. (]*p[-_. ]?(val|adj)|log(it|10).*(?<![a-z])p(?![a-z])", re.I)


class AttributeSource(TableSource[AttributesConfig]):
    def look_up(self, names: tuple[str, ...]) -> SideInfo:
        table, links = self.table(names), self.links(names)
        self.coverage.report(names, matched(links), table.labels)
        ignored = {table.column(name, "side.ignore") for name in self.config.ignore}
        forced = {table.column(name, "side.categorical") for name in self.config.categorical}
        columns = sorted(table.columns.keys() - ignored)
        categorical = [c for c in columns if c in forced or c in table.text_columns]
        numeric = [c for c in columns if c not in categorical]
        self.coverage.note(
            f"categories: {examples(categorical, 12) or 'none'}; numbers: {examples(numeric) or 'none'}."
        )

        if p_values := [name for name in numeric if _looks_like_p_values(table, name)]:
            self.coverage.warn(
                f"{examples(p_values)} may hold p-values, and side=attributes only links features whose values are "
                "alike. To use them as evidence of which features matter, write side=relevance."
            )

        sets, set_names = _categories(table, links, categorical)
        if alike := _spelt_alike(set_names):
            self.coverage.warn(
                f"{examples(alike)} count as different categories. If they are one, spell it one way."
            )
        vectors, has_numbers = _standardised(table, links, numeric)
        known = matched(sets) | has_numbers
        if not known.any():
            raise FsregError(f"No column of {table.path} differs between the features.")
        return SideInfo(
            known,
            vectors if vectors.shape[1] else None,
            "euclidean",
            sets=sets if set_names else None,
            set_names=set_names,
        )


def _looks_like_p_values(table: FeatureTable, column: str) -> bool:
    """Judge by the column's name or, for values from 0 to 1, by their distribution."""
    values, _ = numbers(table.columns[column], table.decimal)
    values = values[np.isfinite(values)]
    is_probability = bool(len(values) and values.min() >= 0 and values.max() <= 1)
    if _LOG_P.search(column) or (is_probability and _P.search(column)):
        return True
    if not is_probability or len(np.unique(values)) < 50:
        return False
    # Null p-values are uniform, and the others add to the low end. Shares such as GC content have a hump.
    lowest, *others = np.histogram(values, 3, (0, 1))[0]
    return bool(lowest > 0.7 * max(others) and min(others) > 0.5 * max(others))


def _categories(
    table: FeatureTable, links: sparse.csr_array, columns: list[str]
) -> tuple[sparse.csr_array, tuple[str, ...]]:
    """A set for each value of each column, named `column=value`."""
    members = [
        (row, f"{column}={cell}")
        for column in columns
        for row, cell in enumerate(table.columns[column])
        if cell not in NOT_AVAILABLE
    ]
    set_names, which = np.unique(np.array([name for _, name in members], dtype=object), return_inverse=True)
    sets = (links @ indicator([row for row, _ in members], which, (len(table.labels), len(set_names)))).sign()
    used = np.unique(sets.indices)
    return sets[:, used].sorted_indices(), tuple(set_names[used])


def _spelt_alike(set_names: tuple[str, ...]) -> list[str]:
    """Names that differ only in case or spacing. They are not merged: `Aa` and `AA` may be two genotypes."""
    spellings = collections.defaultdict(list)
    for name in set_names:
        spellings[folded(name).rstrip(".")].append(name)
    return [name for names in spellings.values() if len(names) > 1 for name in names]


def _standardised(
    table: FeatureTable, links: sparse.csr_array, columns: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the standardised columns, with 0 for a missing value, and a mask of the features with a value."""
    standardised, has_numbers = [np.empty((links.shape[0], 0))], np.zeros(links.shape[0], dtype=bool)
    for column in columns:
        values = table.numbers(column, "Fix the cell, or name the column in side.categorical or side.ignore")
        counts = links @ ~np.isnan(values)
        given = counts > 0
        values = (links @ np.nan_to_num(values)) / np.maximum(counts, 1)
        # Sorted, so that rounding does not depend on the order of the features.
        present = np.sort(values[given])
        if len(present) and present[0] < present[-1]:
            standardised.append(given * (values - present.mean()) / present.std())
            has_numbers |= given
    return np.column_stack(standardised).astype(np.float32), has_numbers
