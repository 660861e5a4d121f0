"""Early stopping: the learning curve, the best weights so far, and when to give up."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from fsreg.settings import Validation


@dataclass
class Curve:
    #: One for each check: `step`, `train_loss` and, with validation rows, `validation_loss` and `stopping_loss`.
    points: list[dict[str, float]] = field(default_factory=list)
    best_loss: float = math.inf
    best_step: int = 0
    best_weights: Any = None

    def keep_if_best(self, snapshot: Callable[[], Any]) -> None:
        latest = self.points[-1]
        if latest["stopping_loss"] < self.best_loss:
            self.best_loss, self.best_step = latest["stopping_loss"], int(latest["step"])
            self.best_weights = snapshot()

    def is_out_of_patience(self, validation: Validation, interval: int) -> bool:
        if validation.stop == "stall":
            return self.points[-1]["step"] - self.best_step >= validation.patience * interval
        recent = [point["stopping_loss"] for point in self.points[-validation.patience - 2 :]]
        return sum(before < after for before, after in itertools.pairwise(recent)) > validation.patience
