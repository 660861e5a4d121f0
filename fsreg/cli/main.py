"""`fsreg [VERB] [overrides]`: finds the verb, lets Hydra compose its configuration, and runs it."""

import atexit
import gc
import importlib
import os
import signal
import sys
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from fsreg.cli import arguments, help, job, messages, schema, sweep
from fsreg.cli.schema import CONF
from fsreg.errors import FsregError


def main(argv: Sequence[str] | None = None) -> int:
    """Each verb has a primary config `conf/VERB.yaml`, and a function `run(config, out)` in `cli/VERB.py`.

    The function may return figures for a sweep's table.
    """
    messages.escape_unprintable_text()
    if argv is None:
        # Imports create objects by the hundred thousand and free few, so frequent garbage collection only wastes time.
        gc.set_threshold(100_000)
    try:
        words = sys.argv[1:] if argv is None else argv
        if "--version" in words:
            from importlib.metadata import version

            print("fsreg", version("fsreg"))
            return 0
        schema.store()
        verbs = sorted(path.stem for path in CONF.glob("*.yaml"))
        verb, rest = arguments.parse([word for word in words if word not in help.FLAGS], verbs)
        if help.FLAGS & set(words):
            print(help.introduction(CONF, verb, verbs))
            rest = [*rest, "--cfg", "job"]
        token = uuid.uuid4().hex[:12]
        with _as_hydra_program(rest), _interrupted_by_sigterm(), sweep.Sweep(token).reported():
            hydra.main(str(CONF), verb, version_base="1.3")(lambda config: task(config, token, rest))()
    except BaseException as error:
        return messages.exit_code(error)
    return 0


def task(config: DictConfig, token: str, words: list[str]) -> float | None:
    """Run one job. In a sweep, return its validation loss, which a sweeper minimises."""
    # Without this, Python would spend a long time at exit collecting PyTorch's objects.
    atexit.register(gc.freeze)
    if HydraConfig.get().mode == RunMode.MULTIRUN:
        messages.escape_unprintable_text()
        return job.run(_run, lambda: _values(config), token, arguments.fixed_keys(words))
    with messages.notes_shown():
        try:
            values = _values(config)
            if not (out := values.pop("out", None)):
                raise FsregError("out must name a folder.")
            _run(values, Path(out))
        except Exception as error:
            # Hydra would first print a line of its own, with every override.
            raise SystemExit(messages.exit_code(error)) from None
    return None


def _values(config: DictConfig) -> dict[str, Any]:
    values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    if not isinstance(values.get("overwrite", False), bool):
        raise FsregError(f"overwrite={values['overwrite']} must be true or false.")
    if isinstance(weights := values.get("class_weight"), str) and weights.startswith("{"):
        values["class_weight"] = arguments.mapping(weights)
    return values


def _run(values: dict[str, Any], out: Path) -> dict[str, Any] | None:
    return importlib.import_module(f"fsreg.cli.{HydraConfig.get().job.name}").run(values, out)


@contextmanager
def _interrupted_by_sigterm() -> Iterator[None]:
    """Treat SIGTERM like Ctrl-C, so that the run cleans up and can resume."""

    def stop(*_: object) -> None:
        raise messages.Terminated

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, handler)


@contextmanager
def _as_hydra_program(words: list[str]) -> Iterator[None]:
    """Hydra reads `sys.argv`, and prints tracebacks itself unless it is told to raise them."""
    argv, full_error = sys.argv, os.environ.get("HYDRA_FULL_ERROR")
    sys.argv, os.environ["HYDRA_FULL_ERROR"] = ["fsreg", *words], "1"
    try:
        yield
    finally:
        sys.argv = argv
        if full_error is None:
            del os.environ["HYDRA_FULL_ERROR"]
