"""One run of a sweep. The launcher may start it in another process, or on another machine."""

import contextlib
import copy
import io
import math
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from fsreg.cli import messages
from fsreg.cli.folders import Occupied, job_name, settings_in
from fsreg.cli.journal import Journal
from fsreg.errors import FsregError, first_line, warn

#: Takes a verb's keys and its folder, and returns its figures for the sweep's table.
Verb = Callable[[dict[str, Any], Path], dict[str, Any] | None]

# The only figure that a sweeper sees, so that no choice is made on test rows.
SCORE = "validation_loss"
SCORED_VERBS = ("train", "distil")
KILLED = "Its process was killed, perhaps for lack of memory or time. Give the same command again."


def run(verb: Verb, values: Callable[[], dict[str, Any]], token: str, fixed: set[str]) -> float | None:
    """Run one job unless it finished earlier, and return its score. A failed job scores infinity.

    Its folder is named after the keys that vary, which are those not in `fixed`.
    """
    hydra = HydraConfig.get()
    if is_optimiser(hydra.sweeper) and hydra.job.name not in SCORED_VERBS:
        refusal = FsregError(f"{hydra.job.name} has no validation score for Optuna. Sweep over a grid.")
        # Any other exception would count as one failed trial of many.
        raise SystemExit(messages.exit_code(refusal))
    if "submitit" in hydra.launcher._target_:
        # Slurm sends SIGTERM to every process before the signal on which submitit requeues the job. submitit's own
        # handler lets it pass, but worker processes inherit only SIG_IGN.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    out, keys = Path(hydra.sweep.dir or "."), settings_in(hydra.overrides.task)
    # Earlier versions named the folder after every key, and their sweeps must still resume.
    name = long_name = job_name(keys, longest=150)
    if not os.path.isdir(out / name):  # noqa: PTH112 (Path's raises if the path is too long)
        name = job_name({key: value for key, value in keys.items() if key not in fixed})
    journal = Journal(out, token)
    entry: dict[str, Any] = {"name": name, "folder": name, "keys": keys}
    entry |= {"figures": {}, "error": KILLED, "traceback": "", "stderr": []}
    with journal.lock_for(name):
        journal.write(hydra.job.num, entry)
        with _output_captured(hydra.launcher._target_, entry["stderr"]), messages.notes_shown():
            print(f"\n== {name} ==")
            try:
                entry |= _run_or_skip(verb, values(), out / name, name == long_name) | {"error": ""}
            except Exception as error:
                if interrupt := messages.interrupt_behind(error):
                    raise interrupt from None
                known = messages.explanation(error)
                entry["error"] = known or f"{type(error).__name__}: {first_line(error)}"
                entry["traceback"] = "" if known else traceback.format_exc()
                print(f"This run failed: {entry['error']}")
        journal.write(hydra.job.num, entry)
    return math.inf if entry["error"] else entry["figures"].get(SCORE)


def _run_or_skip(verb: Verb, values: dict[str, Any], folder: Path, names_every_key: bool) -> dict[str, Any]:
    from fsreg.cli import receipts

    hydra = HydraConfig.get()
    if not values.pop("out", None):
        raise FsregError("out must name a folder.")
    fingerprint = receipts.fingerprint(hydra.job.name, values)
    found = receipts.find(folder, fingerprint)
    if not found and names_every_key:
        # The name shows that the same keys were typed, so any key that the old run lacks is at its default.
        earlier = receipts.earlier_settings(values, folder)
        found = receipts.find(folder, receipts.fingerprint(hydra.job.name, earlier))
    if found and not values.get("overwrite"):
        print("This run is finished already, with the same settings and inputs.")
        target, figures = found
    else:
        try:
            target, figures = folder, verb(copy.deepcopy(values), folder) or {}
        except Occupied:
            target = folder.with_name(f"{folder.name}~{fingerprint[:8]}")
            warn(f"{folder} holds results of other settings or inputs, so this run goes to {target.name}.")
            figures = verb(values, target) or {}
        if target.is_dir():
            receipts.write(target, fingerprint, figures)
    if is_optimiser(hydra.sweeper) and SCORE not in figures:
        raise FsregError("No rows were held out, so Optuna has no score. Leave early_stopping=true.")
    return {"folder": target.name, "figures": figures}


@contextlib.contextmanager
def _output_captured(launcher: str, stderr: list[str]) -> Iterator[None]:
    """Collect the job's warnings for the launching process, and print a joblib worker's output in one piece."""
    if launcher.endswith(".BasicLauncher"):
        yield
        return
    out, err = io.StringIO() if launcher.endswith(".JoblibLauncher") else None, io.StringIO()
    try:
        with contextlib.redirect_stdout(out or sys.stdout), contextlib.redirect_stderr(err):
            yield
    finally:
        print(out.getvalue() if out else "", end="", flush=True)
        stderr += err.getvalue().splitlines()


def is_optimiser(sweeper: DictConfig) -> bool:
    return str(sweeper._target_).endswith(".OptunaSweeper")
