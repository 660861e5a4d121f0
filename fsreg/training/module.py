"""The Lightning module, which trains any model with any regulariser."""

import math
from typing import Any

import pytorch_lightning as pl
import torch
from torch import Tensor

from fsreg.training.batches import Batch, Batches
from fsreg.training.objective import Objective
from fsreg.training.problem import Diverged, Problem, Progress, Spec
from fsreg.training.row_adam import RowAdam
from fsreg.training.schedule import Schedule

# Adam's rate for inputs of length 1. The input layer's is divided by the length of a row.
INPUT_RATE, HEAD_RATE = 0.02, 0.003
SGD_RATE = 0.3


class FSRegModule(pl.LightningModule):
    """Validation is a hook and the best weights stay in memory: Lightning's own loops cost more than a step."""

    def __init__(self, spec: Spec, problem: Problem, progress: Progress) -> None:
        super().__init__()
        self.spec, self.problem, self.progress = spec, problem, progress
        self.objective = Objective(spec, problem)
        self.schedule = Schedule.of(spec.training, len(problem.train), problem.is_sparse)
        self.batches = Batches(problem.train, self.schedule.batch_size, spec.training.seed)
        self.last_step = max(round(self.schedule.steps * spec.stop_at), 1)
        self.history: list[dict[str, float]] = []
        self.best: dict[str, Any] = {"loss": math.inf, "step": 0, "weights": None}
        self.recent_losses: list[Tensor] = []
        # Counted here, since after a resume under `max_steps` Lightning's own count is one short.
        self.epoch = -1

    def train_dataloader(self) -> range:
        return range(len(self.batches))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        options, model = self.spec.training.optimiser, self.objective.model
        first = [p for p in model.input.parameters() if p is not model.input.bias]
        rest = [p for p in self.objective.parameters() if all(p is not q for q in first)]
        norm = self.problem.row_norm
        rates = (SGD_RATE / norm**2, SGD_RATE) if options.name == "sgd" else (INPUT_RATE / norm, HEAD_RATE)
        if not isinstance(options.lr, str):
            rates = (options.lr, options.lr)
        groups = [
            {"params": p, "lr": lr, "first_lr": lr} for p, lr in zip((first, rest), rates, strict=True) if p
        ]
        # Clipping needs dense gradients, and with dense rows every row of W has one anyway.
        clipped = bool(self.spec.training.trainer.get("gradient_clip_val"))
        model.input.sparse_gradient = options.row_wise and self.problem.is_sparse and not clipped
        return (torch.optim.SGD if options.name == "sgd" else RowAdam)(groups, lr=rates[1])

    def on_train_start(self) -> None:
        held = self.problem.validation
        self.validation_rows = None if held is None else Batch.of(held, self._precision, self.device)

    @property
    def _precision(self) -> torch.dtype:
        return next(self.parameters()).dtype

    def training_step(self, _: int, index: int) -> Tensor:
        self.epoch += index == 0
        return self.loss_at(self.global_step, self.epoch, index, self.trainer.optimizers[0])

    def loss_at(self, step: int, epoch: int, index: int, optimiser: torch.optim.Optimizer) -> Tensor:
        """Move the schedules to this step, and give the objective on that batch of that epoch."""
        self.objective.model.anneal(step / self.schedule.steps)
        for group in optimiser.param_groups:
            group["lr"] = group["first_lr"] * self.schedule.rate(step)
        loss, total = self.objective(self.batches.get(epoch, index, self._precision, self.device))
        self.recent_losses.append(loss.detach())
        return total

    def on_train_batch_end(self, *_: Any) -> None:
        step = self.global_step
        due = step % self.schedule.interval == 0 or step == self.last_step
        if due and step > (self.history[-1]["step"] if self.history else 0):
            self._check(step)

    def _check(self, step: int) -> None:
        point = {"step": step, "train_loss": float(torch.stack(self.recent_losses).mean())}
        self.recent_losses.clear()
        if self.validation_rows is not None:
            point["validation_loss"], point["stopping_loss"] = self.objective.held_out_losses(
                self.validation_rows
            )
        if not all(map(math.isfinite, point.values())):
            raise Diverged(f"The loss diverged at step {step}. Lower optimiser.lr or reg.strength.")
        self.history.append(point)
        self.progress(step / self.last_step)
        if self.logger:
            self.logger.log_metrics({key: value for key, value in point.items() if key != "step"}, step)
        if self.validation_rows is not None and self.spec.training.early_stopping:
            if point["stopping_loss"] < self.best["loss"]:
                self.best = {
                    "loss": point["stopping_loss"],
                    "step": step,
                    "weights": self.objective.snapshot(),
                }
            elif step - self.best["step"] >= self.spec.training.validation.patience * self.schedule.interval:
                self.trainer.should_stop = True

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["fsreg"] = (self.history, self.best, self.recent_losses, self.epoch, torch.get_rng_state())

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history, self.best, self.recent_losses, self.epoch, random_state = checkpoint["fsreg"]
        torch.set_rng_state(random_state)
