"""`fsreg [VERB] [overrides]`: finds the verb, lets Hydra compose its configuration, and runs it."""

import importlib
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from fsreg.cli import arguments, help, messages, schema
from fsreg.cli.folders import Occupied, folder_of_job, is_sweep
from fsreg.errors import FsregError, FsregWarning

_PACKAGE = Path(__file__).parents[1]
# Inside the package once installed, and beside it in a clone.
CONF = next(folder for folder in (_PACKAGE / "conf", _PACKAGE.parent / "conf") if folder.is_dir())


def main(argv: Sequence[str] | None = None) -> int:
    """Each verb has a primary config `conf/VERB.yaml`, and a function `run(config, out)` in `cli/VERB.py`."""
    try:
        words = sys.argv[1:] if argv is None else argv
        if "--version" in words:
            from importlib.metadata import version

            print("fsreg", version("fsreg"))
            return 0
        verbs = sorted(path.stem for path in CONF.glob("*.yaml"))
        verb, rest = arguments.parse([word for word in words if word not in help.FLAGS], verbs)
        if help.FLAGS & set(words):
            print(help.introduction(CONF, verb, verbs))
            rest = [*rest, "--cfg", "job"]
        schema.store()
        with _as_hydra_program(rest), _interrupted_by_sigterm():
            hydra.main(str(CONF), verb, version_base="1.3")(task)()
    except BaseException as error:
        return messages.exit_code(error)
    return 0


def task(config: DictConfig) -> float | None:
    """One job. What it returns is what a sweeper minimises."""
    with messages.notes_shown():
        try:
            return _run(config)
        except Exception as error:
            if not is_sweep() or messages.interrupt_behind(error):
                # Hydra would first print a line of its own, with every override.
                raise SystemExit(messages.exit_code(error)) from None
            if isinstance(error, Occupied):
                # The folder is named by the job, so an interrupted sweep can be given again as it was.
                message = f"This run is finished already, and is kept. {error}"
                warnings.warn(message, FsregWarning, stacklevel=1)
                return None
            # Hydra goes on after a failed job, and in the end reports only the first.
            print(f"This run failed: {messages.explanation(error) or repr(error)}", file=sys.stderr)
            raise


def _run(config: DictConfig) -> float | None:
    values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    out = folder_of_job(values.pop("out", None))
    if is_sweep():
        print(f"\n== {out.name} ==")
    if not isinstance(values.get("overwrite", False), bool):
        raise FsregError(f"overwrite={values['overwrite']} must be true or false.")
    if isinstance(weights := values.get("class_weight"), str) and weights.startswith("{"):
        values["class_weight"] = arguments.mapping(weights)
    return importlib.import_module(f"fsreg.cli.{HydraConfig.get().job.name}").run(values, out)


@contextmanager
def _interrupted_by_sigterm() -> Iterator[None]:
    """A scheduler's request to stop is taken as Ctrl-C is."""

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
