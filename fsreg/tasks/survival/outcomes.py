"""How the survival code holds its target: one array with a time, an event and a stratum for each row."""

from collections.abc import Iterator

import numpy as np


def outcomes(time: np.ndarray, event: np.ndarray, stratum: np.ndarray | None = None) -> np.ndarray:
    """Stack times, events (1, or 0 for a censored row) and the numbers of the strata as (rows, 3).

    >>> outcomes(np.array([5.0, 2.5]), np.array([True, False])).tolist()
    [[5.0, 1.0, 0.0], [2.5, 0.0, 0.0]]
    """
    return np.column_stack([time, event, np.zeros(len(time)) if stratum is None else stratum]).astype(float)


def times_and_events(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's time, and whether its event was observed."""
    return y[:, 0], y[:, 1] > 0


def rows_by_stratum(y: np.ndarray) -> Iterator[np.ndarray]:
    """The positions of the rows of each stratum in turn."""
    order = np.argsort(y[:, 2], kind="stable")
    yield from np.split(order, np.flatnonzero(np.diff(y[order, 2])) + 1)
