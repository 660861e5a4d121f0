"""LDKL's own solver."""

import dataclasses
import math

import numpy as np

from fsreg.inference.ldkl.predictor import Walker
from fsreg.ldkl.configs import LDKLConfig
from fsreg.ldkl.training.descent import Descent
from fsreg.ldkl.training.growing import grow
from fsreg.ldkl.training.losses import held_out_losses, is_worse
from fsreg.ldkl.training.recipe import Recipe, TrainSet
from fsreg.ldkl.training.start import first_trees
from fsreg.ldkl.training.trials import completed
from fsreg.registry import AUTO
from fsreg.regularisers.configs import L2Config
from fsreg.training.problem import Fitted, Problem, Progress, Spec
from fsreg.training.schedule import CHECKS
from fsreg.training.solvers.base import Solver

NAME = "ldkl"
# Under softer routers, held-out rows can fare badly for a long while and still recover.
SHARP = 10
# On few rows, a check costs about as much as this many steps.
LEAST_INTERVAL = 25
# The length of a fit that only ranks its rivals and is calibrated, beside that of the final one.
ROUGH_LENGTH = 0.1


def recipe_of(spec: Spec, problem: Problem) -> Recipe:
    assert isinstance(spec.model, LDKLConfig)
    penalties = (part for part in spec.reg.parts() if isinstance(part, L2Config))
    # reg=l2 has no half before its sum of squares, as the lambdas do.
    l2 = sum(2 * float(part.strength) * (problem.unit if part.relative else 1) for part in penalties)
    return Recipe.of(spec.model, spec.training, problem.train.X.shape, l2, problem.n_outputs)


class LDKLSolver(Solver):
    def fit(self, spec: Spec, problem: Problem) -> Fitted:
        train_set, rng = TrainSet.of(problem), np.random.default_rng(spec.training.seed)
        rows = problem.validation
        held = TrainSet.of(dataclasses.replace(problem, train=rows)) if rows else None
        recipe = completed(recipe_of(spec, problem), train_set, held)
        if spec.is_rough and recipe.model.steps == AUTO:
            recipe = recipe.shortened(ROUGH_LENGTH)
        if recipe.model.grow:
            for tree in grow(train_set, recipe, recipe.model.grow, rng):
                self.progress(len(tree) / recipe.model.grow)
            return Fitted(tree.to_weights(), NAME, settled=recipe.settled)
        descent = Descent(first_trees(train_set, recipe, rng), train_set, recipe, rng)
        return _watched(descent, spec, held, self.progress)


def _watched(descent: Descent, spec: Spec, held: TrainSet | None, progress: Progress) -> Fitted:
    """Descend with checks on the way.

    Until annealing ends a tree is not the one that it is trained to be, and its held-out loss jumps about.
    So the best check is kept in place of the last, or ends the run, only where it is better beyond chance.
    """
    options, steps = spec.training.validation, descent.recipe.steps
    interval = options.interval
    if isinstance(interval, str):
        interval = max(
            math.ceil(steps / CHECKS), LEAST_INTERVAL, 8 * len(held or ()) // descent.recipe.batch_size
        )
    last, history = max(round(steps * spec.stop_at), 1), []
    best, best_losses, worse_checks = (descent.tree, 0), None, 0
    for step in (*range(interval, last, interval), last):
        history.append({"step": step, "train_loss": descent.advance(step)})
        progress(step / last)
        if held is None:
            continue
        tree = descent.tree
        losses = held_out_losses(Walker(tree)(held.X), held.targets, held.weights, held.task)
        history[-1]["validation_loss"] = float(losses.mean())
        if best_losses is None or losses.mean() < best_losses.mean():
            best, best_losses = (tree, step), losses
        overfits = spec.training.early_stopping and is_worse(losses, best_losses, errors=2)
        worse_checks = worse_checks + 1 if overfits else 0
        is_soft = 0 < descent.recipe.sharpness(np.array([step]))[0] < SHARP
        if worse_checks >= options.patience and not is_soft:
            break
    tree, step = best if worse_checks else (descent.tree, descent.step)
    return Fitted(tree.to_weights(), NAME, step / steps, history, settled=descent.recipe.settled)
