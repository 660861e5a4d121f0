"""`explain`: features and sets ranked for each class, and how well the ranks survive refitting."""

import dataclasses
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Dataset
from fsreg.errors import FsregError, warn, without_notes
from fsreg.evaluation.attribution import Attribution, attribution
from fsreg.evaluation.contributions import Contributions, contributions
from fsreg.evaluation.enrichment import enrichment
from fsreg.evaluation.refits import is_signature, refitted, reordered
from fsreg.evaluation.stability import usual_refits
from fsreg.inference.model import SavedModel
from fsreg.registry import AUTO
from fsreg.search.knowledge import Knowledge
from fsreg.search.monitor import Monitor
from fsreg.settings import Settings
from fsreg.side.configs import SideConfig
from fsreg.tasks.base import Task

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
        """Sets are ranked by their z-score, and features by their importance."""
        return np.argsort(-self.columns.get("z", self.importance)[:, output], kind="stable")


@dataclass(frozen=True)
class Explanation:
    task: Task
    features: Ranking
    sets: Ranking | None
    intercept: list[float] | None
    rows: int
    refits: int
    #: Each row's id or else its position, and its leading features. Those are worked out as they are read.
    ids: np.ndarray
    by_row: Callable[[], Iterator[list[Contributions]]]

    def contribution_rows(self) -> Iterator[tuple[Any, ...]]:
        """The rows of `contributions.csv`, under the header that comes first."""
        yield "row", self.task.output_noun, "score", "baseline", "rank", "feature", "contribution"
        for name, outputs in zip(self.ids.tolist(), self.by_row(), strict=True):
            for its in outputs:
                start = name, self.task.output_names[its.output], its.score, its.baseline
                for rank, (at, amount) in enumerate(zip(its.features, its.amounts.tolist(), strict=True), 1):
                    yield *start, rank, self.features.names[at], amount


def explain(
    model: SavedModel,
    data: Dataset,
    refits: int | str = AUTO,
    top: int = 20,
    side: SideConfig | None = None,
    monitor: Monitor | None = None,
    knowledge_of: Callable[[Settings, Dataset], Knowledge] = Knowledge.of,
    allow_missing: bool = False,
) -> Explanation:
    """Over the rows of `data`, which need labels only for the refits. `side` names other sets than the run's."""
    monitor, names = monitor or Monitor(), model.featuriser.names
    features = model.reader.transform(data.X, allow_missing)
    # A signature's sets are judged among all the features that it was selected from.
    universe = names + tuple(
        name for name in data.names if is_signature(model) and name not in model.featuriser.columns
    )
    sets, set_names = _sets(model, data, universe, side)
    found = attribution(model, features)
    count = usual_refits(model.config, len(data)) if isinstance(refits, str) else refits
    others: list[Attribution] = []
    try:
        with without_notes():
            others = list(refitted(model, data, count, monitor, knowledge_of)) if count else []
    except FsregError as error:
        warn(f"Stability is left out, since the model cannot be fitted again. {error}")
    columns = {"effect": found.effect}
    if others:
        effects = np.array([each.effect for each in (found, *others)])
        columns |= {"effect_low": effects.min(axis=0), "effect_high": effects.max(axis=0)}
    if found.coefficients is not None:
        multiplies = np.array(found.multiplies, dtype=object)[:, None]
        columns |= {"coefficient": found.coefficients, "multiplies": multiplies}
    importances = [each.importance for each in (found, *others)]
    in_universe = [reordered(importance, names, universe) for importance in importances if sets is not None]
    return Explanation(
        task=model.task,
        features=_ranking(
            names, importances, len(names) if is_signature(model) else _leading(top, names), columns
        ),
        sets=None if sets is None else _set_ranking(sets, set_names, universe, in_universe, top),
        intercept=None if found.intercept is None else found.intercept.tolist(),
        rows=len(data),
        refits=len(others),
        ids=np.arange(len(data)) if data.ids is None else data.ids,
        by_row=lambda: contributions(model, features, model.featuriser.batches(data.X), top),
    )


def _leading(top: int, names: tuple[str, ...]) -> int:
    # If all could lead, all would look stable.
    return min(top, math.ceil(len(names) / 2))


def _ranking(
    names: tuple[str, ...], importances: list[np.ndarray], top: int, columns: dict[str, np.ndarray]
) -> Ranking:
    """The first of `importances` is the model's own, and the rest are the refits'."""
    own, *others = importances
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
    """A set's importance is the root mean square of its members'. Its rank is by its z-score against chance."""
    members, own = sparse.csr_array(sets.T, dtype=np.float64), importances[0]
    sizes = np.diff(members.indptr)[:, None]
    leaders = np.empty((len(set_names), own.shape[1]), dtype=object)
    for i, inside in enumerate(np.split(members.indices, members.indptr[1:-1])):
        for j, column in enumerate(own[inside].T):
            first = np.argsort(-column, kind="stable")[: min(LEADING_MEMBERS, np.count_nonzero(column))]
            leaders[i, j] = "; ".join(names[k] for k in inside[first])
    scores = [enrichment(members, importance) for importance in importances]
    columns = {
        "z": scores[0],
        "members": sizes,
        "members_used": (members @ (own > 0)).astype(int),
        "leading_members": leaders,
    }
    ranking = _ranking(set_names, scores, _leading(top, set_names), columns)
    return dataclasses.replace(ranking, importance=np.sqrt(members @ np.square(own) / np.maximum(sizes, 1)))


def _sets(
    model: SavedModel, data: Dataset, names: tuple[str, ...], side: SideConfig | None
) -> tuple[sparse.csr_array | None, tuple[str, ...]]:
    configs = (side or Settings.from_dict(model.settings).side).parts()
    try:
        sources = [config.build(data.side) for config in configs if not config.from_rows]
        for source in sources:
            source.attach(data)
        infos = [source.describe(names, np.zeros((1, len(names)), np.float32)) for source in sources]
    except FsregError as error:
        if side is not None:
            raise
        warn(f"No sets are ranked, since the run's side-information cannot be read. {error}")
        return None, ()
    infos = [info for info in infos if info.sets is not None and info.set_names]
    if infos:
        set_names = tuple(name for info in infos for name in info.set_names)
        return sparse.hstack([info.sets for info in infos], format="csr"), set_names
    if side is not None:
        raise FsregError(f"side={side.name} has no sets to rank. Use side=sets side.path=FILE.gmt.")
    return None, ()
