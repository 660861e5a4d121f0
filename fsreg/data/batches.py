"""`data.batch`: the column that names each row's batch. It stays in the rows' data frame, but is no feature."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from fsreg.data.dataset import Dataset
from fsreg.data.reading.categories import category
from fsreg.data.targets.values import has_no_label
from fsreg.errors import FsregError, warn

# A target with more distinct values than this is an amount, and is not compared with the batches.
MAX_CLASSES = 10


def with_batches(
    data: Dataset, name: str, cells: np.ndarray, place: Callable[[int, str], str] | None
) -> Dataset:
    """Add the column `name` to the rows. For training rows, `place` names a cell and the batches are checked."""
    batches = np.array([category(cell) for cell in cells], dtype=object)
    if place is not None and data.y is not None:
        used = ~has_no_label(data.y) & (True if data.is_test is None else ~data.is_test)
        for row in np.flatnonzero(used & np.equal(batches, np.array(None)))[:1]:
            raise FsregError(f"{place(row, name)} is empty, and data.batch needs every training row's batch.")
        _check(batches[used], data.y[used], name)
    X: Any = data.X
    return dataclasses.replace(data, X=X.assign(**{name: batches}), batch=name)


def _check(batches: np.ndarray, y: np.ndarray, name: str) -> None:
    import pandas as pd

    if len(set(batches)) > len(batches) / 2:
        raise FsregError(
            f"data.batch={name} has {len(set(batches)):,} batches in {len(batches):,} rows, too many to align. "
            "Name a column with a few values, such as the study or the plate."
        )
    if y.ndim == 1 and not y.dtype.names and 1 < len(set(y.tolist())) <= MAX_CLASSES:
        counts = pd.crosstab(batches, y).to_numpy()
        # The share of the classes' Gini impurity that knowing the batch removes.
        within = 1 - (counts**2 / counts.sum(axis=1, keepdims=True)).sum() / len(y)
        if within < 0.5 * (1 - ((counts.sum(axis=0) / len(y)) ** 2).sum()):
            warn(
                f"The batches in {name!r} hold very different classes, so aligning them removes much of the "
                "difference between the classes too. These data cannot tell the one from the other."
            )
