"""Choosing the noise by short trials.

Noise on the training rows pushes boundaries away from them, as an SVM's margin does. Separable classes gain
a point or more from much of it, and classes that interlock lose as much.
"""

import dataclasses
import functools

import numpy as np

from fsreg.inference.ldkl.predictor import Walker
from fsreg.ldkl.training.descent import Descent
from fsreg.ldkl.training.losses import held_out_losses, is_worse
from fsreg.ldkl.training.recipe import Recipe, TrainSet
from fsreg.ldkl.training.start import balanced_tree

NOISES = (0.0, 0.03, 0.08, 0.2, 0.4, 0.7)
FIRST_TRIED = NOISES.index(0.08)
TRIAL_LENGTH = 0.15
HELD_SHARE, MOST_HELD, FEWEST_HELD = 0.2, 10_000, 40


def with_noise(recipe: Recipe, train_set: TrainSet) -> Recipe:
    """Choose the most noise that is not clearly worse on held-out rows. A full run bears more than a short trial."""
    if recipe.noise is not None:
        return recipe
    count = min(int(HELD_SHARE * len(train_set)), MOST_HELD)
    if count < FEWEST_HELD:
        # Too few rows to tell. Noise shrinks the outputs, which costs less where calibration follows.
        return dataclasses.replace(recipe, noise=NOISES[FIRST_TRIED + train_set.task.needs_calibration])
    rng = np.random.default_rng(recipe.training.seed)
    order = rng.permutation(len(train_set))
    held, tree = (
        train_set.take(order[:count]),
        balanced_tree(train_set, int(recipe.model.depth), recipe.model.sigma, rng),
    )

    @functools.cache
    def losses(index: int) -> np.ndarray:
        trial = dataclasses.replace(recipe.shortened(TRIAL_LENGTH), noise=NOISES[index])
        trained = Descent(
            tree, train_set, trial, np.random.default_rng(recipe.training.seed), order[count:]
        ).run()
        return held_out_losses(Walker(trained)(held.X), held.targets, held.weights, train_set.task)

    chosen = best = FIRST_TRIED
    while chosen + 1 < len(NOISES) and not is_worse(losses(chosen + 1), losses(best), errors=1):
        chosen += 1
        best = min(best, chosen, key=lambda index: losses(index).sum())
    while 0 < chosen <= FIRST_TRIED and is_worse(losses(chosen), losses(chosen - 1), errors=1):
        chosen -= 1
    return dataclasses.replace(recipe, noise=NOISES[chosen])
