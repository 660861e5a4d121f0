"""Opening a table of any format."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fsreg.data.reading.cells import clean, require_distinct
from fsreg.data.reading.containers import JsonRecords, Parquet, Spreadsheet
from fsreg.data.reading.delimited import Delimited
from fsreg.data.reading.files import kind_of, open_bytes, open_text
from fsreg.data.reading.omics import Gct, SeriesMatrix
from fsreg.data.reading.records import Dialect, Table
from fsreg.errors import FsregError

if TYPE_CHECKING:
    import pandas as pd

_BY_CONTENT: dict[bytes, type[Table]] = {b"PK\x03\x04": Spreadsheet, b"PAR1": Parquet, b'{"': JsonRecords}
_BY_SUFFIX: dict[str, type[Table]] = dict.fromkeys((".jsonl", ".ndjson", ".json"), JsonRecords)
_BY_FIRST_LINE: dict[str, type[Table]] = {r'"?!Series_': SeriesMatrix, r"#1\.[23]\s": Gct}
_UNSUPPORTED = {
    b"%%Matrix": "a Matrix Market file, which has no names. Save it as CSV or Parquet",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook. Save it as xlsx or CSV",
    b"\x89HDF": "an HDF5 file. For .h5ad, set data=anndata",
    b"\x93NUMPY": "a NumPy array, which has no names. Save it as CSV or Parquet",
    b"\x80\x04\x95": "a pickle, which is never opened. Save it as CSV or Parquet",
    b"\x80\x05\x95": "a pickle, which is never opened. Save it as CSV or Parquet",
}


def open_table(path: str | Path, dialect: Dialect | None = None) -> Table:
    with open_bytes(path) as stream:
        start = stream.read(8)
    for magic, what in _UNSUPPORTED.items():
        if start.startswith(magic):
            raise FsregError(f"{path} is {what}.")
    by_suffix = _BY_SUFFIX.get(kind_of(path), Delimited)
    kind = next((kind for magic, kind in _BY_CONTENT.items() if start.startswith(magic)), by_suffix)
    dialect = dialect or Dialect()
    if kind is Delimited:
        with open_text(path, dialect.encoding) as text:
            first = text.read(16)
        kind = next((kind for pattern, kind in _BY_FIRST_LINE.items() if re.match(pattern, first)), kind)
    return kind(str(path), dialect)


def read_cells(
    path: str | Path,
    header: bool = True,
    expected: Sequence[str] = (),
    keep: Callable[[list[str]], bool] = any,
) -> "pd.DataFrame":
    """Read every cell as text without outer spaces, indexed by its line or row in the file.

    An unnamed column is called "", and without a header the columns are 0, 1 and so on. `expected` names
    columns that tell the header from title rows. Only the rows whose cells pass `keep` are held in memory.
    `attrs["decimal"]` is the file's decimal mark.
    """
    import pandas as pd

    table = open_table(path, Dialect(header=header, expected=tuple(expected)))
    records = [(row, list(map(clean, cells))) for row, cells in table.records() if keep(cells)]
    records = [(row, cells) for row, cells in records if any(cells)]
    cells = np.array([cells for _, cells in records], dtype=object).reshape(len(records), len(table.header))
    used = [i for i, name in enumerate(table.header) if name or cells[:, i].any()]
    names = [table.header[i] for i in used]
    require_distinct(names, "column named", str(path))
    frame = pd.DataFrame(cells[:, used], [row for row, _ in records], names if header else None, dtype=object)
    frame.attrs["decimal"] = table.decimal
    return frame
