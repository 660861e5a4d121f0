"""A cheap test of whether a non-linear model could gain: kernel ridge against linear ridge, by leave-one-out."""

import math

import numpy as np
from scipy import linalg

from fsreg.data.configs import PreprocessConfig
from fsreg.evidence.kernels import gram, in_working_precision, output_variance
from fsreg.search.folds import Fold
from fsreg.search.tuning import score
from fsreg.search.workspace import Workspace

# The Gaussian kernel's gamma, relative to the mean squared distance between rows.
GAMMAS = (0.1, 1.0, 8.0)
PENALTIES = np.logspace(-8, 3, 23)
# The Gaussian kernel must lower the loss by this share. It passes for at most so many ways of preprocessing.
LEAST_GAIN, MOST_PREPROCESSINGS = 0.02, 2


def promising(space: Workspace) -> list[PreprocessConfig]:
    """The ways of preprocessing under which a Gaussian kernel beats every linear one."""
    linear, curved = math.inf, []
    for preprocess in space.preprocessings:
        kernel = gram(in_working_precision(space.prepared(preprocess, space.everything)[1].X))
        distances = kernel.diagonal() + kernel.diagonal()[:, None] - 2 * kernel
        distances /= distances.mean() or 1.0
        linear = min(linear, _leave_one_out_loss(space, kernel))
        curved.append(min(_leave_one_out_loss(space, np.exp(-gamma * distances)) for gamma in GAMMAS))
    best = np.argsort(curved, kind="stable")[:MOST_PREPROCESSINGS]
    return [space.preprocessings[i] for i in best if curved[i] < (1 - LEAST_GAIN) * linear]


def _leave_one_out_loss(space: Workspace, kernel: np.ndarray) -> float:
    """At the best penalty, of ridge regression on the errors of the best constant."""
    n, means = len(kernel), kernel.mean(axis=0)
    centred = (kernel - means - means[:, None] + means.mean()) / (output_variance(kernel) or np.inf)
    # The constant gets a very large eigenvalue, which leaves it unpenalised.
    values, vectors = linalg.eigh(centred + 1e5, driver="evd")
    targets = space.task.residuals(space.y, np.ones(n))
    inverses = 1 / (values.clip(0)[:, None] + PENALTIES)
    errors = np.tensordot(vectors, inverses[:, :, None] * (vectors.T @ targets)[:, None], 1)
    errors /= (np.square(vectors) @ inverses)[:, :, None]
    losses = space.weights @ np.square(errors).sum(axis=2)
    if not space.task.needs_calibration:
        return float(losses.min())
    # Without calibration, a kernel would gain on classes merely by keeping its outputs between 0 and 1.
    rows = space.everything.train
    return score(space, [Fold(rows, rows)], [targets - errors[:, losses.argmin()]]).loss
