"""Pruning: take away trees, then levels, then nodes, for as long as the error can be shown to stay within a tolerance.

A few hundred labels cannot measure a fifth of a point. But a smaller tree can only lose where it departs from the
whole one, and that can be measured without labels, on as many points as are needed. So a smaller tree is refitted to
the whole tree's outputs, and passes on either kind of evidence.
"""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fsreg.inference.ldkl.predictor import Walker
from fsreg.inference.ldkl.tree import Tree
from fsreg.ldkl.training import cutting
from fsreg.ldkl.training.descent import Descent
from fsreg.ldkl.training.losses import is_compiled
from fsreg.ldkl.training.points import jittered, stacked
from fsreg.ldkl.training.recipe import Recipe, TrainSet
from fsreg.registry import AUTO

KEPT_SHARE, REFIT_LENGTH = 0.75, 0.3
# Numbers of nodes in a row that may fail before the search ends.
PATIENCE = 2
# The margin of a bound in standard errors, and the rows that it supposes to have gone wrong unseen.
ERRORS, UNSEEN_MISTAKES = 2, 2
# The whole tree is not quite right either. So a changed decision costs this much more than its probabilities say,
# and a changed value is taken to have a correlation of half this with the residual.
DOUBT = 0.4
# Labels that cleared a twin say little of another tree that departs by more than so many tolerances.
MOST_LEEWAY = 3
# A light refit keeps the routers nearly sharp and takes small steps, so that the tree stays as it was where it can.
LIGHT_SHARPNESS, LIGHT_RATE = 10.0, 0.1
# The points to refit to, and those on which departures are measured, within so many values each.
LESSONS, PROBES, MOST_VALUES = 200_000, 30_000, 30_000_000
# Points lie about the rows with this share of the training's noise. A refit adds as much again.
SPREAD, LEAST_SPREAD = 0.5, 0.05


class Step(NamedTuple):
    #: The most that the tree keeps; see also `trees` and `depth`.
    nodes: int
    is_refitted: bool
    #: On the held-out rows.
    error: float = np.nan
    train_error: float = np.nan
    passes: bool = False
    trees: int = 1
    depth: int = 0
    #: The most that the error is likely to rise, going by the whole tree's outputs on points about the rows.
    expected_rise: float = np.nan

    @classmethod
    def of(cls, tree: Tree, is_refitted: bool = False) -> "Step":
        return cls(len(tree), is_refitted, trees=len(tree.roots), depth=tree.depth)


def errors(outputs: np.ndarray, rows: TrainSet) -> np.ndarray:
    """Each row's weighted part of the error, such as its chance of being in the wrong class."""
    shares = rows.weights / rows.weights.mean()
    if is_compiled(rows.task):
        return shares * rows.task.soft_errors(outputs, rows.targets)
    if rows.y is None:
        return shares * np.square(outputs - rows.targets).mean(axis=1)
    return shares * rows.task.row_errors(outputs, rows.y)


def _bound(rises: np.ndarray, margin: float, unseen: float = 0) -> float:
    return float(rises.mean() + margin * math.sqrt((rises.var() + unseen / len(rises)) / len(rises)))


class Pruner:
    """Smaller trees that imitate `whole`, and what they cost. Without a recipe, nothing is refitted."""

    def __init__(self, whole: Tree, train_set: TrainSet, recipe: Recipe | None, tolerance: float) -> None:
        self.whole, self.train_set, self.tolerance, self.task = whole, train_set, tolerance, train_set.task
        self.predict, rng = Walker(whole), np.random.default_rng(recipe.training.seed if recipe else 0)
        self.counts_mistakes = self.task.needs_calibration and is_compiled(self.task)
        spread = max(SPREAD * ((recipe and recipe.noise) or 0), LEAST_SPREAD)
        most = MOST_VALUES * len(train_set) // max(train_set.X.size, 1)
        self.probes = jittered(train_set, min(PROBES, most), 2 * spread, rng)
        rows = train_set.take(rng.permutation(len(train_set))[: min(LESSONS, most)])
        more = min(LESSONS, most, 30 * len(rows)) - len(rows)
        self.lessons = self._imitated(stacked(rows, jittered(train_set, more, spread, rng)) if more else rows)
        self.sample = self.lessons.take(rng.permutation(len(self.lessons))[:PROBES])
        self.recipe = recipe and dataclasses.replace(
            recipe.resumed(REFIT_LENGTH),
            training=dataclasses.replace(recipe.training, loss=AUTO),
            noise=SPREAD * (recipe.noise or 0),
            tree_dropout=0.0,
        )

    def _expected_rises(self, tree: Tree, rows: TrainSet) -> np.ndarray:
        """What each row is likely to lose at the most, whatever its label."""
        task, whole, outputs = self.task, self.predict(rows.X), Walker(tree)(rows.X)
        believed = dataclasses.replace(rows, targets=task.soft_predictions(whole), y=None)
        rises = errors(outputs, believed) - errors(whole, believed)
        if self.counts_mistakes:
            changed = task.decode(task.scores(outputs)) != task.decode(task.scores(whole))
            return rises + DOUBT * changed.reshape(len(rows), -1).mean(axis=1)
        residual = errors(self.predict(self.train_set.X), self.train_set).mean() if is_compiled(task) else 0
        return rises + DOUBT * math.sqrt(residual * rises.mean())

    def _imitated(self, rows: TrainSet) -> TrainSet:
        """The rows with targets that the whole tree's outputs fit exactly, so that its calibration still holds."""
        outputs, task = self.predict(rows.X), self.task
        if self.counts_mistakes:
            plain = dataclasses.replace(
                task, scale=np.ones_like(task.scale), offset=np.zeros_like(task.offset)
            )
            outputs = plain.soft_predictions(outputs)
        return dataclasses.replace(rows, targets=outputs.astype(np.float32), y=None)

    def attempts(self, tree: Tree, size: Step) -> Iterator[tuple[Tree, bool]]:
        """The tree cut to this size, and then that refitted lightly and fully; each with whether it is refitted."""
        tree = cutting.fewer_levels(cutting.fewer_trees(tree, self.sample, size.trees), size.depth)
        tree = cutting.fewer_nodes(cutting.reached(tree, self.lessons), self.sample, size.nodes)
        yield tree, False
        if self.recipe:
            light = dataclasses.replace(self.recipe, first_sharpness=LIGHT_SHARPNESS, gentleness=LIGHT_RATE)
            for recipe in (light, self.recipe):
                rng = np.random.default_rng([recipe.training.seed, size.nodes])
                yield Descent(tree, self.lessons, recipe, rng).run(), True

    def _rises(self, tree: Tree, rows: TrainSet) -> np.ndarray:
        return errors(Walker(tree)(rows.X), rows) - errors(self.predict(rows.X), rows)

    def _figure(self, rows: TrainSet, rise: float) -> float:
        """The error of a tree whose rows' mean is this much above the whole tree's."""
        mean = max(errors(self.predict(rows.X), rows).mean() + rise, 0)
        return float(self.task.from_mean(self.task.config.error, mean))

    def _cost(self, rows: TrainSet, rise: float) -> float:
        return self._figure(rows, rise) - self._figure(rows, 0)

    def measured(self, tree: Tree, step: Step) -> Step:
        """With the figures that need no held-out rows. In regression the rise is reckoned from the training error."""
        train_rise = self._rises(tree, self.train_set).mean()
        departure = self._cost(self.train_set, _bound(self._expected_rises(tree, self.probes), ERRORS))
        return step._replace(train_error=self._figure(self.train_set, train_rise), expected_rise=departure)

    def judged(self, tree: Tree, is_refitted: bool, held: TrainSet) -> Step:
        step, rises = self.measured(tree, Step.of(tree, is_refitted)), self._rises(tree, held)
        passes = (
            self._cost(held, _bound(rises, ERRORS, UNSEEN_MISTAKES * self.counts_mistakes)) <= self.tolerance
        )
        if not passes and is_compiled(self.task) and step.expected_rise <= self.tolerance:
            # Held-out rows are newer to the tree than any point, and must not speak against it.
            expected = _bound(self._expected_rises(tree, held), -1)
            passes = self._cost(held, max(expected, _bound(rises, -1))) <= self.tolerance
        return step._replace(error=self._figure(held, rises.mean()), passes=passes)

    def search(self, held: TrainSet) -> tuple[Tree, list[Step]]:
        """The smallest tree found whose error is within the tolerance of the whole one's, and the steps tried.

        The error is a rate or, in regression, the RMSE over the target's standard deviation; for survival, 1 - C.
        """
        best, steps = self.whole, [self.judged(self.whole, False, held)._replace(passes=True)]
        for smaller, patience in SMALLER:
            tree, failures = best, 0
            while failures < patience and (wanted := smaller(Step.of(tree))):
                attempts = []
                for attempt, is_refitted in self.attempts(tree, wanted):
                    attempts.append((attempt, self.judged(attempt, is_refitted, held)))
                    if attempts[-1][1].passes:
                        break
                tree, step = min(attempts, key=lambda pair: (not pair[1].passes, pair[1].expected_rise))
                steps.append(step)
                best, failures = (tree, 0) if step.passes else (best, failures + 1)
        return best, steps

    def replay(self, steps: list[Step]) -> Tree:
        """Take the whole tree through the sizes that its twin passed.

        No rows are held out from it, so a size counts only if it departs from the whole tree no further than the
        twin did, or than the tolerance allows, and if its training error keeps pace.
        """
        best, start = self.whole, self._figure(self.train_set, 0)
        for earlier, passed in itertools.pairwise(step for step in steps if step.passes):
            allowed = start + max(passed.train_error - steps[0].train_error, 0) + self.tolerance
            # A tree or a level that this sum could not spare stays, whatever else goes.
            size = passed._replace(
                trees=passed.trees if passed.trees < earlier.trees else len(best.roots),
                depth=passed.depth if passed.depth < earlier.depth else best.depth,
            )
            for tree, _ in self.attempts(best, size):
                step = self.measured(tree, passed)
                if step.train_error <= allowed and step.expected_rise <= self._leeway(passed):
                    best = tree
                    break
        return self._trimmed(best) if is_compiled(self.task) else best

    def _leeway(self, passed: Step) -> float:
        if not is_compiled(self.task):
            # A departure is then a squared distance, for which there is no tolerance.
            return MOST_LEEWAY * passed.expected_rise
        return float(np.clip(passed.expected_rise, self.tolerance, MOST_LEEWAY * self.tolerance))

    def _trimmed(self, tree: Tree) -> Tree:
        """Without the nodes that this tree has no use for, though its twin had."""
        start, size = self._figure(self.train_set, 0), Step.of(tree)
        while True:
            smaller, _ = next(self.attempts(tree, size))
            step = self.measured(smaller, Step.of(smaller))
            if step.expected_rise > self.tolerance or step.train_error > start + self.tolerance:
                return tree
            if not (wanted := _fewer_nodes(step)):
                return smaller
            tree, size = smaller, wanted


def _fewer_trees(step: Step) -> Step | None:
    return step._replace(trees=int(step.trees * KEPT_SHARE)) if step.trees > 1 else None


def _fewer_levels(step: Step) -> Step | None:
    return step._replace(depth=step.depth - 1) if step.depth else None


def _fewer_nodes(step: Step) -> Step | None:
    return step._replace(nodes=int(step.nodes * KEPT_SHARE)) if step.nodes > step.trees else None


#: Trees and levels go first, since they set the time of a prediction. Nodes set only the memory.
SMALLER: tuple[tuple[Callable[[Step], Step | None], int], ...] = (
    (_fewer_trees, 1),
    (_fewer_levels, 1),
    (_fewer_nodes, PATIENCE),
)
