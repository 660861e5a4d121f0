"""The solver that can fit every candidate: a Lightning Trainer around `FSRegModule`."""

import contextlib
import functools
import inspect
import logging
import os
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
from pytorch_lightning.accelerators import CPUAccelerator, CUDAAccelerator
from pytorch_lightning.loggers import CSVLogger, TensorBoardLogger
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.strategies import DDPStrategy
from pytorch_lightning.utilities.exceptions import MisconfigurationException, SIGTERMException

from fsreg.errors import FsregError, suggest
from fsreg.training import ranks
from fsreg.training.lockstep import Lockstep
from fsreg.training.module import FSRegModule
from fsreg.training.objective import seeded, threads_for
from fsreg.training.problem import Fitted, Problem, Progress, Spec

SECONDS_BETWEEN_CHECKPOINTS = 20.0
DEFAULTS: dict[str, Any] = {
    "accelerator": "cpu",
    "logger": False,
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
    "max_epochs": -1,
}


class Checkpoint(pl.Callback):
    """Keeps one file from which an interrupted fit goes on, and lets an interrupt through to the caller."""

    def __init__(self, path: Path | None) -> None:
        self.path, self.saved_at = path, time.monotonic()

    def on_train_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        # The file is written between epochs. Under `max_steps` Lightning would still go back into the finished
        # epoch, for one batch more than it has.
        trainer.fit_loop.epoch_loop.restarting = False

    def on_train_epoch_end(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        due = time.monotonic() - self.saved_at >= SECONDS_BETWEEN_CHECKPOINTS
        # Saving needs every rank, and their clocks differ.
        due = trainer.strategy.broadcast(due)
        if self.path and due and not trainer.should_stop and trainer.global_step < trainer.max_steps:
            draft = self.path.with_suffix(f".draft-{os.getpid()}")
            trainer.save_checkpoint(draft)
            if trainer.is_global_zero:
                draft.replace(self.path)
            self.saved_at = time.monotonic()

    def on_exception(self, trainer: pl.Trainer, module: pl.LightningModule, exception: BaseException) -> None:
        # Lightning would end the process, which a notebook or a sweep does not want.
        if isinstance(exception, KeyboardInterrupt):
            raise exception
        # Or it would end it as if all had gone well.
        if isinstance(exception, SIGTERMException):
            raise SystemExit(128 + signal.SIGTERM)


def solve(spec: Spec, problem: Problem, progress: Progress, checkpoint: Path | None = None) -> Fitted:
    with _refusals():
        arguments, count = _arguments(spec.training.trainer)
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
        with _refusals():
            trainer = _trainer(arguments | {"max_steps": module.last_step}, Checkpoint(checkpoint))
        # A checkpoint that a power cut has left short lacks its end, and the fit starts again.
        resumed = checkpoint if checkpoint and zipfile.is_zipfile(checkpoint) else None
        with threads_for(module.objective.products(problem, module.schedule.batch_size)):
            trainer.fit(module, ckpt_path=resumed, weights_only=True)
    curve, stopped = module.curve, module.step
    if curve.best_weights is not None:
        module.objective.model.load_state_dict(curve.best_weights)
        stopped = curve.best_step
    return Fitted(
        module.objective.folded_weights(), "lightning", stopped / module.schedule.steps, curve.points
    )


def _arguments(given: dict[str, Any]) -> tuple[dict[str, Any], int]:
    """The Trainer's arguments, which have a `strategy` only if it is DDP, and the number of processes."""
    known = inspect.signature(pl.Trainer).parameters
    for key in given:
        if key not in known:
            raise FsregError(f"Unknown key trainer.{key}. {suggest(key, known, most=60)}")
    arguments: dict[str, Any] = DEFAULTS | {"devices": "auto" if "strategy" in given else 1} | given
    strategy, accelerator, devices = (
        arguments.pop("strategy", "auto"),
        arguments["accelerator"],
        arguments["devices"],
    )
    if strategy != "auto" and not (isinstance(strategy, str) and strategy.startswith("ddp")):
        raise FsregError(f"trainer.strategy={strategy} is not supported. Use ddp, or leave it out.")
    if arguments.get("num_nodes", 1) != 1:
        raise FsregError(
            "trainer.num_nodes must be 1: a fit runs on one machine. Spread a sweep or folds instead."
        )
    if accelerator in ("gpu", "cuda") and not torch.cuda.is_available():
        cause = "finds no GPU" if torch.backends.cuda.is_built() else "was built without CUDA"
        raise FsregError(
            f"trainer.accelerator={accelerator} needs a CUDA GPU, and PyTorch {torch.__version__} {cause}. "
            "Leave the key out to train on the CPU."
        )
    if accelerator in ("gpu", "auto"):
        accelerator = arguments["accelerator"] = "cuda" if torch.cuda.is_available() else "cpu"
    if root := arguments.get("default_root_dir"):
        arguments["default_root_dir"] = Path(root).expanduser().absolute()
    if accelerator not in ("cpu", "cuda"):
        return arguments, 1
    kind: Any = CUDAAccelerator if accelerator == "cuda" else CPUAccelerator
    count = len(
        kind.get_parallel_devices(
            kind.parse_devices(kind.auto_device_count() if devices == "auto" else devices)
        )
    )
    return arguments | ({"strategy": strategy} if count > 1 else {}), count


def _trainer(arguments: dict[str, Any], checkpoint: Checkpoint) -> pl.Trainer:
    arguments["callbacks"] = [*arguments.get("callbacks", []), checkpoint]
    arguments["logger"] = _logger(arguments["logger"], arguments.get("default_root_dir"))
    # In a Slurm job Lightning would take the job's tasks for its ranks, and submitit's signals for its own.
    arguments.setdefault("plugins", [LightningEnvironment()])
    if name := arguments.get("strategy"):
        unused = name.endswith("find_unused_parameters_true")
        arguments["strategy"] = DDPStrategy(broadcast_buffers=False, find_unused_parameters=unused)
        arguments["callbacks"].append(Lockstep())
    return pl.Trainer(**arguments)


def _logger(given: Any, folder: Path | None) -> Any:
    """A named logger writes only where it has been given a folder, which a run's own fits have."""
    if given is not True and not isinstance(given, str):
        return given or False
    if given not in (True, "csv", "tensorboard"):
        raise FsregError(f"Unknown trainer.logger={given}. {suggest(given, ['csv', 'tensorboard'])}")
    if folder is None:
        return False
    if given != "tensorboard":
        return CSVLogger(folder, name="", version="", flush_logs_every_n_steps=1)
    try:
        return TensorBoardLogger(folder, name="", version="", default_hp_metric=False)
    except ModuleNotFoundError:
        raise FsregError("logger=tensorboard needs an extra: pip install 'fsreg[tensorboard]'.") from None


@contextlib.contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except FsregError:
        raise
    except (MisconfigurationException, ValueError, TypeError) as error:
        raise FsregError(f"Lightning refuses the trainer.* keys: {error}") from None


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Without Lightning's banners and advice, and with the caller's handling of signals put back afterwards."""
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
            if handler is not None and threading.current_thread() is threading.main_thread():
                signal.signal(number, handler)
