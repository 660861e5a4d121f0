"""Tables in text files: CSV, TSV and their relatives.

The csv module splits quoted rows and pandas parses numbers. `pandas.read_csv` cannot do the whole job: it pads
a short row without an error, reports no line number for a bad cell, and is slow on very wide tables.
"""

import contextlib
import csv
import io
import itertools
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from typing import TextIO

import numpy as np

from fsreg.data.reading.cells import NOT_A_NUMBER
from fsreg.data.reading.files import open_text
from fsreg.data.reading.layout import Grid, header_position
from fsreg.data.reading.records import HEAD_ROWS, Block, Dialect, Record, take_lines
from fsreg.errors import FsregError

# In order of precedence: a file that splits evenly at semicolons and at commas has decimal commas.
SEPARATORS = ("\t", ";", ",", "|", " ")
# A quotation mark that is never closed would otherwise take the rest of the file into one cell.
MAX_CELL_CHARACTERS = 64_000_000


class Lines:
    """Iterates over the lines of a stream and counts them. Lines can be put back, to be read again."""

    def __init__(self, stream: TextIO) -> None:
        self.stream, self.count = stream, 0
        self.waiting: deque[str] = deque()

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> str:
        line = self.waiting.popleft() if self.waiting else next(self.stream)
        self.count += 1
        return line

    def put_back(self, lines: list[str]) -> None:
        self.waiting.extendleft(reversed(lines))
        self.count -= len(lines)


class Delimited(Grid):
    unit = "line"

    def __init__(self, path: str, dialect: Dialect) -> None:
        super().__init__(path, dialect)
        with open_text(path, dialect.encoding) as stream:
            top = take_lines(stream, HEAD_ROWS)
            # If quoted cells span several lines, more lines are needed to see enough rows.
            if any(line.count('"') % 2 for line in top):
                top += take_lines(stream, 50 * HEAD_ROWS)
        if top and top[0].count("\0") > len(top[0]) // 4:
            raise FsregError(f"{path} is not a text table. Save it as CSV in UTF-8, xlsx or Parquet.")
        try:
            self.separator = dialect.separator or _guess_separator(top, dialect)
            self.find_header(_first_records(top, self.separator))
        except csv.Error:
            raise self._too_long(top.index(max(top, key=len)) + 1) from None

    def _too_long(self, row: int) -> FsregError:
        limit = f"the limit of {MAX_CELL_CHARACTERS:,} characters"
        return FsregError(
            f"{self.path}, line {row} has a cell past {limit}. Shorten it, or close its quotation mark."
        )

    @contextlib.contextmanager
    def _data_lines(self) -> Iterator[Lines]:
        with open_text(self.path, self.dialect.encoding) as stream:
            lines = Lines(stream)
            deque(itertools.islice(lines, self.start), maxlen=0)
            yield lines

    def records(self) -> Iterator[Record]:
        with self._data_lines() as lines:
            yield from self._records(lines)

    def _records(self, lines: Lines, last: float = np.inf) -> Iterator[Record]:
        while lines.count < last and (line := next(lines, None)) is not None:
            row = lines.count
            split = self._split_quoted(line, lines) if '"' in line else _split(line, self.separator)
            if (cells := self.aligned(row, split)) is not None:
                yield row, cells

    def _split_quoted(self, line: str, lines: Lines) -> list[str]:
        """Split a record that contains quotation marks, and may continue in `lines`.

        Tab-separated text is often written without quoting. If the marks cannot be quoting, they are kept as text.
        """
        row, following, width = lines.count, [], len(self.header)

        def record_lines() -> Iterator[str]:
            yield line
            for more in lines:
                following.append(more)
                yield more

        def is_whole_row(text: str) -> bool:
            return len(_split(text, self.separator)) == width

        may_be_unquoted = self.separator in ("\t", "\n") and is_whole_row(line)
        try:
            with _csv_reader(record_lines(), self.separator, strict=True) as reader:
                cells = next(reader)
            took_other_rows = bool(following) and width > 1 and all(map(is_whole_row, following))
            if not (may_be_unquoted and (took_other_rows or len(cells) != width)):
                return cells
        except csv.Error as error:
            if "field limit" in str(error) and not may_be_unquoted:
                raise self._too_long(row) from None
            if not following and not may_be_unquoted:
                # A small flaw, such as a space after the closing mark. The number of cells is still checked.
                return _first_records([line], self.separator)[0][1]
            if not may_be_unquoted:
                raise FsregError(
                    f"{self.path}, line {row} opens a quotation mark that is not properly closed. "
                    'Close it, and write a quotation mark inside a quoted cell as "".'
                ) from None
        lines.put_back(following)
        return _split(line, self.separator)

    def blocks(self, numeric: list[int], literal: list[int], rows: int | None = None) -> Iterator[Block]:
        with self._data_lines() as lines:
            while taken := take_lines(lines, self.block_rows(rows)):
                last = lines.count
                if numeric and (parsed := self._parse_quickly("".join(taken), numeric, literal)):
                    yield Block(np.arange(last - len(taken), last) + 1, *parsed)
                    continue
                lines.put_back(taken)
                if records := list(self._records(lines, last)):
                    yield self.block(records, numeric, literal)

    def _parse_quickly(
        self, text: str, numeric: list[int], literal: list[int]
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the numeric and the literal columns, or None unless every line is one valid row.

        No Python object is made for a number, which more than halves the time. pandas gets all the numbers as
        one long column, because it has a fixed cost for each column.
        """
        import pandas as pd

        separator, width, mark = self.separator, len(self.header), re.escape(self.separator)
        text = re.sub(rf'"(?<![^{mark}\n]")([^"{mark}\n]*)"(?![^{mark}\n])', r"\1", text)
        if (
            not separator.isascii()
            or separator in " \n"
            or "\0" in text
            or '"' in text
            or self.dialect.missing
        ):
            return None
        characters = np.frombuffer(text.removesuffix("\n").encode() + b"\n", np.uint8)
        is_line_end = characters == ord("\n")
        cell_ends = np.flatnonzero(is_line_end | (characters == ord(separator)))
        n_rows, lengths = np.count_nonzero(is_line_end), np.diff(cell_ends, prepend=-1)
        if len(cell_ends) != n_rows * width or not is_line_end[cell_ends[width - 1 :: width]].all():
            return None
        # Before version 3.1, pandas reads only the first 17 digits of a number, and counts leading zeros.
        if lengths.max() > 18 and f"0{self.decimal}00000" in text:
            return None

        def one_cell_a_line(columns: list[int]) -> bytes:
            is_wanted = np.repeat(np.tile(np.isin(np.arange(width), columns), n_rows), lengths)
            return characters[is_wanted].tobytes().replace(separator.encode(), b"\n")

        def as_table(cells: np.ndarray, columns: list[int]) -> np.ndarray:
            distinct, order = np.unique(np.array(columns, dtype=int), return_inverse=True)
            return cells.reshape(n_rows, len(distinct)).take(order, axis=1)

        gaps = {"na_values": list(NOT_A_NUMBER), "keep_default_na": False, "skip_blank_lines": False}
        try:
            column = io.BytesIO(one_cell_a_line(numeric))
            parsed = pd.read_csv(column, sep=separator, decimal=self.decimal, names=[0], dtype=float, **gaps)
            values = as_table(parsed.to_numpy(), numeric)
        except ValueError:
            return None
        # A row without any number may be an empty row, which `aligned` has to judge.
        if np.isinf(values).any() or np.isnan(values).all(axis=1).any():
            return None
        texts = one_cell_a_line(literal).decode().split("\n")[:-1]
        return values, as_table(np.array(texts, dtype=object), literal)


@contextlib.contextmanager
def _csv_reader(lines: Iterable[str], separator: str, strict: bool) -> Iterator["csv._reader"]:  # type: ignore[name-defined]
    # A file of one column is split at a character that never occurs in text.
    delimiter = "\uffff" if separator == "\n" else separator
    # The csv module's limit on a cell is global, and shorter than some documents.
    usual_limit = csv.field_size_limit(MAX_CELL_CHARACTERS)
    try:
        yield csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    finally:
        csv.field_size_limit(usual_limit)


def _split(line: str, separator: str) -> list[str]:
    cells = line.removesuffix("\n").split(separator)
    return [cell for cell in cells if cell] if separator == " " else cells


def _first_records(lines: list[str], separator: str) -> list[Record]:
    """Split the first records, tolerating bad quoting. Each has the number of its last line."""
    if not any('"' in line for line in lines):
        return [(i + 1, _split(line, separator)) for i, line in enumerate(lines[:HEAD_ROWS])]
    with _csv_reader(lines, separator, strict=False) as reader:
        return [(reader.line_num, cells) for cells in itertools.islice(reader, HEAD_ROWS)]


def _guess_separator(lines: list[str], dialect: Dialect) -> str:
    """Prefer the separator that gives the expected names, then the most even rows. One column gives "\\n"."""
    first = next((line.strip().strip('"') for line in lines if line.strip()), "")
    if dialect.count_expected([first]) and not dialect.has_row_names:
        return "\n"
    scores: dict[str, tuple[bool, float]] = {}
    for separator in (s for s in SEPARATORS if any(s in line for line in lines)):
        rows = [cells for _, cells in _first_records(lines, separator) if "".join(cells).strip()]
        if not rows:
            continue
        count, width = max((count, width) for width, count in Counter(map(len, rows)).items())
        header = rows[header_position(rows, dialect)]
        has_names = len(header) > 1 and dialect.count_expected(header) > 0
        # Titles, names and sentences contain spaces too, so a space is the last resort.
        if separator == " " and (scores or count < len(rows) - 1):
            continue
        if has_names or (width > 1 and 2 * count >= len(rows)):
            scores[separator] = (has_names and separator != " ", count / len(rows))
    return max(scores, key=scores.__getitem__, default="\n")
