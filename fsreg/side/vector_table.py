"""Stream vectors from a table of any format that has a column of names and columns of numbers."""

from collections.abc import Iterator

import numpy as np

from fsreg.data.reading.cells import numbers, require_column, shortened
from fsreg.data.reading.records import Dialect
from fsreg.data.reading.tables import open_table
from fsreg.errors import FsregError
from fsreg.side.headings import counts_up, is_name_heading, mostly_words
from fsreg.side.word2vec import MAX_VALUE, Record


class VectorTable:
    def __init__(self, path: str, id_column: str | None) -> None:
        self.path = path
        table = open_table(path, Dialect(expected=(id_column,) if id_column else ()))
        name, *rest = table.header
        numbered = counts_up(rest) and (is_name_heading(name) or len(rest) > 3)
        if not (id_column or not name or numbered or mostly_words(rest, table.decimal)):
            table = open_table(path, Dialect(header=False))
        if len(table.header) < 2 or not len(table.head):
            raise FsregError(
                f"{path} holds no vectors: give a word2vec or GloVe file, or a table of names and numbers."
            )

        columns = list(range(len(table.header)))
        words = [i for i in columns if mostly_words(table.head[:, i], table.decimal)]
        if id_column:
            self.id = table.header.index(require_column(id_column, table.header, "side.id", path))
        else:
            self.id = words[0] if words else int(not name and is_name_heading(table.header[1]))
        self.columns = [i for i in columns if i != self.id and (i > 0 or name)]
        if others := [table.header[i] for i in words if i in self.columns]:
            raise FsregError(
                f"{path}: the column {shortened(others[0])!r} holds text, where a vector has numbers. "
                "For a table with categories use side=attributes."
            )
        self.table, self.width = table, len(self.columns)

    def records(self) -> Iterator[Record]:
        for row, cells in self.table.records():
            yield cells[self.id].encode(), row, "\0".join([cells[i] for i in self.columns]).encode()

    def contents(self, places: list[tuple[int, int]]) -> list[bytes]:
        rows = {row for row, _ in places}
        return [content for _, row, content in self.records() if row in rows]

    def vector(self, token: str, content: bytes) -> np.ndarray:
        """Parse one row. A row of empty cells gives NaN, which marks the feature as unknown."""
        cells = content.decode().split("\0")
        values, words = numbers(np.array(cells, dtype=object), self.table.decimal)
        if words.any() or not np.isnan(values).all():
            for at in np.flatnonzero(~(np.abs(values) < MAX_VALUE))[:1]:
                column, cell = self.table.header[self.columns[at]], shortened(cells[at])
                raise FsregError(
                    f"{self.path}: {token!r} has {cell!r} in the column {column!r}. Put a number there."
                )
        return values
