"""`data=table`: a file whose columns are features."""

import dataclasses
import logging
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fsreg.data.configs import MOST_DENSE_CELLS, TableConfig, listed
from fsreg.data.dataset import Dataset, default_names
from fsreg.data.preprocessing.featurisers import ColumnFeaturiser
from fsreg.data.reading.categories import category, kind_of_column
from fsreg.data.reading.cells import examples, folded, number, numbers, require_column, require_distinct
from fsreg.data.reading.records import Block, Table
from fsreg.data.reading.roles import INDEX_NAMES, Roles, open_as_configured, with_test_file
from fsreg.data.reading.tables import Transposed
from fsreg.errors import FsregError, FsregWarning

logger = logging.getLogger(__name__)

# In words, on average. Longer cells are documents.
LONGEST_NAME = 8

_TOTALS = ("total", "totals", "grand total", "sum")


def read(config: TableConfig, seed: int = 0) -> Dataset:
    table = _open(config)
    roles = Roles(config, table.header, training=True)
    spare = roles.spare
    known = [*table.header, *spare]
    ignored, forced, covariates = (
        [require_column(name, known, f"data.{key}", table.path) for name in listed(getattr(config, key))]
        for key in ("ignore", "categorical", "covariates")
    )
    spoken_for = {*roles.columns, *ignored, *INDEX_NAMES}
    features = [name for name in table.header if name not in spoken_for]
    require_distinct(
        [name for name in table.header if name and name not in ignored], "column named", table.path
    )
    position = _positions(table)
    plain = _plainly_numeric(table)
    numeric = [name for name in features if plain[position[name]] and name not in forced]
    doubtful = [name for name in features if not plain[position[name]] or name in forced]
    unnamed = [i for i, name in enumerate(table.header) if i and not name]
    literal = [*roles.columns, *doubtful]
    block = _whole(table, [position[n] for n in numeric], [*(position[n] for n in literal), *unnamed])
    block = _without_totals(block, table)
    for i, column in zip(unnamed, block.cells[:, len(literal) :].T, strict=True):
        if any(cell.strip() for cell in column):
            raise FsregError(f"Column {i + 1} of {table.path} has values but no name. Name it.")
    cells = dict(zip(literal, block.cells.T, strict=False))
    others = _typed(table, block.rows, {name: cells[name] for name in doubtful}, forced, roles)
    X: Any = _frame(block.numbers, numeric, others, features)
    if not X.shape[1]:
        raise FsregError(f"{table.path} has no column left as a feature. For documents, set data=text.")
    data = roles.annotate(X, cells, table.places(block.rows), table.decimal)
    joined = _joined(roles, data, [name for name in covariates if name in spare], forced)
    X, others = X.assign(**joined) if joined else X, others | joined
    if lost := [name for name in covariates if name not in X]:
        raise FsregError(f"data.covariates names {examples(lost)}, which is not among the features.")
    data = dataclasses.replace(data, X=X, names=tuple(X.columns), covariates=tuple(covariates))
    categorical = [name for name, column in others.items() if isinstance(column, pd.Categorical)]
    data = with_test_file(
        data, config, lambda test: _read_as(test, data.names, categorical, None, complete=True)
    )
    # The two files' categories differ, so joining them left plain text, which might pass for numbers.
    X = data.X
    return (
        dataclasses.replace(data, X=X.astype(dict.fromkeys(categorical, "category"))) if categorical else data
    )


def batches(config: TableConfig, featuriser: ColumnFeaturiser, rows: int) -> Iterator[Dataset]:
    return _read_as(config, featuriser.columns, list(featuriser.categories), rows)


def _open(config: TableConfig, columns: Sequence[str] = ()) -> Table:
    if not config.features_in_rows:
        # Names that are numbers might be found in a row of data.
        return open_as_configured(config, [name for name in columns[:50] if number(name) is None])
    return Transposed(
        open_as_configured(dataclasses.replace(config, target="", group=None, weight=None, split=None))
    )


def _positions(table: Table) -> dict[str, int]:
    return {name: i for i, name in reversed(list(enumerate(table.header)))}


def _plainly_numeric(table: Table) -> np.ndarray:
    """The columns whose first rows hold numbers and no words. The others are judged on all their cells."""
    values, words = numbers(table.head[: max(10, 50_000 // len(table.header))], table.decimal)
    return ~words.any(axis=0) & ~np.isnan(values).all(axis=0)


def _whole(table: Table, numeric: list[int], literal: list[int]) -> Block:
    """All rows, in float32 where that holds every value exactly, as it does pixels and counts."""
    blocks, size = [], 0
    for block in table.blocks(numeric, literal):
        with np.errstate(over="ignore"):
            narrow = block.numbers.astype(np.float32)
        is_exact = np.array_equal(narrow, block.numbers, equal_nan=True)
        blocks.append(Block(block.rows, narrow if is_exact else block.numbers, block.cells))
        size += narrow.size
        if size > MOST_DENSE_CELLS:
            raise FsregError(f"{table.path} has over {MOST_DENSE_CELLS:,} cells. Take fewer rows.")
    if not blocks:
        raise FsregError(f"{table.path} has no rows of data.")
    rows, cells = (np.concatenate([getattr(block, part) for block in blocks]) for part in ("rows", "cells"))
    values = np.empty((len(rows), len(numeric)), np.result_type(*{block.numbers.dtype for block in blocks}))
    end = len(rows)
    # Each block is let go as soon as it is copied, so the table is never in memory twice.
    while blocks:
        part = blocks.pop().numbers
        values[end - len(part) : end] = part
        end -= len(part)
    return Block(rows, values, cells)


def _without_totals(block: Block, table: Table) -> Block:
    """A spreadsheet's last row may be a total, which would train as a huge outlier."""
    for last, column in zip(block.cells[-1], block.cells.T, strict=True):
        if folded(last).rstrip(":") in _TOTALS and np.count_nonzero(column == last) == 1 < len(column):
            _warn(f"{table.path}, {table.unit} {block.rows[-1]} is marked {last!r}, and is left out.")
            return Block(block.rows[:-1], block.numbers[:-1], block.cells[:-1])
    return block


def _typed(
    table: Table, rows: np.ndarray, cells: dict[str, np.ndarray], forced: list[str], roles: Roles
) -> dict[str, np.ndarray | pd.Categorical]:
    """Each column as numbers or categories. A column of names becomes the id, or is left out."""
    typed: dict[str, np.ndarray | pd.Categorical] = {}
    for name, column in cells.items():
        kind = "categories" if name in forced else kind_of_column(column, table.decimal)
        if kind == "numbers":
            typed[name] = table.to_numbers(column[:, None], rows, [name])[:, 0]
        elif kind == "categories":
            typed[name] = categories = _categorical(column)
            if {folded(level) for level in categories.categories} == {"train", "test"}:
                _warn(f"The column {name!r} of {table.path} is a feature. Did you mean data.split={name}?")
        elif np.mean([len(cell.split()) for cell in column[:100]]) > LONGEST_NAME:
            _warn(
                f"The column {name!r} of {table.path} is left out, since it holds documents. "
                "To learn from them, set data=text. Otherwise name it in data.ignore or data.id."
            )
        elif roles.id is None and len(set(column)) == len(column):
            roles.id = name
            logger.info("The column %r differs in every row, and is taken as the id.", name)
        else:
            _warn(
                f"The column {name!r} of {table.path} is left out: it has too many distinct values to be "
                "categories. Name it in data.ignore, or in data.categorical to use it."
            )
    return typed


def _joined(
    roles: Roles, data: Dataset, names: list[str], categorical: list[str]
) -> dict[str, np.ndarray | pd.Categorical]:
    """These columns of the second file, for the data's ids. In training, words make a column categorical too."""
    if not (names and roles.second and data.ids is not None):
        return {}
    second, at = roles.second, roles.second.places(data.ids)
    typed: dict[str, np.ndarray | pd.Categorical] = {}
    for name in names:
        cells = second.cells[at, second.header.index(name)]
        if name in categorical or (
            roles.training and kind_of_column(cells, second.table.decimal) != "numbers"
        ):
            typed[name] = _categorical(cells)
        else:
            typed[name] = second.table.to_numbers(cells[:, None], second.rows[at], [name])[:, 0]
    return typed


def _categorical(cells: np.ndarray) -> pd.Categorical:
    codes, distinct = pd.factorize(cells)
    return pd.Categorical([category(cell) for cell in distinct])[codes]


def _frame(values: np.ndarray, numeric: list[str], others: dict, order: Sequence[str]) -> pd.DataFrame:
    frame = pd.DataFrame(values, columns=pd.Index(numeric, dtype=object), copy=False)
    if not others:
        return frame
    frame = pd.concat([frame, pd.DataFrame(others)], axis=1)
    return frame[[name for name in order if name in frame]]


def _read_as(
    config: TableConfig,
    columns: Sequence[str],
    categorical: list[str],
    rows: int | None,
    complete: bool = False,
) -> Iterator[Dataset]:
    """The file's rows under those of the training columns that it has."""
    table = _open(config, columns)
    roles = Roles(config, table.header, training=False)
    position, spare = _positions(table), set(roles.spare)
    from_second, columns = (
        [name for name in columns if name in spare],
        [name for name in columns if name not in spare],
    )
    needed = {*columns, *roles.columns} - {""}
    require_distinct([name for name in table.header if name in needed], "column named", table.path)
    found = {name: position[name] for name in columns if name in position}
    if not (config.header or config.features_in_rows) and 0 < len(found) < len(columns):
        # Columns are named by their places, so once one is gone the others are not what they are called.
        if len(table.header) != len(columns):
            raise FsregError(
                f"{table.path} has {len(table.header):,} columns and no header. Give the training file's "
                f"columns, or its {len(columns):,} features alone."
            )
        found, roles.targets, roles.id = {name: i for i, name in enumerate(columns)}, [], None
    if not found and tuple(columns) == default_names(len(columns)):
        found = _by_position(
            table, columns, {*roles.columns, *listed(config.ignore), config.split, *INDEX_NAMES}
        )
    if not found or (complete and len(found) < len(columns)):
        absent = examples(name for name in columns if name not in found)
        turned = " If its features are columns, set data.features_in_rows=false." * config.features_in_rows
        raise FsregError(
            f"{table.path} lacks the training columns {absent}. It has {examples(table.header)}.{turned}"
        )
    if roles.id in found:
        roles.id = None
    roles.targets = [] if any(name in found for name in roles.targets) else roles.targets
    numeric = [name for name in found if name not in categorical]
    worded = [name for name in found if name in categorical]
    literal = [*(position[name] for name in roles.columns), *(found[name] for name in worded)]
    for block in table.blocks([found[name] for name in numeric], literal, rows):
        cells = dict(zip([*roles.columns, *worded], block.cells.T, strict=True))
        X = _frame(block.numbers, numeric, {name: _categorical(cells[name]) for name in worded}, columns)
        data = roles.annotate(X, cells, table.places(block.rows), table.decimal)
        joined = _joined(roles, data, from_second, categorical)
        yield dataclasses.replace(data, X=X.assign(**joined) if joined else X, names=(*found, *joined))
    if table.skipped_row and not complete:
        _warn(f"Empty rows of {table.path}, from {table.unit} {table.skipped_row} on, get no prediction.")


def _by_position(table: Table, columns: Sequence[str], spoken_for: set[str | None]) -> dict[str, int]:
    """A model that was trained on a bare array takes a file's columns in their order."""
    at = [i for i, name in enumerate(table.header) if name not in spoken_for]
    names = [table.header[i] for i in at]
    if len(at) != len(columns):
        raise FsregError(
            f"The model has {len(columns):,} unnamed features, and {table.path} has {len(at):,} "
            f"({examples(names)}). Name any others in data.ignore, data.id or data.target."
        )
    is_counting = names in ([str(i + first) for i in range(len(at))] for first in (0, 1))
    if not is_counting and all(number(name, table.decimal) is not None for name in names):
        raise FsregError(f"The first row of {table.path} holds numbers, not names. Set data.header=false.")
    return dict(zip(columns, at, strict=True))


def _warn(message: str) -> None:
    warnings.warn(message, FsregWarning, stacklevel=2)
