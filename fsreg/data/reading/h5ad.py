"""`data=anndata`: one matrix of an .h5ad file, with labels from its `obs`."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from scipy import sparse

from fsreg.data.configs import AnnDataConfig
from fsreg.data.dataset import Dataset, Matrix
from fsreg.data.preprocessing.featurisers import Featuriser
from fsreg.data.reading import matrices
from fsreg.data.reading.files import existing, optional_library
from fsreg.data.reading.tenx import find_matrix, open_10x
from fsreg.errors import FsregError, suggest, warn


def read(config: AnnDataConfig, seed: int = 0) -> Dataset:
    return matrices.read(config, _open)


def batches(config: AnnDataConfig, featuriser: Featuriser, rows: int) -> Iterator[Dataset]:
    return matrices.batches(config, _open, featuriser.columns, rows)


@contextlib.contextmanager
def _open(config: AnnDataConfig, training: bool) -> Iterator[matrices.MatrixFile]:
    if find_matrix(config.file):
        yield open_10x(config, training)
        return
    io, h5py = (optional_library(module, "anndata", config.file) for module in ("anndata.io", "h5py"))
    try:
        with h5py.File(existing(config.file), "r") as store:
            if "obs" not in store or "var" not in store or not hasattr(store["obs"], "keys"):
                raise FsregError(
                    f"{config.file} is not AnnData of version 0.7 or later. Save it with write_h5ad."
                )
            key = _matrix_key(config, store, training)
            var, obs = (io.read_elem(store[part]) for part in ("raw/var" if key == "raw/X" else "var", "obs"))
            file = matrices.MatrixFile(config, var, obs, _row_reader(store[key], len(var), io), training)
            if config.layer == "raw":
                file.settled["layer"] = key.replace("/", ".")
            yield file
    except OSError as error:
        raise FsregError(f"{config.file} is not a valid .h5ad file ({error}).") from None


def _matrix_key(config: AnnDataConfig, store: Any, training: bool) -> str:
    """Find the matrix that `data.layer` names: in full, as `raw.X` or `layers.NAME`, or by its short name."""
    layers = {name: f"layers/{name}" for name in store.get("layers", ())}
    # A missing `raw` is stored as a null, not left out.
    has_raw = hasattr(store.get("raw"), "keys") and "X" in store["raw"]
    short = layers | ({"X": "X"} if "X" in store else {}) | ({"raw": "raw/X"} if has_raw else {})
    known = {key.replace("/", ".", 1): key for key in (*layers.values(), *short.values())} | short
    if config.layer not in known:
        raise FsregError(
            f"{config.file} has no matrix {config.layer!r} for data.layer. {suggest(config.layer, short)}"
        )
    if config.layer == "raw" and has_raw and "raw" in layers:
        message = (
            f"{config.file} has both .raw and a layer 'raw'. Set data.layer=raw.X or data.layer=layers.raw."
        )
        if training:
            raise FsregError(message)
        # In a model that was saved by version 0.1.0, `raw` means .raw.
        warn(f"{message} For now, .raw is read.")
    return known[config.layer]


def _row_reader(matrix: Any, width: int, io: Any) -> Callable[[slice], Matrix]:
    """Return a function that reads only the requested rows."""
    if not hasattr(matrix, "keys"):
        return matrix.__getitem__
    if matrix.attrs.get("encoding-type") == "csc_matrix":
        # Each batch would cost a full pass over a matrix that is stored by column, so it is read once.
        return sparse.csr_array(_checked(io.read_elem(matrix))).__getitem__

    def read_rows(rows: slice) -> Matrix:
        # anndata's own slicing relies on SciPy's internals, and fails with some of its versions.
        ends = matrix["indptr"][rows.start : rows.stop + 1]
        values, indices = (matrix[part][ends[0] : ends[-1]] for part in ("data", "indices"))
        return _checked(sparse.csr_array((values, indices, ends - ends[0]), (len(ends) - 1, width)))

    return read_rows


def _checked(matrix: Any) -> Any:
    """Check a sparse matrix, since SciPy would read outside its memory for an index out of range."""
    try:
        matrix.check_format(full_check=True)
    except ValueError as error:
        raise OSError(error) from None
    return matrix
