"""How closely an integer model follows the float one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fsreg.data.dataset import Matrix
from fsreg.data.reading.cells import examples
from fsreg.errors import warn
from fsreg.inference.export.integer.model import IntegerModel

# A warning is due if more than this share of the rows get another label, or saturate,
MOST_CHANGED = 0.01
# or if predicted values move by more than this share of their spread.
MOST_MOVED = 0.03


@dataclass(frozen=True)
class Agreement:
    rows: int
    #: The rows that get another label. None if the model predicts values.
    changed: int | None
    #: The mean change of a score over the scores' standard deviation, for the output where that is most.
    moved: float
    #: For each feature that saturates, in how many rows.
    saturated: dict[str, int]
    #: The task's error, of the float model and of the integer one. None without labelled rows.
    errors: tuple[float, float] | None

    @classmethod
    def of(cls, model: IntegerModel, X: Matrix, y: np.ndarray | None = None) -> Self:
        """Compare the two on featurised rows."""
        saved, task = model.saved, model.saved.task
        floats, wholes = saved.scores_of_features(X), model.scores(X)
        changed = errors = None
        if task.estimator_type == "classifier":
            differs = task.decode(floats) != task.decode(wholes)
            changed = int(differs.reshape(len(floats), -1).any(axis=1).sum())
        if y is not None and (known := task.is_labelled(y)).any():
            y = np.array(y[known].tolist()) if y.dtype == object and y.ndim == 1 else y[known]
            before, after = (task.metrics(its[known], y).get(task.config.error) for its in (floats, wholes))
            errors = None if before is None or after is None else (before, after)
        spread = np.where(floats.std(axis=0) > 0, floats.std(axis=0), np.abs(task.scale) + 1e-30)
        counts = zip(saved.featuriser.names, model.saturated(X).tolist(), saved.is_used, strict=True)
        saturated = {name: count for name, count, is_used in counts if count and is_used}
        moved = float((np.abs(floats - wholes).mean(axis=0) / spread).max())
        return cls(len(floats), changed, moved, saturated, errors)

    def warn_of_loss(self, bits: int) -> None:
        often = [name for name, count in self.saturated.items() if count > MOST_CHANGED * self.rows]
        most = max(MOST_CHANGED * self.rows, 1)
        is_far = self.moved > MOST_MOVED if self.changed is None else self.changed > most
        if often:
            warn(
                f"These features saturate in over {MOST_CHANGED:.0%} of the rows: {examples(often)}. "
                "Check their units, or train on rows that cover their range."
            )
        elif is_far:
            fix = "bits=16, or more decimals" if bits == 8 else "more decimals, or remove extreme outliers"
            warn(f"The integer model is not close to the float one. Try {fix}.")
