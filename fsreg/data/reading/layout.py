"""Finding the header and the rows of a table that a person laid out, in a text file or a spreadsheet."""

import logging
from collections.abc import Sequence

from fsreg.data.reading.cells import clean, number
from fsreg.data.reading.records import Dialect, Record, Table
from fsreg.errors import FsregError

logger = logging.getLogger(__name__)

MAX_TITLE_ROWS = 30


class Grid(Table):
    """A table that may have title rows above it, empty rows, and trailing separators."""

    #: The number of the last row before the data.
    start: int

    def find_header(self, top: list[Record]) -> None:
        top = [(row, cells) for row, cells in top if used_width(cells)]
        if not top:
            raise FsregError(f"{self.path} is empty.")
        at = header_position([cells for _, cells in top], self.dialect)
        row, cells = top[at]
        if at:
            logger.info(
                "%s: the header is %s %s, and everything above it is skipped.", self.path, self.unit, row
            )
        below = [cells for _, cells in top[at + 1 :]]
        if not self.dialect.header:
            width = max(used_width(cells) for cells in (cells, *below))
            self.start, self.header = row - 1, [f"x{i}" for i in range(width)]
            return
        self.start, self.header = row, [clean(cell) for cell in cells[: used_width(cells)]]
        if _has_row_names(cells, below):
            self.header.insert(0, "")

    def aligned(self, row: int, cells: list[str]) -> list[str] | None:
        """Return one cell for each column of the header, or None for an empty row."""
        width = len(self.header)
        if len(cells) == width and cells[0].strip():
            return self.blanked(cells)
        used = used_width(cells)
        if not used:
            # In a file of one column an empty line is an empty document, which gets a prediction too.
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
        return self.blanked(cells[:width])


def used_width(cells: Sequence[str]) -> int:
    """The number of cells up to the last that is not empty."""
    used = len(cells)
    while used and not cells[used - 1].strip():
        used -= 1
    return used


def header_position(rows: list[list[str]], dialect: Dialect) -> int:
    """Choose the row with the most expected names. If none has any, choose the first that is not a title."""
    widths = sorted(used_width(cells) for cells in rows)
    width = widths[len(widths) * 3 // 4]

    def filled(cells: list[str]) -> int:
        # The first cell counts even if it is empty, as it is above an index.
        return sum(bool(cell.strip()) for cell in cells[1:]) + 1

    def count_names(cells: list[str]) -> int:
        if 2 * filled(cells) < width or not dialect.count_expected(cells):
            return 0
        if cells is rows[0]:
            return dialect.count_expected(cells)
        # A cell that recurs in its column is a value, such as the label y, and not a name.
        found = ((j, cell) for j, cell in enumerate(cells) if dialect.count_expected([cell]))
        return sum(sum(row[j : j + 1] == [cell] for row in rows) == 1 for j, cell in found)

    named = [count_names(cells) for cells in rows[:MAX_TITLE_ROWS]]
    if any(named):
        return named.index(max(named))
    for at, cells in enumerate(rows):
        if cells[0].startswith("#") and used_width(cells) < width:
            continue
        below = rows[at + 1 :]
        if dialect.header and (len(cells) > 1 or dialect.has_row_names) and _has_row_names(cells, below):
            if not _is_title(cells, below):
                return at
        elif dialect.header:
            if used_width(cells) >= width and 2 * filled(cells) > width:
                return at
        # Without a header, a row that is one cell short is more likely a mistake than a title. Keep it, to report it.
        elif len(cells) >= width - 1 and (filled(cells) > 1 or width == 1):
            return at
    return 0


def _is_title(cells: list[str], below: list[list[str]]) -> bool:
    """A row one cell short is a title if it reads as a sentence, or if the next row looks like the header."""
    if len(cells) == 1:
        # A header's name is not a number, and is not repeated below it as a label is.
        first, *rest = (row[-1] for row in below)
        return number(first) is None and first not in rest
    has_numbers = [any(number(cell) is not None for cell in row[1:20] if cell) for row in below[:2]]
    return any(cell.startswith(" ") for cell in cells) or has_numbers == [False, True]


def _has_row_names(header: list[str], below: list[list[str]]) -> bool:
    """Detect the output of R's `write.table`, whose header has no cell for the column of row names."""
    width = len(header) + 1
    return (
        bool(below)
        and 2 * sum(len(cells) == width for cells in below) > len(below)
        and len(below[0]) == width
        and 2 * sum(used_width(cells) == width for cells in below) >= len(below)
        and len({cells[0] for cells in below}) == len(below)
    )
