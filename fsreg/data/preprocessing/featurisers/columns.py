"""Features from the columns of a table or matrix."""

import dataclasses
import functools
import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from fsreg.data.configs import MAX_DENSE_CELLS
from fsreg.data.dataset import Dataset, Matrix, default_names
from fsreg.data.patterns import block_columns
from fsreg.data.preprocessing.featurisers.base import Featuriser
from fsreg.data.reading.categories import category, kind_of_column
from fsreg.data.reading.cells import clean, column_as_text, examples, folded, numbers, require_distinct
from fsreg.data.reading.wavelengths import match_names
from fsreg.errors import FsregError, warn

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ColumnFeaturiser(Featuriser):
    """Keeps numbers, and makes a feature `column=value` for each category. Rows are dense or sparse as in training."""

    columns: tuple[str, ...]
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)
    imputes: bool = False
    is_sparse: bool = False
    blocks: tuple[str, ...] = ()
    batch: str | None = None
    #: If `columns` were selected from more: how many there were, and their positions. An array may have either width.
    width: int = 0
    positions: tuple[int, ...] = ()
    #: Columns that the model gives no weight, so that a table may lack them. They are not saved.
    unused: frozenset[str] = frozenset()

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        if not self.categories:
            return self.columns
        return tuple(name for column in self.columns for name in self._names_of(column))

    def _names_of(self, column: str) -> list[str]:
        levels = self.categories.get(column)
        return [column] if levels is None else [f"{column}={level}" for level in levels]

    def mask(self, columns: Iterable[str]) -> np.ndarray:
        return super().mask(name for column in columns for name in self._names_of(column))

    def owners(self) -> np.ndarray:
        return self._owners

    @functools.cached_property
    def _owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.columns)), [len(self._names_of(name)) for name in self.columns])

    def restricted(self, kept: np.ndarray) -> "ColumnFeaturiser":
        columns = tuple(self.columns[i] for i in kept)
        categories = {name: levels for name, levels in self.categories.items() if name in columns}
        selection: dict[str, Any] = {"width": len(self.columns), "positions": tuple(kept.tolist())}
        return dataclasses.replace(self, columns=columns, categories=categories, **selection)

    def sparing(self, is_used: np.ndarray) -> "ColumnFeaturiser":
        used = np.bincount(self.owners(), is_used, len(self.columns))
        return dataclasses.replace(self, unused=frozenset(self.columns[i] for i in np.flatnonzero(used == 0)))

    def transform(self, rows: Any, allow_missing: bool = False) -> Matrix:
        if hasattr(rows, "iloc") and rows.ndim == 2:
            X = self._from_frame(rows, allow_missing)
        elif sparse.issparse(rows) and not self.categories:
            X = _canonical(self._shaped(rows))
        else:
            X = self._from_array(rows)
        self._require_finite(X)
        if self.is_sparse:
            return X if isinstance(X, sparse.csr_array) else sparse.csr_array(X)
        if isinstance(X, np.ndarray):
            return X
        _require_room(*X.shape)
        return X.toarray()

    def _shaped(self, rows: Any) -> Any:
        if self.width and rows.shape[1:] == (self.width,):
            rows = (sparse.csr_array(rows) if sparse.issparse(rows) else rows)[:, list(self.positions)]
        if rows.ndim != 2 or rows.shape[1] != len(self.columns):
            raise FsregError(
                f"The model takes rows of {len(self.columns):,} columns, not the shape {rows.shape}."
            )
        return rows

    def _from_array(self, rows: Any) -> np.ndarray:
        array = self._shaped(rows.toarray() if sparse.issparse(rows) else np.asarray(rows))
        if array.dtype.kind in "biuf" and not self.categories:
            return array if array.dtype in (np.float32, np.float64) else array.astype(np.float64)
        import pandas as pd

        return self._from_frame(pd.DataFrame(array, columns=list(self.columns)), allow_missing=False)

    def _from_frame(self, frame: Any, allow_missing: bool) -> np.ndarray:
        given = column_names(frame)
        position = self.locate(given, allow_missing)
        is_number = [dtype.kind in "biuf" for dtype in frame.dtypes]
        if not self.categories and all(at is not None and is_number[at] for at in position):
            return _numeric(frame if position == list(range(len(given))) else frame.iloc[:, position])
        _require_room(len(frame), len(self.names))
        X = np.full((len(frame), len(self.names)), np.nan if self.imputes else 0.0)
        start, plain = 0, {}
        for column, at in zip(self.columns, position, strict=True):
            levels = self.categories.get(column)
            if at is not None and levels is not None:
                X[:, start : start + len(levels)] = _one_hot(frame.iloc[:, at], levels, column)
            elif at is not None and is_number[at]:
                plain[start] = at
            elif at is not None:
                X[:, start] = _parsed(frame.iloc[:, at], column)
            start += 1 if levels is None else len(levels)
        X[:, list(plain)] = _numeric(frame.iloc[:, list(plain.values())])
        return X

    def locate(self, given: tuple[str, ...], allow_missing: bool) -> list[int | None]:
        """Find each column among the given names. One that may be absent, and is, gets None."""
        if given == self.columns:
            return list(range(len(given)))
        wanted, index = set(self.columns), match_names(self.columns, given)
        require_distinct([name for name in given if name in wanted], "column named", "The data")
        absent = [name for name in self.columns if name not in index]
        if len(absent) == len(given) == len(wanted) and self.columns == default_names(len(given)):
            return list(range(len(given)))
        wanted, absent = wanted - self.unused, [name for name in absent if name not in self.unused]
        if absent and len(absent) < len(wanted):
            absent = self._outside_absent_blocks(absent)
        if absent:
            lack = (
                f"The data lack {len(absent):,} of the model's {len(wanted):,} columns: {examples(absent)}."
            )
            unused = {folded(name): name for name in given if name not in wanted}
            if alike := [unused[folded(name)] for name in absent if folded(name) in unused]:
                lack += f" They have {examples(alike)}, but letter case counts."
            can_fill = (self.imputes or self.is_sparse) and len(absent) < len(wanted)
            if not (allow_missing and can_fill):
                other = " or, for predict and explain, set allow_missing=true" if can_fill else ""
                raise FsregError(f"{lack} Add them{other}.")
            warn(f"{lack} They count as empty.")
        return [index.get(name) for name in self.columns]

    def _outside_absent_blocks(self, absent: list[str]) -> list[str]:
        """Allow whole blocks to be absent, and return the other absent columns."""
        left = set(absent)
        for name, columns in block_columns(self.blocks, self.columns).items():
            if columns and left.issuperset(columns):
                left.difference_update(columns)
                warn(f"The data lack the block {name!r}, so the predictions rest on the other columns.")
        return [column for column in absent if column in left]

    def _require_finite(self, X: Matrix) -> None:
        values = X.data if isinstance(X, sparse.csr_array) else X
        if sum_of_squares(values) < 1e76:
            return
        # Models compute in float32, so a larger value would become infinite.
        invalid = np.abs(values) > np.finfo(np.float32).max
        invalid = invalid if self.imputes else invalid | np.isnan(values)
        if not invalid.any():
            return
        first = int(invalid.argmax())
        if isinstance(X, sparse.csr_array):
            row, column = np.searchsorted(X.indptr, first, side="right") - 1, X.indices[first]
        else:
            row, column = divmod(first, X.shape[1])
        is_nan = np.isnan(values.flat[first])
        fault = "NaN, which this model cannot fill in" if is_nan else "infinite or too large"
        raise FsregError(f"Row {row + 1}, column {self.names[column]!r} is {fault}. Give it a finite value.")

    def to_dict(self) -> dict[str, Any]:
        categories = {column: list(levels) for column, levels in self.categories.items()}
        flags = {"imputes": self.imputes, "is_sparse": self.is_sparse}
        optional: dict[str, Any] = {"blocks": list(self.blocks), "batch": self.batch}
        values = {"kind": "columns", "columns": list(self.columns), "categories": categories, **flags}
        optional |= {"width": self.width, "positions": list(self.positions)}
        return values | {key: value for key, value in optional.items() if value}


def sum_of_squares(values: np.ndarray) -> float:
    """The result is NaN or infinite if any value is. That is the quickest such test, and needs no copy."""
    flat = values.ravel(order="K")
    with np.errstate(over="ignore", invalid="ignore"):
        return float(flat @ flat)


def _require_room(n_rows: int, n_features: int) -> None:
    if n_rows * n_features > MAX_DENSE_CELLS:
        raise FsregError(
            f"{n_rows:,} rows of {n_features:,} dense features are more than {MAX_DENSE_CELLS:,} cells. "
            "Take fewer rows at a time, or leave out columns with many categories."
        )


def _canonical(matrix: Any) -> sparse.csr_array:
    X = matrix if isinstance(matrix, sparse.csr_array) else sparse.csr_array(matrix)
    if X.dtype not in (np.float32, np.float64):
        X = X.astype(np.float64)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def column_names(frame: Any) -> tuple[str, ...]:
    return tuple(clean(str(name)) for name in frame.columns.tolist())


def _numeric(frame: Any) -> np.ndarray:
    dtypes = set(frame.dtypes)
    if dtypes in ({np.dtype(np.float32)}, {np.dtype(np.float64)}):
        return frame.to_numpy()
    return frame.to_numpy(np.float64, na_value=np.nan)


def _parsed(series: Any, column: str) -> np.ndarray:
    cells = column_as_text(series)
    values, words = numbers(cells)
    for row in np.flatnonzero(words)[:1]:
        raise FsregError(
            f"Row {row + 1}, column {column!r}: {examples([cells[row]])} is not a number. Fix the cell or, "
            "for categories, train with the column's dtype set to category."
        )
    return values


def _one_hot(series: Any, levels: tuple[str, ...], column: str) -> np.ndarray:
    """An empty cell or a new category is NaN throughout, to be filled with the training frequencies."""
    codes, distinct = series.factorize()
    index, found = {level: i for i, level in enumerate(levels)}, [category(v) for v in distinct.tolist()]
    if new := [name for name in found if name is not None and name not in index]:
        warn(f"The column {column!r} has new categories, which count as empty: {examples(new)}.")
    at = np.array([*(index.get(name or "", -1) for name in found), -1])[codes]
    return np.where(at[:, None] < 0, np.nan, at[:, None] == np.arange(len(levels)))


def fit_columns(data: Dataset) -> ColumnFeaturiser:
    X: Any = data.X
    if data.batch:
        X = X.iloc[:, [i for i, name in enumerate(column_names(X)) if name != data.batch]]
    featuriser = _fit_values(X, data)
    if not (data.blocks or data.batch):
        return featuriser
    return dataclasses.replace(
        featuriser, imputes=not featuriser.is_sparse, blocks=data.blocks, batch=data.batch
    )


def _fit_values(X: Any, data: Dataset) -> ColumnFeaturiser:
    is_frame = hasattr(X, "iloc")
    columns = column_names(X) if is_frame else data.names or default_names(X.shape[1])
    require_distinct(columns, "column named", "The data")
    if sparse.issparse(X):
        return ColumnFeaturiser(columns, is_sparse=True)
    if not is_frame and X.dtype.kind in "biuf":
        gaps = int(np.isnan(X).sum()) if X.dtype.kind == "f" and np.isnan(sum_of_squares(X)) else 0
        featuriser = ColumnFeaturiser(columns, imputes=gaps > 0 or data.has_gaps)
    else:
        import pandas as pd

        frame = X if is_frame else pd.DataFrame(X)
        non_numeric = {
            columns[i]: frame.iloc[:, i] for i, dtype in enumerate(frame.dtypes) if dtype.kind not in "biuf"
        }
        categories = {
            name: levels for name in non_numeric if (levels := _levels(non_numeric[name], name)) is not None
        }
        featuriser = ColumnFeaturiser(columns, categories, imputes=True)
        gaps = int(frame.isna().to_numpy().sum())
        require_distinct(featuriser.names, "feature named", "After one-hot encoding, the data")
        if categories:
            logger.info("Categories, with a feature for each value: %s.", examples(categories))
    if gaps:
        logger.info("%s empty cells are filled in from the training rows.", f"{gaps:,}")
    return featuriser


def _levels(series: Any, column: str) -> tuple[str, ...] | None:
    """Return the sorted categories of a column, or None if it holds numbers."""
    kind = "categories" if series.dtype == "category" else kind_of_column(column_as_text(series))
    if kind == "names" or series.dtype.kind in "mMc":
        raise FsregError(
            f"The column {column!r} holds neither real numbers nor a few categories. Drop it, convert it, "
            f"or set its dtype to category. If it holds documents, add options={{'data.text': {column!r}}}."
        )
    levels = {category(value) for value in series.dropna().unique().tolist()}
    return tuple(sorted(level for level in levels if level is not None)) if kind == "categories" else None
