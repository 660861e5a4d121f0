"""Choosing the noise, and how a sum of trees is trained, by short trials.

Noise on the training rows pushes boundaries away from them, as an SVM's margin does. Separable classes gain
a point or more from much of it, and classes that interlock lose as much. Trees that rows leave out in turn each
become a model, and their mean is steady; trees that are always trained together can follow a finer boundary.
"""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np

from fsreg.inference.ldkl.predictor import Walker
from fsreg.ldkl.shapes import MOST_TREES, multiplications
from fsreg.ldkl.training.descent import Descent
from fsreg.ldkl.training.losses import held_out_losses, is_worse
from fsreg.ldkl.training.recipe import Recipe, TrainSet
from fsreg.ldkl.training.start import first_trees
from fsreg.ldkl.training.subspace import MANY_FEATURES

NOISES = (0.0, 0.03, 0.08, 0.2, 0.4, 0.7, 1.0)
# Rows of many features lie far apart, and bear more.
FAINT, FIRST_TRIED, FIRST_IF_WIDE = map(NOISES.index, (0.03, 0.08, 0.4))
# The usual dropout, and a heavier one for sums of so many trees.
TREE_DROPOUT, HEAVY_DROPOUT, HEAVY_FROM = 0.5, 0.75, 8
# Where capacity is what the trees lack, `auto` doubles their number if the sum stays within so many multiplications.
DOUBLED_WITHIN = 3200
TRIAL_LENGTH, FEWEST_STEPS = 0.04, 150
HELD_SHARE, MOST_HELD, FEWEST_HELD = 0.2, 10_000, 40
# On fewer held-out rows even harmful noise is seldom worse by a standard error, so a part of one counts as clear.
ENOUGH_HELD, ERRORS_IF_FEW = 150, 0.3


def completed(recipe: Recipe, train_set: TrainSet, held: TrainSet | None = None) -> Recipe:
    """The recipe with nothing left to choose. Without enough `held` rows, some of the train_set's are held out."""
    if recipe.noise is not None and recipe.tree_dropout is not None:
        return recipe
    dropout = TREE_DROPOUT if recipe.tree_dropout is None else recipe.tree_dropout

    def chosen(noise: float, dropout: float) -> Recipe:
        return dataclasses.replace(
            recipe.dropping(dropout) if recipe.tree_dropout is None else recipe, noise=noise
        )

    rng, rows = np.random.default_rng(recipe.training.seed), None
    if held is None or len(held) < FEWEST_HELD:
        order, count = rng.permutation(len(train_set)), min(int(HELD_SHARE * len(train_set)), MOST_HELD)
        held, rows = train_set.take(order[:count]), order[count:]
    if len(held) < FEWEST_HELD:
        # Too few rows to tell. Noise shrinks the outputs, which costs less where calibration follows.
        usual = NOISES[FIRST_TRIED + train_set.task.needs_calibration]
        return chosen(usual if recipe.noise is None else recipe.noise, dropout)
    start = first_trees(train_set, recipe, rng)

    @functools.cache
    def losses(noise: float, dropout: float) -> np.ndarray:
        short = chosen(noise, dropout).shortened(TRIAL_LENGTH, FEWEST_STEPS)
        same = np.random.default_rng(recipe.training.seed)
        trained = Descent(start, train_set, short, same, rows).run()
        return held_out_losses(Walker(trained)(held.X), held.targets, held.weights, train_set.task)

    if (noise := recipe.noise) is None:
        is_wide = isinstance(train_set.X, np.ndarray) and train_set.X.shape[1] >= MANY_FEATURES
        noise = _noise(lambda index: losses(NOISES[index], dropout), is_wide, recipe.trees > 1)
    if recipe.tree_dropout is None:
        # A short trial favours the quicker learner, so less dropout must be clearly better.
        if is_worse(losses(noise, dropout), losses(noise, 0.0), errors=3):
            return _with_more_trees(chosen(noise, 0.0), train_set)
        if recipe.trees >= HEAVY_FROM and not is_worse(
            losses(noise, HEAVY_DROPOUT), losses(noise, dropout), errors=1
        ):
            return chosen(noise, HEAVY_DROPOUT)
    return chosen(noise, dropout)


def _noise(losses: Callable[[int], np.ndarray], is_wide: bool, is_sum: bool) -> float:
    chosen = _walk(losses, FIRST_IF_WIDE if is_wide else FIRST_TRIED)
    # Much noise can drown a faint feature altogether, and then a little less does no better.
    if is_wide and chosen > FAINT and is_worse(losses(chosen), losses(FAINT), errors=1):
        chosen = _walk(losses, FAINT)
    # Averaging does some of the work of noise, which a short trial does not show.
    if is_sum and chosen == FIRST_TRIED and not is_worse(losses(FAINT), losses(chosen), errors=1):
        chosen = FAINT
    return NOISES[chosen]


def _walk(losses: Callable[[int], np.ndarray], first: int) -> int:
    """The most noise that is not clearly worse on held-out rows. A full run bears more than a short trial."""
    chosen = best = first
    errors = 1 if len(losses(first)) >= ENOUGH_HELD else ERRORS_IF_FEW
    while chosen + 1 < len(NOISES) and not is_worse(losses(chosen + 1), losses(best), errors):
        chosen += 1
        best = min(best, chosen, key=lambda index: losses(index).sum())
    while 0 < chosen <= first and is_worse(losses(chosen), losses(chosen - 1), errors):
        chosen -= 1
    return chosen


def _with_more_trees(recipe: Recipe, train_set: TrainSet) -> Recipe:
    trees = min(2 * recipe.trees, MOST_TREES)
    cost = trees * multiplications(int(recipe.model.depth), train_set.X.shape[1], train_set.targets.shape[1])
    return (
        dataclasses.replace(recipe, trees=trees)
        if recipe.model.chooses_trees and cost <= DOUBLED_WITHIN
        else recipe
    )
