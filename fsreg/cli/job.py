"""One run of a sweep, in whichever process the launcher gives it."""

import contextlib
import copy
import io
import math
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from fsreg.cli import messages, receipts
from fsreg.cli.folders import Occupied, job_name, settings_in
from fsreg.cli.journal import Journal
from fsreg.errors import FsregError, FsregWarning, first_line

#: A verb: from its keys and its folder to its figures for the table.
Verb = Callable[[dict[str, Any], Path], dict[str, Any] | None]

# The one figure that a sweeper is given. No choice is ever made by a test figure.
SCORE = "validation_loss"
SCORED_VERBS = ("train", "distil")
CUT_OFF = "Its process was stopped from outside, as for lack of memory or time. Give the same command again."


def run(verb: Verb, values: Callable[[], dict[str, Any]], token: str) -> float | None:
    """Run one job unless it has finished before, and return its score. A failure scores worst, and stops nothing."""
    hydra = HydraConfig.get()
    if is_optimiser(hydra.sweeper) and hydra.job.name not in SCORED_VERBS:
        refusal = FsregError(f"{hydra.job.name} has no validation score for Optuna. Sweep over a grid.")
        # Any other exception would count as one failed trial of many.
        raise SystemExit(messages.exit_code(refusal))
    out, name = Path(hydra.sweep.dir or "."), job_name(hydra.overrides.task)
    journal = Journal(out, token)
    entry: dict[str, Any] = {"name": name, "folder": name, "keys": settings_in(hydra.overrides.task)}
    entry |= {"figures": {}, "error": CUT_OFF, "traceback": "", "unheard": []}
    with journal.turn_of(name):
        journal.write(hydra.job.num, entry)
        with _said_in_one_piece(hydra.launcher._target_, entry["unheard"]), messages.notes_shown():
            print(f"\n== {name} ==")
            try:
                entry |= _finished(verb, values(), out / name) | {"error": ""}
            except Exception as error:
                if interrupt := messages.interrupt_behind(error):
                    raise interrupt from None
                known = messages.explanation(error)
                entry["error"] = known or f"{type(error).__name__}: {first_line(error)}"
                entry["traceback"] = "" if known else traceback.format_exc()
                print(f"This run failed: {entry['error']}")
        journal.write(hydra.job.num, entry)
    return math.inf if entry["error"] else entry["figures"].get(SCORE)


def _finished(verb: Verb, values: dict[str, Any], folder: Path) -> dict[str, Any]:
    hydra = HydraConfig.get()
    if not values.pop("out", None):
        raise FsregError("out must name a folder.")
    fingerprint = receipts.fingerprint(hydra.job.name, values)
    aside = folder.with_name(f"{folder.name}~{fingerprint[:8]}")
    for place in () if values.get("overwrite") is True else (folder, aside):
        if (figures := receipts.read(place, fingerprint)) is not None:
            print("This run is finished already, with the same settings and inputs.")
            break
    else:
        try:
            place, figures = folder, verb(copy.deepcopy(values), folder) or {}
        except Occupied:
            message = f"{folder} holds results of other settings or inputs, so this run goes to {aside.name}."
            warnings.warn(message, FsregWarning, stacklevel=1)
            place, figures = aside, verb(values, aside) or {}
        if place.is_dir():
            receipts.write(place, fingerprint, figures)
    if is_optimiser(hydra.sweeper) and SCORE not in figures:
        raise FsregError("No rows were held out, so Optuna has no score. Leave early_stopping=true.")
    return {"folder": place.name, "figures": figures}


@contextlib.contextmanager
def _said_in_one_piece(launcher: str, unheard: list[str]) -> Iterator[None]:
    """joblib's workers share the terminal, and submitit's write to files that nobody is watching."""
    if launcher.endswith(".BasicLauncher"):
        yield
        return
    out, err = io.StringIO() if launcher.endswith(".JoblibLauncher") else None, io.StringIO()
    try:
        with contextlib.redirect_stdout(out or sys.stdout), contextlib.redirect_stderr(err):
            yield
    finally:
        print(out.getvalue() if out else "", end="", flush=True)
        unheard += err.getvalue().splitlines()


def is_optimiser(sweeper: DictConfig) -> bool:
    return str(sweeper._target_).endswith(".OptunaSweeper")
