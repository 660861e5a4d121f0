"""The solver that can fit every candidate: a Lightning Trainer around `FSRegModule`."""

import contextlib
import functools
import logging
import signal
import threading
import time
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.utilities.exceptions import SIGTERMException

from fsreg.atomic import atomic_path
from fsreg.training import ranks
from fsreg.training.devices import unsupported_refused
from fsreg.training.module import FSRegModule
from fsreg.training.objective import seeded, threads_for
from fsreg.training.problem import Fitted, Problem, Progress, Spec
from fsreg.training.solvers.base import Solver
from fsreg.training.trainer import build_trainer, trainer_arguments

SECONDS_BETWEEN_CHECKPOINTS = 20.0


class Checkpoint(pl.Callback):
    """Keeps one file from which an interrupted fit resumes, and leaves signals to the caller."""

    def __init__(self, path: Path | None) -> None:
        self.path, self.saved_at = path, time.monotonic()
        self.on_sigterm = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        # Lightning has just set a handler that ends the fit. If the caller has one, it alone must decide: submitit
        # ignores the SIGTERM with which Slurm begins a preemption, and waits for the signal to requeue the job.
        if self.on_sigterm != signal.SIG_DFL:
            _set_handler(signal.SIGTERM, self.on_sigterm)
        # The file is written between epochs. Under `max_steps` Lightning would still go back into the finished
        # epoch, for one batch more than it has.
        trainer.fit_loop.epoch_loop.restarting = False

    def on_train_epoch_end(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        due = time.monotonic() - self.saved_at >= SECONDS_BETWEEN_CHECKPOINTS
        # Saving needs every rank, and their clocks differ.
        due = trainer.strategy.broadcast(due)
        if self.path and due and not trainer.should_stop and trainer.global_step < trainer.max_steps:
            with (
                atomic_path(self.path)
                if trainer.is_global_zero
                else contextlib.nullcontext(self.path) as draft
            ):
                trainer.save_checkpoint(draft)
            self.saved_at = time.monotonic()

    def on_exception(self, trainer: pl.Trainer, module: pl.LightningModule, exception: BaseException) -> None:
        # Lightning would end the process, which a notebook or a sweep does not want.
        if isinstance(exception, KeyboardInterrupt):
            raise exception
        # After SIGTERM, Lightning would exit with the status 0.
        if isinstance(exception, SIGTERMException):
            raise SystemExit(128 + signal.SIGTERM)


class Lightning(Solver):
    def fit(self, spec: Spec, problem: Problem) -> Fitted:
        progress, checkpoint = self.progress, self.checkpoint
        arguments, count = trainer_arguments(spec.training.trainer)
        fit = functools.partial(_fit, spec, problem, arguments, checkpoint and checkpoint.absolute())
        backend = "nccl" if arguments["accelerator"] == "cuda" else "gloo"
        fitted = fit(progress) if count == 1 else ranks.run(fit, count, backend, progress)
        if checkpoint:
            checkpoint.unlink(missing_ok=True)
        return fitted


def _fit(
    spec: Spec, problem: Problem, arguments: dict[str, Any], checkpoint: Path | None, progress: Progress
) -> Fitted:
    if arguments["accelerator"] == "cuda":
        # Only a generator that exists can be given back its state.
        torch.cuda.init()
    with seeded(spec.training.seed), _quiet():
        module = FSRegModule(spec, problem, progress)
        trainer = build_trainer(arguments | {"max_steps": module.last_step}, Checkpoint(checkpoint))
        # If a power cut has truncated the checkpoint, the fit starts again.
        resumed = checkpoint if checkpoint and zipfile.is_zipfile(checkpoint) else None
        with (
            threads_for(module.objective.products(problem, module.schedule.batch_size)),
            unsupported_refused(spec),
        ):
            trainer.fit(module, ckpt_path=resumed, weights_only=True)
    curve, stopped = module.curve, module.step
    if curve.best_weights is not None:
        module.objective.model.load_state_dict(curve.best_weights)
        stopped = curve.best_step
    return Fitted(
        module.objective.folded_weights(), "lightning", stopped / module.schedule.steps, curve.points
    )


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Hide Lightning's banners and advice, and restore the caller's signal handlers afterwards."""
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
        for number, handler in handlers.items():
            _set_handler(number, handler)


def _set_handler(number: int, handler: Any) -> None:
    if handler is not None and threading.current_thread() is threading.main_thread():
        signal.signal(number, handler)
