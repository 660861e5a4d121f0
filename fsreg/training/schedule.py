"""How large the batches are, how many steps a fit takes, and how its learning rate falls."""

import math
from dataclasses import dataclass

from fsreg.errors import FsregError
from fsreg.settings import Training

EPOCHS = 20
FEWEST_STEPS, MOST_STEPS = 500, 20_000
CHECKS = 50


@dataclass(frozen=True)
class Schedule:
    batch_size: int
    steps: int
    #: Steps between two looks at the validation rows.
    interval: int
    decay: str

    @classmethod
    def of(cls, training: Training, n_rows: int, is_sparse: bool) -> "Schedule":
        size = training.batch_size
        if isinstance(size, str):
            # A dense step updates all of W however few its rows are, so it is better spent on more of them.
            size = min(max(2 ** round(math.log2(n_rows / (64 if is_sparse else 32))), 32), 512)
        per_epoch = math.ceil(n_rows / size)
        limits = [_limit(training, "max_steps"), _limit(training, "max_epochs") * per_epoch]
        steps = min(limits)
        if steps == math.inf:
            steps = min(max(EPOCHS * per_epoch, FEWEST_STEPS), max(MOST_STEPS, 3 * per_epoch))
        interval = training.validation.interval
        if isinstance(interval, str):
            interval = math.ceil(steps / CHECKS)
        return cls(size, int(steps), interval, training.optimiser.schedule)

    def rate(self, step: int) -> float:
        """The learning rate at this step, as a share of the first."""
        if self.decay == "cosine":
            return (1 + math.cos(math.pi * step / self.steps)) / 2
        return (step + 1) ** -0.5 if self.decay == "inverse_sqrt" else 1.0


def _limit(training: Training, key: str) -> float:
    value = training.trainer.get(key)
    if value is None or value == -1:
        return math.inf
    if not isinstance(value, int) or value < 1:
        raise FsregError(f"trainer.{key}={value} must be a positive whole number.")
    return value
