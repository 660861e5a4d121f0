"""From the `trainer.*` keys to a Lightning Trainer."""

import contextlib
import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.accelerators import CPUAccelerator, CUDAAccelerator
from pytorch_lightning.loggers import CSVLogger, TensorBoardLogger
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.strategies import DDPStrategy
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from fsreg.errors import FsregError, suggest
from fsreg.training.lockstep import Lockstep

DEFAULTS: dict[str, Any] = {
    "accelerator": "cpu",
    "logger": False,
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
    "max_epochs": -1,
}
VALIDATION_KEYS = (
    "check_val_every_n_epoch",
    "limit_val_batches",
    "num_sanity_val_steps",
    "val_check_interval",
)


@contextlib.contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except FsregError:
        raise
    except (MisconfigurationException, ValueError, TypeError, ImportError) as error:
        raise FsregError(f"Lightning refuses the trainer.* keys: {' '.join(str(error).split())}") from None


@_refusals()
def trainer_arguments(given: dict[str, Any]) -> tuple[dict[str, Any], int]:
    """Return the Trainer's arguments and the number of processes. `strategy` is present only for DDP."""
    known = inspect.signature(pl.Trainer).parameters
    for key in given:
        if key not in known:
            raise FsregError(f"Unknown key trainer.{key}. {suggest(key, known, most=60)}")
        if key in VALIDATION_KEYS:
            raise FsregError(
                f"trainer.{key} is for Lightning's validation loop, which fsreg replaces. See validation.interval."
            )
    arguments: dict[str, Any] = DEFAULTS | {"devices": "auto" if "strategy" in given else 1} | given
    strategy, accelerator, devices = (
        arguments.pop("strategy", "auto"),
        arguments["accelerator"],
        arguments["devices"],
    )
    if strategy != "auto" and not (isinstance(strategy, str) and strategy.startswith("ddp")):
        raise FsregError(f"trainer.strategy={strategy} is not supported. Use ddp, or leave it out.")
    if not all(isinstance(callback, pl.Callback) for callback in arguments.get("callbacks", [])):
        raise FsregError(
            "trainer.callbacks takes a list of Lightning's callbacks, which only Python can give."
        )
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


@_refusals()
def build_trainer(arguments: dict[str, Any], checkpoint: pl.Callback) -> pl.Trainer:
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
    """Build the logger that `given` names. It needs a folder, which only a run's own fits have."""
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
