"""Several targets, of which a row may lack some. NaN marks a gap, and the row counts for the targets that it has."""

import dataclasses
import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from fsreg.data.reading.cells import examples
from fsreg.data.targets.values import has_no_label
from fsreg.errors import FsregError
from fsreg.registry import AUTO
from fsreg.tasks.base import Task, as_numbers
from fsreg.tasks.loss import Loss, RowLoss, SquaredError

if TYPE_CHECKING:
    from torch import Tensor

logger = logging.getLogger(__name__)


def known_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each column's weighted mean over the rows where it is not NaN; NaN if there are none.

    >>> known_mean(np.array([[1.0, np.nan], [3.0, 5.0]]), np.ones(2)).tolist()
    [2.0, 5.0]
    """
    is_known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return weights @ np.where(is_known, values, 0) / (weights @ is_known)


class WithGaps(Loss):
    """The loss `complete`, which is a sum over rows and outputs, on the cells of `y` that are not NaN."""

    complete: ClassVar[type[RowLoss]]
    #: For each complete loss, its twin with gaps.
    twins: ClassVar[dict[type[Loss], type[Loss]]] = {}

    def __init_subclass__(cls) -> None:
        cls.twins[cls.complete], cls.is_squared_where_known = cls, cls.complete.is_squared

    def __init__(self, y: np.ndarray, weights: np.ndarray, n_outputs: int) -> None:
        super().__init__(y, weights, n_outputs)
        self.is_known = ~np.isnan(y)
        self.cells = self.complete(y[self.is_known, None], weights[np.nonzero(self.is_known)[0]], 1)

    def value(self, outputs: np.ndarray) -> float:
        return self.cells.value(outputs[self.is_known, None])

    def gradient(self, outputs: np.ndarray) -> np.ndarray:
        return self._spread(self.cells.gradient(outputs[self.is_known, None]))

    def curvature(self, outputs: np.ndarray) -> np.ndarray:
        return self._spread(self.cells.curvature(outputs[self.is_known, None]))

    def curvature_bound(self, outputs: np.ndarray) -> float:
        return self.cells.curvature_bound(outputs)

    def _spread(self, cells: np.ndarray) -> np.ndarray:
        values = np.zeros(self.is_known.shape, cells.dtype)
        values[self.is_known] = cells[:, 0]
        return values

    @classmethod
    def on_tensors(cls, outputs: "Tensor", y: "Tensor", weights: "Tensor") -> "Tensor":
        cell_weights = (weights[:, None] * ~y.isnan()).flatten()
        return cls.complete.on_tensors(outputs.reshape(-1, 1), y.nan_to_num().reshape(-1, 1), cell_weights)


class SquaredErrorWithGaps(WithGaps):
    complete = SquaredError


@dataclass(frozen=True)
class SeveralTargets(Task):
    """A task with a column of numbers for each output."""

    #: Whether some of the rows that it trains on lack a target.
    has_gaps: bool = False

    def is_labelled(self, y: np.ndarray) -> np.ndarray:
        return ~has_no_label(y)

    def check(self, y: np.ndarray, is_training: np.ndarray) -> None:
        is_known = ~np.isnan(as_numbers(y, self.name)[is_training])
        if is_known.all():
            return
        counts = dict(zip(self.fit(y, self.names).output_names, is_known.sum(axis=0).tolist(), strict=True))
        if empty := [name for name, count in counts.items() if not count]:
            raise FsregError(
                f"No training row has a value for {examples(empty)}. Leave it out of data.target."
            )
        fewest = min(counts, key=counts.__getitem__)
        logger.info(
            "%s of %s training rows lack some of the %ss, and count for those that they have. %r has the fewest: %s.",
            *(f"{count:,}" for count in ((~is_known.all(axis=1)).sum(), len(is_known))),
            self.output_noun,
            fewest,
            f"{counts[fewest]:,}",
        )

    def for_targets(self, y: np.ndarray) -> Self:
        return dataclasses.replace(
            self, has_gaps=self.has_gaps or bool(np.isnan(as_numbers(y, self.name)).any())
        )

    def loss_class(self, name: str = AUTO) -> type[Loss]:
        loss = super().loss_class(name)
        return WithGaps.twins[loss] if self.has_gaps else loss

    @property
    def learns_outputs_apart(self) -> bool:
        return self.has_gaps

    def recalibrated(self, scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Self:
        return super(SeveralTargets, self.for_targets(y)).recalibrated(scores, y, weights)
