"""Slowing the learning of what the rows are too few to settle."""

import numpy as np

from fsreg.inference.ldkl.tree import levels_of

# A node that so many rows reach for each feature learns at half pace.
ROWS_PER_FEATURE = 4


def paces(nodes: np.ndarray, n_rows: float, n_features: int) -> np.ndarray:
    """(nodes, 3): factors for theta, v and w.

    Adam moves every weight alike, so on wide data each leaf would fit its few rows as readily as the root fits
    all. The root's w has the factor 1, and so has every unit where rows far outnumber features.
    """
    settled = 1 / (1 + ROWS_PER_FEATURE * n_features * 2.0 ** levels_of(nodes) / n_rows)
    return np.column_stack([np.ones(len(nodes)), settled, np.where(nodes == 0, 1.0, settled)])
