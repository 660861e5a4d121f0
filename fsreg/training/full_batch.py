"""L-BFGS on all rows at once: on few rows it reaches minima that minibatches only approach."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from scipy import optimize
from threadpoolctl import threadpool_limits
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from fsreg.errors import FsregError
from fsreg.training.batches import Batch
from fsreg.training.objective import Objective, seeded, threads_for
from fsreg.training.problem import Diverged, Fitted, Problem, Spec

ITERATIONS = 150


def path(spec: Spec, strengths: Sequence[float], problem: Problem) -> Iterator[Fitted]:
    """Each strength starts from the minimum at the last."""
    for part in spec.reg.parts():
        if part.is_active and not part.is_deterministic:
            raise FsregError(
                f"optimiser.name=lbfgs needs a fixed objective, and reg={part.name} samples. Use adam."
            )
    rows = Batch.of(problem.train, torch.float32, torch.device("cpu"))
    start = None
    for strength in strengths:
        with seeded(spec.training.seed):
            objective = Objective(spec.at(strength), problem)
        fresh = parameters_to_vector(objective.parameters()).detach().double().numpy()
        # A strong penalty leaves hidden units at exactly zero, where no gradient would ever wake them.
        with threads_for(objective.products(problem, len(problem.train))), threadpool_limits(1, "blas"):
            start, history = _minimise(objective, rows, fresh if start is None else start + 0.1 * fresh)
        yield Fitted(objective.folded_weights(), "lbfgs", history=history)


def _minimise(
    objective: Objective, rows: Batch, start: np.ndarray
) -> tuple[np.ndarray, list[dict[str, float]]]:
    parameters = list(objective.parameters())
    losses: list[float] = []

    def value_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        vector_to_parameters(torch.tensor(point, dtype=torch.float32), parameters)
        with torch.enable_grad():
            loss, total = objective(rows)
        gradients = torch.autograd.grad(total, parameters, materialize_grads=True)
        losses.append(loss.item())
        return total.item(), torch.cat([gradient.flatten() for gradient in gradients]).double().numpy()

    options = {"maxiter": ITERATIONS, "ftol": 1e-9, "gtol": 1e-7}
    best = optimize.minimize(value_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
    if not math.isfinite(value_and_gradient(best.x)[0]):
        raise Diverged("The loss diverged under L-BFGS. Scale the features, or use optimiser.name=adam.")
    return best.x, [{"step": step, "train_loss": losses[step]} for step in range(0, len(losses), 10)]
