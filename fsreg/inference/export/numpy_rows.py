"""How the Python export turns its input into features. It is bundled, so it may use only NumPy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsreg.data.preprocessing.alignment import UNNAMED, batch_code
from fsreg.data.reading.categories import category
from fsreg.data.reading.cells import as_text, clean, examples, find_column, number
from fsreg.data.reading.wavelengths import match_names
from fsreg.errors import FsregError, warn


@dataclass
class SparseRows:
    """The parts of a CSR matrix."""

    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray
    shape: tuple[int, int]


def as_documents(rows: Any) -> list[str]:
    """Bytes are read as UTF-8, and a missing value is an empty document."""
    if isinstance(rows, str | bytes | Mapping) or np.prod(getattr(rows, "shape", ())[1:]) != 1:
        raise FsregError('A text model takes a list of documents, such as ["one text", "another"].')
    if getattr(rows, "ndim", 1) == 2:
        rows = rows.iloc[:, 0] if hasattr(rows, "iloc") else rows[:, 0]
    documents = [_decoded(cell) for cell in _cells(rows)]
    for i, document in enumerate(documents):
        if not isinstance(document, str) and as_text(document):
            raise FsregError(
                f"Document {i + 1} is of type {type(document).__name__}. A text model takes str."
            )
    return list(map(as_text, documents))


def counted(indices: list[list[int]], n_words: int, others: np.ndarray) -> SparseRows:
    """Each row's counts of these indices, followed by all its cells in `others`."""
    counts = [np.unique(np.array(row, np.intp), return_counts=True) for row in indices]
    after = n_words + np.arange(others.shape[1])
    return SparseRows(
        np.concatenate([part for (_, n), row in zip(counts, others, strict=True) for part in (n, row)]),
        np.concatenate([part for at, _ in counts for part in (at, after)]),
        np.cumsum([0, *(len(at) + len(after) for at, _ in counts)]),
        (len(indices), n_words + len(after)),
    )


@dataclass(frozen=True)
class Columns:
    """Reads a data frame, a dict of columns, a list of dicts, or an array with the columns in order."""

    columns: Sequence[str]
    #: The columns that hold documents. They come first.
    text: Sequence[str]
    categories: dict[str, list[str]]
    imputes: bool
    #: Columns that a table may lack: those without weight, and each block's if it lacks them all.
    unused: Sequence[str]
    blocks: Sequence[Sequence[str]]
    batch: str | None
    #: If the columns were selected from more: how many there were, and their positions.
    width: int
    positions: Sequence[int]

    def read(self, rows: Any) -> tuple[list[str], np.ndarray, np.ndarray | None]:
        """Each row's document, the features of its other columns, and the code of its batch."""
        named, batches = _by_name(rows), None
        if named is None:
            array = self.shaped(rows if isinstance(rows, np.ndarray) else np.array(rows, dtype=object))
            n, cells = len(array), dict(zip(self.columns, array.T, strict=True))
        else:
            n, cells = max(map(len, named.values()), default=0), self._matched(named)
        if self.batch:
            batches = np.full(n, UNNAMED)
            if named and (found := find_column(self.batch, list(named))) is not None:
                batches[:] = [batch_code(category(cell)) for cell in _cells(named[found])]
        texts = ([as_text(_decoded(cell)) for cell in _cells(cells[name])] for name in self.text)
        documents = list(map("\n".join, zip(*texts, strict=True))) or [""] * n
        parts = [self._features(name, cells.get(name), n) for name in self.columns[len(self.text) :]]
        return documents, np.hstack([np.empty((n, 0)), *parts]), batches

    def shaped(self, rows: Any) -> Any:
        if self.width and rows.shape[1:] == (self.width,):
            return rows[:, self.positions]
        if rows.shape[1:] != (len(self.columns),):
            raise FsregError(
                f"The model takes rows of {len(self.columns):,} columns, not the shape {rows.shape}."
            )
        return rows

    def _matched(self, named: dict[str, Any]) -> dict[str, Any]:
        given = list(named)
        found = match_names(self.columns, given)
        if not found and list(self.columns) == [f"x{i}" for i in range(len(given))]:
            return dict(zip(self.columns, named.values(), strict=True))
        needed = set(self.columns) - set(self.unused)
        if not needed.isdisjoint(found):
            needed -= {name for block in self.blocks if found.keys().isdisjoint(block) for name in block}
        if absent := [name for name in self.columns if name in needed and name not in found]:
            raise FsregError(
                f"The rows lack the columns {examples(absent)}. Add them, with None for an empty cell."
            )
        return {name: named[given[at]] for name, at in found.items()}

    def _features(self, name: str, cells: Any, n: int) -> np.ndarray:
        levels = self.categories.get(name)
        if cells is None:
            return np.full((n, 1 if levels is None else len(levels)), np.nan if self.imputes else 0.0)
        if len(cells) != n:
            raise FsregError(f"The column {name!r} has {len(cells):,} cells, and another has {n:,}.")
        if levels is None:
            return _as_numbers(name, cells)[:, None]
        index, found = {level: i for i, level in enumerate(levels)}, list(map(category, _cells(cells)))
        if new := [level for level in dict.fromkeys(found) if level is not None and level not in index]:
            warn(f"The column {name!r} has new categories, which count as empty: {examples(new)}.")
        at = np.array([index.get(level or "", -1) for level in found], np.intp)[:, None]
        return np.where(at < 0, np.nan, at == np.arange(len(levels)))


def _by_name(rows: Any) -> dict[str, Any] | None:
    """The cells of each column, or None if the columns have no names."""
    if isinstance(rows, list | tuple) and rows and all(isinstance(row, Mapping) for row in rows):
        names = dict.fromkeys(name for row in rows for name in row)
        rows = {name: [row.get(name) for row in rows] for name in names}
    if not (isinstance(rows, Mapping) or hasattr(rows, "columns")):
        return None
    named = [(clean(str(name)), cells) for name, cells in rows.items()]
    if any(isinstance(cells, str | bytes) or not hasattr(cells, "__len__") for _, cells in named):
        raise FsregError("A dict must hold a list for each column. For one row, give a list of one dict.")
    if len(dict(named)) < len(named):
        raise FsregError("Two columns have the same name. Rename or remove one.")
    return dict(named)


def _cells(column: Any) -> list[Any]:
    if hasattr(column, "isna"):
        return [None if is_gap else cell for cell, is_gap in zip(column.tolist(), column.isna(), strict=True)]
    return list(column)


def _decoded(cell: Any) -> Any:
    return cell.decode(errors="replace") if isinstance(cell, bytes) else cell


def _as_numbers(name: str, cells: Any) -> np.ndarray:
    if isinstance(getattr(cells, "dtype", None), np.dtype) and cells.dtype.kind in "biuf":
        return np.asarray(cells, np.float64)
    texts = list(map(as_text, _cells(cells)))
    values = list(map(number, texts))
    if None in values:
        row = values.index(None)
        raise FsregError(f"Row {row + 1}, column {name!r}: {examples([texts[row]])} is not a number.")
    return np.array(values, np.float64)
