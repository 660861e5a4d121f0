"""Pruning a saved LDKL model."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsreg.data.configs import PreprocessConfig
from fsreg.data.dataset import Dataset, Matrix
from fsreg.data.preprocessing.pipeline import Preprocessing
from fsreg.data.preprocessing.steps import Scale
from fsreg.data.preprocessing.variants import PLAIN
from fsreg.errors import FsregError
from fsreg.inference.conformal import Conformal
from fsreg.inference.ldkl.predictor import Walker
from fsreg.inference.ldkl.tree import Tree
from fsreg.inference.model import SavedModel
from fsreg.ldkl.configs import LDKLConfig
from fsreg.ldkl.training.losses import is_compiled
from fsreg.ldkl.training.pruning import Pruner, Step
from fsreg.ldkl.training.recipe import TrainSet
from fsreg.ldkl.training.solver import recipe_of
from fsreg.ldkl.training.trials import completed
from fsreg.priors.prior import Prior
from fsreg.registry import AUTO
from fsreg.search.candidates import candidates
from fsreg.search.knowledge import Knowledge
from fsreg.search.workspace import Workspace
from fsreg.settings import Search, Settings
from fsreg.training.fit import fit
from fsreg.training.problem import Examples, Problem, Spec

TOLERANCE = 0.002
FEWEST_ROWS = 10


@dataclass(frozen=True)
class Pruned:
    model: SavedModel
    #: Each size that was tried, with its held-out error. The first is the whole tree.
    steps: list[Step]


def tree_of(model: SavedModel) -> Tree:
    if not isinstance(model.config, LDKLConfig):
        raise FsregError(f"This is for LDKL, and the model is {model.config.name}. Train with model=ldkl.")
    return Tree.from_weights(model.weights, model.config.sigma)


def prune(
    model: SavedModel,
    train: Dataset | None,
    held_out: Dataset | None,
    tolerance: float = TOLERANCE,
    knowledge: Knowledge | None = None,
) -> Pruned:
    """Given labelled rows that the model was trained on, rows that it has not seen, or both.

    With training rows alone, a twin of the model is trained on a part of them, and pruned as far as the
    others allow; the model then goes through the same steps. With unseen rows alone, half of them rank the
    nodes and half judge, and nothing is refitted.
    """
    tree_of(model)
    if not 0 <= tolerance < 1:
        raise FsregError(
            f"tolerance={tolerance} must be a share from 0 up to 1: 0.002 is 0.2 points of error."
        )
    settings = Settings.from_record(model.settings)
    if isinstance(settings.model, LDKLConfig) and settings.model.trees == AUTO:
        # A record from before there were sums, or from Lightning.
        settings = dataclasses.replace(settings, model=dataclasses.replace(settings.model, trees=1))
    for data in (train, held_out):
        if data is not None and data.y is not None:
            model = dataclasses.replace(model, task=model.task.for_targets(data.y))
    if settings.max_features and held_out is None:
        raise FsregError(
            "A tree with max_features is pruned by labelled rows that it has not seen: add data.path=FILE."
        )
    if train is None:
        assert held_out is not None
        rows = _rows_for(tree_of(model), _problem(model, held_out, settings))
        order = np.random.default_rng(settings.seed).permutation(len(rows))
        halves = rows.take(order[::2]), rows.take(order[1::2])
        tree, steps = Pruner(tree_of(model), halves[0], None, tolerance).search(halves[1])
        return Pruned(_with_tree(model, tree, _misfits(model, tree, held_out)), steps)
    model = _unfolded(model, train, settings.preprocess)
    problem = _problem(model, train, settings)
    train_set = _rows_for(tree_of(model), problem)
    recipe = completed(recipe_of(Spec(settings.model, settings.reg, settings), problem), train_set)
    if held_out is not None:
        held = _rows_for(tree_of(model), _problem(model, held_out, settings))
        tree, steps = Pruner(tree_of(model), train_set, recipe, tolerance).search(held)
        conformal = _misfits(model, tree, held_out)
    else:
        twin, y, *parts = _twin(train, settings, knowledge or Knowledge.of(settings, train))
        part, held = (dataclasses.replace(rows, task=model.task) for rows in parts)
        if len(tree_of(model)) < len(twin):
            *_, (twin, _) = Pruner(twin, part, recipe, tolerance).attempts(twin, Step.of(tree_of(model)))
        twin, steps = Pruner(twin, part, recipe, tolerance).search(held)
        conformal = Conformal.of([(model.task, model.task.scores(Walker(twin)(held.X)), y)], len(y))
        tree = Pruner(tree_of(model), train_set, recipe, tolerance).replay(steps)
    task = model.task.finished(lambda: Walker(tree)(problem.train.X), problem.train.y, problem.train.weights)
    return Pruned(_with_tree(dataclasses.replace(model, task=task), tree, conformal).folded(), steps)


def _with_tree(model: SavedModel, tree: Tree, conformal: Conformal | None) -> SavedModel:
    """A tree that lost no node keeps its sets and intervals, which may rest on more rows."""
    kept = model.conformal if len(tree) == len(tree_of(model)) else None
    return dataclasses.replace(model, weights=tree.to_weights(), conformal=kept or conformal)


def _misfits(model: SavedModel, tree: Tree, held_out: Dataset) -> Conformal | None:
    assert held_out.y is not None
    scores = model.task.scores(Walker(tree)(_inputs(model, held_out)))
    return Conformal.of([(model.task, scores, held_out.y)], len(held_out))


def _rows_for(tree: Tree, problem: Problem) -> TrainSet:
    """The rows on which to prune this tree."""
    if is_compiled(problem.task):
        return TrainSet.of(problem)
    return TrainSet.imitating(problem, Walker(tree)(problem.train.X))


def _problem(model: SavedModel, data: Dataset, settings: Settings) -> Problem:
    """The rows as the model's tree sees them, but for those of classes that it does not know."""
    assert data.y is not None
    data = data.take(model.task.is_known(data.y))
    assert data.y is not None
    y = model.task.encode(data.y)
    if len(y) < FEWEST_ROWS:
        raise FsregError(
            f"Pruning needs at least {FEWEST_ROWS} rows with labels that the model knows, and has {len(y)}."
        )
    weights = model.task.row_weights(data.y, data.weights, settings.class_weight)
    rows = Examples(_inputs(model, data), y, weights / weights.mean())
    return Problem(rows, None, model.task, Prior(model.featuriser.mask(data.covariates)))


def _inputs(model: SavedModel, data: Dataset) -> Matrix:
    return model.preprocessing.transform(model.featuriser.transform(data.X), model.featuriser.batches(data.X))


def _unfolded(model: SavedModel, data: Dataset, config: PreprocessConfig) -> SavedModel:
    """The same model with its scaling out of the input layer again, as training needs it."""
    steps = model.preprocessing.steps
    only_scale = dataclasses.replace(PLAIN, scale="standard" if config.blocks else config.scale)
    if only_scale.scale == "none" or (steps and isinstance(steps[-1], Scale)):
        return model
    X = _inputs(model, data)
    (scale,) = Preprocessing.fit(X, only_scale, model.featuriser.mask(data.covariates)).steps
    assert isinstance(scale, Scale)
    weight, bias = model.weights["input.weight"], model.weights["input.bias"]
    layer = {"input.weight": weight * scale.scale[:, None], "input.bias": bias + scale.centre @ weight}
    return dataclasses.replace(
        model, preprocessing=Preprocessing((*steps, scale)), weights=model.weights | layer
    )


def _twin(data: Dataset, settings: Settings, knowledge: Knowledge) -> tuple[Tree, Any, TrainSet, TrainSet]:
    """A tree that is trained like the model on a part of its rows; the targets of the rest; and both parts."""
    space = Workspace(data, dataclasses.replace(settings, search=Search(folds=1)), knowledge)
    candidate = candidates(space)[0]
    problem = space.problem(candidate.preprocess, candidate.mix, space.folds[0])
    assert problem.validation is not None
    weights = fit(candidate.spec.at(candidate.strengths[0]), problem).weights
    tree = Tree.from_weights(weights, settings.model.sigma)
    return (
        tree,
        data.take(space.folds[0].held).y,
        _rows_for(tree, problem),
        _rows_for(tree, dataclasses.replace(problem, train=problem.validation)),
    )
