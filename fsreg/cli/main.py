"""`fsreg [VERB] [overrides]`: finds the verb, lets Hydra compose its configuration, and runs it."""

import importlib
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from fsreg.cli import arguments, messages, schema
from fsreg.cli.folders import folder_of_job

_PACKAGE = Path(__file__).parents[1]
# Inside the package once installed, and beside it in a clone.
CONF = next(folder for folder in (_PACKAGE / "conf", _PACKAGE.parent / "conf") if folder.is_dir())


def main(argv: Sequence[str] | None = None) -> int:
    """Each verb has a primary config `conf/VERB.yaml`, and a function `run(config, out)` in `cli/VERB.py`."""
    try:
        with messages.notes_shown():
            verbs = sorted(path.stem for path in CONF.glob("*.yaml"))
            verb, rest = arguments.parse(sys.argv[1:] if argv is None else argv, verbs)
            schema.store()
            with _as_hydra_program(rest):
                hydra.main(str(CONF), verb, version_base="1.3")(task)()
    except BaseException as error:
        return messages.exit_code(error)
    return 0


def task(config: DictConfig) -> float | None:
    """One job. What it returns is what a sweeper minimises."""
    values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    out = folder_of_job(values.pop("out", None))
    return importlib.import_module(f"fsreg.cli.{HydraConfig.get().job.name}").run(values, out)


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
