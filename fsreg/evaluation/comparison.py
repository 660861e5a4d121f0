"""`compare`: did the side-information help? The splits, the arms, and the loop over them."""

import contextlib
import dataclasses
import logging
import time
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from fsreg.data.configs import listed
from fsreg.data.dataset import Dataset
from fsreg.data.targets.splits import Split
from fsreg.errors import FsregError, FsregWarning, suggest, without_notes
from fsreg.evaluation.arms import Arms, Scored, left_out
from fsreg.evaluation.baseline import Baseline, from_description
from fsreg.evaluation.baselines import baselines_of, given_vectors
from fsreg.evaluation.configs import TITLES, CompareOptions
from fsreg.evaluation.leaks import warn_of_leaks
from fsreg.evaluation.references import reference_predictions
from fsreg.evaluation.run import outer_splits, prepare_for_workers, sharing_budget, with_horizon, with_task
from fsreg.evaluation.significance import Units
from fsreg.evaluation.verdict import summary
from fsreg.registry import AUTO, registered
from fsreg.regularisers.configs import Situation
from fsreg.search.knowledge import Knowledge
from fsreg.search.monitor import Monitor
from fsreg.search.pairings import may_use_prior
from fsreg.search.workers import spread
from fsreg.search.workspace import Workspace
from fsreg.settings import Settings
from fsreg.tasks.base import task_named
from fsreg.tasks.labelled import labelled

logger = logging.getLogger(__name__)

# With more rows than this, one held-out split has rows enough to pair the arms on.
MOST_CROSS_VALIDATED_ROWS = 3000
# On a single split.
SHUFFLES = 3


def compare(
    data: Dataset,
    settings: Settings,
    knowledge: Knowledge,
    options: CompareOptions,
    estimators: Sequence[Baseline] = (),
    monitor: Monitor | None = None,
) -> dict[str, Any]:
    """The content of `result.json`."""
    started, monitor = time.monotonic(), monitor or Monitor()
    data = labelled(data, settings.task)
    if knowledge.is_empty and not data.n_unlabelled:
        raise FsregError(
            "There is no side-information to compare. Name a source, as in side=vectors side.path=FILE, "
            "or give data.unlabelled=FILE."
        )
    if (
        settings.reg is not None
        and not knowledge.is_empty
        and not (settings.model_needs_prior or may_use_prior(settings.reg, Situation()))
    ):
        raise FsregError(
            f"reg={settings.reg.name} does not use side-information here, which leaves nothing to compare. "
            "Set reg=auto, or name one that does."
        )
    settings = with_horizon(with_task(settings, data), data)
    estimate, parts = _splits(data, settings)
    first = Workspace(data.take(parts[0][0]), settings, knowledge)
    has_unlabelled = first.unlabelled is not None
    if knowledge.is_empty and not has_unlabelled:
        raise FsregError(
            f"There is no side-information to compare, and {data.n_unlabelled:,} unlabelled rows are too few "
            "to learn from. Give more, or name a source in side."
        )
    baselines = _baselines(options, estimators, first)
    if len(parts) > 1 and not knowledge.is_empty:
        prepare_for_workers(first, "forced", monitor)
    warn_of_leaks(first)
    references = reference_predictions(data, first, parts)
    del first
    documents = _embedded(data, knowledge) if any(b.needs == "documents" for b in baselines) else None
    shuffles = options.shuffles if isinstance(options.shuffles, int) else 1 if len(parts) > 1 else SHUFFLES
    shared = sharing_budget(settings, len(parts) * (shuffles + 2 + has_unlabelled + len(left_out(knowledge))))
    arms = Arms(data, shared, knowledge, shuffles, baselines, documents, has_unlabelled)
    labels = [f"fold {i + 1} of {len(parts)}" for i in range(len(parts))] if len(parts) > 1 else []
    scored = spread(_scored, arms, list(enumerate(parts)), monitor, labels)

    return summary(arms, estimate, parts, scored, references, time.monotonic() - started)


def _scored(arms: Arms, piece: tuple[int, Split], monitor: Monitor) -> list[Scored]:
    index, split = piece
    with without_notes() if index else contextlib.nullcontext():
        return arms.run(split, index, monitor)


def _splits(data: Dataset, settings: Settings) -> tuple[str, list[Split]]:
    evaluation = settings.evaluation
    if evaluation.folds == AUTO:
        few = len(data) <= MOST_CROSS_VALIDATED_ROWS
        evaluation = dataclasses.replace(
            evaluation, folds=5 if few else 1, repeats=evaluation.repeats if few else 1
        )
    estimate, parts = outer_splits(data, dataclasses.replace(settings, evaluation=evaluation))
    if not parts:
        raise FsregError("compare needs rows to test on. Set evaluation.folds to auto, or to 1 or more.")
    if Units(parts, data.groups, data.weights).count < 2:
        raise FsregError("One test row cannot show a difference. Give more, or leave out the test set.")
    if len(parts) == 1 and data.groups is not None and len(np.unique(data.groups[parts[0][1]])) == 1:
        warnings.warn(
            "The test rows are one group, so the verdict is for it alone.", FsregWarning, stacklevel=3
        )
    return estimate, parts


def _baselines(
    options: CompareOptions, estimators: Sequence[Baseline], space: Workspace
) -> tuple[Baseline, ...]:
    """Chosen once, by the first split's training rows, so that every split runs the same."""
    known = {baseline.name: baseline for baseline in baselines_of(space.task.config)}
    named = None if options.baselines == AUTO else [n for n in listed(options.baselines) if n != "none"]
    for key, names in (("baselines", named or []), ("skip", listed(options.skip))):
        for name in set(names) - known.keys():
            tasks = [
                task.name
                for task in registered("task").values()
                if name in (b.name for b in baselines_of(task))
            ]
            if tasks and key == "skip":
                continue
            if tasks:
                raise FsregError(f"The baseline {name!r} needs task={' or '.join(tasks)}. Leave it out.")
            raise FsregError(f"Unknown baseline {name!r} in compare.{key}. {suggest(name, known)}")
    added = [*(from_description(*item) for item in options.estimators.items()), *estimators]
    taken = [*TITLES, *known, *(baseline.name for baseline in added)]
    for name in {name for name in taken if taken.count(name) > 1}:
        raise FsregError(f"The name {name!r} is taken. Give the estimator another.")
    if named is None:
        named = [name for name, b in known.items() if b.suits(space) and not _lack(b, space)]
    chosen = [known[name] for name in dict.fromkeys(named) if name not in listed(options.skip)] + added
    for baseline in chosen:
        if lack := _lack(baseline, space):
            raise FsregError(f"The baseline {baseline.name!r} needs {lack}. Leave it out.")
    return tuple(chosen)


def _lack(baseline: Baseline, space: Workspace) -> str | None:
    """What the baseline needs and this run does not have."""
    if baseline.estimator_type not in (None, space.task.estimator_type):
        tasks = (
            name for name in registered("task") if task_named(name).estimator_type == baseline.estimator_type
        )
        return f"task={' or '.join(tasks)}"
    if baseline.needs == "documents" and not (space.data.is_text and space.knowledge.encoders()):
        return "documents and side=encoder"
    if baseline.needs == "vectors" and not given_vectors(space):
        return "a vector for each feature"
    return baseline.lack(space) if baseline.lack else None


def _embedded(data: Dataset, knowledge: Knowledge) -> np.ndarray:
    """Once for all splits, since the encoder learns nothing from them."""
    logger.info(
        "The encoder also reads whole documents, which is slow. compare.skip=encoder leaves that out."
    )
    return knowledge.encoders()[0].documents([text if isinstance(text, str) else "" for text in data.X])
