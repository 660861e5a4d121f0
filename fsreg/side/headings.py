"""Split a line into cells, and recognise a table's header, its row numbers and its text columns."""

import csv
import re
from collections.abc import Sequence

import numpy as np

from fsreg.data.reading.cells import clean, folded, numbers

_DIGITS = re.compile(r"[-+]?\d[\d.,'\s]*%?")
_NAMES = {"", "feature", "features", "name", "id", "word", "token", "term", "gene", "symbol", "variable"}


def split_line(line: str, delimiter: str) -> list[str]:
    """Split one line of a file whose lines differ in length, and remove any quotes that a spreadsheet added."""
    try:
        return list(map(clean, next(csv.reader([line], delimiter=delimiter, strict=True))))
    except csv.Error:
        return list(map(clean, line.split(delimiter)))


def is_name_heading(cell: str) -> bool:
    """Whether this is a usual heading for a column of names."""
    return folded(cell) in _NAMES


def counts_up(cells: Sequence[str]) -> bool:
    """Whether these are 0, 1, 2... or 1, 2, 3..., as pandas and R number rows and columns."""
    return any(all(cell.strip() == str(i) for i, cell in enumerate(cells, first)) for first in (0, 1))


def mostly_words(cells: Sequence[str] | np.ndarray, decimal: str) -> bool:
    """Whether most cells are text. A number that cannot be parsed, such as 1,200.5, still counts as a number."""
    flat = np.array(cells, dtype=object)
    values, words = numbers(flat, decimal)
    unparsed = sum(bool(_DIGITS.fullmatch(cell)) for cell in flat[words])
    return bool(words.sum() - unparsed > np.isfinite(values).sum() + unparsed)
