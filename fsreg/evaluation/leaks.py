"""Warning of features that all but give the target away."""

import re

import numpy as np

from fsreg.data.configs import listed
from fsreg.data.reading.cells import examples, setting
from fsreg.errors import warn
from fsreg.search.workspace import Workspace

# How near a feature must come to ordering the rows exactly as the target does. For two classes it is an AUC of 0.99.
NEARLY_PERFECT = 0.96
# Only the features that correlate best are ranked.
SCREENED = 20
_WORD = r"(?<![a-z])(?:{})(?![a-z])"
EVENT = re.compile(
    _WORD.format("events?|status|vital|deaths?|dead|died|deceased|relapsed?|recurrence|censored")
)
FOLLOW_UP = re.compile(
    _WORD.format(
        r"(?:fu|surv)?time|follow.?up|survival|days.to.(?:death|last)|(?:os|pfs|dfs|rfs).(?:days|months|years)"
    )
)


def warn_of_leaks(space: Workspace) -> None:
    """Look at the training rows of a table, by their values and by their columns' names."""
    if (table := space.table) is None:
        return
    featuriser, X = table
    columns = featuriser.columns
    if leaks := [columns[i] for i in np.unique(featuriser.owners()[_nearly_perfect(X, space)])]:
        warn(f"One feature alone all but gives the target away: {examples(leaks)}. {_advice(leaks, space)}")
    events = [name for name in space.task.names if EVENT.search(name.lower())]
    times = [name for name in columns if FOLLOW_UP.search(name.lower()) and name not in leaks]
    if events and times:
        warn(
            f"{examples(times)} looks like a follow-up time, which gives the event {events[0]!r} away. "
            + _advice(times, space)
            + " To predict the time to the event, use task=survival." * (len(space.task.names) == 1)
        )


def _advice(columns: list[str], space: Workspace) -> str:
    config = space.settings.data
    can_ignore = hasattr(config, "ignore") and set(columns).isdisjoint(space.data.covariates)
    fix = (
        f"add {setting('data.ignore', [*listed(config.ignore), *columns])}" if can_ignore else "leave it out"
    )
    return f"If it is not known when a prediction is needed, {fix}."


def _nearly_perfect(X: np.ndarray, space: Workspace) -> list[int]:
    import pandas as pd

    targets = pd.DataFrame(space.y.reshape(len(space.y), -1)).rank().fillna(0).to_numpy()
    # Classes have no order, so their indicators stand for them together.
    outcomes = (
        [np.eye(len(space.task.classes))[space.y]]
        if space.task.classes
        else np.hsplit(targets, targets.shape[1])
    )
    # Whether a cell is empty can be the leak, as with a date of death.
    filled = np.where(np.isnan(X), np.fmin.reduce(X, initial=0) - 1, X) if np.isnan(X.sum()) else X
    found: list[int] = []
    for outcome in outcomes:
        basis, sizes, _ = np.linalg.svd(outcome - outcome.mean(axis=0), full_matrices=False)
        basis = basis[:, sizes > 1e-8 * len(X)]
        best = np.argsort(-_explained(basis, filled))[:SCREENED]
        ranks = pd.DataFrame(filled[:, best]).rank().to_numpy()
        order = pd.Series(outcome @ np.arange(1, outcome.shape[1] + 1)).rank(method="first").to_numpy()
        explained, most = _explained(basis, ranks), _explained(basis, order[:, None])
        # Among many features and few rows, one can do this well by chance.
        is_beyond_chance = explained * len(X) > 2 * np.log(X.shape[1]) + 10 * basis.shape[1]
        # Ties raise the share, so a column of a few values is held to the bound that a perfect copy reaches.
        has_few_values = np.array([len(np.unique(column)) <= outcome.shape[1] + 1 for column in ranks.T])
        is_copy = explained >= np.where(has_few_values, 0.9, NEARLY_PERFECT * most)
        found += best[is_beyond_chance & is_copy].tolist()
    return sorted(set(found))


def _explained(basis: np.ndarray, X: np.ndarray) -> np.ndarray:
    """The share of each column's variance that the orthonormal, centred basis explains."""
    total = X.var(axis=0, dtype=np.float64) * len(X)
    return np.square(basis.T @ X).sum(axis=0) / np.where(total > 1e-12 * np.square(X[0]), total, np.inf)
