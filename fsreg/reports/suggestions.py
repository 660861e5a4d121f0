"""`suggestions.csv`: the rows to label next, with empty cells for their labels."""

import csv
import io
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Dataset
from fsreg.data.reading.suggestions import CHECK, OWN_COLUMNS, ROW, feature_cells, row_checks, target_columns
from fsreg.inference.model import SavedModel
from fsreg.reports.files import as_cell, write_text
from fsreg.reports.predictions import as_cells

SHOWN_COLUMNS = 30
# Excel holds at most 32,767 characters in a cell.
LONGEST_CELL = 30_000


def write_suggestions(
    path: Path, model: SavedModel, config: Any, pool: Dataset, rows: np.ndarray, scores: np.ndarray
) -> None:
    """`rows` are positions in `pool`, which `config` has read, and `scores` are theirs."""
    chosen, targets, task = pool.take(rows), target_columns(config), model.task
    shown = [] if chosen.is_text else _shown(chosen, {*OWN_COLUMNS, *targets})
    own: dict[str, Any] = {"order": np.arange(1, len(rows) + 1), ROW: rows}
    if chosen.ids is not None:
        own[name if (name := getattr(config, "id", None)) not in (None, *OWN_COLUMNS) else "id"] = chosen.ids
    own |= {name: np.full(len(rows), "") for name in targets}
    own |= {
        name: its
        for name, its in task.columns(scores).items()
        if name.startswith("prediction") and name not in own
    }
    columns = as_cells(task, own)
    contents = (
        {"text (input)" if "text" in columns else "text": chosen.X}
        if chosen.is_text
        else feature_cells(chosen, shown)
    )
    columns |= {name: [as_cell(cell[:LONGEST_CELL]) for cell in cells] for name, cells in contents.items()}
    if contents:
        columns[CHECK] = list(row_checks(chosen, shown))
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows(
        [list(map(as_cell, columns)), *zip(*columns.values(), strict=True)]
    )
    # Without a byte order mark, Excel shows UTF-8 in a local encoding.
    write_text(path, "\ufeff" * (not table.getvalue().isascii()) + table.getvalue())


def _shown(rows: Dataset, taken: set[str]) -> list[str]:
    """Of a wide table, the columns of words or categories and the first others; of sparse rows, the most filled."""
    X: Any = rows.X
    if hasattr(X, "iloc"):
        priority = [X[name].dtype.kind in "biuf" for name in rows.names]
    else:
        priority = (-(X != 0).sum(axis=0) if sparse.issparse(X) else np.zeros(X.shape[1])).tolist()
    free = [i for i, name in enumerate(rows.names) if name not in taken]
    return [rows.names[i] for i in sorted(sorted(free, key=priority.__getitem__)[:SHOWN_COLUMNS])]
