"""`data=anndata`: one matrix of an .h5ad file, with labels from its `obs`."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from scipy import sparse

from fsreg.data.configs import MAX_DENSE_CELLS, AnnDataConfig, listed
from fsreg.data.dataset import Dataset, Matrix
from fsreg.data.patterns import configured_columns, with_layout
from fsreg.data.preprocessing.featurisers import Featuriser
from fsreg.data.reading.cells import (
    clean,
    column_as_text,
    examples,
    require_column,
    require_distinct,
)
from fsreg.data.reading.files import existing, optional_library
from fsreg.data.reading.obs import column_of, feature_names, with_covariates
from fsreg.data.reading.records import BLOCK_CELLS
from fsreg.data.reading.roles import Roles, with_test_file
from fsreg.errors import FsregError, suggest


def read(config: AnnDataConfig, seed: int = 0) -> Dataset:
    with _open(config, training=True) as file:
        ignored = set(configured_columns(config, "ignore", file.names))
        names = tuple(name for name in file.names if name not in ignored)
        if not names:
            raise FsregError(f"{config.file} has no feature left. Check data.ignore and data.layer.")
        in_obs = [name for name in file.obs.columns if name not in (*file.roles.columns, *file.names)]
        asked = configured_columns(config, "covariates", [*in_obs, *file.names], list(ignored))
        from_obs = [name for column in asked if column in in_obs for name in feature_names(file.obs, column)]
        n_rows = len(file.obs)
        if (config.batch or not file.is_sparse) and n_rows * len(file.names) > MAX_DENSE_CELLS:
            fix = (
                "Leave out data.batch, which needs them dense"
                if config.batch
                else "Save it as a sparse matrix"
            )
            raise FsregError(f"{config.file} has over {MAX_DENSE_CELLS:,} dense cells. {fix}.")
        data = file.rows(slice(0, n_rows), file.positions(names), names, from_obs)
    covariates = [*(name for name in asked if name not in in_obs), *from_obs]
    data = with_layout(data, covariates, listed(config.blocks), config.file)
    return with_test_file(data, config, lambda test: _batches(test, data.names, BLOCK_CELLS))


def batches(config: AnnDataConfig, featuriser: Featuriser, rows: int) -> Iterator[Dataset]:
    return _batches(config, featuriser.columns, rows)


def _batches(config: AnnDataConfig, columns: Sequence[str], rows: int) -> Iterator[Dataset]:
    with _open(config, training=False) as file:
        present = set(file.names)
        names = tuple(name for name in columns if name in present)
        if not names:
            raise FsregError(
                f"{config.file} lacks the training features {examples(columns)}. It has {examples(file.names)}."
            )
        from_obs = [name for name in columns if name not in present and column_of(file.obs, name)]
        positions, size = file.positions(names), max(min(rows, 8 * BLOCK_CELLS // len(file.names)), 1)
        for start in range(0, len(file.obs), size):
            data = file.rows(slice(start, min(start + size, len(file.obs))), positions, names, from_obs)
            yield (
                data
                if data.names == tuple(columns)
                else dataclasses.replace(data, X=_as_frame(data.X, data.names))
            )


def _as_frame(X: Any, names: Sequence[str]) -> Any:
    """Give the columns names, so that the featuriser can refuse or fill the missing ones."""
    import pandas as pd

    return X if hasattr(X, "iloc") else pd.DataFrame(X.toarray() if sparse.issparse(X) else X, columns=names)


@contextlib.contextmanager
def _open(config: AnnDataConfig, training: bool) -> Iterator["_File"]:
    io, h5py = (optional_library(module, "anndata", config.file) for module in ("anndata.io", "h5py"))
    try:
        with h5py.File(existing(config.file), "r") as store:
            if "obs" not in store or "var" not in store or not hasattr(store["obs"], "keys"):
                raise FsregError(
                    f"{config.file} is not AnnData of version 0.7 or later. Save it with write_h5ad."
                )
            yield _File(config, store, io, training)
    except OSError as error:
        raise FsregError(f"{config.file} is not a valid .h5ad file ({error}).") from None


class _File:
    """An open .h5ad file. It reads only the chosen matrix, and only the requested rows."""

    def __init__(self, config: AnnDataConfig, store: Any, io: Any, training: bool) -> None:
        self.path, self.has_batches = config.file, bool(config.batch)
        known = {name: f"layers/{name}" for name in store.get("layers", ())} | {"X": "X", "raw": "raw/X"}
        known = {name: key for name, key in known.items() if _holds(store, key)}
        if config.layer not in known:
            raise FsregError(
                f"{self.path} has no matrix {config.layer!r} for data.layer. {suggest(config.layer, known)}"
            )
        key = known[config.layer]
        self.is_sparse = hasattr(store[key], "keys")
        self.matrix = store[key]
        # If the matrix is stored by column, each batch would cost a full pass, so it is read once.
        by_column = self.matrix.attrs.get("encoding-type") == "csc_matrix"
        self.whole = sparse.csr_array(_checked(io.read_elem(self.matrix))) if by_column else None
        var = io.read_elem(store["raw/var" if key == "raw/X" else "var"])
        self.names = [clean(text) for text in column_as_text(var.index)]
        if config.names:
            # Entrez ids are stored as 7157.0 where a gene has none. Such a gene keeps its name in the index.
            column = var[require_column(config.names, list(var), "data.names", self.path)].convert_dtypes()
            self.names = [
                clean(text) or name for text, name in zip(column_as_text(column), self.names, strict=True)
            ]
        self.obs = io.read_elem(store["obs"])
        self.roles = Roles(config, ["", *self.obs.columns], training)

    def positions(self, names: tuple[str, ...]) -> list[int] | None:
        """Return the columns of these features, or None if they are all the columns in order."""
        wanted = set(names)
        require_distinct([name for name in self.names if name in wanted], "feature named", self.path)
        index = {name: i for i, name in enumerate(self.names)}
        return None if list(names) == self.names else [index[name] for name in names]

    def _values(self, rows: slice) -> Matrix:
        if self.whole is not None:
            return self.whole[rows]
        if not self.is_sparse:
            return self.matrix[rows]
        # anndata's own slicing relies on SciPy's internals, and fails with some of its versions.
        ends = self.matrix["indptr"][rows.start : rows.stop + 1]
        values, indices = (self.matrix[part][ends[0] : ends[-1]] for part in ("data", "indices"))
        return _checked(sparse.csr_array((values, indices, ends - ends[0]), (len(ends) - 1, len(self.names))))

    def rows(
        self, rows: slice, positions: list[int] | None, names: tuple[str, ...], from_obs: list[str]
    ) -> Dataset:
        X = self._values(rows) if positions is None else self._values(rows)[:, positions]
        obs = self.obs.iloc[rows]
        if from_obs:
            X, names = with_covariates(X, obs, from_obs, self.path), (*names, *from_obs)
        if self.has_batches:
            X = _as_frame(X, names)
        cells = {name: column_as_text(obs[name] if name else obs.index) for name in self.roles.columns}
        data = self.roles.annotate(
            X, cells, lambda i, name: f"{self.path}, obs {obs.index[i]!r}, column {name!r}"
        )
        return dataclasses.replace(data, names=names)


def _checked(matrix: Any) -> Any:
    """Check a sparse matrix, since SciPy would read outside its memory for an index out of range."""
    try:
        matrix.check_format(full_check=True)
    except ValueError as error:
        raise OSError(error) from None
    return matrix


def _holds(store: Any, key: str) -> bool:
    """Whether the file has this matrix. A missing `raw` is stored as a null, not left out."""
    top = key.partition("/")[0]
    return top in store and (top == key or hasattr(store[top], "keys")) and key in store
