"""A first guess at the weights from each class's keywords, which needs no labelled row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fsreg.data.dataset import Matrix

# Before any label is seen, the guess is taken to correlate this much with the targets, as firmly as so many rows.
CORRELATION, ROWS = 0.5, 4


def standardised(scores: np.ndarray) -> np.ndarray:
    centred = scores - scores.mean(axis=0)
    return centred / (centred.std() or 1.0)


def slope(guess: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
    """How much of a standardised guess the labelled rows bear out. A misleading guess gets none.

    >>> targets = np.tile([[1.0], [-1.0]], (50, 1))
    >>> [round(slope(sign * targets, targets, np.ones(100)), 2) for sign in (1, -1)]
    [0.98, 0.0]
    """
    guess, targets = (values - np.average(values, axis=0, weights=weights) for values in (guess, targets))
    seen = weights @ (guess * targets).mean(axis=1), weights @ np.square(guess).mean(axis=1)
    return max(float((seen[0] + ROWS * CORRELATION * targets.std()) / (seen[1] + ROWS)), 0.0)


@dataclass(frozen=True)
class Guess:
    """A linear model whose outputs have a mean of 0 and a variance of 1 on the rows that it was made for."""

    weight: np.ndarray
    bias: np.ndarray

    @classmethod
    def of(cls, keywords: np.ndarray, X: Matrix, likenesses: Sequence[np.ndarray]) -> Self:
        """`keywords` has a column for each output. Each of `likenesses` has similar rows for similar features.

        A keyword counts the less, the more rows have it. So a description's small words count for little.
        """
        if not isinstance(X, np.ndarray):
            keywords = keywords * np.log((X.shape[0] + 1) / ((X != 0).sum(axis=0) + 0.5))[:, None]
        parts = [keywords, *(vectors @ (vectors.T @ keywords.astype(np.float32)) for vectors in likenesses)]
        weight = np.zeros(keywords.shape, np.float32)
        for part in parts:
            sizes = np.linalg.norm(part, axis=0)
            part = part / np.where(sizes > 0, sizes, 1)
            weight += part / (np.sqrt((X @ part).var(axis=0).mean()) or np.inf)
        if not weight.any():
            # No row has a keyword, which new rows still may.
            weight = keywords.astype(np.float32) / (np.abs(keywords).max() or 1.0)
        outputs = X @ weight
        spread = float(np.sqrt(outputs.var(axis=0).mean())) or 1.0
        return cls(weight / spread, -outputs.mean(axis=0) / spread)

    def outputs(self, X: Matrix) -> np.ndarray:
        return X @ self.weight + self.bias
