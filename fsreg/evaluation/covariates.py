"""The covariates' odds ratios, or whatever ratio the task's coefficients stand for."""

from typing import Any

import numpy as np

from fsreg.evaluation.attribution import ORIGINAL, attribution
from fsreg.inference.model import SavedModel
from fsreg.search.workspace import Workspace
from fsreg.tasks.newton import maximum_likelihood, wald
from fsreg.training.solvers.unpenalised import dense

# A larger standard error, for one standard deviation, means that the covariate separates the outcomes.
LARGEST_ERROR = 20


def covariate_ratios(space: Workspace, model: SavedModel) -> list[dict[str, Any]]:
    """For one unit of each covariate, or for a category against its first level.

    `alone` is from the unpenalised model of the covariates, with Wald's interval. `in_model` is the ratio in a
    linear model, beside the features. That one has no interval, since the features' weights are penalised.
    """
    if not (space.task.ratio_noun and space.task.n_outputs == 1 and space.free.any()):
        return []
    at, names = np.flatnonzero(space.free), space.featuriser.names
    owners = space.featuriser.owners()
    first_level = at[np.searchsorted(owners[at], owners[at])]
    has_levels = np.bincount(owners)[owners[at]] > 1
    X = dense(space.X[:, at]).astype(np.float64)
    X = np.nan_to_num(X - np.nansum(X, axis=0) / np.maximum((~np.isnan(X)).sum(axis=0), 1))
    shown = np.flatnonzero((X.std(axis=0) > 0) & ~(has_levels & (first_level == at)))
    spread, ones = X[:, shown].std(axis=0), np.ones((len(X), 1))
    loss = space.task.loss_class()(space.y, ones[:, 0], 1)
    # The vague prior keeps the other estimates where one does not exist, such as the intercept of Cox's loss.
    fit = maximum_likelihood(loss, np.hstack([X[:, shown] / spread, ones]), precision=1e-6)
    in_model = _coefficients(space, model)
    ratios = []
    for k, i in enumerate(shown):
        name, against = names[at[i]], names[first_level[i]] if has_levels[i] else None
        logs = (
            wald(fit[0][k] / spread[k], fit[1][k] / spread[k]) if fit and fit[1][k] < LARGEST_ERROR else None
        )
        own = in_model[name] - in_model.get(against or "", 0) if logs and name in in_model else None
        ratios.append(
            {
                "name": name,
                "against": against,
                "alone": logs and {key: _ratio(log) for key, log in logs.items()},
                "in_model": None if own is None else _ratio(own),
            }
        )
    return ratios


def _ratio(log: float) -> float:
    return float(np.exp(np.clip(log, -300, 300)))


def _coefficients(space: Workspace, model: SavedModel) -> dict[str, float]:
    if not model.config.is_linear:
        return {}
    found = attribution(model, model.featuriser.transform(space.data.X))
    assert found.coefficients is not None
    entries = zip(model.featuriser.names, found.coefficients[:, 0].tolist(), found.multiplies, strict=True)
    return {name: coefficient for name, coefficient, multiplies in entries if multiplies == ORIGINAL}
