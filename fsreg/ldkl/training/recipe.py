"""How long, how fast and under what penalties a tree is trained."""

import dataclasses
import functools
import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from fsreg.data.dataset import Matrix
from fsreg.ldkl.configs import HARD_FROM, LDKLConfig
from fsreg.ldkl.shapes import usual_trees
from fsreg.ldkl.training.subspace import MANY_FEATURES, Directions
from fsreg.registry import AUTO
from fsreg.settings import Training
from fsreg.tasks.base import Task
from fsreg.training.problem import Problem

BATCH_SIZE, LARGEST_BATCH = 256, 1024
# A run has EPOCHS. Where that is more than MOST_STEPS of the usual batch, it has LONG_EPOCHS, within LONGEST_STEPS.
# Rows of many features go on gaining for twice as long.
EPOCHS, LONG_EPOCHS, FEWEST_EPOCHS = 400, 150, 10
FEWEST_STEPS, MOST_STEPS, LONGEST_STEPS = 400, 20_000, 40_000
# A larger batch is quicker for each row, and is taken while it leaves so many steps. A deep tree gains most.
STEPS_LEFT, STEPS_LEFT_IF_DEEP, DEEP = 8000, 3000, 6
# A deep tree has weights to spare, and fits the rows in this share of a long run. In a sum it sees fewer.
LENGTH_IF_DEEP = 0.6
# Where the solver chooses the length, routing turns hard this late, and sharpens this much more slowly at first.
LATE_HARD_FROM, SLOW_START = 0.97, 1.3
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

    @functools.cached_property
    def directions(self) -> Directions:
        return Directions(self.X)

    def take(self, rows: np.ndarray) -> Self:
        y = None if self.y is None else self.y[rows]
        return dataclasses.replace(
            self, X=self.X[rows], targets=self.targets[rows], weights=self.weights[rows], y=y
        )


def _usual_steps(epoch: float, n_features: int, is_wide: bool) -> int:
    """`epoch` is the number of steps in one."""
    usual = min(max((WIDE_EPOCHS if is_wide else EPOCHS) * epoch, FEWEST_STEPS), MOST_STEPS)
    long = 0 if is_wide else min(LONG_EPOCHS * epoch, LONGEST_STEPS) * (1 + (n_features >= MANY_FEATURES))
    return math.ceil(max(usual, long, FEWEST_EPOCHS * epoch))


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
    trees: int = 1
    #: None until trials have chosen it.
    tree_dropout: float | None = 0.0

    @classmethod
    def of(
        cls,
        model: LDKLConfig,
        training: Training,
        shape: tuple[int, ...],
        l2: float = 0.0,
        n_outputs: int = 1,
    ) -> Self:
        n_rows, is_wide, is_sgd = shape[0], 2 * shape[1] > shape[0], training.optimiser.name == "sgd"
        size = min(BATCH_SIZE if isinstance(training.batch_size, str) else training.batch_size, n_rows)
        is_sum = model.chooses_trees and not (is_sgd or is_wide or model.has_budget)
        trees = usual_trees(int(model.depth), shape[1], n_outputs) if is_sum else model.fewest_trees
        steps = model.steps
        if isinstance(steps, str):
            steps, least = _usual_steps(n_rows / size, shape[1], is_wide), STEPS_LEFT
            if int(model.depth) >= DEEP:
                least = STEPS_LEFT_IF_DEEP
                steps = max(round(LENGTH_IF_DEEP * steps), min(steps, least)) if trees == 1 else steps
            while training.batch_size == AUTO and not is_sgd and size < LARGEST_BATCH and steps >= 2 * least:
                size, steps = 2 * size, steps // 2
        # Plain descent is the slides' method, which gets nothing that was not asked for.
        unset = 0.0 if is_sgd else WIDE_NOISE if is_wide else None
        noise = unset if model.noise == AUTO else float(model.noise)
        recipe = cls(model, training, size, steps, noise, l2, is_wide, trees=trees, tree_dropout=None)
        if model.tree_dropout != AUTO:
            return recipe.dropping(float(model.tree_dropout))
        return recipe if trees > 1 and not is_sgd else recipe.dropping(0.0)

    def dropping(self, share: float) -> Self:
        """With the tree dropout that was open. Each tree still sees at least half as many rows as it would alone."""
        recipe = dataclasses.replace(self, tree_dropout=share)
        longer = max(self.trees / recipe.together(self.trees) / 2, 1) if self.model.steps == AUTO else 1
        return dataclasses.replace(recipe, steps=round(self.steps * longer))

    @property
    def settled(self) -> dict[str, float]:
        """The options that give this recipe again without trials."""
        chosen = {"trees": self.trees, "noise": self.noise or 0.0}
        return chosen | ({"tree_dropout": self.tree_dropout or 0.0} if self.model.trees != 1 else {})

    @property
    def enlargement(self) -> float:
        """The batch over the usual one, where the solver has chosen it."""
        return max(self.batch_size / BATCH_SIZE, 1) if self.training.batch_size == AUTO else 1

    @property
    def skip(self) -> float:
        """`model.skip` is for the usual batch. A larger one brings a node as many rows with fewer branches."""
        return min(self.model.skip * self.enlargement**1.5, 0.5)

    def together(self, trees: int) -> int:
        """How many of so many trees each row trains."""
        return max(math.ceil(round(trees * (1 - (self.tree_dropout or 0)), 6)), 1)

    def shortened(self, share: float, fewest: int = FEWEST_STEPS) -> Self:
        """`fewest` counts steps of the usual batch."""
        least = min(self.steps, fewest / self.enlargement)
        return dataclasses.replace(self, steps=round(max(self.steps * share, least)))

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
        first = usual * self.enlargement**0.4 if optimiser.lr == AUTO else float(optimiser.lr)
        shares = {
            "cosine": (1 + np.cos(np.pi * (steps - 1) / self.steps)) / 2,
            "inverse_sqrt": steps**-0.5,
            "constant": np.ones(len(steps)),
        }[optimiser.schedule]
        warmth = np.minimum(steps / (WARM_UP * self.steps), 1) if self.is_adam else 1
        return self.gentleness * first * shares * warmth

    def sharpness(self, steps: np.ndarray) -> np.ndarray:
        """Rising geometrically, and then 0, which stands for hard routing."""
        hard_from, power = (LATE_HARD_FROM, SLOW_START) if self.model.steps == AUTO else (HARD_FROM, 1)
        done = ((steps - 1) / (hard_from * self.steps)) ** power
        rising = self.first_sharpness ** (1 - done) * self.model.sharpness**done
        return np.where(done < 1, rising, 0).astype(np.float32)
