"""L-BFGS on all rows at once: on few rows it reaches minima that minibatches only approach."""

import functools
import math
from collections.abc import Callable

import numpy as np
from scipy import optimize
from threadpoolctl import ThreadpoolController

from fsreg.training.problem import Diverged

ITERATIONS = 150
#: From a point to the mean loss, that loss with every penalty, and the latter's gradient.
Evaluate = Callable[[np.ndarray], tuple[float, float, np.ndarray]]

# Finding the libraries takes as long as a small fit.
_pools = functools.cache(ThreadpoolController)


def restart(last: np.ndarray | None, fresh: np.ndarray) -> np.ndarray:
    """Near the last strength's minimum. That may have hidden units at exactly zero, which no gradient would wake."""
    return fresh if last is None else last + 0.1 * fresh


def minimise(evaluate: Evaluate, start: np.ndarray) -> tuple[np.ndarray, list[dict[str, float]], bool]:
    """The minimum, which is also the last point evaluated, the learning curve, and whether it came before the cap."""
    losses: list[float] = []

    def value_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        loss, total, gradient = evaluate(point)
        losses.append(loss)
        return total, gradient

    options = {"maxiter": ITERATIONS, "ftol": 1e-9, "gtol": 1e-7}
    with _pools().limit(limits=1, user_api="blas"):
        best = optimize.minimize(value_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
    if not math.isfinite(value_and_gradient(best.x)[0]):
        raise Diverged("The loss diverged under L-BFGS. Scale the features, or use optimiser.name=adam.")
    curve = [{"step": step, "train_loss": losses[step]} for step in range(0, len(losses), 10)]
    return best.x, curve, best.nit < ITERATIONS
