"""Which candidates this solver takes, and how it fits one."""

import math

import numpy as np

from fsreg.inference.ldkl import Walker
from fsreg.models.ldkl.configs import LDKLConfig
from fsreg.regularisers.configs import L2Config, NoneConfig
from fsreg.training.ldkl.descent import Descent
from fsreg.training.ldkl.growing import grow
from fsreg.training.ldkl.losses import held_out_losses, targets_of
from fsreg.training.ldkl.noise import with_noise
from fsreg.training.ldkl.recipe import Lesson, Recipe
from fsreg.training.ldkl.start import balanced_tree
from fsreg.training.problem import Fitted, Problem, Progress, Spec
from fsreg.training.schedule import CHECKS

NAME = "ldkl"


def accepts(spec: Spec, problem: Problem) -> bool:
    plain = all(type(part) in (NoneConfig, L2Config) for part in spec.reg.parts())
    stochastic = not spec.training.trainer and spec.training.optimiser.name != "lbfgs"
    return type(spec.model) is LDKLConfig and plain and stochastic


def recipe_of(spec: Spec, problem: Problem) -> Recipe:
    assert isinstance(spec.model, LDKLConfig)
    penalties = (part for part in spec.reg.parts() if isinstance(part, L2Config))
    # reg=l2 has no half before its sum of squares, as the lambdas do.
    l2 = sum(2 * float(part.strength) * (problem.unit if part.relative else 1) for part in penalties)
    return Recipe.of(spec.model, spec.training, len(problem.train), l2)


def solve(spec: Spec, problem: Problem, progress: Progress) -> Fitted:
    lesson, rng = Lesson.of(problem), np.random.default_rng(spec.training.seed)
    recipe = with_noise(recipe_of(spec, problem), lesson)
    if recipe.model.grow:
        for tree in grow(lesson, recipe, recipe.model.grow, rng):
            progress(len(tree) / recipe.model.grow)
        return Fitted(tree.to_weights(), NAME)
    descent = Descent(
        balanced_tree(lesson, int(recipe.model.depth), recipe.model.sigma, rng), lesson, recipe, rng
    )
    return _watched(descent, spec, problem, progress)


def _watched(descent: Descent, spec: Spec, problem: Problem, progress: Progress) -> Fitted:
    """Descend with checks on the way.

    Until annealing ends a tree is not the one that it is trained to be, and its held-out loss jumps about.
    So the best check is kept in place of the last, or ends the run, only where it is better beyond chance.
    """
    options, held, steps = spec.training.validation, problem.validation, descent.recipe.steps
    interval = math.ceil(steps / CHECKS) if isinstance(options.interval, str) else options.interval
    last, history = max(round(steps * spec.stop_at), 1), []
    best, best_losses, worse_checks = (descent.tree, 0), None, 0
    for step in (*range(interval, last, interval), last):
        history.append({"step": step, "train_loss": descent.advance(step)})
        progress(step / last)
        if held is None:
            continue
        tree, targets = descent.tree, targets_of(held.y, problem.n_outputs)
        losses = held_out_losses(Walker(tree)(held.X), targets, held.weights, problem.is_regression)
        history[-1]["validation_loss"] = float(losses.mean())
        if best_losses is None or losses.mean() < best_losses.mean():
            best, best_losses = (tree, step), losses
        excess = losses - best_losses
        is_worse = excess.mean() > 2 * excess.std() / math.sqrt(len(excess))
        worse_checks = worse_checks + 1 if is_worse and spec.training.early_stopping else 0
        if worse_checks == options.patience:
            break
    tree, step = best if worse_checks else (descent.tree, descent.step)
    return Fitted(tree.to_weights(), NAME, step / steps, history)
