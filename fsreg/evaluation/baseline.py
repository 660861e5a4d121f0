"""A baseline, and its tuning on the search's own inner folds, features and loss."""

import functools
import itertools
import math
import pkgutil
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import ParameterGrid
from sklearn.utils import get_tags

from fsreg.data.configs import PreprocessConfig
from fsreg.errors import FsregError, first_line
from fsreg.evaluation import learners
from fsreg.registry import AUTO
from fsreg.search.folds import Fold
from fsreg.search.tuning import Patience, Score, score, scores_along
from fsreg.search.workspace import Workspace
from fsreg.tasks.base import Task

# Outputs that vary less than this come from a penalty that swamps the data.
SWAMPED = 0.02


def always(space: Workspace) -> bool:
    return True


@dataclass(frozen=True)
class Family:
    """One learner along one grid."""

    learner: learners.Learner
    grid: Sequence[Any]
    #: A format for the chosen setting.
    label: str
    #: The path along the grid ends after this many settings in a row that are no better than the best.
    patience: float = math.inf
    #: Stands in for `learner` and the inner folds where it can; see `forest.out_of_bag`.
    out_of_bag: Callable[..., Any] | None = None


@dataclass(frozen=True)
class Baseline:
    name: str
    title: str
    families: Callable[[Workspace], list[Family]]
    #: Whether it is among those that a user would try on these data.
    suits: Callable[[Workspace], bool] = always
    #: Beside the features it reads their `vectors`, or in their place the `documents` as an encoder embeds them.
    needs: Literal["vectors", "documents"] | None = None
    #: For a user's own estimator, whether it is a `classifier` or a `regressor`.
    estimator_type: str | None = None
    #: It sees only the order of each column's values, which logarithms and scaling leave alone.
    is_ordinal: bool = False
    #: What else it needs and a run does not have, if anything.
    lack: Callable[[Workspace], str | None] | None = None


@dataclass(frozen=True)
class Tuned:
    #: For the new rows, as the learner gave them.
    outputs: np.ndarray
    #: Calibrated on the inner folds.
    task: Task
    chosen: str

    @property
    def scores(self) -> np.ndarray:
        return self.task.scores(self.outputs)


def tuned(baseline: Baseline, space: Workspace, rows: Any) -> Tuned:
    """Choose the preprocessing and the setting on the inner folds, fit on all the training rows, and score `rows`."""
    mix = space.knowledge.mixes()[0] if baseline.needs == "vectors" else None
    choices = space.preprocessings
    if baseline.is_ordinal:
        choices = list(
            {
                (preprocess.tfidf, preprocess.scatter, preprocess.derivative): preprocess
                for preprocess in reversed(choices)
            }.values()
        )
    # Checking the same parameters again for every fit takes longer than many a fit. A user's own need the check.
    with warnings.catch_warnings(), config_context(skip_parameter_validation=not baseline.estimator_type):
        # The ends of a grid are meant to be too weak or too strong.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings(
            "ignore", "y residual is constant|.*ll-conditioned matrix|The number of unique classes"
        )
        families = baseline.families(space)
        if all(family.out_of_bag for family in families) and _suits_out_of_bag(space):
            return _tuned_out_of_bag(families, choices, space, rows)
        found = [
            (result, setting, preprocess, family)
            for preprocess in choices
            for family in families
            for setting, result in zip(family.grid, _scores(family, space, preprocess, mix), strict=False)
        ]
        best, setting, preprocess, family = min(found, key=lambda trial: trial[0].loss)
        X = space.preprocessed(preprocess, rows)
        outputs = next(
            learners.learned(family.learner, space.problem(preprocess, mix, space.everything), X, [setting])
        )
    return Tuned(outputs, best.task or space.task, f"{family.label.format(setting)}; {preprocess.describe()}")


def _suits_out_of_bag(space: Workspace) -> bool:
    """Whether single rows may be held out, and the user has left the folds open."""
    is_open = space.settings.search.folds == AUTO and space.splits.groups is None
    return is_open and len(space.y) <= learners.FEW_ROWS and not space.task.learns_outputs_apart


def _tuned_out_of_bag(
    families: list[Family], choices: list[PreprocessConfig], space: Workspace, rows: Any
) -> Tuned:
    every_row = [Fold(space.everything.train, space.everything.train)]
    found = []
    for preprocess, family in itertools.product(choices, families):
        assert family.out_of_bag
        problem, new = space.problem(preprocess, None, space.everything), space.preprocessed(preprocess, rows)
        for setting, (outputs, finish) in zip(
            family.grid, family.out_of_bag(problem, new, family.grid), strict=True
        ):
            chosen = f"{family.label.format(setting)}; {preprocess.describe()}"
            found.append((score(space, every_row, [outputs]).loss, finish, chosen))
    _, finish, chosen = min(found, key=lambda trial: trial[0])
    held_out, outputs = finish()
    return Tuned(outputs, score(space, every_row, [held_out]).task or space.task, chosen)


def _scores(
    family: Family, space: Workspace, preprocess: PreprocessConfig, mix: tuple[float, ...] | None
) -> Iterator[Score]:
    paths = [
        learners.learned(
            family.learner,
            space.problem(preprocess, mix, fold),
            space.prepared(preprocess, fold)[2].X,
            family.grid,
        )
        for fold in space.folds
    ]
    return scores_along(space, space.folds, zip(*paths, strict=True), Patience(family.patience, flat=SWAMPED))


def as_baseline(name: str, estimator: Any, grid: dict[str, list[Any]] | None = None) -> Baseline:
    """Make a baseline for `compare` from a scikit-learn classifier or regressor.

    Parameters
    ----------
    name : str
        Its name in `compare.baselines` and in the results.
    estimator : estimator instance
        It gets the preprocessed features. `Task.estimator_outputs` reads its predictions.
    grid : dict of str to list, optional
        The parameters' values to choose from, on the inner folds.

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsRegressor
    >>> as_baseline("knn", KNeighborsRegressor(), {"n_neighbors": [1, 5]}).name
    'knn'
    """
    if isinstance(estimator, type) or not hasattr(estimator, "__sklearn_tags__"):
        raise FsregError(f"The baseline {name!r} must be an instance of a scikit-learn estimator.")
    kind = get_tags(estimator).estimator_type
    # Other libraries' models, such as scikit-survival's, declare no kind.
    if kind not in ("classifier", "regressor") and not (kind is None and hasattr(estimator, "predict")):
        raise FsregError(f"The baseline {name!r} is neither a classifier nor a regressor.")
    families = functools.partial(_estimator_families, name, estimator, grid or {})
    return Baseline(name, name, families, estimator_type=kind)


def from_description(name: str, description: Any) -> Baseline:
    """From `{"class": "module.Class", parameter: value}`, where a list holds the values to choose from."""
    key = f"compare.estimators.{name}"
    if not isinstance(description, dict) or "class" not in description:
        raise FsregError(f"Name the estimator, as in {key}.class=sklearn.neighbors.KNeighborsClassifier.")
    grid = {k: v if isinstance(v, list) else [v] for k, v in description.items() if k != "class"}
    try:
        kind = pkgutil.resolve_name(str(description["class"]))
        if not (isinstance(kind, type) and hasattr(kind, "fit")):
            raise TypeError("it is not an estimator's class")
        estimator = kind(**ParameterGrid(grid)[0])
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise FsregError(f"{key}.class={description['class']} cannot be built: {error}.") from None
    return as_baseline(name, estimator, grid)


def _estimator_families(name: str, estimator: Any, grid: dict[str, Any], space: Workspace) -> list[Family]:
    def learner(*arguments: Any) -> learners.Outputs:
        try:
            yield from learners.any_estimator(*arguments, estimator=estimator)  # type: ignore[misc]
        except (TypeError, ValueError) as error:
            reason = first_line(error)
            raise FsregError(f"The baseline {name!r} failed on these data: {reason}") from error

    # Seeded, so that a comparison can be repeated.
    unseeded = [k for k, v in estimator.get_params().items() if k.endswith("random_state") and v is None]
    settings = ParameterGrid({key: [space.settings.seed] for key in unseeded} | grid)
    label = ", ".join(f"{key}={{0[{key}]}}" for key in grid) or "as given"
    return [Family(learner, list(settings), label)]
