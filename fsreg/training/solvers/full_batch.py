"""L-BFGS for any smooth PyTorch model."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from fsreg.errors import FsregError
from fsreg.training.batches import Batch
from fsreg.training.objective import Objective, seeded, threads_for
from fsreg.training.problem import Fitted, Problem, Spec
from fsreg.training.solvers.base import Solver
from fsreg.training.solvers.lbfgs import minimise, restart


class FullBatch(Solver):
    def path(self, spec: Spec, strengths: Sequence[float], problem: Problem) -> Iterator[Fitted]:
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
            with threads_for(objective.products(problem, len(problem.train))):
                start, history, converged = minimise(
                    functools.partial(evaluate, objective, rows), restart(start, fresh)
                )
            yield Fitted(objective.folded_weights(), "lbfgs", history=history, converged=converged)


def evaluate(objective: Objective, rows: Batch, point: np.ndarray) -> tuple[float, float, np.ndarray]:
    parameters = list(objective.parameters())
    vector_to_parameters(torch.tensor(point, dtype=torch.float32), parameters)
    with torch.enable_grad():
        loss, total = objective(rows)
    gradients = torch.autograd.grad(total, parameters, materialize_grads=True)
    return loss.item(), total.item(), parameters_to_vector(g.contiguous() for g in gradients).double().numpy()
