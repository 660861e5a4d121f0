"""The losses that the compiled loop knows, for targets that may be probabilities.

numba cannot call a `Loss`, so these are its compiled twins, and the tests hold them equal.
"""

from typing import Any

import numpy as np

from fsreg.errors import FsregError
from fsreg.inference.ldkl.simd import (
    LANES,
    above,
    exp,
    inlined,
    kernel,
    load,
    log,
    maximum,
    padded,
    splat,
    store,
)
from fsreg.registry import AUTO
from fsreg.tasks.base import Task
from fsreg.tasks.classification import losses as margins
from fsreg.tasks.loss import SquaredError
from fsreg.tasks.multilabel import losses as labels

SOFTMAX, SIGMOID, HINGE, SQUARED_HINGE, SQUARED, REGRESSION = range(6)


CODES: dict[type, int] = {
    margins.Logistic: SOFTMAX,
    margins.Sigmoid: SIGMOID,
    margins.Hinge: HINGE,
    margins.SquaredHinge: SQUARED_HINGE,
    margins.SquaredMargin: SQUARED,
    SquaredError: REGRESSION,
    labels.Logistic: SIGMOID,
    labels.SquaredHinge: SQUARED_HINGE,
    labels.Squared: SQUARED,
}


def is_compiled(task: Task) -> bool:
    """If not, a tree is pruned and distilled by imitating the outputs of another model under the squared loss."""
    return task.loss_class() in CODES


def loss_code(task: Task, name: str = AUTO) -> int:
    if not is_compiled(task):
        return REGRESSION
    if (code := CODES.get(task.loss_class(name))) is None:
        raise FsregError(
            f"Growing, pruning and distilling a tree do not work with loss={name}. Leave it out."
        )
    return SIGMOID if code == SOFTMAX and task.n_outputs == 1 else code


@inlined
def _one_output(loss: int, f: Any, t: Any) -> Any:
    """The loss and its derivative, for rows that are positive with probability t."""
    if loss == SIGMOID:
        small = exp(0 - maximum(f, 0 - f))
        return maximum(f, 0) - t * f + log(1 + small), maximum(above(f, 0), small) / (1 + small) - t
    if loss == REGRESSION:
        return (f - t) * (f - t), 2 * (f - t)
    short, over, s = 1 - f, 1 + f, 1 - t
    if loss != SQUARED:
        short, over = maximum(short, 0), maximum(over, 0)
    if loss == HINGE:
        return t * short + s * over, s * above(over, 0) - t * above(short, 0)
    return t * short * short + s * over * over, 2 * (s * over - t * short)


@inlined
def _softmax(outputs: Any, targets: Any, first: int, weight: Any) -> Any:
    places = range(first, outputs.size, outputs.shape[1])
    top, mass, value = load(outputs, first), splat(0), splat(0)
    for at in places:
        top = maximum(load(outputs, at), top)
    for at in places:
        f = load(outputs, at) - top
        value, share = value - load(targets, at) * f, exp(f)
        mass += share
        store(outputs, at, share)
    scale = 1 / mass
    for at in places:
        store(outputs, at, (load(outputs, at) * scale - load(targets, at)) * weight)
    return value + log(mass)


@kernel
def to_slopes(loss: int, outputs: Any, targets: Any, weights: Any, losses: Any) -> None:
    """Set each row's loss, and replace `outputs` by the weighted loss's derivatives.

    `outputs` and `targets` are (outputs, rows), and the rows fill whole vectors.
    """
    for first in range(0, len(weights), LANES):
        weight, value = load(weights, first), splat(0)
        if loss == SOFTMAX:
            value = _softmax(outputs, targets, first, weight)
        else:
            for at in range(first, outputs.size, outputs.shape[1]):
                term, slope = _one_output(loss, load(outputs, at), load(targets, at))
                value += term
                store(outputs, at, slope * weight)
        store(losses, first, value)


def row_losses(loss: int, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The loss of each row of (rows, outputs)."""
    n_rows, n_outputs = outputs.shape
    f, t = np.zeros((2, n_outputs, padded(n_rows)), np.float32)
    f[:, :n_rows], t[:, :n_rows] = outputs.T, targets.T
    losses = np.empty(padded(n_rows), np.float32)
    to_slopes(loss, f, t, np.ones_like(losses), losses)
    return losses[:n_rows]


def held_out_losses(outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray, task: Task) -> np.ndarray:
    """The task's default loss for each row. Where calibration will follow, at the best of a few scales."""
    loss = loss_code(task)
    scales = 2.0 ** np.arange(-2.5, 2, 0.5) if task.needs_calibration and loss != REGRESSION else [1.0]
    return min((row_losses(loss, scale * outputs, targets) * weights for scale in scales), key=np.sum)


def is_worse(losses: np.ndarray, others: np.ndarray, errors: float) -> bool:
    """Whether the mean loss exceeds another on the same rows by more than so many standard errors."""
    excess = losses - others
    return bool(excess.mean() > errors * excess.std() / np.sqrt(len(excess)))
