"""Cells that hold several labels: lists, as JSON Lines, Parquet and pandas write them, or separated tags."""

import ast
from collections.abc import Collection, Sequence

import numpy as np

from fsreg.data.reading.cells import NOT_AVAILABLE, clean

#: The first of these that occurs in a column separates its tags.
SEPARATORS = ("|", ";", ",")


def as_lists(cells: Collection[str], blank: Collection[str] = ()) -> dict[str, frozenset[str] | None] | None:
    """The labels in each distinct cell, with None for a missing value; or None if the cells are not lists.

    >>> as_lists(["['music']", "[]", ""])
    {"['music']": frozenset({'music'}), '[]': frozenset(), '': None}
    >>> as_lists(["['music']", "[Not Available]"]) is None
    True
    """
    lists: dict[str, frozenset[str] | None] = {}
    for cell in dict.fromkeys(cells):
        if (text := clean(cell)) in NOT_AVAILABLE or text in blank:
            lists[cell] = None
            continue
        try:
            items = ast.literal_eval(text) if text.startswith("[") else None
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None
        if not isinstance(items, list) or not all(isinstance(item, str | int) for item in items):
            return None
        lists[cell] = frozenset(clean(str(item)) for item in items) - {""}
    return lists if any(labels is not None for labels in lists.values()) else None


def find_separator(cells: Collection[str]) -> str:
    """The mark between the tags in these cells.

    >>> find_separator(["crime, law|drama", "comedy"]), find_separator(["a, b"])
    ('|', ',')
    """
    text = "".join(set(cells))
    return next((mark for mark in SEPARATORS if mark in text), SEPARATORS[0])


def read_tags(cells: Sequence[str], separator: str, blank: Collection[str] = ()) -> np.ndarray:
    """A set of labels for each row, or None for an unlabelled one.

    An empty list, or an empty cell among separated tags, has none of the labels unless it is in `blank`.

    >>> [sorted(tags) for tags in read_tags(["b; a;", ""], ";")]
    [['a', 'b'], []]
    """
    tags = as_lists(cells, blank) or {
        cell: None
        if (text := clean(cell)) in blank or (text and text in NOT_AVAILABLE)
        else frozenset(map(clean, text.split(separator))) - {""}
        for cell in dict.fromkeys(cells)
    }
    return np.fromiter((tags[cell] for cell in cells), dtype=object, count=len(cells))
