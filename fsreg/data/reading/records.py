"""What every format of table has in common: a header, then numbered rows that are read in blocks."""

import functools
import itertools
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from fsreg.data.reading.cells import clean, decimal_mark, folded, number, numbers, shortened
from fsreg.errors import FsregError

logger = logging.getLogger(__name__)

#: A row's number in its file, counted from 1, and its cells.
Record: TypeAlias = tuple[int, list[str]]

# The rows from which a table's layout and the types of its columns are judged.
HEAD_ROWS = 60
MOST_TITLE_ROWS = 30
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
    #: Whether a row of separators alone counts, as an empty document does.
    empty_rows: bool = False
    #: Names that the header may hold, which tell it from title rows.
    expected: tuple[str, ...] = ()

    @functools.cached_property
    def _folded(self) -> frozenset[str]:
        return frozenset(folded(name) for name in self.expected if name)

    def recognises(self, cells: Sequence[str]) -> int:
        """How many expected names are among the cells; of a very wide row, among those near its ends."""
        looked_at = cells if len(cells) <= 400 else [*cells[:200], *cells[-200:]]
        return len(self._folded.intersection(map(folded, looked_at))) if self.expected and self.header else 0


@dataclass(frozen=True)
class Block:
    """Consecutive rows: their numbers in the file, the numeric columns, and the literal ones."""

    rows: np.ndarray
    numbers: np.ndarray
    cells: np.ndarray


class Table:
    """A format supplies `header` and `records`, and may have a faster `blocks`."""

    #: An unnamed column is "".
    header: list[str]
    separator = ""
    #: What messages call a record.
    unit = "row"
    #: A row that had all its separators and no values, and was passed over.
    skipped_row: int | None = None

    def __init__(self, path: str, dialect: Dialect) -> None:
        self.path, self.dialect = path, dialect

    def records(self) -> Iterator[Record]:
        """The rows under the header, each as wide as it."""
        raise NotImplementedError

    @functools.cached_property
    def head(self) -> np.ndarray:
        rows = [cells for _, cells in itertools.islice(self.records(), HEAD_ROWS)]
        return np.array(rows, dtype=object).reshape(len(rows), len(self.header))

    @functools.cached_property
    def decimal(self) -> str:
        step = self.head.size // 20_000 + 1
        return self.dialect.decimal or decimal_mark(self.head.ravel()[::step], self.separator)

    def block_rows(self, rows: int | None) -> int:
        return max(1, min(rows or BLOCK_CELLS, BLOCK_CELLS // len(self.header)))

    def blocks(self, numeric: list[int], literal: list[int], rows: int | None = None) -> Iterator[Block]:
        """The columns at these positions, at most `rows` rows at a time. Empty numeric cells are NaN."""
        records, size = self.records(), self.block_rows(rows)
        while batch := list(itertools.islice(records, size)):
            yield self.block(batch, numeric, literal)

    def block(self, records: list[Record], numeric: list[int], literal: list[int]) -> Block:
        rows = np.array([row for row, _ in records])
        cells = np.array([cells for _, cells in records], dtype=object)
        names = [self.header[i] for i in numeric]
        return Block(rows, self.to_numbers(cells[:, numeric], rows, names), cells[:, literal])

    def to_numbers(self, cells: np.ndarray, rows: np.ndarray, names: Sequence[str]) -> np.ndarray:
        values, words = numbers(cells, self.decimal)
        for i, j in np.argwhere(words | np.isinf(values))[:1]:
            raise self.not_a_number(rows[i], names[j], cells[i, j])
        return values

    def place(self, row: int, column: str) -> str:
        return f"{self.path}, {self.unit} {row}, column {column!r}"

    def places(self, rows: np.ndarray) -> Callable[[int, str], str]:
        """`place` by position among these rows."""
        return lambda i, column: self.place(rows[i], column)

    def not_a_number(self, row: int, column: str, cell: str) -> FsregError:
        other, name = (",", "comma") if self.decimal == "." else (".", "point")
        if number(cell, self.decimal) is not None:
            fix = "is not a finite number. Fix the cell, or empty it"
        elif number(cell, other) is not None:
            fix = f"is ambiguous. Remove any thousands separators, or set data.decimal={name}"
        elif number(re.sub(r"[\s.,']", "", cell)) is not None:
            fix = "is not a plain number. Remove any thousands separators, or name the column in data.ignore"
        else:
            fix = "is not a number. Fix the cell, or name the column in data.categorical or data.ignore"
        return FsregError(f"{self.place(row, column)}: {shortened(cell)!r} {fix}.")


class Grid(Table):
    """A table as people lay it out: maybe under a title, with empty rows and trailing separators."""

    #: The number of the last row before the data.
    start: int

    def find_header(self, top: list[Record]) -> None:
        top = [(row, cells) for row, cells in top if extent(cells)]
        if not top:
            raise FsregError(f"{self.path} is empty.")
        at = header_position([cells for _, cells in top], self.dialect)
        row, cells = top[at]
        if at:
            logger.info("%s: what stands above %s %s is taken as a title.", self.path, self.unit, row)
        below = [cells for _, cells in top[at + 1 :]]
        if not self.dialect.header:
            width = max(extent(cells) for cells in (cells, *below))
            self.start, self.header = row - 1, [f"x{i}" for i in range(width)]
            return
        self.start, self.header = row, [clean(cell) for cell in cells[: extent(cells)]]
        if _has_row_names(cells, below):
            self.header.insert(0, "")

    def fitted(self, row: int, cells: list[str]) -> list[str] | None:
        """The cells under the header's columns, or None for an empty row."""
        width = len(self.header)
        if len(cells) == width and cells[0].strip():
            return cells
        used = extent(cells)
        if not used:
            # In a file of one column an empty line is an empty document, and has its prediction.
            if width == 1 or (self.dialect.empty_rows and len(cells) >= width):
                return [""] * width
            if len(cells) >= width:
                self.skipped_row = self.skipped_row or row
            return None
        if used > width or len(cells) < width:
            raise FsregError(
                f"{self.path}, {self.unit} {row} has {used if used > width else len(cells)} cells, but the "
                f"table has {width} columns. Fix it, and quote any cell that holds the separator."
            )
        return cells[:width]


def extent(cells: Sequence[str]) -> int:
    """The number of cells up to the last that is not empty."""
    used = len(cells)
    while used and not cells[used - 1].strip():
        used -= 1
    return used


def usual_width(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of cells (of those that tie, the greatest), and how many rows have it."""
    return max(Counter(map(len, rows)).items(), key=lambda item: item[::-1])


def header_position(rows: list[list[str]], dialect: Dialect) -> int:
    """The row that names the most expected columns or, failing that, the first too full to be a title."""
    extents = sorted(extent(cells) for cells in rows)
    width = extents[len(extents) * 3 // 4]

    def filled(cells: list[str]) -> int:
        # The first cell counts even if it is empty, as it is above an index.
        return sum(bool(cell.strip()) for cell in cells[1:]) + 1

    named = [dialect.recognises(cells) for cells in rows[:MOST_TITLE_ROWS]]
    named = [
        count if count and 2 * filled(cells) >= width else 0
        for count, cells in zip(named, rows, strict=False)
    ]
    if any(named):
        return named.index(max(named))
    for at, cells in enumerate(rows):
        if cells[0].startswith("#") and extent(cells) < width:
            continue
        if dialect.header and len(cells) > 1 and _has_row_names(cells, rows[at + 1 :]):
            if not _is_title(cells, rows[at + 1 :]):
                return at
        elif dialect.header:
            if extent(cells) >= width and 2 * filled(cells) > width:
                return at
        # Without a header, a row that is one cell short is more likely faulty than a title, and is reported.
        elif len(cells) >= width - 1 and (filled(cells) > 1 or width == 1):
            return at
    return 0


def _is_title(cells: list[str], below: list[list[str]]) -> bool:
    """A row one cell short is a title if it reads as a sentence, or if the next row looks like the header."""
    has_numbers = [any(number(cell) is not None for cell in row[1:20] if cell) for row in below[:2]]
    return any(cell.startswith(" ") for cell in cells) or has_numbers == [False, True]


def _has_row_names(header: list[str], below: list[list[str]]) -> bool:
    """R's `write.table` gives the column of row names no cell in the header."""
    width = len(header) + 1
    return (
        bool(below)
        and 2 * sum(len(cells) == width for cells in below) > len(below)
        and len(below[0]) == width
        and 2 * sum(extent(cells) == width for cells in below) >= len(below)
        and len({cells[0] for cells in below}) == len(below)
    )
