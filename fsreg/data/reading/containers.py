"""Tables in structured formats: xlsx, Parquet and JSON."""

import contextlib
import itertools
import json
import zipfile
from collections.abc import Container, Iterator
from typing import Any

import numpy as np

from fsreg.data.reading.cells import as_text, clean, examples, find_column
from fsreg.data.reading.files import open_bytes, open_text, optional_library
from fsreg.data.reading.layout import Grid, used_width
from fsreg.data.reading.records import HEAD_ROWS, Block, Dialect, Record, Table
from fsreg.errors import FsregError, suggest, warn


class Spreadsheet(Grid):
    """One sheet of an xlsx workbook: the named one, or else the first that holds the expected columns."""

    def __init__(self, path: str, dialect: Dialect) -> None:
        super().__init__(path, dialect)
        with self._book() as book:
            rows = {sheet.title: itertools.islice(_rows(sheet), HEAD_ROWS) for sheet in book.worksheets}
            tops = {title: [(row, cells) for row, cells, _ in top] for title, top in rows.items()}
        self.sheet = self._choose(tops)
        self.find_header(tops[self.sheet])

    def _choose(self, tops: dict[str, list[Record]]) -> str:
        if (name := self.dialect.sheet) is not None:
            if (found := find_column(name, list(tops))) is None:
                raise FsregError(f"{self.path} has no sheet {name!r}. {suggest(name, tops)}")
            return found
        named = [title for title, top in tops.items() if any(self.dialect.count_expected(c) for _, c in top)]
        tables = [title for title, top in tops.items() if sum(used_width(c) > 1 for _, c in top) > 1]
        candidates = [title for title in named if title in tables] or named or tables or list(tops)[:1]
        if len(candidates) > 1:
            warn(f"{self.path} has the sheets {examples(candidates)}. The first is read (see data.sheet).")
        return candidates[0]

    @contextlib.contextmanager
    def _book(self, values: bool = True) -> Iterator[Any]:
        openpyxl = optional_library("openpyxl", "spreadsheets", self.path)
        with open_bytes(self.path) as stream:
            try:
                book = openpyxl.load_workbook(stream, read_only=True, data_only=values)
                with contextlib.closing(book):
                    yield book
            except (zipfile.BadZipFile, KeyError, SyntaxError):
                raise FsregError(f"{self.path} is not a valid xlsx workbook. Save it again.") from None

    def records(self) -> Iterator[Record]:
        return self.records_for(range(len(self.header)))

    def records_for(self, needed: Container[int]) -> Iterator[Record]:
        """Yield the rows. Refuse a formula that was never calculated, if it is in one of the `needed` columns."""
        # openpyxl gives either a cell's value or its formula, so the formulas are read only if they are needed.
        formulas = self._formulas()
        with self._book() as book:
            for row, cells, blanks in itertools.islice(_rows(book[self.sheet]), self.start, None):
                if blanks := [at for at in blanks if at in needed]:
                    written = next((values for number, values in formulas if number == row), ())
                    for at in (at for at in blanks if written[at] is not None):
                        raise FsregError(
                            f"{self.place(row, self.header[at])} has a formula but no stored value. Open the "
                            "workbook in Excel or LibreOffice and save it, so that its formulas are calculated."
                        )
                padded = cells + [""] * (len(self.header) - len(cells))
                if (aligned := self.aligned(row, padded)) is not None:
                    yield row, aligned

    def _formulas(self) -> Iterator[tuple[int, tuple[Any, ...]]]:
        with self._book(values=False) as book:
            book[self.sheet].reset_dimensions()
            yield from enumerate(book[self.sheet].iter_rows(values_only=True), 1)


def _rows(sheet: Any) -> Iterator[tuple[int, list[str], list[int]]]:
    """Yield each row's number, its cells, and where it has stored cells without a value: formats or formulas."""
    # Some programs state a wrong size, and openpyxl would then leave out the rest.
    sheet.reset_dimensions()
    waiting: list[tuple[int, list[str], list[int]]] = []
    for row, stored in enumerate(sheet.iter_rows(), 1):
        cells = [as_text(cell.value) for cell in stored]
        blanks = [
            c.column - 1 for c in stored if c.value is None and c.data_type == "n" and hasattr(c, "column")
        ]
        waiting.append((row, cells, blanks) if used_width(cells) else (row, [], []))
        # Formatting leaves empty rows below a table, so an empty row counts only above a filled one.
        if used_width(cells):
            yield from waiting
            waiting = []


class Parquet(Table):
    def __init__(self, path: str, dialect: Dialect) -> None:
        super().__init__(path, dialect)
        self.arrow = optional_library("pyarrow", "parquet", path)
        with self._file() as file:
            schema = file.schema_arrow
        # pandas stores its index last. Move it to the front, where it serves as the id as in a text file.
        index = [n for n in (schema.pandas_metadata or {}).get("index_columns", []) if isinstance(n, str)]
        self.order = sorted(range(len(schema.names)), key=lambda i: schema.names[i] not in index)
        self.header = [clean(schema.names[i]) for i in self.order]
        if len(index) == 1 and not dialect.count_expected(index):
            self.header[0] = ""
        self.decimal = dialect.decimal or "."

    @contextlib.contextmanager
    def _file(self) -> Iterator[Any]:
        parquet = optional_library("pyarrow.parquet", "parquet", self.path)
        with open_bytes(self.path) as stream:
            try:
                yield parquet.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 16)
            except self.arrow.ArrowException as error:
                raise FsregError(f"{self.path} is not a valid Parquet file ({error}).") from None

    def records(self) -> Iterator[Record]:
        for block in self.blocks([], list(range(len(self.header))), HEAD_ROWS):
            yield from zip(block.rows.tolist(), block.cells.tolist(), strict=True)

    def blocks(self, numeric: list[int], literal: list[int], rows: int | None = None) -> Iterator[Block]:
        done = 0
        with self._file() as file:
            for batch in file.iter_batches(max(self.block_rows(rows), min(rows or 1024, 1024))):
                at = np.arange(done, done + len(batch)) + 1
                done += len(batch)
                values = np.empty((len(batch), len(numeric)))
                for j, i in enumerate(numeric):
                    values[:, j] = self._numbers(batch.column(self.order[i]), at, self.header[i])
                cells = np.empty((len(batch), len(literal)), dtype=object)
                for j, i in enumerate(literal):
                    cells[:, j] = self._texts(batch.column(self.order[i]))
                yield Block(at, values, cells)

    def _numbers(self, column: Any, rows: np.ndarray, name: str) -> np.ndarray:
        if self.arrow.types.is_floating(column.type) or self.arrow.types.is_integer(column.type):
            values = column.to_numpy(zero_copy_only=False)
            if not (np.isinf(values).any() or self.dialect.missing):
                return values
        return self.column_to_numbers(self._texts(column), rows, name)

    def _texts(self, column: Any) -> np.ndarray:
        return np.array(self.blanked([as_text(value) for value in column.to_pylist()]), dtype=object)


class JsonRecords(Table):
    """One object on each line, or one array of objects. Every key that occurs is a column."""

    unit = "line"

    def __init__(self, path: str, dialect: Dialect) -> None:
        super().__init__(path, dialect)
        self.keys = list(dict.fromkeys(key for _, record in self._objects() for key in record))
        if not self.keys:
            raise FsregError(f"{path} is empty.")
        self.header = [clean(key) for key in self.keys]
        self.decimal = dialect.decimal or "."

    def _objects(self) -> Iterator[tuple[int, dict[str, Any]]]:
        with open_text(self.path, self.dialect.encoding) as stream:
            for row, line in enumerate(stream, 1):
                if line.lstrip().startswith("[") and row == 1:
                    self.unit = "record"
                    found = list(enumerate(self._parsed(line + stream.read(), None), 1))
                else:
                    found = [(row, self._parsed(line, row))] if line.strip() else []
                for at, record in found:
                    if not isinstance(record, dict):
                        raise FsregError(f"{self.path}, {self.unit} {at} is not an object in braces.")
                    yield at, record

    def _parsed(self, text: str, row: int | None) -> Any:
        try:
            return _DECODER.decode(text)
        except json.JSONDecodeError as error:
            reason = f"line {row or error.lineno} is not JSON ({error.msg})"
        except RecursionError:
            reason = f"line {row or 1} is nested too deeply"
        raise FsregError(f"{self.path}, {reason}. Write one object on each line.")

    def records(self) -> Iterator[Record]:
        for row, record in self._objects():
            yield row, self.blanked([_json_cell(record.get(key)) for key in self.keys])


def _json_cell(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    # A tweet cut inside an emoji leaves half a character, which could not be written to any file.
    return as_text(value).encode(errors="replace").decode()


# Numbers stay as they were written, like every other cell.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)
