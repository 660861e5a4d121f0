"""Training LDKL on points that a teacher has labelled, and keeping the result only where it is better."""

import dataclasses
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsreg.data.dataset import Matrix
from fsreg.errors import FsregError
from fsreg.inference.ldkl.predictor import Walker
from fsreg.inference.ldkl.tree import Tree
from fsreg.ldkl.configs import LDKLConfig
from fsreg.ldkl.prune import TOLERANCE
from fsreg.ldkl.teachers import Committee, GivenTeacher, KernelTeacher, RbfTeacher, Teacher, TreesTeacher
from fsreg.ldkl.training.descent import Descent
from fsreg.ldkl.training.growing import grow
from fsreg.ldkl.training.losses import is_compiled
from fsreg.ldkl.training.points import mixtures, stacked
from fsreg.ldkl.training.pruning import Pruner
from fsreg.ldkl.training.recipe import TrainSet
from fsreg.ldkl.training.solver import recipe_of
from fsreg.ldkl.training.start import first_trees
from fsreg.ldkl.training.trials import completed
from fsreg.registry import AUTO, Options
from fsreg.search.folds import Fold
from fsreg.search.kept_fits import HeldOut, kept_held_out
from fsreg.search.monitor import Monitor
from fsreg.search.search import Outcome, conformal_of, search
from fsreg.search.trials import Trial
from fsreg.search.tuning import score
from fsreg.search.workspace import Workspace
from fsreg.training.problem import Fitted

POINTS_FOR_A_ROW, MOST_POINTS, MOST_VALUES = 30, 500_000, 50_000_000
# The share of the points that the student does not see, and is pruned by.
HELD_SHARE = 0.1
# Generated points are spread already, so they get less of the noise that the rows alone would.
NOISE_SHARE = 0.5
# The student's run, beside the direct one. A short run is too short for all the points, and is stretched further.
LENGTH, LENGTH_IF_SHORT, ENOUGH_STEPS = 2, 8, 12_000


@dataclass
class Distillation(Options):
    #: Points for the teacher to label.
    points: int | str = AUTO
    #: How much pruning may add to the error on points that the student has not seen.
    tolerance: float = TOLERANCE / 4
    #: The most rows that the RBF-SVM is fitted on, since its cost grows with their square.
    teacher_rows: int = 20_000

    def __post_init__(self) -> None:
        self.require(
            "points",
            self.points == AUTO if isinstance(self.points, str) else self.points >= 100,
            "auto or at least 100",
        )
        self.require("tolerance", 0 <= self.tolerance < 1, "a share from 0 up to 1")
        self.require("teacher_rows", self.teacher_rows >= 100, "at least 100")


@dataclass(frozen=True, kw_only=True)
class Distilled(Outcome):
    """`model` is the student if it won, and else the tree that was trained directly."""

    #: For `direct` and `distilled`: the selection `loss` and the `error` on the same held-out rows.
    held_out: dict[str, dict[str, float]]
    kept: str


def distil(
    space: Workspace, monitor: Monitor | None = None, options: Distillation | None = None, teacher: Any = None
) -> Distilled:
    """`teacher` is a fitted scikit-learn model that takes the raw rows, or None for the default teachers."""
    monitor, options = monitor or Monitor(), options or Distillation()
    if not isinstance(space.settings.model, LDKLConfig):
        raise FsregError("distil trains an LDKL tree. Set model=ldkl.")
    if space.settings.max_features:
        raise FsregError("distil does not select features. Leave out max_features, or use fsreg train.")
    if teacher is not None and space.featuriser.columns != space.featuriser.names:
        raise FsregError(
            "Points for a given teacher can be made from numbers only. Encode texts and categories first."
        )
    given = None if teacher is None else GivenTeacher(teacher, space.task)
    # The comparison needs held-out rows, even where nothing else does.
    space.settings = dataclasses.replace(space.settings, early_stopping=True)
    direct, started = search(space, monitor.part(0, 0.3)), time.monotonic()
    folds, best = space.folds[: direct.best.folds], direct.best

    def tried(results: list[HeldOut]) -> Trial:
        scored = score(space, folds, [result.outputs for result in results])
        return dataclasses.replace(
            Trial.of(best.candidate, best.strength, scored, folds, results), settled=best.settled
        )

    if best.candidate.is_rough and space.settings.model.steps == AUTO:
        # The search's fits were short, and the student's will not be.
        problems = [space.problem(best.candidate.preprocess, best.candidate.mix, fold) for fold in folds]
        best = tried(
            [kept_held_out(best.spec, problem, "direct fit", monitor.part(0.3, 0.3)) for problem in problems]
        )
    results = []
    for i, fold in enumerate(folds):
        monitor.report("distilling", 0.3 + 0.4 * i / len(folds))
        # A teacher that had seen the held-out rows would pass their labels on.
        refitted = given and given.refitted(space.X[fold.train], space.data.take(fold.train).y)  # type: ignore[arg-type]
        held = space.prepared(best.candidate.preprocess, fold)[2]
        results.append(HeldOut(Walker(_student(space, best, fold, options, refitted))(held.X)))
    trial = tried(results)
    figures = {
        name: {"loss": its.loss, "error": its.error} for name, its in (("direct", best), ("distilled", trial))
    }
    outcome, kept = direct, "direct"
    if trial.loss < best.loss:
        monitor.report("distilling from all the rows", 0.7)
        student = _student(space, trial, space.everything, options, given)
        weights, (steps, rows, _) = (
            student.to_weights(),
            space.prepared(trial.candidate.preprocess, space.everything),
        )
        model = dataclasses.replace(
            direct.model,
            preprocessing=steps,
            weights=weights,
            conformal=conformal_of(space, trial),
            task=(trial.task or space.task).finished(lambda: Walker(student)(rows.X), rows.y, rows.weights),
        )
        outcome = dataclasses.replace(
            direct, model=model.folded(), best=trial, fitted=Fitted(weights, "distil")
        )
        kept = "distilled"
    seconds = direct.seconds | {"distil": time.monotonic() - started}
    return Distilled(**vars(dataclasses.replace(outcome, seconds=seconds)), held_out=figures, kept=kept)


def _student(
    space: Workspace, trial: Trial, fold: Fold, options: Distillation, given: GivenTeacher | None
) -> Tree:
    """A balanced or grown tree that has learnt from the fold's rows and from points among them, pruned."""
    steps, rows, _ = space.prepared(trial.candidate.preprocess, fold)
    problem, seed = space.problem(trial.candidate.preprocess, None, fold), space.settings.seed
    recipe, rng = recipe_of(trial.spec, problem), np.random.default_rng(seed)
    teacher: Teacher
    if is_compiled(problem.task):
        real = TrainSet.of(problem)
        recipe = completed(recipe, real)
        teacher = given or Committee(
            RbfTeacher(rows, problem.task, options.teacher_rows, seed), TreesTeacher(real, recipe)
        )
    else:
        teacher = given or KernelTeacher(rows, problem.task, options.teacher_rows, seed)
        real = dataclasses.replace(
            TrainSet.imitating(problem, teacher.targets(space.X[fold.train], rows.X)), y=None
        )
    count = options.points
    if isinstance(count, str):
        count = max(
            min(POINTS_FOR_A_ROW * len(rows), MOST_POINTS, MOST_VALUES * len(rows) // max(rows.X.size, 1)),
            len(rows),
            1000,
        )
    mixing = mixtures(rows.X, count, rng)
    raw = _within_range(mixing @ space.X[fold.train], space.X[fold.train])
    points = steps.transform(raw)
    targets, weights = teacher.targets(raw, points), np.ones(count, np.float32)
    train_set = stacked(dataclasses.replace(real, X=points, targets=targets, weights=weights), real)
    cut = int(HELD_SHARE * count)
    train_set, held = train_set.take(np.arange(cut, len(train_set))), train_set.take(np.arange(cut))
    recipe = completed(recipe, real)
    stretched = min(LENGTH_IF_SHORT * recipe.steps, ENOUGH_STEPS) if recipe.model.steps == AUTO else 0
    steps_wanted = max(LENGTH * recipe.steps, stretched)
    recipe = dataclasses.replace(recipe, steps=steps_wanted, noise=NOISE_SHARE * (recipe.noise or 0))
    if recipe.model.grow:
        return list(grow(train_set, recipe, recipe.model.grow, rng))[-1]
    tree = Descent(first_trees(train_set, recipe, rng), train_set, recipe, rng).run()
    return Pruner(tree, train_set, recipe, options.tolerance).search(held)[0]


def _within_range(points: Matrix, rows: Matrix) -> Matrix:
    """A teacher, or a logarithm, may know nothing of values beyond those of the rows."""
    if isinstance(points, np.ndarray):
        return points.clip(np.fmin.reduce(rows), np.fmax.reduce(rows), out=points)
    points.data.clip(np.nanmin(rows.data, initial=0), np.nanmax(rows.data, initial=0), out=points.data)
    points.eliminate_zeros()
    points.sort_indices()
    return points
