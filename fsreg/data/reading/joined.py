"""`data.block_paths`: one file for each block, joined by id to the table of labels."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from fsreg.data.configs import TableConfig, listed
from fsreg.data.patterns import block_name
from fsreg.data.reading.cells import INDEX_NAMES, clean, examples, find_column, number, require_distinct
from fsreg.data.reading.omics import without_read_summaries
from fsreg.data.reading.records import Block, Table
from fsreg.data.reading.roles import Roles
from fsreg.errors import FsregError, warn

Opener = Callable[[TableConfig], Table]


def file_patterns(config: TableConfig) -> list[str]:
    """Return the patterns of the files' blocks, the longest first so that `*_rna` leaves `*_mi_rna` its columns."""
    return sorted((f"*_{_name_of(path)}" for path in listed(config.block_paths)), key=len, reverse=True)


def _name_of(path: str) -> str:
    stem = Path(path).name.removesuffix(".gz").removesuffix(".bz2").removesuffix(".xz")
    return block_name(Path(stem).stem)


class Joined(Table):
    """The main table, then each block file's columns with the block's name as a suffix.

    A row whose id is not in a block's file has empty cells there. `columns` are those of a trained model.
    """

    def __init__(
        self, main: Table, config: TableConfig, open_table: Opener, columns: Sequence[str] = ()
    ) -> None:
        super().__init__(main.path, main.dialect)
        self.main, self.decimal, self.unit = main, main.decimal, main.unit
        roles = Roles(config, main.header, training=False)
        if roles.id is None:
            raise FsregError(f"To join {main.path} with data.block_paths, name its column of ids in data.id.")
        self.id_at = main.header.index(roles.id)
        listing = main.read_all([], [self.id_at])
        self.ids = dict(zip(listing.rows.tolist(), map(clean, listing.cells[:, 0]), strict=True))
        # A block's own copy of the target must not become a feature.
        reserved = [
            *roles.columns,
            *listed(config.target),
            *filter(
                None, (config.group, config.cohort, config.split, config.batch, config.time, config.event)
            ),
        ]
        paths = listed(config.block_paths)
        self.files = [
            _BlockFile(path, config, open_table, set(self.ids.values()), reserved) for path in paths
        ]
        names = _trained_names(self.files, config, columns) if columns else [_name_of(path) for path in paths]
        require_distinct(names, "file for the block", "data.block_paths")
        self.header, self.sample_annotations = list(main.header), main.sample_annotations
        self.dropped_columns = [
            name for table in (main, *(f.table for f in self.files)) for name in table.dropped_columns
        ]
        #: For each column beyond the main table's: its file, and its position there.
        self.origins: list[tuple[_BlockFile, int]] = []
        for file, name in zip(self.files, names, strict=True):
            self.header += file.suffixed(name)
            self.origins += [(file, at) for at in file.features]
        heads = [
            main.head,
            *(file.as_text(file.table.head[:, file.features], self.decimal) for file in self.files),
        ]
        # The head only shows what kind each column is, so its rows need not belong together.
        height = max(map(len, heads))
        self.head = np.hstack(
            [np.pad(head, ((0, height - len(head)), (0, 0)), constant_values="") for head in heads]
        )

    def blocks(self, numeric: list[int], literal: list[int], rows: int | None = None) -> Iterator[Block]:
        width = len(self.main.header)

        def share(positions: list[int], file: _BlockFile) -> tuple[list[int], list[int]]:
            """Return which of these positions are in the file, and where they are there."""
            slots = [
                i for i, at in enumerate(positions) if at >= width and self.origins[at - width][0] is file
            ]
            return slots, [self.origins[positions[i] - width][1] for i in slots]

        parts = []
        for file in self.files:
            (number_slots, own_numeric), (text_slots, own_literal) = (
                share(numeric, file),
                share(literal, file),
            )
            parts.append((file, number_slots, text_slots, file.table.read_all(own_numeric, own_literal)))
        main_numeric, main_literal = (
            [at for at in positions if at < width] for positions in (numeric, literal)
        )
        for block in self.main.blocks(main_numeric, main_literal, self.block_rows(rows)):
            values = np.full((len(block.rows), len(numeric)), np.nan)
            cells = np.full((len(block.rows), len(literal)), "", dtype=object)
            values[:, np.less(numeric, width)], cells[:, np.less(literal, width)] = block.numbers, block.cells
            for file, number_slots, text_slots, whole in parts:
                at = np.array([file.position.get(self.ids[row], -1) for row in block.rows.tolist()])
                found = np.flatnonzero(at >= 0)
                values[found[:, None], number_slots] = whole.numbers[at[found]]
                cells[found[:, None], text_slots] = file.as_text(whole.cells[at[found]], self.decimal)
            yield Block(block.rows, values, cells)

    def place(self, row: int, column: str) -> str:
        if column in self.main.header:
            return self.main.place(row, column)
        file, at = self.origins[self.header.index(column) - len(self.main.header)]
        return file.table.place(file.rows[file.position.get(self.ids[row], 0)], file.table.header[at])


class _BlockFile:
    """One block's table, turned if need be so that it has a row for each id."""

    def __init__(
        self, path: str, config: TableConfig, open_table: Opener, ids: set[str], reserved: list[str]
    ) -> None:
        own = TableConfig(
            path=path,
            id=config.id,
            target="",
            ignore=config.ignore,
            repeats=config.repeats,
            missing=config.missing,
        )
        self.table = open_table(own)
        if len(ids.intersection(self.table.header)) > len(
            ids.intersection(map(clean, self.table.head[:, 0]))
        ):
            self.table = open_table(dataclasses.replace(own, features_in_rows=True))
        header = self.table.header
        id_at = header.index(find_column(config.id or "id", header) or header[0])
        skipped = {
            *INDEX_NAMES,
            *self.table.sample_annotations,
            *(find_column(name, header) for name in reserved),
        }
        kept = set(without_read_summaries(header, path)) - skipped
        self.features = [at for at, name in enumerate(header) if at != id_at and name in kept]
        listing = self.table.read_all([], [id_at])
        self.rows, found = listing.rows, list(map(clean, listing.cells[:, 0]))
        require_distinct(found, "row with the id", path)
        self.position = {name: i for i, name in enumerate(found)}
        lacking = sorted(ids - self.position.keys())
        if len(lacking) == len(ids):
            raise FsregError(
                f"No id of {config.file} ({examples(lacking, 3)}) is in {path} ({examples(found, 3)}). "
                "Check data.id, or leave that file out of data.block_paths."
            )
        if lacking:
            warn(
                f"{len(lacking):,} ids of {config.file} are not in {path}, and lack that block: {examples(lacking)}."
            )

    def suffixed(self, name: str) -> list[str]:
        columns = [self.table.header[at] for at in self.features]
        has_suffix = all(column.endswith(f"_{name}") for column in columns)
        return columns if has_suffix else [f"{column}_{name}" for column in columns]

    def as_text(self, cells: np.ndarray, decimal: str) -> np.ndarray:
        """Write the numbers among these cells with the main table's decimal mark."""
        own = self.table.decimal
        if own == decimal:
            return cells
        flat = [cell if number(cell, own) is None else cell.replace(own, decimal) for cell in cells.flat]
        return np.array(flat, dtype=object).reshape(cells.shape)


def _trained_names(files: list[_BlockFile], config: TableConfig, columns: Sequence[str]) -> list[str]:
    """Find each file's block in a trained model: by the file's name, or else by its columns."""
    known, wanted = [block_name(pattern) for pattern in listed(config.blocks)], set(columns)
    own = [_name_of(file.table.path) for file in files]
    names = []
    for file, name in zip(files, own, strict=True):
        counts = {block: len(wanted.intersection(file.suffixed(block))) for block in known}
        fitting = [block for block in known if counts[block] > max(counts.values()) / 2]
        # Copy numbers and expression may have the same genes. Then `new_rna.csv` is taken as the block `rna`.
        named = [block for block in fitting if block == name] or [
            b for b in fitting if f"_{b}_" in f"_{name}_"
        ]
        if len(found := named or fitting) != 1:
            raise FsregError(
                f"It is not clear which of the model's blocks {file.table.path} is. "
                f"Give it the block's columns, and put the block's name in the file's: {examples(fitting or known)}."
            )
        names += found
    return names
