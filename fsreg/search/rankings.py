"""Orders in which features join a signature, from a model that was fitted on all of them."""

import numpy as np

from fsreg.data.dataset import Matrix
from fsreg.training.solvers.unpenalised import dense

# Forward selection chooses among at least so many of the most important features.
POOL = 300


def by_importance(
    X: Matrix, outputs: np.ndarray, weight: np.ndarray | None, free: np.ndarray, count: int
) -> np.ndarray:
    """By the size of a feature's weights times its covariance with the outputs (Pratt 1987).

    The weights carry the prior. The covariance favours features that say much on their own.
    """
    size = 1.0 if weight is None else np.linalg.norm(weight, axis=1)
    covariance = np.linalg.norm(X.T @ (outputs - outputs.mean(axis=0)), axis=1)
    # Features without weight, as under the lasso, come last and in the order of their covariance.
    order = np.lexsort((-covariance, -size * covariance))
    return order[~free[order]][:count]


def forward(
    X: Matrix, outputs: np.ndarray, weight: np.ndarray | None, free: np.ndarray, count: int
) -> np.ndarray:
    """Forward selection with the full model's outputs as the target, which are less noisy than the labels.

    It avoids redundant features (preconditioning, Paul et al. 2008). Once the outputs are reproduced, the
    other features follow by importance.
    """
    pool = by_importance(X, outputs, weight, free, max(POOL, 2 * count))
    basis = np.linalg.qr(np.column_stack([np.ones(len(outputs)), dense(X[:, np.flatnonzero(free)])]))[0]
    columns, left = (values - basis @ (basis.T @ values) for values in (dense(X[:, pool]), outputs))
    # Keeps a column that the chosen ones all but repeat from winning by its rounding errors.
    floor, enough = 1e-3 * np.square(columns).sum(axis=0) + 1e-30, 1e-6 * np.square(left).sum()
    chosen: list[int] = []
    while len(chosen) < min(count, len(pool)):
        gains = np.square(columns.T @ left).sum(axis=1) / (np.square(columns).sum(axis=0) + floor)
        gains[chosen] = 0
        if gains.max() <= enough:
            break
        chosen.append(int(gains.argmax()))
        direction = columns[:, chosen[-1:]] / np.linalg.norm(columns[:, chosen[-1]])
        columns, left = (values - direction @ (direction.T @ values) for values in (columns, left))
    return np.concatenate([pool[chosen], np.delete(pool, chosen)])[:count]


RANKINGS = {"importance": by_importance, "forward": forward}
