"""What every format of table has in common: a header, then numbered rows that are read in blocks."""

import functools
import itertools
import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from fsreg.data.configs import MAX_DENSE_CELLS
from fsreg.data.reading.cells import decimal_mark, folded, number, numbers, setting, shortened
from fsreg.errors import FsregError

#: A row's number in its file, counted from 1, and its cells.
Record: TypeAlias = tuple[int, list[str]]

# A table's layout and the types of its columns are guessed from this many rows.
HEAD_ROWS = 60
BLOCK_CELLS = 1_000_000
BLOCK_CHARACTERS = 16_000_000


@dataclass(frozen=True)
class Dialect:
    """What the caller knows about a file. The rest is worked out from its first rows."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header: bool = True
    #: Whether to keep a row that has only separators. In text data, such a row is an empty document.
    empty_rows: bool = False
    #: Column names that the caller expects. They help to tell the header from title rows.
    expected: tuple[str, ...] = ()
    #: Whether the table must have row names and another column, so that a header of one cell is R's.
    has_row_names: bool = False
    #: Cells to read as empty.
    missing: frozenset[str] = frozenset()

    @functools.cached_property
    def _folded(self) -> frozenset[str]:
        return frozenset(folded(name) for name in self.expected if name)

    def count_expected(self, cells: Sequence[str]) -> int:
        """Count the expected names among the cells. In a very wide row, only both ends are searched."""
        looked_at = cells if len(cells) <= 400 else [*cells[:200], *cells[-200:]]
        return len(self._folded.intersection(map(folded, looked_at))) if self.expected and self.header else 0


@dataclass(frozen=True)
class Block:
    """Consecutive rows: their numbers in the file, their numeric columns, and their columns kept as text."""

    rows: np.ndarray
    numbers: np.ndarray
    cells: np.ndarray


class Table:
    """Base class of the formats. A subclass sets `header`, implements `records`, and may speed up `blocks`."""

    #: An unnamed column is "".
    header: list[str]
    separator = ""
    #: What messages call a record.
    unit = "row"
    #: The first row that was skipped because it had separators but no values.
    skipped_row: int | None = None
    #: Whether the format always has a row for each feature. It may then say how many columns after the first
    #: describe the features, and have named rows that describe the samples, which `records` leaves out.
    has_features_in_rows = False
    annotation_columns = 0
    sample_annotations: Mapping[str, Record] = {}
    #: Columns of the file that are not in `header`. `data.ignore` may name them.
    dropped_columns: Sequence[str] = ()
    #: The keys of `data` that could fix a cell that is not a number, with their current values.
    fixes: Mapping[str, Sequence[str]] = {}

    def __init__(self, path: str, dialect: Dialect) -> None:
        self.path, self.dialect = path, dialect

    def records(self) -> Iterator[Record]:
        """Yield the rows below the header, with one cell for each column."""
        raise NotImplementedError

    def records_for(self, needed: Container[int]) -> Iterator[Record]:
        """Yield `records` for a caller that uses only these columns. A format may tolerate faults in the others."""
        return self.records()

    @functools.cached_property
    def head(self) -> np.ndarray:
        rows = [cells for _, cells in itertools.islice(self.records_for(()), HEAD_ROWS)]
        return np.array(rows, dtype=object).reshape(len(rows), len(self.header))

    @functools.cached_property
    def decimal(self) -> str:
        step = self.head.size // 20_000 + 1
        return self.dialect.decimal or decimal_mark(self.head.ravel()[::step], self.separator)

    def blanked(self, cells: list[str]) -> list[str]:
        """Empty the cells that the user declared missing."""
        missing = self.dialect.missing
        return ["" if cell.strip() in missing else cell for cell in cells] if missing else cells

    def block_rows(self, rows: int | None) -> int:
        return max(1, min(rows or BLOCK_CELLS, BLOCK_CELLS // len(self.header)))

    def blocks(self, numeric: list[int], literal: list[int], rows: int | None = None) -> Iterator[Block]:
        """Yield the columns at these positions, at most `rows` rows at a time. Empty numeric cells are NaN."""
        records, size = self.records_for({*numeric, *literal}), self.block_rows(rows)
        while batch := list(itertools.islice(records, size)):
            yield self.block(batch, numeric, literal)

    def block(self, records: list[Record], numeric: list[int], literal: list[int]) -> Block:
        rows = np.array([row for row, _ in records])
        cells = np.array([cells for _, cells in records], dtype=object)
        names = [self.header[i] for i in numeric]
        return Block(rows, self.to_numbers(cells[:, numeric], rows, names), cells[:, literal])

    def read_all(self, numeric: list[int], literal: list[int]) -> Block:
        """Read all rows as one block. Numbers are float32 if that is exact, as it is for pixels and counts."""
        blocks, size = [], 0
        for block in self.blocks(numeric, literal):
            with np.errstate(over="ignore"):
                narrow = block.numbers.astype(np.float32)
            is_exact = np.array_equal(narrow, block.numbers, equal_nan=True)
            blocks.append(Block(block.rows, narrow if is_exact else block.numbers, block.cells))
            if (size := size + narrow.size) > MAX_DENSE_CELLS:
                raise FsregError(f"{self.path} has over {MAX_DENSE_CELLS:,} cells. Use fewer rows.")
        if not blocks:
            raise FsregError(f"{self.path} has no rows of data.")
        rows, cells = np.concatenate([b.rows for b in blocks]), np.concatenate([b.cells for b in blocks])
        values = np.empty((len(rows), len(numeric)), np.result_type(*{b.numbers.dtype for b in blocks}))
        end = len(rows)
        # Each block is freed as soon as it is copied, so the table is never in memory twice.
        while blocks:
            part = blocks.pop().numbers
            values[end - len(part) : end] = part
            end -= len(part)
        return Block(rows, values, cells)

    def to_numbers(self, cells: np.ndarray, rows: np.ndarray, names: Sequence[str]) -> np.ndarray:
        values, words = numbers(cells, self.decimal)
        for i, j in np.argwhere(words | np.isinf(values))[:1]:
            raise self.not_a_number(rows[i], names[j], cells[i, j])
        return values

    def column_to_numbers(self, cells: np.ndarray, rows: np.ndarray, name: str) -> np.ndarray:
        return self.to_numbers(cells[:, None], rows, [name])[:, 0]

    def place(self, row: int, column: str) -> str:
        return f"{self.path}, {self.unit} {row}, column {column!r}"

    def places(self, rows: np.ndarray) -> Callable[[int, str], str]:
        """Return a version of `place` that takes a position in `rows`."""
        return lambda i, column: self.place(rows[i], column)

    def not_a_number(self, row: int, column: str, cell: str) -> FsregError:
        other, name = (",", "comma") if self.decimal == "." else (".", "point")
        additions = {"missing": cell.strip(), "categorical": column, "ignore": column}
        options = [setting(f"data.{key}", [*values, additions[key]]) for key, values in self.fixes.items()]
        if number(cell, self.decimal) is not None:
            fix = "is not a finite number. Fix the cell, or empty it"
        elif number(cell, other) is not None:
            fix = "is ambiguous. Remove any thousands separators"
            fix += f", or set data.decimal={name}" if self.fixes else " and use one decimal mark"
        elif number(re.sub(r"[\s.,']", "", cell)) is not None:
            fix = "is not a plain number. Remove any thousands separators"
        else:
            fix = f"is not a number. Fix the cell, or {'add ' + ' or '.join(options) if options else 'empty it'}"
        return FsregError(f"{self.place(row, column)}: {shortened(cell)!r} {fix}.")


def take_lines(lines: Iterator[str], count: int) -> list[str]:
    """Take the next `count` lines, or fewer if they are so long that they would use much memory."""
    taken, size = [], 0
    for line in itertools.islice(lines, count):
        taken.append(line)
        if (size := size + len(line)) > BLOCK_CHARACTERS:
            break
    return taken
