"""Covariates from AnnData's `obs`, as more columns of its matrix. A category becomes a column `name=value`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Matrix
from fsreg.data.reading.categories import category
from fsreg.data.reading.cells import column_as_text, numbers
from fsreg.errors import FsregError

if TYPE_CHECKING:
    import pandas as pd


def feature_names(obs: "pd.DataFrame", column: str) -> list[str]:
    """List the features that one column of `obs` gives."""
    if obs[column].dtype.kind in "biuf":
        return [column]
    levels = {category(cell) for cell in column_as_text(obs[column])}
    return [f"{column}={level}" for level in sorted(filter(None, levels))]


def column_of(obs: "pd.DataFrame", name: str) -> str | None:
    """Return the column of `obs` from which this feature comes, if any."""
    if name in obs.columns:
        return name
    return (
        next((column for column in obs.columns if name.startswith(f"{column}=")), None)
        if "=" in name
        else None
    )


def with_covariates(X: Matrix, obs: "pd.DataFrame", names: Sequence[str], path: str) -> Matrix:
    """Append the features `names` to the rows `X`, whose `obs` is given."""
    values = np.column_stack([_values(obs, name, path) for name in names])
    if isinstance(X, np.ndarray):
        return np.hstack([X, values])
    for row, at in np.argwhere(np.isnan(values))[:1]:
        raise FsregError(
            f"{path}, obs {obs.index[row]!r}, column {column_of(obs, names[at])!r} is empty, which a model of a "
            "sparse matrix cannot fill in. Give it a value, or save the matrix as a dense one."
        )
    return sparse.hstack([X, sparse.csr_array(values)], format="csr")


def _values(obs: "pd.DataFrame", name: str, path: str) -> np.ndarray:
    column = str(column_of(obs, name))
    cells = column_as_text(obs[column])
    if column != name:
        found = [category(cell) for cell in cells]
        return np.array([np.nan if level is None else f"{column}={level}" == name for level in found], float)
    values, words = numbers(cells)
    for row in np.flatnonzero(words)[:1]:
        raise FsregError(f"{path}, obs {obs.index[row]!r}, column {name!r}: {cells[row]!r} is not a number.")
    return values
