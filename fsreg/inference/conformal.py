"""Conformal sets and intervals, from how far off a model was on held-out rows."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsreg.errors import FsregError
from fsreg.tasks.base import Task

# Of more misfits than this, evenly spaced quantiles are kept.
MOST_KEPT = 2000


@dataclass(frozen=True)
class Conformal:
    """What a model keeps of its held-out predictions: no row and no label, only the sorted misfits."""

    #: (rows, columns) from `Task.misfits`, each column sorted. A target with fewer rows ends in NaN.
    misfits: np.ndarray

    @classmethod
    def of(cls, parts: Iterable[tuple[Task, np.ndarray, np.ndarray]], rows: int) -> "Conformal | None":
        """Return None if the task has no sets or intervals.

        Each part is a task, its held-out scores and their targets. `rows` counts the distinct rows among them, since
        repeated folds predict a row several times but know no more of the tails.
        """
        found = [misfits for task, scores, y in parts if (misfits := task.misfits(scores, y)) is not None]
        if not found or not rows:
            return None
        pooled = np.concatenate(found)
        kept = np.full((min(rows, MOST_KEPT), pooled.shape[1]), np.nan)
        for target, column in zip(kept.T, pooled.T, strict=True):
            known = column[~np.isnan(column)]
            if count := min(len(known) * rows // len(pooled), len(kept)):
                target[:count] = _quantile(known, np.arange(1, count + 1) / (count + 1))
        return cls(kept)

    def limits(self, coverage: float) -> np.ndarray:
        """For each column, the misfit that a new row stays within with this probability.

        >>> Conformal(np.arange(1.0, 20.0)[:, None]).limits(0.9).tolist()
        [18.0]
        """
        columns = [column[~np.isnan(column)] for column in self.misfits.T]
        needed, rows = math.ceil(coverage / (1 - coverage) - 1e-9), min(map(len, columns))
        if rows < needed:
            lower = f" Ask for at most {math.floor(1e4 * rows / (rows + 1)) / 1e4:g}." if rows else ""
            raise FsregError(
                f"coverage={coverage:g} needs {needed:,} held-out predictions, and the model keeps {rows:,}.{lower}"
            )
        return np.array([_quantile(column, coverage) for column in columns])

    def to_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {"kind": "misfits"}, dict(vars(self))

    @classmethod
    def from_state(cls, values: dict[str, Any], tensors: dict[str, np.ndarray]) -> "Conformal":
        return cls(**tensors)


def _quantile(values: np.ndarray, shares: Any) -> Any:
    """At the rank share * (n + 1). A new value falls below the k-th of n with the probability k / (n + 1)."""
    return np.quantile(values, shares, method="weibull")
