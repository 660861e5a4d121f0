"""How often a signature's features are selected again when some rows are left out."""

import dataclasses
from collections import Counter
from typing import Any

import numpy as np

from fsreg.data.targets import splits
from fsreg.errors import without_notes
from fsreg.search.folds import Fold
from fsreg.search.monitor import Monitor
from fsreg.search.search import Outcome
from fsreg.search.signature import Selector
from fsreg.search.workspace import Workspace

# Each refit leaves out one of so many folds.
FOLDS = 3
# With 50 refits a share is known to within about 7 points. Fewer are made where each is slow.
MANY_REFITS, REFITS, SLOW_REFITS, FEW_ROWS = 50, 12, 6, 1000


def usual_refits(model: Any, n_rows: int) -> int:
    return SLOW_REFITS if not model.is_linear else MANY_REFITS if n_rows <= FEW_ROWS else REFITS


def refit_folds(space: Workspace, count: int) -> list[Fold]:
    parts = splits.folds(space.task.strata(space.y), space.data.groups, FOLDS, count, space.settings.seed)
    return [Fold(*part) for part in parts[:count]]


def signature_figures(space: Workspace, outcome: Outcome) -> dict[str, Any] | None:
    """The held-out loss at each size, and each selected feature with the share of refits that select it too."""
    if (small := outcome.signature) is None:
        return None
    full, featuriser = outcome.best, outcome.model.featuriser
    selector = Selector(
        space, full.candidate, dataclasses.replace(full.spec, stop_at=full.stopped_at), Monitor()
    )
    folds = refit_folds(space, usual_refits(full.spec.model, len(space.y)))
    with without_notes():
        counts = Counter(
            name
            for fold in folds
            for name in selector.workspace(fold, small.ranking, small.size).featuriser.names
        )
    names = np.array(featuriser.names)[~featuriser.mask(space.data.covariates)].tolist()
    return small.to_dict() | {
        "sizes": [tried.to_dict() for tried in outcome.small_models],
        "full_loss": full.to_dict()["loss"],
        "refits": len(folds),
        "features": [
            {"name": name, "stability": counts[name] / len(folds)}
            for name in sorted(names, key=lambda n: -counts[n])
        ],
    }
