"""Tables in text files: CSV, TSV and their relatives."""

import contextlib
import csv
import io
import itertools
from collections import deque
from collections.abc import Iterator
from typing import TextIO

import numpy as np

from fsreg.data.reading.files import open_text
from fsreg.data.reading.quick import parse_lines
from fsreg.data.reading.records import (
    BLOCK_CHARACTERS,
    HEAD_ROWS,
    Block,
    Dialect,
    Grid,
    Record,
    header_position,
    usual_width,
)
from fsreg.errors import FsregError

# In order of precedence: a file that splits evenly at semicolons and at commas has decimal commas.
SEPARATORS = ("\t", ";", ",", "|", " ")
# A quotation mark that is never closed would otherwise take the rest of the file into one cell.
MOST_CELL_CHARACTERS = 64_000_000


class Lines:
    """The lines of a stream, counted, with a way to put some back."""

    def __init__(self, stream: TextIO) -> None:
        self.stream, self.count = stream, 0
        self.waiting: deque[str] = deque()

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> str:
        line = self.waiting.popleft() if self.waiting else next(self.stream)
        self.count += 1
        return line

    def take(self, most: int) -> list[str]:
        taken, size = [], 0
        for line in self:
            taken.append(line)
            size += len(line)
            if len(taken) == most or size > BLOCK_CHARACTERS:
                break
        return taken

    def put_back(self, lines: list[str]) -> None:
        self.waiting.extendleft(reversed(lines))
        self.count -= len(lines)


class Delimited(Grid):
    unit = "line"

    def __init__(self, path: str, dialect: Dialect) -> None:
        super().__init__(path, dialect)
        with open_text(path, dialect.encoding) as stream:
            lines = Lines(stream)
            top = lines.take(HEAD_ROWS)
            # Documents of many lines each need a longer look.
            if any(line.count('"') % 2 for line in top):
                top += lines.take(50 * HEAD_ROWS)
        if top and top[0].count("\0") > len(top[0]) // 4:
            raise FsregError(f"{path} is not a text table. Save it as CSV in UTF-8, xlsx or Parquet.")
        self.separator = dialect.separator or _separator(top, dialect)
        self.find_header(_loosely_split(top, self.separator))

    @contextlib.contextmanager
    def _lines(self) -> Iterator[Lines]:
        with open_text(self.path, self.dialect.encoding) as stream:
            lines = Lines(stream)
            deque(itertools.islice(lines, self.start), maxlen=0)
            yield lines

    def records(self) -> Iterator[Record]:
        with self._lines() as lines:
            yield from self._records(lines)

    def _records(self, lines: Lines, last: float = np.inf) -> Iterator[Record]:
        while lines.count < last and (line := next(lines, None)) is not None:
            row = lines.count
            split = self._quoted(line, lines) if '"' in line else _split(line, self.separator)
            if (cells := self.fitted(row, split)) is not None:
                yield row, cells

    def _quoted(self, line: str, lines: Lines) -> list[str]:
        """A record that holds quotation marks. Tab-separated text is often written without quoting."""
        row, further, width = lines.count, [], len(self.header)

        def continued() -> Iterator[str]:
            yield line
            for more in lines:
                further.append(more)
                yield more

        def is_whole_row(text: str) -> bool:
            return len(_split(text, self.separator)) == width

        may_be_plain = self.separator in ("\t", "\n") and is_whole_row(line)
        try:
            with _long_cells():
                cells = next(_reader(continued(), self.separator, strict=True))
            swallowed_rows = bool(further) and width > 1 and all(map(is_whole_row, further))
            if not (may_be_plain and (swallowed_rows or len(cells) != width)):
                return cells
        except csv.Error:
            if not further and not may_be_plain:
                # Such as a space after the closing mark. The count of cells is still checked.
                return _loosely_split([line], self.separator)[0][1]
            if not may_be_plain:
                raise FsregError(
                    f"{self.path}, line {row} opens a quotation mark that is not properly closed. "
                    'Close it, and write a quotation mark inside a quoted cell as "".'
                ) from None
        lines.put_back(further)
        return _split(line, self.separator)

    def blocks(self, numeric: list[int], literal: list[int], rows: int | None = None) -> Iterator[Block]:
        layout = (self.separator, self.decimal, len(self.header), numeric, literal)
        with self._lines() as lines:
            while taken := lines.take(self.block_rows(rows)):
                last = lines.count
                if numeric and (parsed := parse_lines("".join(taken), *layout)):
                    yield Block(np.arange(last - len(taken), last) + 1, *parsed)
                    continue
                lines.put_back(taken)
                if records := list(self._records(lines, last)):
                    yield self.block(records, numeric, literal)


@contextlib.contextmanager
def _long_cells() -> Iterator[None]:
    """The csv module's limit on a cell is global, and shorter than some documents."""
    before = csv.field_size_limit(MOST_CELL_CHARACTERS)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _reader(lines: Iterator[str], separator: str, strict: bool) -> "csv._reader":  # type: ignore[name-defined]
    # A file of one column is split at a character that no text holds.
    delimiter = "\uffff" if separator == "\n" else separator
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _split(line: str, separator: str) -> list[str]:
    cells = line.removesuffix("\n").split(separator)
    return [cell for cell in cells if cell] if separator == " " else cells


def _loosely_split(lines: list[str], separator: str) -> list[Record]:
    """The first records, each numbered by its last line."""
    if not any('"' in line for line in lines):
        return [(i + 1, _split(line, separator)) for i, line in enumerate(lines[:HEAD_ROWS])]
    with _long_cells():
        reader = _reader(io.StringIO("".join(lines)), separator, strict=False)
        return [(reader.line_num, cells) for cells in itertools.islice(reader, HEAD_ROWS)]


def _separator(lines: list[str], dialect: Dialect) -> str:
    """The one that gives expected names and the most even rows; a line end for a file of one column."""
    first = next((line.strip().strip('"') for line in lines if line.strip()), "")
    if dialect.recognises([first]):
        return "\n"
    scores: dict[str, tuple[bool, float]] = {}
    for separator in (s for s in SEPARATORS if any(s in line for line in lines)):
        rows = [cells for _, cells in _loosely_split(lines, separator) if "".join(cells).strip()]
        if not rows:
            continue
        width, count = usual_width(rows)
        header = rows[header_position(rows, dialect)]
        named = len(header) > 1 and dialect.recognises(header) > 0
        # Spaces are in titles, names and sentences too, so they separate only where nothing else does.
        if separator == " " and (scores or count < len(rows) - 1):
            continue
        if named or (width > 1 and 2 * count >= len(rows)):
            scores[separator] = (named and separator != " ", count / len(rows))
    return max(scores, key=scores.__getitem__, default="\n")
