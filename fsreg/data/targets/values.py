"""What can be said of a column of targets before the task is known."""

import numpy as np

from fsreg.data.reading.cells import folded, number

# Whole numbers are classes where there are at most this many values and most of them recur.
MOST_GUESSED_CLASSES = 30
_ANSWERS = dict.fromkeys(("yes", "y", "t"), 1.0) | dict.fromkeys(("no", "n", "f"), 0.0)


def flag(cell: str, decimal: str = ".") -> float | None:
    """A cell's number, where yes and true are 1. None if it has none.

    >>> flag("Yes"), flag("FALSE"), flag("1,0", ","), flag("maybe")
    (1.0, 0.0, 1.0, None)
    """
    return _ANSWERS.get(folded(cell), number(cell, decimal))


def is_missing(y: np.ndarray) -> np.ndarray:
    """True for the rows that lack a label, or one of several."""
    if y.dtype.names:
        return np.isnan(y["time"] + y["event"])
    if y.dtype.kind == "f":
        gaps = np.isnan(y)
    elif y.dtype.kind == "O":
        import pandas as pd

        gaps = pd.isna(y)
    else:
        gaps = np.zeros(y.shape, dtype=bool)
    return gaps.reshape(y.shape).any(axis=1) if y.ndim == 2 else gaps


def holds_amounts(column: np.ndarray) -> bool:
    """Whether these labels look like measurements rather than classes."""
    if not all(isinstance(value, int | float) for value in set(column.tolist())):
        return False
    values = np.unique(column.astype(float))
    few = len(values) <= min(MOST_GUESSED_CLASSES, len(column) / 2)
    return len(values) > 2 and not (few and (values % 1 == 0).all())


def has_no_label(y: np.ndarray) -> np.ndarray:
    """True for the rows that lack their label, or all of several."""
    return np.asarray(is_missing(y.ravel()).reshape(y.shape).all(axis=tuple(range(1, y.ndim))))
