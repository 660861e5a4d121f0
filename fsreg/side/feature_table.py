"""A table with one row for each feature: attributes, positions or descriptions."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from scipy import sparse

from fsreg.data.reading.cells import examples, numbers, require_column, require_distinct, shortened
from fsreg.data.reading.records import Dialect
from fsreg.data.reading.tables import open_table, read_cells
from fsreg.errors import FsregError
from fsreg.side.configs import TableConfig
from fsreg.side.headings import counts_up, is_name_heading, mostly_words
from fsreg.side.matching import Matcher
from fsreg.side.named import NamedSource

if TYPE_CHECKING:
    import pandas as pd

Config = TypeVar("Config", bound=TableConfig)


@dataclass(frozen=True)
class FeatureTable:
    path: str
    #: The names. They are sorted, so that results do not depend on the order of the file's rows.
    labels: list[str]
    lines: np.ndarray
    #: The other columns, as text.
    columns: dict[str, np.ndarray]
    decimal: str
    #: The column that held the names.
    id: str = ""

    @functools.cached_property
    def text_columns(self) -> list[str]:
        return [name for name, cells in self.columns.items() if mostly_words(cells, self.decimal)]

    def column(self, name: str, key: str) -> str:
        return require_column(name, list(self.columns), key, self.path)

    def one_column(self, name: str | None, candidates: list[str], what: str) -> str:
        """Return the column that `side.column` names, or else the only candidate."""
        if name:
            return self.column(name, "side.column")
        if len(candidates) != 1:
            raise FsregError(
                f"Name the column of {what} in {self.path} with side.column: {examples(self.columns)}."
            )
        return candidates[0]

    def numbers(self, column: str, fix: str = "Fix the cell") -> np.ndarray:
        """Parse a column as numbers, with NaN for an empty cell."""
        values, words = numbers(self.columns[column], self.decimal)
        self.refuse(column, words | np.isinf(values), fix)
        return values

    def refuse(self, column: str, faulty: np.ndarray, fix: str) -> None:
        """Raise for the first of these cells, which is not a number."""
        for row in np.flatnonzero(faulty)[:1]:
            cell = shortened(self.columns[column][row])
            raise FsregError(
                f"{self.path}, line {self.lines[row]}, column {column!r}: {cell!r} is not a number. {fix}."
            )


def read_feature_table(
    config: TableConfig, matcher: Matcher, names: Sequence[str], expected: Sequence[str] = ()
) -> FeatureTable:
    """Read the table. The features' `names` show whether it has a header, and which column holds the names."""
    path, keys = config.file, matcher.keys(names)
    expected = (*expected, config.id) if config.id else tuple(expected)
    first = open_table(path, Dialect(expected=expected)).header[0]
    has_header = bool(config.id) or is_name_heading(first) or matcher.key(first) not in keys
    frame = read_cells(path, header=has_header, expected=expected)
    if not has_header:
        frame.columns = [f"column {at + 1}" for at in frame.columns]
    if frame.shape[1] < 2 or frame.empty:
        raise FsregError(f"{path} needs a row for each feature: its name, then at least one more column.")
    ranked = sorted(frame.columns, key=lambda name: name == "" and counts_up(frame[name].tolist()))
    hits = {name: len(keys.intersection(map(matcher.key, frame[name]))) for name in ranked}
    found = next(name for name in ranked if 2 * hits[name] >= max(hits.values()))
    return feature_table(path, frame, config.id or found)


def feature_table(path: str, frame: "pd.DataFrame", id_column: str) -> FeatureTable:
    """Build the table from the result of `read_cells`."""
    columns = {name: frame[name].to_numpy() for name in frame.columns}
    id_column = require_column(id_column, list(columns), "side.id", path)
    labels = columns.pop(id_column)
    columns.pop("", None)

    # Exact duplicates of a row are dropped.
    rows = {
        (label, *cells): row
        for row, (label, *cells) in enumerate(zip(labels, *columns.values(), strict=True))
    }
    order = [rows[content] for content in sorted(rows) if content[0]]
    columns = {name: cells[order] for name, cells in columns.items()}
    return FeatureTable(
        path,
        labels[order].tolist(),
        frame.index.to_numpy()[order],
        columns,
        frame.attrs["decimal"],
        id_column,
    )


class TableSource(NamedSource[Config]):
    """A source that reads a `FeatureTable` once and keeps it."""

    _table: FeatureTable | None = None

    def table(self, names: Sequence[str]) -> FeatureTable:
        if self._table is None:
            self._table = read_feature_table(self.config, self.matcher, names)
        return self._table

    def links(self, names: Sequence[str]) -> sparse.csr_array:
        """Return the matches between the features and the table's rows."""
        labels = self.table(names).labels
        links = self.matcher.links(names, labels, exact_first=True)
        require_distinct([labels[row] for row in np.unique(links.indices)], "row named", self.config.file)
        return links
