"""Files that hold a matrix, with separate tables about its features and its rows: AnnData and 10x."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fsreg.data.configs import MAX_DENSE_CELLS, AnnDataConfig, TableConfig, listed
from fsreg.data.dataset import Dataset, Matrix
from fsreg.data.patterns import configured_columns, with_layout
from fsreg.data.reading.cells import clean, column_as_text, examples, require_column
from fsreg.data.reading.obs import column_of, feature_names, with_covariates
from fsreg.data.reading.omics import without_read_summaries
from fsreg.data.reading.records import BLOCK_CELLS
from fsreg.data.reading.roles import Roles, with_other_files
from fsreg.data.reading.wavelengths import match_names
from fsreg.errors import FsregError


class MatrixFile:
    """An open file. `var` describes its features, `obs` its rows, and `read_rows` returns a slice of the matrix."""

    def __init__(
        self,
        config: AnnDataConfig | TableConfig,
        var: pd.DataFrame,
        obs: pd.DataFrame,
        read_rows: Callable[[slice], Matrix],
        training: bool,
    ) -> None:
        self.config, self.obs, self.read_rows = config, obs, read_rows
        self.names = list(map(clean, column_as_text(var.index)))
        if config.names:
            # Entrez ids are stored as 7157.0 where a gene has none. Such a gene keeps its name in the index.
            column = var[require_column(config.names, list(var), "data.names", config.file)].convert_dtypes()
            self.names = [
                clean(text) or name for text, name in zip(column_as_text(column), self.names, strict=True)
            ]
        self.distinct_names = list(dict.fromkeys(self.names))
        self.roles = Roles(config, ["", *obs.columns], training)
        #: Options that later files must be read with.
        self.settled: dict[str, Any] = {}

    def selector(self, names: Sequence[str]) -> Callable[[Matrix], Matrix]:
        """Return a function that takes these features from the matrix, and merges repeated ones."""
        if list(names) == self.names:
            return lambda X: X
        slots = pd.Index(names).get_indexer(self.names)
        columns = np.flatnonzero(slots >= 0)
        counts = np.bincount(slots[columns], minlength=len(names))
        if counts.max() == 1:
            return lambda X: X[:, columns[np.argsort(slots[columns])]]
        if not self.config.repeats:
            raise FsregError(
                f"{self.config.file} has more than one feature named {examples(np.array(names)[counts > 1])}. "
                "Add data.repeats=sum or data.repeats=mean to merge such features."
            )
        weights = 1 / counts[slots[columns]] if self.config.repeats == "mean" else np.ones(len(columns))
        merge = sparse.csr_array((weights, (columns, slots[columns])), (len(self.names), len(names)))
        return lambda X: X @ merge

    def dataset(
        self, rows: slice, select: Callable[[Matrix], Matrix], names: Sequence[str], from_obs: list[str]
    ) -> Dataset:
        """Read these rows. Their features are `names`, which `select` takes, and then the covariates `from_obs`."""
        obs, path = self.obs.iloc[rows], self.config.file
        X = select(self.read_rows(rows))
        if from_obs:
            X, names = with_covariates(X, obs, from_obs, path), (*names, *from_obs)
        if self.config.batch:
            X = _as_frame(X, names)
        cells = {name: column_as_text(obs[name] if name else obs.index) for name in self.roles.columns}
        data = self.roles.annotate(X, cells, lambda i, name: f"{path}, obs {obs.index[i]!r}, column {name!r}")
        return dataclasses.replace(data, names=tuple(names), settled=data.settled | self.settled)


#: Opens the file of a configuration, for training or not.
Opener = Callable[[Any, bool], AbstractContextManager[MatrixFile]]


def read(config: AnnDataConfig | TableConfig, open_file: Opener) -> Dataset:
    with open_file(config, True) as file:
        ignored = set(configured_columns(config, "ignore", file.names))
        names = without_read_summaries(
            [name for name in file.distinct_names if name not in ignored], config.file
        )
        if not names:
            raise FsregError(f"{config.file} has no feature left. Check data.ignore and data.layer.")
        in_obs = [name for name in file.obs.columns if name not in (*file.roles.columns, *file.names)]
        asked = configured_columns(config, "covariates", [*in_obs, *file.names], list(ignored))
        from_obs = [name for column in asked if column in in_obs for name in feature_names(file.obs, column)]
        n_rows, is_sparse = len(file.obs), sparse.issparse(file.read_rows(slice(0, 0)))
        if (config.batch or not is_sparse) and n_rows * len(file.names) > MAX_DENSE_CELLS:
            fix = (
                "Leave out data.batch, which needs them dense"
                if config.batch
                else "Save it as a sparse matrix"
            )
            raise FsregError(f"{config.file} has over {MAX_DENSE_CELLS:,} dense cells. {fix}.")
        data = file.dataset(slice(0, n_rows), file.selector(names), names, from_obs)
    covariates = [*(name for name in asked if name not in in_obs), *from_obs]
    data = with_layout(data, covariates, listed(config.blocks), config.file)
    return with_other_files(data, config, lambda test: batches(test, open_file, data.names, BLOCK_CELLS))


def batches(
    config: AnnDataConfig | TableConfig, open_file: Opener, columns: Sequence[str], rows: int
) -> Iterator[Dataset]:
    """Yield batches with the training columns that the file has."""
    with open_file(config, False) as file:
        if not (found := match_names(columns, file.distinct_names)):
            raise FsregError(
                f"{config.file} lacks the training features {examples(columns)}. It has {examples(file.names)}."
            )
        from_obs = [name for name in columns if name not in found and column_of(file.obs, name)]
        select = file.selector([file.distinct_names[at] for at in found.values()])
        size = max(min(rows, 8 * BLOCK_CELLS // len(file.names)), 1)
        for start in range(0, len(file.obs), size):
            data = file.dataset(slice(start, min(start + size, len(file.obs))), select, list(found), from_obs)
            yield (
                data
                if data.names == tuple(columns)
                else dataclasses.replace(data, X=_as_frame(data.X, data.names))
            )


def _as_frame(X: Any, names: Sequence[str]) -> Any:
    """Give the columns names, so that the featuriser can refuse or fill the missing ones."""
    return X if hasattr(X, "iloc") else pd.DataFrame(X.toarray() if sparse.issparse(X) else X, columns=names)
