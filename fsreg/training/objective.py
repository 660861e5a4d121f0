"""A model with its regularisers and loss: what every PyTorch solver minimises."""

import contextlib
import copy
import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from fsreg.errors import FsregError
from fsreg.models.base import Shape
from fsreg.models.opaque import Opaque, build_model
from fsreg.regularisers.base import Combination, Context
from fsreg.training.batches import Batch
from fsreg.training.problem import Problem, Spec

# Validation rows are evaluated this many at a time.
EVALUATION_BLOCK = 4096
# A forward pass needs this many multiplications to gain from several threads.
THREADS_FROM = 3e7


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed PyTorch, and give the caller's random state back afterwards."""
    with torch.random.fork_rng(
        devices=range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
    ):
        torch.manual_seed(seed)
        yield


@contextlib.contextmanager
def threads_for(products: float) -> Iterator[None]:
    """Use one thread for small steps. More would gain little, and stall each other if cores are shared."""
    threads = torch.get_num_threads()
    torch.set_num_threads(threads if products > THREADS_FROM else 1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class Objective(nn.Module):
    def __init__(self, spec: Spec, problem: Problem) -> None:
        super().__init__()
        self.loss, self.task, self.watch = (
            problem.loss_class(spec),
            problem.task,
            spec.training.validation.watch,
        )
        self.model = build_model(
            spec.model,
            Shape(
                problem.train.X.shape[1],
                problem.n_outputs,
                problem.row_norm,
                len(problem.train),
                problem.prior,
            ),
        )
        for part in spec.reg.parts():
            if part.needs_seam and isinstance(self.model, Opaque):
                raise FsregError(
                    f"reg={part.name} needs an input layer, and model={spec.model.name} has none."
                )
        context = Context(problem.prior, problem.train.X, problem.residuals, problem.unit)
        self.regularisers = Combination(spec.reg.parts(), context)
        self.regularisers.parametrise(self.model)

    def products(self, problem: Problem, n_rows: int) -> float:
        """Estimate the number of multiplications in a forward pass over `n_rows` rows."""
        density = problem.train.X.size / np.prod(problem.train.X.shape)
        first = sum(parameter.numel() for parameter in self.model.input.parameters())
        return n_rows * (sum(parameter.numel() for parameter in self.parameters()) - first * (1 - density))

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The mean loss of a batch, and that loss with every penalty."""
        with parametrize.cached():
            x = self.regularisers.augment(batch.x)
            a = self.model.input(x)
            loss = self.loss.on_tensors(self.model.head(a), batch.y, batch.weights) / len(a)
            return loss, loss + self.regularisers.penalty(self.model, x, a) + self.model.own_penalty()

    @torch.no_grad()
    def held_out_losses(self, rows: Batch) -> tuple[float, float]:
        """The mean loss, and the loss by which to stop early."""
        self.model.eval()
        with parametrize.cached():
            starts = range(0, len(rows.y), EVALUATION_BLOCK)
            outputs = torch.cat(
                [self.model(rows.slice(start, start + EVALUATION_BLOCK).x) for start in starts]
            )
        self.model.train()
        loss = float(self.loss.on_tensors(outputs, rows.y, rows.weights)) / len(rows.y)
        arrays = (
            part.numpy() for part in (outputs.cpu().double(), rows.y.cpu(), rows.weights.cpu().double())
        )
        watched = self.task.stopping_loss(self.watch, *arrays) if math.isfinite(loss) else None
        return loss, loss if watched is None else watched

    def snapshot(self) -> dict[str, Tensor]:
        return copy.deepcopy(self.model.state_dict())

    def folded_weights(self) -> dict[str, np.ndarray]:
        """Return the plain model's weights, with every parametrisation folded in. This ends the training."""
        self.model.eval()
        for module in list(self.model.modules()):
            for name in list(getattr(module, "parametrizations", ())):
                parametrize.remove_parametrizations(module, name)
        return self.model.float().weights()
