"""How long, how fast and under what penalties a tree is trained."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from fsreg.data.dataset import Matrix
from fsreg.ldkl.configs import HARD_FROM, LDKLConfig
from fsreg.registry import AUTO
from fsreg.settings import Training
from fsreg.tasks.base import Task
from fsreg.training.problem import Problem

BATCH_SIZE = 256
EPOCHS, FEWEST_EPOCHS = 400, 10
FEWEST_STEPS, MOST_STEPS = 400, 20_000
# Rates for rows of length 1. Under Adam a bias moves more slowly, as if it were one feature among ten.
ADAM_RATE, SGD_RATE, BIAS_SHARE = 0.1, 0.5, 0.3
WARM_UP = 0.02
# With few rows for each feature, a tree fits the rows at once, and noise holds it back better than decay.
WIDE_EPOCHS, WIDE_NOISE, WIDE_RATE = 40, 1.0, 0.03
# Decay times the root of the number of rows. Rows that need no noise need little of it.
DECAY, LIGHT_DECAY = 2.0, 0.4
# Only a router's direction counts, so decay merely keeps it turning.
ROUTER_DECAY = 2.5


@dataclass(frozen=True)
class TrainSet:
    """What a tree learns from."""

    X: Matrix
    #: (rows, outputs): `Task.soft_targets`, or the outputs of a model that the tree imitates.
    targets: np.ndarray
    weights: np.ndarray
    task: Task
    row_norm: float
    #: True for the features that no penalty touches.
    free: np.ndarray
    #: The encoded targets by which an imitation is judged.
    y: np.ndarray | None = None

    @classmethod
    def imitating(cls, problem: Problem, outputs: np.ndarray) -> Self:
        rows, targets = problem.train, np.ascontiguousarray(outputs, np.float32)
        weights = rows.weights.astype(np.float32)
        return cls(rows.X, targets, weights, problem.task, problem.row_norm, problem.prior.free, rows.y)

    @classmethod
    def of(cls, problem: Problem) -> Self:
        rows = problem.train
        targets, weights = (
            np.ascontiguousarray(problem.task.soft_targets(rows.y), np.float32),
            rows.weights.astype(np.float32),
        )
        return cls(rows.X, targets, weights, problem.task, problem.row_norm, problem.prior.free)

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: np.ndarray) -> Self:
        y = None if self.y is None else self.y[rows]
        return dataclasses.replace(
            self, X=self.X[rows], targets=self.targets[rows], weights=self.weights[rows], y=y
        )


@dataclass(frozen=True)
class Recipe:
    model: LDKLConfig
    training: Training
    batch_size: int
    steps: int
    #: None until trials have chosen it.
    noise: float | None
    #: Added to each of the model's three lambdas.
    l2: float = 0.0
    is_wide: bool = False
    #: The routers' sharpness at the first step, and a factor on the rate: a trained tree needs gentler ones.
    first_sharpness: float = 1.0
    gentleness: float = 1.0
    together: int = 1000

    @classmethod
    def of(cls, model: LDKLConfig, training: Training, shape: tuple[int, int], l2: float = 0.0) -> Self:
        n_rows, is_wide = shape[0], 2 * shape[1] > shape[0]
        size = min(BATCH_SIZE if isinstance(training.batch_size, str) else training.batch_size, n_rows)
        steps = model.steps
        if isinstance(steps, str):
            epoch = n_rows / size
            steps = math.ceil(
                max(
                    min(max((WIDE_EPOCHS if is_wide else EPOCHS) * epoch, FEWEST_STEPS), MOST_STEPS),
                    FEWEST_EPOCHS * epoch,
                )
            )
        # Plain descent is the slides' method, which gets nothing that was not asked for.
        unset = 0.0 if training.optimiser.name == "sgd" else WIDE_NOISE if is_wide else None
        return cls(
            model, training, size, steps, unset if model.noise == AUTO else float(model.noise), l2, is_wide
        )

    def shortened(self, share: float) -> Self:
        return dataclasses.replace(self, steps=max(round(self.steps * share), min(self.steps, FEWEST_STEPS)))

    def resumed(self, share: float) -> Self:
        """For a tree that has been trained, and has since lost or gained nodes."""
        return dataclasses.replace(self.shortened(share), first_sharpness=2.0, gentleness=0.5)

    @property
    def is_adam(self) -> bool:
        return self.training.optimiser.name != "sgd"

    def decay(self, n_rows: int) -> float:
        if self.model.decay != AUTO:
            return float(self.model.decay)
        return (
            (DECAY if self.noise and not self.is_wide else LIGHT_DECAY) / math.sqrt(n_rows)
            if self.is_adam
            else 0.0
        )

    def column_rates(self, row_norm: float) -> tuple[float, float]:
        """The shares of the rate that weights and biases get."""
        if self.training.optimiser.lr != AUTO:
            return 1.0, 1.0
        return (1 / row_norm, BIAS_SHARE) if self.is_adam else (1 / row_norm**2, 1.0)

    def rates(self, steps: np.ndarray) -> np.ndarray:
        """The learning rate at these steps, which count from 1."""
        optimiser = self.training.optimiser
        usual = (WIDE_RATE if self.is_wide else ADAM_RATE) if self.is_adam else SGD_RATE
        first = usual if optimiser.lr == AUTO else float(optimiser.lr)
        shares = {
            "cosine": (1 + np.cos(np.pi * (steps - 1) / self.steps)) / 2,
            "inverse_sqrt": steps**-0.5,
            "constant": np.ones(len(steps)),
        }[optimiser.schedule]
        warmth = np.minimum(steps / (WARM_UP * self.steps), 1) if self.is_adam else 1
        return self.gentleness * first * shares * warmth

    def sharpness(self, steps: np.ndarray) -> np.ndarray:
        """Rising geometrically, and then 0, which stands for hard routing."""
        done = (steps - 1) / (HARD_FROM * self.steps)
        rising = self.first_sharpness ** (1 - done) * self.model.sharpness**done
        return np.where(done < 1, rising, 0).astype(np.float32)
