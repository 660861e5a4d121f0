"""`data=table`: a file whose columns are features."""

import contextlib
import dataclasses
import logging
import shlex
from collections.abc import Iterator, Sequence, Set
from typing import Any

import numpy as np
import pandas as pd

from fsreg.data.configs import TableConfig, listed
from fsreg.data.dataset import Dataset, default_names
from fsreg.data.patterns import configured_columns, require_apart, with_layout, with_text
from fsreg.data.preprocessing.featurisers import ColumnFeaturiser, MixedFeaturiser
from fsreg.data.reading import matrices
from fsreg.data.reading.categories import are_documents, category, kind_of_column
from fsreg.data.reading.cells import (
    INDEX_NAMES,
    clean,
    examples,
    folded,
    looks_missing,
    missing_texts,
    number,
    numbers,
    require_distinct,
    setting,
)
from fsreg.data.reading.joined import Joined, file_patterns
from fsreg.data.reading.omics import without_read_summaries
from fsreg.data.reading.records import Block, Table
from fsreg.data.reading.roles import LabelFile, Roles, open_as_configured, with_other_files
from fsreg.data.reading.tenx import find_matrix, open_10x
from fsreg.data.reading.transposed import Transposed
from fsreg.data.reading.wavelengths import match_names
from fsreg.errors import FsregError, warn

logger = logging.getLogger(__name__)

_TOTALS = ("total", "totals", "grand total", "sum")


def read(config: TableConfig, seed: int = 0) -> Dataset:
    if find_matrix(config.file):
        if config.block_paths:
            raise FsregError("data.block_paths joins tables, and cannot be used with a 10x folder.")
        if config.text:
            raise FsregError("data.text names a column of a table, and cannot be used with a 10x folder.")
        return matrices.read(config, _open_10x)
    table = _open(config)
    table.fixes = {key: listed(getattr(config, key)) for key in ("missing", "categorical", "ignore")}
    roles = Roles(config, table.header, training=True)
    if roles.label_file and _has_in_header_only(table, roles.label_file.position.keys()):
        raise FsregError(
            f"The ids of {config.labels_path} are in the header of {table.path}, not in a column. "
            f"Set data.features_in_rows={str(not config.features_in_rows).lower()}."
        )
    joinable = roles.label_file_columns
    known = [*table.header, *joinable]
    text = configured_columns(config, "text", table.header, roles.columns)
    spared = [*table.dropped_columns, *text]
    ignored = configured_columns(config, "ignore", [*known, *table.dropped_columns], spared)
    forced, covariates = (
        configured_columns(config, key, known, [*roles.columns, *ignored, *text])
        for key in ("categorical", "covariates")
    )
    named = {"data.ignore": ignored, "data.categorical": forced, "data.covariates": covariates}
    require_apart(text, named | {"data.target": roles.targets, "another key": roles.columns})
    reserved = {*roles.columns, *ignored, *INDEX_NAMES}
    # What a GEO or GCT file says about its samples may give the label away, so it is used only on request.
    reserved |= table.sample_annotations.keys() - {*covariates, *forced}
    if (
        isinstance(table, Transposed)
        and _is_total(last := table.header[-1])
        and last not in (*reserved, *covariates)
    ):
        warn(f"The last row of {table.path} is marked {last!r}, and is left out.")
        reserved.add(last)
    features = without_read_summaries([name for name in table.header if name not in reserved], table.path)
    require_distinct(
        [name for name in table.header if name and name not in ignored], "column named", table.path
    )
    position = _positions(table)
    plain = _plainly_numeric(table)
    values = [name for name in features if name not in text]
    numeric = [name for name in values if plain[position[name]] and name not in forced]
    unclear = [name for name in values if not plain[position[name]] or name in forced]
    unnamed = [i for i, name in enumerate(table.header) if i and not name]
    literal = [*roles.columns, *unclear, *text]
    block = table.read_all([position[n] for n in numeric], [*(position[n] for n in literal), *unnamed])
    block = _without_totals(block, table)
    for i, column in zip(unnamed, block.cells[:, len(literal) :].T, strict=True):
        if any(cell.strip() for cell in column):
            raise FsregError(f"Column {i + 1} of {table.path} has values but no name. Name it.")
    cells = dict(zip(literal, block.cells.T, strict=False))
    others = _infer_types(table, block.rows, {name: cells[name] for name in unclear}, forced, roles)
    X: Any = _frame(block.numbers, numeric, others | {name: cells[name] for name in text}, features)
    if not X.shape[1]:
        raise FsregError(f"{table.path} has no column left as a feature. For documents, set data=text.")
    data = roles.annotate(X, cells, table.places(block.rows), table.decimal)
    joined = _from_label_file(roles, data, [name for name in covariates if name in joinable], forced)
    names, X, others = (*X.columns, *joined), data.X, others | joined
    data = dataclasses.replace(data, X=X.assign(**joined) if joined else X, names=names)
    data = with_layout(
        with_text(data, text), covariates, [*file_patterns(config), *listed(config.blocks)], table.path
    )
    levels = {
        name: column.categories for name, column in others.items() if isinstance(column, pd.Categorical)
    }
    _warn_of_missing_categories(config, levels)
    categorical = list(levels)
    data = with_other_files(data, config, lambda test: _read_columns(test, names, categorical, None))
    if categorical := [name for name in categorical if name in data.names]:
        # Joining files whose categories differ leaves plain text, which could be mistaken for numbers.
        X = data.X
        data = dataclasses.replace(data, X=X.astype(dict.fromkeys(categorical, "category")))
    return data


def batches(
    config: TableConfig, featuriser: ColumnFeaturiser | MixedFeaturiser, rows: int
) -> Iterator[Dataset]:
    if find_matrix(config.file):
        return matrices.batches(config, _open_10x, featuriser.columns, rows)
    return _read_columns(config, featuriser.columns, list(featuriser.categories), rows)


def _open_10x(config: TableConfig, training: bool) -> contextlib.nullcontext[matrices.MatrixFile]:
    return contextlib.nullcontext(open_10x(config, training))


def _open(config: TableConfig, columns: Sequence[str] = ()) -> Table:
    table = _open_file(config, columns)
    return Joined(table, config, _open_file, columns) if config.block_paths else table


def _open_file(config: TableConfig, columns: Sequence[str] = ()) -> Table:
    missing = missing_texts(config.missing)
    if not config.features_in_rows:
        # A name that is a number could match a row of data, so it does not help to find the header.
        table = open_as_configured(
            config,
            [name for name in columns[:50] or listed(config.text) if number(name) is None],
            missing=missing,
        )
        if not table.has_features_in_rows:
            if config.names and not columns:
                raise FsregError(
                    "data.names is for features in rows. Add data.features_in_rows=true, or drop it."
                )
            return table
    no_roles = dataclasses.replace(config, target="", group=None, cohort=None, weight=None, split=None)
    source = open_as_configured(no_roles, listed(config.names), missing=missing, has_row_names=True)
    return Transposed(source, config, LabelFile(config).position if config.labels_path else ())


def _warn_of_missing_categories(config: TableConfig, categories: dict[str, Sequence[str]]) -> None:
    found = {
        name: texts for name, levels in categories.items() if (texts := list(filter(looks_missing, levels)))
    }
    if texts := sorted({text for texts in found.values() for text in texts}):
        fix = setting("data.missing", [*listed(config.missing), *(text.strip("[]") for text in texts)])
        warn(
            f"In {examples(found)}, {examples(texts)} is a category but looks like a missing value. "
            f"If it is, add {fix}."
        )


def _has_in_header_only(table: Table, ids: Set[str]) -> bool:
    """Whether most of the ids name columns, and none is in the table's first rows."""
    return 2 * len(ids & set(table.header)) > len(ids) and ids.isdisjoint(map(clean, table.head.flat))


def _positions(table: Table) -> dict[str, int]:
    return {name: i for i, name in reversed(list(enumerate(table.header)))}


def _plainly_numeric(table: Table) -> np.ndarray:
    """Mark the columns whose first rows hold numbers and no words. The others are typed from all their cells."""
    values, words = numbers(table.head[: max(10, 50_000 // len(table.header))], table.decimal)
    return ~words.any(axis=0) & ~np.isnan(values).all(axis=0)


def _is_total(cell: str) -> bool:
    return folded(cell).rstrip(":") in _TOTALS


def _without_totals(block: Block, table: Table) -> Block:
    """Drop a last row of totals, which would be a huge outlier in training."""
    for last, column in zip(block.cells[-1], block.cells.T, strict=True):
        if _is_total(last) and np.count_nonzero(column == last) == 1 < len(column):
            warn(f"{table.path}, {table.unit} {block.rows[-1]} is marked {last!r}, and is left out.")
            return Block(block.rows[:-1], block.numbers[:-1], block.cells[:-1])
    return block


def _infer_types(
    table: Table, rows: np.ndarray, cells: dict[str, np.ndarray], forced: list[str], roles: Roles
) -> dict[str, np.ndarray | pd.Categorical]:
    """Convert each column to numbers or categories. A column of names becomes the id, or is left out."""
    typed: dict[str, np.ndarray | pd.Categorical] = {}
    for name, column in cells.items():
        kind = "categories" if name in forced else kind_of_column(column, table.decimal)
        if kind == "numbers":
            typed[name] = table.column_to_numbers(column, rows, name)
        elif kind == "categories":
            typed[name] = categories = _categorical(column)
            if {folded(level) for level in categories.categories} == {"train", "test"}:
                split = shlex.quote(f"data.split={name}")
                warn(f"The column {name!r} of {table.path} is a feature. Did you mean {split}?")
        elif are_documents(column):
            warn(
                f"The column {name!r} of {table.path} is left out, since it holds documents. "
                f"To learn from them too, add {shlex.quote(f'data.text={name}')}. Otherwise add it to data.ignore."
            )
        elif roles.id is None and len(set(column)) == len(column):
            roles.id = name
            logger.info("The column %r differs in every row, and is taken as the id.", name)
        else:
            warn(
                f"The column {name!r} of {table.path} is left out: it has too many distinct values to be "
                "categories. Add it to data.ignore, or to data.categorical to use it."
            )
    return typed


def _from_label_file(
    roles: Roles, data: Dataset, names: list[str], categorical: list[str]
) -> dict[str, np.ndarray | pd.Categorical]:
    """Look up these columns in the label file, by id. In training, a column of words is categorical."""
    if not (names and roles.label_file and data.ids is not None):
        return {}
    label_file, at = roles.label_file, roles.label_file.places(data.ids)
    typed: dict[str, np.ndarray | pd.Categorical] = {}
    for name in names:
        cells = label_file.cells[at, label_file.header.index(name)]
        has_words = roles.training and kind_of_column(cells, label_file.table.decimal) != "numbers"
        if name in categorical or has_words:
            typed[name] = _categorical(cells)
        else:
            typed[name] = label_file.table.column_to_numbers(cells, label_file.rows[at], name)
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


def _read_columns(
    config: TableConfig,
    columns: Sequence[str],
    categorical: list[str],
    rows: int | None,
) -> Iterator[Dataset]:
    """Yield batches with the training columns that the file has. Without `rows` it is a test file."""
    table = _open(config, columns)
    table.fixes = {"missing": listed(config.missing)}
    roles = Roles(config, table.header, training=False)
    position, joinable = _positions(table), set(roles.label_file_columns)
    to_join = [name for name in columns if name in joinable]
    columns = [name for name in columns if name not in joinable]
    found = match_names(columns, table.header)
    needed = {*(table.header[at] for at in found.values()), *roles.columns} - {""}
    require_distinct([name for name in table.header if name in needed], "column named", table.path)
    if not (config.header or config.features_in_rows) and 0 < len(found) < len(columns):
        # Without a header, names come from positions. If a column is missing, the names after it are wrong.
        if len(table.header) != len(columns):
            raise FsregError(
                f"{table.path} has {len(table.header):,} columns and no header. Give the training file's "
                f"columns, or its {len(columns):,} features alone."
            )
        found, roles.targets, roles.id = {name: i for i, name in enumerate(columns)}, [], None
    if not found and tuple(columns) == default_names(len(columns)):
        reserved = {*roles.columns, *listed(config.ignore), config.split, *INDEX_NAMES}
        found = _by_position(table, columns, reserved)
    # In a file with features in rows, one feature's row may have been taken for the header.
    is_in_rows = len(found) <= 1 < len(columns) and any(
        number(name) is None for name in set(columns).intersection(map(clean, table.head[:, :3].flat))
    )
    if not found or is_in_rows:
        absent = examples(name for name in columns if name not in found)
        advice = ""
        if config.features_in_rows or is_in_rows:
            layout = "columns" if config.features_in_rows else "rows"
            fix = f"set data.features_in_rows={str(not config.features_in_rows).lower()}"
            advice = f" If its features are {layout}, {fix if rows else 'transpose it'}."
        advice += " Blocks in other files go in data.block_paths." * bool(config.blocks)
        raise FsregError(
            f"{table.path} lacks the training columns {absent}. It has {examples(table.header)}.{advice}"
        )
    if roles.id in found:
        roles.id = None
    roles.targets = [] if any(name in found for name in roles.targets) else roles.targets
    documents = listed(config.text)
    numeric = [name for name in found if name not in categorical and name not in documents]
    text_columns = [name for name in found if name in categorical or name in documents]
    literal = [*(position[name] for name in roles.columns), *(found[name] for name in text_columns)]
    for block in table.blocks([found[name] for name in numeric], literal, rows):
        cells = dict(zip([*roles.columns, *text_columns], block.cells.T, strict=True))
        others = {
            name: cells[name] if name in documents else _categorical(cells[name]) for name in text_columns
        }
        features = _frame(block.numbers, numeric, others, columns)
        data = roles.annotate(features, cells, table.places(block.rows), table.decimal)
        X: Any = data.X
        joined = _from_label_file(roles, data, to_join, categorical)
        yield dataclasses.replace(data, X=X.assign(**joined) if joined else X, names=(*found, *joined))
    if table.skipped_row and rows:
        warn(f"Empty rows of {table.path}, from {table.unit} {table.skipped_row} on, get no prediction.")


def _by_position(table: Table, columns: Sequence[str], reserved: set[str | None]) -> dict[str, int]:
    """Match columns by order, for a model that was trained on an array without names."""
    at = [i for i, name in enumerate(table.header) if name not in reserved]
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
