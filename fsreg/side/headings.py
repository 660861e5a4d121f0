"""Telling a table's header, and a column of row numbers, from its content."""

import re
from collections.abc import Sequence

import numpy as np

from fsreg.data.reading.cells import folded, numbers

_DIGITS = re.compile(r"[-+]?\d[\d.,'\s]*%?")
_NAMES = {"", "feature", "features", "name", "id", "word", "token", "term", "gene", "symbol", "variable"}


def heads_names(cell: str) -> bool:
    """Whether this is what people call a column of names."""
    return folded(cell) in _NAMES


def counts_up(cells: Sequence[str]) -> bool:
    """Whether these are 0, 1, 2... or 1, 2, 3..., as pandas and R number rows and columns."""
    return any(all(cell.strip() == str(i) for i, cell in enumerate(cells, first)) for first in (0, 1))


def mostly_words(cells: Sequence[str] | np.ndarray, decimal: str) -> bool:
    """A number in a form that is not read, such as 1,200.5, is a faulty number and no category."""
    flat = np.array(cells, dtype=object)
    values, words = numbers(flat, decimal)
    faulty = sum(bool(_DIGITS.fullmatch(cell)) for cell in flat[words])
    return bool(words.sum() - faulty > np.isfinite(values).sum() + faulty)
