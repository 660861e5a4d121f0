"""The output of 10x Genomics' Cell Ranger: a Matrix Market file, with lists of its features and barcodes."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from fsreg.data.configs import AnnDataConfig, TableConfig
from fsreg.data.reading.cells import clean, examples
from fsreg.data.reading.files import existing, open_bytes, open_text
from fsreg.data.reading.matrices import MatrixFile
from fsreg.errors import FsregError, first_line

_FEATURE_COLUMNS = ("id", "symbol", "type")


def find_matrix(path: str) -> Path | None:
    """Return the Matrix Market file that `path` is or holds, or None if there is none."""
    found = existing(path)
    if not found.is_dir():
        with open_bytes(path) as stream:
            return Path(path).expanduser() if stream.read(14) == b"%%MatrixMarket" else None
    matrices = sorted(found.glob("[!.]*.mtx*"))
    if len(matrices) > 1:
        raise FsregError(
            f"{path} holds several matrices: {examples(m.name for m in matrices)}. Name one file."
        )
    return next(iter(matrices), None)


def open_10x(config: TableConfig | AnnDataConfig, training: bool) -> MatrixFile:
    from scipy.io import mmread

    if (path := find_matrix(config.file)) is None:
        raise FsregError(
            f"{config.file} is not a 10x folder, as the training data are. Give it in that form."
        )
    features, barcodes = _companions(path)
    if training and not config.labels_path:
        raise FsregError(f"{path} has no labels. Add data.labels_path=FILE, a table of barcodes and labels.")
    with open_bytes(path) as stream:
        content = io.BytesIO(stream.read())
    try:
        matrix = sparse.coo_array(mmread(content, spmatrix=False))
    except (ValueError, OverflowError, MemoryError) as error:
        raise FsregError(f"{path} is not a valid Matrix Market file: {first_line(error)}") from None
    if matrix.shape != (len(features), len(barcodes)):
        raise FsregError(
            f"{path} has {matrix.shape[0]:,} rows and {matrix.shape[1]:,} columns, but the files beside it list "
            f"{len(features):,} features and {len(barcodes):,} barcodes. It needs a row for each feature."
        )
    X = sparse.csr_array(matrix.T, dtype=np.float64)
    # If a third of the cells are filled, a dense matrix is no larger, and can be centred like a table.
    X = X.toarray() if 3 * X.nnz >= X.shape[0] * X.shape[1] else X
    var = pd.DataFrame(features).iloc[:, :3].rename(columns=dict(enumerate(_FEATURE_COLUMNS)))
    obs = pd.DataFrame(index=[cells[0] for cells in barcodes])
    return MatrixFile(config, var.set_index("id", drop=False), obs, X.__getitem__, training)


def _companions(matrix: Path) -> list[list[list[str]]]:
    """Read the features and the barcodes. GEO puts one prefix, such as `GSM1_`, before all three file names."""
    prefix = matrix.name.partition("matrix.mtx")[0] if "matrix.mtx" in matrix.name else ""
    lists, missing = [], []
    for stems in (("features", "genes"), ("barcodes",)):
        paths = (matrix.with_name(f"{prefix}{stem}.tsv{end}") for stem in stems for end in ("", ".gz"))
        if (path := next(filter(Path.is_file, paths), None)) is None:
            missing.append(f"{prefix}{stems[0]}.tsv")
            continue
        with open_text(path) as stream:
            lists.append([list(map(clean, line.split("\t"))) for line in stream if line.strip()])
    if missing:
        raise FsregError(
            f"{matrix} is a Matrix Market file, which holds no names. Put {' and '.join(missing)} in its folder."
        )
    return lists
