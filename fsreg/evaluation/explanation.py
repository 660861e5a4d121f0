"""`explain`: features and sets ranked for each class, and how well the ranks survive refitting."""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Dataset, Matrix
from fsreg.data.targets import splits
from fsreg.errors import FsregError, FsregWarning, without_notes
from fsreg.evaluation.attribution import Attribution, attribution
from fsreg.inference.model import SavedModel
from fsreg.registry import AUTO
from fsreg.search.folds import Fold
from fsreg.search.kept_fits import kept_fit
from fsreg.search.knowledge import Knowledge
from fsreg.search.monitor import Monitor
from fsreg.search.pairings import uses_prior
from fsreg.search.workspace import Workspace
from fsreg.settings import Settings
from fsreg.side.configs import SideConfig
from fsreg.tasks.base import Task
from fsreg.tasks.labelled import labelled
from fsreg.training.problem import Spec

# Each refit leaves out one of so many folds.
FOLDS = 3
REFITS, SLOW_REFITS = 12, 6
LEADING_MEMBERS = 5


@dataclass(frozen=True)
class Ranking:
    """Of features or of sets. Arrays are of shape (names, outputs)."""

    names: tuple[str, ...]
    importance: np.ndarray
    #: How many count as leading, and the share of refits in which each is among them; None without refits.
    top: int
    stability: np.ndarray | None
    #: The other columns of the table.
    columns: dict[str, np.ndarray]

    def order(self, output: int) -> np.ndarray:
        return np.argsort(-self.importance[:, output], kind="stable")


@dataclass(frozen=True)
class Explanation:
    task: Task
    features: Ranking
    sets: Ranking | None
    intercept: list[float] | None
    rows: int
    refits: int


def explain(
    model: SavedModel,
    data: Dataset,
    refits: int | str = AUTO,
    top: int = 20,
    side: SideConfig | None = None,
    monitor: Monitor | None = None,
    knowledge_of: Callable[[Settings, Dataset], Knowledge] = Knowledge.of,
) -> Explanation:
    """Over the rows of `data`, which need labels only for the refits. `side` names other sets than the run's."""
    monitor, names = monitor or Monitor(), model.featuriser.names
    features = model.featuriser.transform(data.X)
    sets, set_names = _sets(model, data, features, side)
    found = attribution(model, features)
    count = (REFITS if model.config.is_linear else SLOW_REFITS) if isinstance(refits, str) else refits
    others: list[Attribution] = []
    try:
        with without_notes():
            others = list(_refitted(model, data, count, monitor, knowledge_of)) if count else []
    except FsregError as error:
        _warn(f"Stability is left out, since the model cannot be fitted again. {error}")
    columns = {"effect": found.effect}
    if others:
        effects = np.array([each.effect for each in (found, *others)])
        columns |= {"effect_low": effects.min(axis=0), "effect_high": effects.max(axis=0)}
    if found.coefficients is not None:
        multiplies = np.array(found.multiplies, dtype=object)[:, None]
        columns |= {"coefficient": found.coefficients, "multiplies": multiplies}
    importances = [each.importance for each in (found, *others)]
    return Explanation(
        task=model.task,
        features=_ranking(names, importances, top, columns),
        sets=None if sets is None else _set_ranking(sets, set_names, names, importances, top),
        intercept=None if found.intercept is None else found.intercept.tolist(),
        rows=len(data),
        refits=len(others),
    )


def _ranking(
    names: tuple[str, ...], importances: list[np.ndarray], top: int, columns: dict[str, np.ndarray]
) -> Ranking:
    """The first of `importances` is the model's own, and the rest are the refits'."""
    own, *others = importances
    # If all could lead, all would look stable.
    top = min(top, math.ceil(len(names) / 2))
    leading = [(other >= np.sort(other, axis=0)[-top]) & (other > 0) for other in others]
    columns = {name: np.broadcast_to(values, own.shape) for name, values in columns.items()}
    return Ranking(names, own, top, np.mean(leading, axis=0) if others else None, columns)


def _set_ranking(
    sets: sparse.csr_array,
    set_names: tuple[str, ...],
    names: tuple[str, ...],
    importances: list[np.ndarray],
    top: int,
) -> Ranking:
    """A set's importance is the root mean square of its members', so that size alone earns no rank."""
    members, own = sparse.csr_array(sets.T, dtype=np.float64), importances[0]
    sizes = np.diff(members.indptr)[:, None]
    leaders = np.empty((len(set_names), own.shape[1]), dtype=object)
    for i, inside in enumerate(np.split(members.indices, members.indptr[1:-1])):
        for j, column in enumerate(own[inside].T):
            first = np.argsort(-column, kind="stable")[: min(LEADING_MEMBERS, np.count_nonzero(column))]
            leaders[i, j] = "; ".join(names[k] for k in inside[first])
    columns = {
        "members": sizes,
        "members_used": (members @ (own > 0)).astype(int),
        "leading_members": leaders,
    }
    means = [np.sqrt(members @ np.square(importance) / np.maximum(sizes, 1)) for importance in importances]
    return _ranking(set_names, means, top, columns)


def _sets(
    model: SavedModel, data: Dataset, features: Matrix, side: SideConfig | None
) -> tuple[sparse.csr_array | None, tuple[str, ...]]:
    configs = (side or Settings.from_dict(model.settings).side).parts()
    try:
        sources = [config.build(data.side) for config in configs if not config.from_rows]
        for source in sources:
            source.attach(data)
        infos = [source.describe(model.featuriser.names, features) for source in sources]
    except FsregError as error:
        if side is not None:
            raise
        _warn(f"No sets are ranked, since the run's side-information cannot be read. {error}")
        return None, ()
    infos = [info for info in infos if info.sets is not None and info.set_names]
    if infos:
        names = tuple(name for info in infos for name in info.set_names)
        return sparse.hstack([info.sets for info in infos], format="csr"), names
    if side is not None:
        raise FsregError(f"side={side.name} has no sets to rank. Use side=sets side.path=FILE.gmt.")
    return None, ()


def _refitted(
    model: SavedModel,
    data: Dataset,
    count: int,
    monitor: Monitor,
    knowledge_of: Callable[[Settings, Dataset], Knowledge],
) -> Iterator[Attribution]:
    """The run's choice, not tuned again, on parts of the rows; in the order of the model's own features."""
    settings = Settings.from_record(model.settings)
    if settings.model is None or settings.reg is None:
        raise FsregError("It holds no record of how it was trained.")
    data = labelled(data, model.task.name)
    space = Workspace(data, settings, knowledge_of(settings, data))
    if space.task.classes != model.task.classes:
        raise FsregError("These rows have other classes than its training rows had.")
    mix = space.knowledge.mixes()[0] if uses_prior(settings.reg) or settings.model_needs_prior else None
    spec = Spec(settings.model, settings.reg, settings)
    parts = splits.folds(space.task.strata(space.y), space.data.groups, FOLDS, count, settings.seed)[:count]
    # Refits are not calibrated again.
    task = model.task if model.task.needs_calibration else space.task
    # Other rows may have other words or categories. What they lack takes the row of zeros at the end.
    index = {name: i for i, name in enumerate(space.featuriser.names)}
    at = np.array([index.get(name, -1) for name in model.featuriser.names])
    for i, part in enumerate(parts):
        fold = Fold(*part)
        problem = space.problem(settings.preprocess, mix, fold)
        fitted = kept_fit(
            spec, problem, f"refit {i + 1} of {count}", monitor.part(i / count, (i + 1) / count)
        )
        steps = space.prepared(settings.preprocess, fold)[0]
        found = attribution(SavedModel(space.featuriser, steps, spec.model, fitted.weights, task), space.X)
        yield Attribution(
            *(np.pad(values, ((0, 1), (0, 0)))[at] for values in (found.importance, found.effect))
        )


def _warn(message: str) -> None:
    warnings.warn(message, FsregWarning, stacklevel=3)
