"""Tables with a row for each feature and a column for each sample."""

import itertools
import logging
from collections.abc import Container, Iterator

import numpy as np

from fsreg.data.configs import TableConfig, listed
from fsreg.data.reading.cells import (
    INDEX_NAMES,
    clean,
    examples,
    find_column,
    numbers,
    require_column,
    setting,
)
from fsreg.data.reading.omics import is_annotation_name
from fsreg.data.reading.records import Block, Record, Table
from fsreg.errors import FsregError, warn

logger = logging.getLogger(__name__)

# The types of the features are guessed from this many samples.
_HEAD_SAMPLES = 10


class Transposed(Table):
    """The source table, transposed. The sample names become an unnamed first column.

    Columns of the source that describe features are left out, unless they are among `known_samples`.
    """

    #: The source's line that is being converted, which tells repeated rows apart in a message.
    current_line: int | None = None

    def __init__(self, source: Table, config: TableConfig, known_samples: Container[str] = ()) -> None:
        super().__init__(source.path, source.dialect)
        self.source, self.decimal, self.repeats = source, source.decimal, config.repeats
        self.sample_annotations, self.unit = source.sample_annotations, source.unit
        self.names_at, annotations = _names_and_annotations(source, config.names, known_samples)
        self.fallback_at = 0 if 0 in annotations else self.names_at
        ignored = {find_column(name, source.header) for name in listed(config.ignore)}
        candidates = [at for at in range(len(source.header)) if at not in (*annotations, self.names_at)]
        shown = [at for at in candidates if source.header[at] not in ignored][:_HEAD_SAMPLES]
        #: The source's lines for each feature.
        self.lines: dict[str, list[int]] = {}
        top = {"": [source.header[at] for at in shown]}
        for name, (row, cells) in self._named_records():
            self.lines.setdefault(name, []).append(row)
            top.setdefault(name, [cells[at] for at in shown])
        if unnamed := self.lines.pop("", None):
            warn(f"{self.path} has rows without a feature name, which are left out: {self._where(unnamed)}.")
        self.header, self.head = list(top), np.array(list(top.values()), dtype=object).T
        # If a name in data.ignore is both a feature and a sample, it means the feature.
        ignored = {
            find_column(name, source.header) for name in listed(config.ignore) if name not in self.lines
        }
        self.samples = np.array([at for at in candidates if source.header[at] not in ignored], dtype=int)
        self.dropped_columns = [name for name in source.header if name and name not in self.lines]
        if not self.lines:
            raise FsregError(f"{self.path} has no rows of data.")
        if not len(self.samples):
            raise FsregError(f"{self.path} has no column of a sample. It has {examples(source.header)}.")
        if left_out := [source.header[at] for at in annotations if at != self.names_at and source.header[at]]:
            note = "In %s, these columns are not samples and are left out: %s. data.names=COLUMN names the features."
            logger.info(note, self.path, examples(left_out))

    def _named_records(self) -> Iterator[tuple[str, Record]]:
        yield from self.sample_annotations.items()
        for row, cells in self.source.records():
            # A gene without a symbol keeps its id from the first column.
            name = clean(cells[self.names_at])
            yield clean(cells[self.fallback_at]) if name in ("", "NA", "na") else name, (row, cells)

    def _where(self, lines: list[int]) -> str:
        shown = ", ".join(map(str, lines[:5])) + " and more" * (len(lines) > 5)
        return f"{self.unit}s {shown}" if len(lines) > 1 else f"{self.unit} {shown}"

    def blocks(self, numeric: list[int], literal: list[int], rows: int | None = None) -> Iterator[Block]:
        wanted = {self.header[at] for at in (*numeric, *literal) if at}
        repeated: dict[str, list[np.ndarray]] = {
            name: [] for name, lines in self.lines.items() if len(lines) > 1 and name in wanted
        }
        if repeated and not self.repeats:
            first = next(iter(repeated))
            raise FsregError(
                f"{self.path} has more than one row for {examples(repeated)}: {first!r} is on "
                f"{self._where(self.lines[first])}. Add data.repeats=sum or data.repeats=mean to merge such rows."
            )
        slots = {self.header[at]: j for j, at in enumerate(numeric)}
        values = np.empty((len(self.samples), len(numeric)))
        texts = {"": np.array(self.source.header, dtype=object)[self.samples]}
        for name, (row, cells) in self._named_records():
            if name in wanted:
                column = np.array(cells, dtype=object)[self.samples]
                self.current_line = row
                if name in repeated:
                    repeated[name].append(self.column_to_numbers(column, self.samples, name))
                elif name in slots:
                    values[:, slots[name]] = self.column_to_numbers(column, self.samples, name)
                else:
                    texts[name] = column
        self.current_line = None
        for name, parts in repeated.items():
            merged = getattr(np.ma.masked_invalid(parts), str(self.repeats))(axis=0).filled(np.nan)
            if name in slots:
                values[:, slots[name]] = merged
            else:
                texts[name] = np.array([str(x).replace(".", self.decimal) for x in merged], dtype=object)
        kept = np.array([texts[self.header[at]] for at in literal], dtype=object).reshape(-1, len(values)).T
        size = self.block_rows(rows)
        for start in range(0, len(values), size):
            yield Block(*(part[start : start + size] for part in (self.samples, values, kept)))

    def place(self, row: int, column: str) -> str:
        line = self.current_line or self.lines.get(column, [1])[0]
        return f"{self.source.place(line, self.source.header[row])} ({column})"

    def not_a_number(self, row: int, column: str, cell: str) -> FsregError:
        ignore = setting("data.ignore", [*self.fixes.get("ignore", ()), self.source.header[row]])
        return FsregError(
            f"{super().not_a_number(row, column, cell)} If that column is not a sample, add {ignore}."
        )


class SampleAnnotations(Table):
    """What a GEO or GCT file says about its samples, with a row for each sample and without the features."""

    def __init__(self, source: Table) -> None:
        super().__init__(source.path, source.dialect)
        self.source, self.header, self.unit = source, ["", *source.sample_annotations], "column"

    def records(self) -> Iterator[Record]:
        lines = [self.source.header, *(cells for _, cells in self.source.sample_annotations.values())]
        columns = enumerate(map(list, zip(*lines, strict=True)), 1)
        return itertools.islice(columns, 1 + self.source.annotation_columns, None)


def _annotation_columns(source: Table) -> list[int]:
    """Find the columns that are known by name, or that mostly have words where the other columns have numbers."""
    header = source.header
    is_known = np.array([is_annotation_name(name) for name in header])
    is_known[1 : 1 + source.annotation_columns] = True
    is_known[0] |= header[0] in INDEX_NAMES
    values, is_word = numbers(source.head, source.decimal)
    is_number = ~np.isnan(values)
    numeric_rows = is_number[:, 1:][:, ~is_known[1:]].any(axis=1)
    has_words = is_word[numeric_rows].sum(axis=0) > np.maximum(is_number[numeric_rows].sum(axis=0), 1)
    is_blank = ~np.array(header, dtype=object).astype(bool) & ~(is_number | is_word).any(axis=0)
    return np.flatnonzero(is_known | has_words | is_blank).tolist()


def _names_and_annotations(
    source: Table, name: str | None, known_samples: Container[str]
) -> tuple[int, list[int]]:
    """Find the column that names the features, and the columns that are not samples."""
    header, first = source.header, list(map(clean, source.head[:, 0]))
    annotations = [at for at in _annotation_columns(source) if header[at] not in known_samples]
    if name:
        names_at = header.index(require_column(name, header, "data.names", source.path))
    elif header[0] in known_samples and not numbers(source.head[:, 0], source.decimal)[1].any():
        raise FsregError(
            f"The first column of {source.path} is the sample {header[0]!r}. Move the names of the features to "
            "the front, or add data.names=COLUMN."
        )
    else:
        # pandas and R may have written row numbers before the names.
        is_counting = first in ([str(i + start) for i in range(len(first))] for start in (0, 1))
        names_at = int(header[0] in INDEX_NAMES and is_counting and 1 in annotations)
    # A first column of numbers is a sample only if another sample follows it. Otherwise it holds ids.
    if header[0] not in known_samples and 1 in (*annotations, names_at):
        annotations = sorted({0, *annotations})
    return names_at, annotations
