"""The baselines for survival, from scikit-survival. Neither knows of strata, and the elastic net takes no weights."""

import importlib.util
import logging
import warnings
from collections.abc import Sequence
from functools import partial

import numpy as np

from fsreg.data.dataset import Matrix
from fsreg.evaluation.baseline import Baseline, Family
from fsreg.evaluation.learners import MORE_TREES, TREES, Outputs
from fsreg.search.workspace import Workspace
from fsreg.training.problem import Problem
from fsreg.training.solvers.unpenalised import dense

logger = logging.getLogger(__name__)

PACKAGE = "the package scikit-survival (pip install 'fsreg[survival]')"
# Shares of the penalty that leaves no feature.
SHARES = [0.7**step for step in range(16)]
# Among more features than rows, weaker penalties only overfit, and slowly.
WIDE_STEPS = 8
# A forest's log hazards are shrunk by averaging, so a factor on them is tuned.
FACTORS = (0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0)
# The usual least size of a survival tree's leaves, for all but the smallest cohorts.
LEAF = 15


def cox_elastic_net(problem: Problem, X: Matrix, grid: Sequence[float], l1_ratio: float) -> Outputs:
    """The covariates are not penalised."""
    from sksurv.linear_model import CoxnetSurvivalAnalysis

    train, free = problem.train, problem.prior.free
    largest = float(np.abs(train.X.T @ problem.residuals).max()) / len(train) / l1_ratio or 1.0
    shares = [share for share in SHARES if share >= min(grid)]
    factors = None if free.all() else 1.0 * ~free
    path = np.zeros((X.shape[1], 1))
    # Coxnet overflows at weak penalties. The path then ends earlier, and its last fit stands for the rest.
    for count in range(len(shares), 0, -1):
        alphas = largest * np.array(shares[:count])
        model = CoxnetSurvivalAnalysis(alphas=alphas, l1_ratio=l1_ratio, penalty_factor=factors, tol=1e-5)
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "all coefficients are zero")
                path = model.fit(dense(train.X), problem.task.estimator_targets(train.y)).coef_
            break
        except (ArithmeticError, ValueError):
            continue
    return (X @ path[:, [min(shares.index(share), path.shape[1] - 1)]] for share in grid)


def survival_forest(problem: Problem, X: Matrix, grid: Sequence[float], seed: int) -> Outputs:
    from sksurv.ensemble import RandomSurvivalForest

    train = problem.train
    forest = RandomSurvivalForest(
        MORE_TREES if problem.validation is None else TREES // 2,
        min_samples_leaf=min(LEAF, max(len(train) // 15, 3)),
        low_memory=True,
        random_state=seed,
    )
    # The forest cannot fit rows that are all censored, as a fold of a tiny cohort may be.
    if not train.y[:, 1].any():
        return (np.zeros((X.shape[0], 1)) for _ in grid)
    forest.fit(dense(train.X), problem.task.estimator_targets(train.y), train.weights)
    expected = forest.predict(dense(X))[:, None]
    log_hazards = np.log(expected + 0.01 * expected.mean() + 1e-12)
    return (factor * log_hazards for factor in grid)


def _elastic_net(space: Workspace) -> list[Family]:
    shares = SHARES[:WIDE_STEPS] if space.X.shape[1] > space.X.shape[0] else SHARES
    return [
        Family(partial(cox_elastic_net, l1_ratio=ratio), shares, f"l1_ratio={ratio}, {{:.2g}} of the most")
        for ratio in (0.9, 0.05)
    ]


def _forest(space: Workspace) -> list[Family]:
    return [Family(partial(survival_forest, seed=space.settings.seed), FACTORS, "log hazards times {:g}")]


def _lack(space: Workspace) -> str | None:
    return None if importlib.util.find_spec("sksurv") else PACKAGE


def _is_dense(space: Workspace) -> bool:
    return isinstance(space.X, np.ndarray)


def _is_dense_with_note(space: Workspace) -> bool:
    if _is_dense(space) and _lack(space):
        logger.info("The Cox elastic net and the survival forest are left out, since they need %s.", PACKAGE)
    return _is_dense(space)


BASELINES = [
    Baseline("cox_elastic_net", "Cox elastic net", _elastic_net, _is_dense_with_note, lack=_lack),
    Baseline("survival_forest", "survival forest", _forest, _is_dense, is_ordinal=True, lack=_lack),
]
