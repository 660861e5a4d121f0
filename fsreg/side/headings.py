"""Telling a table's header, and a column of row numbers, from its content."""

from collections.abc import Sequence

import numpy as np

from fsreg.data.cells import folded, numbers

_NAMES = {"", "feature", "features", "name", "id", "word", "token", "term", "gene", "symbol", "variable"}


def heads_names(cell: str) -> bool:
    """Whether this is what people call a column of names."""
    return folded(cell) in _NAMES


def counts_up(cells: Sequence[str]) -> bool:
    """Whether these are 0, 1, 2... or 1, 2, 3..., as pandas and R number rows and columns."""
    return any(all(cell.strip() == str(i) for i, cell in enumerate(cells, first)) for first in (0, 1))


def mostly_words(cells: Sequence[str] | np.ndarray, decimal: str) -> bool:
    values, words = numbers(np.array(cells, dtype=object), decimal)
    return bool(words.sum() > np.isfinite(values).sum())
