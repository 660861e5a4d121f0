"""The losses that the compiled loop knows, for targets that may be probabilities.

numba cannot call a `Loss`, so these are its compiled twins, and the tests hold them equal.
"""

from typing import Any

import numpy as np

from fsreg.errors import FsregError
from fsreg.inference.ldkl.simd import inlined, kernel
from fsreg.registry import AUTO
from fsreg.tasks.base import Task
from fsreg.tasks.classification import losses as margins
from fsreg.tasks.loss import SquaredError
from fsreg.tasks.multilabel import losses as labels

SOFTMAX, SIGMOID, HINGE, SQUARED_HINGE, SQUARED, REGRESSION = range(6)
ONE, ZERO = np.float32(1), np.float32(0)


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
    """The loss and its derivative, for a row that is positive with probability t."""
    if loss == SIGMOID:
        small = np.exp(-abs(f))
        return max(f, ZERO) - t * f + np.log(ONE + small), (ONE if f > 0 else small) / (ONE + small) - t
    if loss == REGRESSION:
        return (f - t) * (f - t), (f - t) + (f - t)
    short, over, s = ONE - f, ONE + f, ONE - t
    if loss != SQUARED:
        short, over = max(short, ZERO), max(over, ZERO)
    if loss == HINGE:
        return t * short + s * over, s * np.sign(over) - t * np.sign(short)
    return t * short * short + s * over * over, (ONE + ONE) * (s * over - t * short)


@kernel
def to_slopes(loss: int, outputs: Any, targets: Any, weights: Any, losses: Any) -> None:
    """Set each row's loss, and replace `outputs` (outputs, rows) by the weighted loss's derivatives."""
    for row in range(len(weights)):
        f, t, value = outputs[:, row], targets[row], ZERO
        if loss == SOFTMAX:
            top, mass = f[0], ZERO
            for k in range(len(f)):
                top = max(top, f[k])
            for k in range(len(f)):
                value += t[k] * (top - f[k])
                f[k] = np.exp(max(f[k] - top, np.float32(-30)))
                mass += f[k]
            value += np.log(mass)
            for k in range(len(f)):
                f[k] = (f[k] / mass - t[k]) * weights[row]
        else:
            for k in range(len(f)):
                term, slope = _one_output(loss, f[k], t[k])
                value += term
                f[k] = slope * weights[row]
        losses[row] = value


def row_losses(loss: int, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The loss of each row of (rows, outputs)."""
    losses = np.empty(len(outputs), np.float32)
    to_slopes(
        loss,
        np.array(outputs.T, np.float32, order="C"),
        np.require(targets, np.float32, ["C", "W"]),
        np.ones_like(losses),
        losses,
    )
    return losses


def held_out_losses(outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray, task: Task) -> np.ndarray:
    """The task's default loss for each row. Where calibration will follow, at the best of a few scales."""
    loss = loss_code(task)
    scales = 2.0 ** np.arange(-2.5, 2, 0.5) if task.needs_calibration and loss != REGRESSION else [1.0]
    return min((row_losses(loss, scale * outputs, targets) * weights for scale in scales), key=np.sum)


def is_worse(losses: np.ndarray, others: np.ndarray, errors: float) -> bool:
    """Whether the mean loss exceeds another on the same rows by more than so many standard errors."""
    excess = losses - others
    return bool(excess.mean() > errors * excess.std() / np.sqrt(len(excess)))
