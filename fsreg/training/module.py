"""The Lightning module, which trains any model with any regulariser."""

import math
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor
from torchmetrics import MeanMetric

from fsreg.training.batches import Batch, Batches
from fsreg.training.objective import Objective
from fsreg.training.problem import Diverged, Problem, Progress, Spec
from fsreg.training.row_adam import RowAdam
from fsreg.training.schedule import Schedule
from fsreg.training.stopping import Curve

# Adam's rate for inputs of length 1. The input layer's is divided by the length of a row.
INPUT_RATE, HEAD_RATE = 0.02, 0.003
SGD_RATE = 0.3
# Lightning's hooks cost as much as a small model's step, so each of its batches runs this many steps.
BURST = 50
# Any other argument of the Trainer may act on each step, and then each batch is one step.
ALLOW_BURSTS = {"max_steps", "max_epochs", "accelerator", "devices", "logger", "default_root_dir"}


class FSRegModule(pl.LightningModule):
    """Validates in a hook and keeps the best weights in memory, since Lightning's loops cost more than a step."""

    def __init__(self, spec: Spec, problem: Problem, progress: Progress) -> None:
        super().__init__()
        self.spec, self.problem, self.progress = spec, problem, progress
        self.objective = Objective(spec, problem)
        self.schedule = Schedule.of(spec.training, len(problem.train), problem.is_sparse)
        self.batches = Batches(problem.train, self.schedule.batch_size, spec.training.seed)
        self.last_step = max(round(self.schedule.steps * spec.stop_at), 1)
        self.curve = Curve()
        # The losses since the last check reach the metric together, since one update costs a tenth of a step.
        self.recent_losses: list[Tensor] = []
        self.train_loss = MeanMetric(nan_strategy="disable")
        # Lightning does not count the steps within a burst, and after a resume its count of epochs is one short.
        self.step, self.epoch = 0, -1
        self.automatic_optimization = not spec.training.trainer.keys() <= ALLOW_BURSTS

    def setup(self, stage: str) -> None:
        # DDP averages the gradients of one step at a time.
        self.automatic_optimization |= self.trainer.world_size > 1
        self.batches.share = self.trainer.global_rank, self.trainer.world_size

    def first_weights(self) -> list[torch.nn.Parameter]:
        layer = self.objective.model.input
        return [p for p in layer.parameters() if p is not layer.bias]

    @property
    def is_row_wise(self) -> bool:
        # Clipping needs dense gradients, and with dense rows every row of W has one anyway.
        clipped = bool(self.spec.training.trainer.get("gradient_clip_val"))
        return self.spec.training.optimiser.row_wise and self.problem.is_sparse and not clipped

    def train_dataloader(self) -> range:
        return range(0, len(self.batches), 1 if self.automatic_optimization else BURST)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        options, model = self.spec.training.optimiser, self.objective.model
        first = self.first_weights()
        rest = [p for p in self.objective.parameters() if all(p is not q for q in first)]
        norm = self.problem.row_norm
        rates = (SGD_RATE / norm**2, SGD_RATE) if options.name == "sgd" else (INPUT_RATE / norm, HEAD_RATE)
        if not isinstance(options.lr, str):
            rates = (options.lr, options.lr)
        groups = [
            {"params": p, "lr": lr, "first_lr": lr} for p, lr in zip((first, rest), rates, strict=True) if p
        ]
        model.input.sparse_gradient = self.is_row_wise
        return (torch.optim.SGD if options.name == "sgd" else RowAdam)(groups, lr=rates[1])

    def on_train_start(self) -> None:
        held = self.problem.validation
        self.validation_rows = None if held is None else Batch.of(held, self._precision, self.device)
        self.train_loss.set_dtype(torch.float32)
        # A checkpoint is read onto the CPU, and a logger starts its file anew.
        self.recent_losses = [loss.to(self.device) for loss in self.recent_losses]
        for point in self.curve.points:
            self._log(point)

    @property
    def _precision(self) -> torch.dtype:
        return next(self.parameters()).dtype

    def training_step(self, first: int, _: int) -> Tensor | None:
        self.epoch += first == 0
        if first == 0 and (self.trainer.world_size > 1 or self.device.type != "cpu"):
            # Each rank needs its own draws, and a checkpoint holds only the first one's state on the CPU.
            draws = np.random.SeedSequence([self.spec.training.seed, self.epoch, self.global_rank])
            torch.manual_seed(int(draws.generate_state(1)[0]))
        optimiser = self.trainer.optimizers[0]
        if self.automatic_optimization:
            return self.loss_at(self.step, self.epoch, first, optimiser)
        for index in range(first, min(first + BURST, len(self.batches))):
            optimiser.zero_grad()
            self.loss_at(self.step, self.epoch, index, optimiser).backward()
            optimiser.step()
            self._finish_step()
            if self.trainer.should_stop:
                break
        return None

    def loss_at(self, step: int, epoch: int, index: int, optimiser: torch.optim.Optimizer) -> Tensor:
        """Move the schedules to this step, and return the objective on batch `index` of this epoch."""
        self.objective.model.anneal(step / self.schedule.steps)
        for group in optimiser.param_groups:
            group["lr"] = group["first_lr"] * self.schedule.rate(step)
        loss, total = self.objective(self.batches.get(epoch, index, self._precision, self.device))
        if (weight := self.batches.weight(index)) != 1:
            loss, total = loss * weight, total * weight
        self.recent_losses.append(loss.detach())
        return total

    def on_train_batch_end(self, *_: Any) -> None:
        # While gradients accumulate, a batch is not a step.
        if self.automatic_optimization and self.global_step > self.step:
            self._finish_step()

    def _finish_step(self) -> None:
        self.step += 1
        if self.step % self.schedule.interval == 0 or self.step == self.last_step:
            self._check(self.step)
        if self.step == self.last_step:
            self.trainer.should_stop = True

    def _check(self, step: int) -> None:
        self.train_loss.update(torch.stack(self.recent_losses).float())
        # Under DDP, the metric averages over the ranks too.
        point = {"step": step, "train_loss": float(self.train_loss.compute())}
        self.train_loss.reset()
        self.recent_losses.clear()
        if self.validation_rows is not None:
            point["validation_loss"], point["stopping_loss"] = self.objective.held_out_losses(
                self.validation_rows
            )
        # Every rank must stop at the same step, whatever its rounding.
        point = self.trainer.strategy.broadcast(point)
        if not all(map(math.isfinite, point.values())):
            raise Diverged(f"The loss diverged at step {step}. Lower optimiser.lr or reg.strength.")
        self.curve.points.append(point)
        self.progress(step / self.last_step)
        self._log(point)
        if self.validation_rows is not None and self.spec.training.early_stopping:
            self.curve.keep_if_best(self.objective.snapshot)
            if self.curve.is_out_of_patience(self.spec.training.validation, self.schedule.interval):
                self.trainer.should_stop = True

    def _log(self, point: dict[str, float]) -> None:
        for logger in self.loggers:
            logger.log_metrics(
                {key: value for key, value in point.items() if key != "step"}, int(point["step"])
            )

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        losses = [self.trainer.strategy.reduce(loss.clone()) for loss in self.recent_losses]
        checkpoint["fsreg"] = (vars(self.curve), losses, self.step, self.epoch)
        checkpoint["random_state"] = torch.get_rng_state()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        curve, self.recent_losses, self.step, self.epoch = checkpoint["fsreg"]
        self.curve = Curve(**curve)
        torch.set_rng_state(checkpoint["random_state"])
