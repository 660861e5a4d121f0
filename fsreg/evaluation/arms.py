"""Every arm of a comparison on one outer split: a unit of work that can be pickled and run anywhere."""

import dataclasses
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsreg.data.configs import PreprocessConfig
from fsreg.data.dataset import Dataset
from fsreg.data.targets.splits import Split
from fsreg.errors import FsregError, without_notes
from fsreg.evaluation import diagnostics
from fsreg.evaluation.baseline import Baseline, tuned
from fsreg.evaluation.configs import LABELLED_ONLY, NONE, REAL, SHUFFLED, TITLES, WITHOUT
from fsreg.search.candidates import candidates
from fsreg.search.knowledge import Knowledge
from fsreg.search.monitor import Monitor
from fsreg.search.pairings import PriorUse
from fsreg.search.search import search
from fsreg.search.stacking import learned_by
from fsreg.search.workspace import Workspace
from fsreg.settings import Settings
from fsreg.side.configs import NoneConfig


@dataclass(frozen=True)
class Scored:
    """What one fitted arm made of the split's test rows."""

    #: The shuffles share one name.
    arm: str
    scores: np.ndarray
    chosen: str
    seconds: float
    #: What the report shows of the search, on the first split only.
    details: dict[str, Any] | None = None
    #: What `reg=evidence` learned, for the real prior only.
    learned: dict[str, Any] | None = None


@dataclass(frozen=True)
class Arms:
    #: All the labelled rows. `settings.task` is not `auto`.
    data: Dataset
    settings: Settings
    knowledge: Knowledge
    #: On each split. Several are the same on all splits, so that each one's luck can be measured; one is always new.
    shuffles: int
    baselines: tuple[Baseline, ...] = ()
    #: A row for each document, where a baseline needs them embedded.
    documents: np.ndarray | None = None
    #: Whether there are unlabelled rows enough to learn from.
    has_unlabelled: bool = False

    def run(self, split: Split, index: int, monitor: Monitor | None = None) -> list[Scored]:
        monitor, steps = monitor or Monitor(), self.shuffles + 3
        train, test = self.data.take(split[0]), self.data.take(split[1])

        def searched(arm: str, space: Workspace, use: PriorUse, step: int) -> Scored:
            started = time.monotonic()
            outcome = search(space, monitor.part(step / steps, (step + 1) / steps, TITLES.get(arm, arm)), use)
            scores, seconds = outcome.model.scores(test.X), time.monotonic() - started
            details = diagnostics.of_search(space, outcome) if index == 0 and arm in (REAL, NONE) else None
            learned = learned_by(space, outcome.best) if arm == REAL else None
            return Scored(arm, scores, diagnostics.choice(outcome.best), seconds, details, learned)

        def baselines(space: Workspace, needs: str | None, rows: Any) -> Iterator[Scored]:
            for baseline in self.baselines:
                if baseline.needs == needs:
                    monitor.report(baseline.title, 1 - (1 if needs is None else 2) / steps)
                    started, result = time.monotonic(), tuned(baseline, space, rows)
                    yield Scored(baseline.name, result.scores, result.chosen, time.monotonic() - started)

        space = Workspace(train, self.settings, self.knowledge)
        # Without side-information, the unlabelled rows are the knowledge that is judged.
        use: PriorUse = "barred" if self.knowledge.is_empty else "forced"
        shuffled = space.with_shuffled_unlabelled if self.knowledge.is_empty else space.shuffled
        scored = [searched(REAL, space, use, 0)]
        with without_notes():
            for i in range(1, self.shuffles + 1):
                seed = self.settings.seed << 32 | (i if self.shuffles > 1 else index)
                scored.append(searched(SHUFFLED, shuffled(seed), use, i))
            if self.has_unlabelled:
                alone = Workspace(dataclasses.replace(train, unlabelled=()), self.settings, self.knowledge)
                scored.append(
                    searched(NONE if self.knowledge.is_empty else LABELLED_ONLY, alone, use, steps - 2)
                )
            scored += baselines(space, "vectors", test.X)
            informed, space = space, workspace_without_prior(train, self.settings, space)
            if not self.knowledge.is_empty:
                scored.append(without_prior := searched(NONE, space, "barred", steps - 2))
            for i, name in left_out(self.knowledge):
                arm = WITHOUT.format(name)
                others = informed.with_knowledge(self.settings, self.knowledge.without(i))
                rest = searched(arm, others, "forced", steps - 2) if _can_use_prior(others) else without_prior
                scored.append(dataclasses.replace(rest, arm=arm, details=None))
            scored += baselines(space, None, test.X)
            if self.documents is not None:
                rows = Dataset(self.documents[split[0]], train.y, groups=train.groups, weights=train.weights)
                plain = PreprocessConfig(False, False, "none", 0, scale="shared")
                space = workspace_without_prior(rows, dataclasses.replace(self.settings, preprocess=plain))
                scored += baselines(space, "documents", self.documents[split[1]])
        return scored


def left_out(knowledge: Knowledge) -> list[tuple[int, str]]:
    """The places and names of the sources that are left out in turn. A single source needs no such arm."""
    used = [(i, name) for i, name in enumerate(knowledge.names) if knowledge.mixes()[0][i]]
    return used if len(used) > 1 else []


def _can_use_prior(space: Workspace) -> bool:
    """False if a named model or regulariser needs what only the missing source gave."""
    try:
        return bool(candidates(space, "forced"))
    except FsregError:
        return False


def workspace_without_prior(
    data: Dataset, settings: Settings, informed: Workspace | None = None
) -> Workspace:
    """As for a user without side-information: no words are added, and the inner folds are the same.

    A named model or regulariser that needs the prior gives way to the best that needs none. Merely switching it off
    would leave an unregularised model, which any prior beats. A table's preprocessed rows are shared with `informed`.
    """
    needs_prior = settings.reg is not None and any(part.uses_prior for part in settings.reg.parts())
    model, reg = None if settings.model_needs_prior else settings.model, None if needs_prior else settings.reg
    plain = dataclasses.replace(settings, side=NoneConfig(), model=model, reg=reg)
    knowledge = Knowledge.of(plain, data)
    if informed is None or data.has_documents:
        return Workspace(data, plain, knowledge)
    return informed.with_knowledge(plain, knowledge)
