"""Preparing the vectors of features for a prior."""

import numpy as np


def unit_rows(vectors: np.ndarray, known: np.ndarray, centre: bool = True) -> np.ndarray:
    """Vectors centred over the known features and scaled to length 1; the others are zero."""
    centred = np.where(known[:, None], vectors - centre * vectors[known].mean(axis=0), 0).astype(np.float32)
    length = np.linalg.norm(centred, axis=1, keepdims=True)
    return centred / np.where(length > 0, length, 1)


def whitened(vectors: np.ndarray) -> np.ndarray:
    """Rows of unit length whose directions have about equal variance. Rows of zeros stay so.

    A few directions, such as frequency, dominate word vectors, and would take up most of a prior.
    """
    variances, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    rotated = vectors @ (axes / np.sqrt(variances.clip(0) + 0.01 * variances.mean() + 1e-30)).astype(
        np.float32
    )
    return unit_rows(rotated, np.linalg.norm(vectors, axis=1) > 0, centre=False)
