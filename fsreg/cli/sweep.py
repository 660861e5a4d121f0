"""`-m`: each job, wherever it runs, leaves an entry in a journal, and the journal becomes the sweep's table.

Hydra would report one failure of many, and under a launcher without the job's own frames.
"""

import contextlib
import copy
import dataclasses
import io
import json
import math
import shutil
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, read_write

from fsreg.cli import messages, receipts
from fsreg.cli.folders import LOCK, UNFINISHED, Occupied, job_name, settings_in
from fsreg.errors import FsregError, FsregWarning

#: A verb: from its keys and its folder to its figures for the table.
Verb = Callable[[dict[str, Any], Path], dict[str, Any] | None]

JOURNAL = f"{UNFINISHED}-sweep"
# The one figure that a sweeper is given. No choice is ever made by a test figure.
SCORE = "validation_loss"
SCORED_VERBS = ("train", "distil")
CUT_OFF = "Its process was stopped from outside, as for lack of memory or time. Give the same command again."


@dataclasses.dataclass
class Sweep:
    """The launching process's side. `token` keeps its journal apart from that of another sweep in the folder."""

    token: str
    #: Known once Hydra has begun a sweep.
    out: Path | None = None
    held: contextlib.ExitStack = dataclasses.field(default_factory=contextlib.ExitStack)

    @contextlib.contextmanager
    def reported(self) -> Iterator[None]:
        """Around Hydra. If it runs a sweep, end with the table, and raise if any run has failed."""
        reset = _current.set(self)
        try:
            with self.held:
                try:
                    yield
                except Exception as error:
                    # A launcher gives up when one of its processes dies.
                    if messages.interrupt_behind(error) or not self._report():
                        raise
                    raise FsregError(f"The sweep was cut short. {_first_line(error)}") from None
                self._report()
        except KeyboardInterrupt as interrupt:
            if self.out:
                interrupt.__notes__ = [f"Give the same command again to go on with {self.out}"]
            raise
        finally:
            _current.reset(reset)

    def begin(self, out: Path) -> None:
        from filelock import FileLock

        journal = _journal(out, self.token)
        journal.mkdir(parents=True)
        # With this lock free and still there, the same command finds an interrupted sweep under outputs/.
        self.held.enter_context(FileLock(journal / LOCK))
        self.out = out

    def _report(self) -> bool:
        """Whether any run had begun."""
        if self.out is None:
            return False
        entries = self._entries(self.out)
        self.held.close()
        _clear_journals(self.out)
        if not entries:
            return False
        from fsreg.reports.sweep import Entry, report

        runs = [Entry(**{key: entry[key] for key in Entry._fields}) for entry in entries]
        # What was said where the terminal could not hear it.
        for line in dict.fromkeys(line for entry in entries for line in entry["unheard"]):
            print(line, file=sys.stderr)
        report(runs, self.out)
        failures: dict[str, list[str]] = {}
        for entry in (entry for entry in entries if entry["error"]):
            failures.setdefault(entry["traceback"] or entry["error"], []).append(entry["folder"])
        for error, names in failures.items():
            print(*(f"Failed: {name}" for name in names), f"  {error.strip()}", sep="\n", file=sys.stderr)
        if failures:
            raise FsregError(f"{sum(map(len, failures.values()))} of {len(runs)} runs failed.")
        return True

    def _entries(self, out: Path) -> list[dict[str, Any]]:
        from filelock import FileLock

        journal, entries = _journal(out, self.token), dict[str, Any]()
        for file in sorted(journal.glob("*.json"), key=lambda file: int(file.stem)):
            # Wait for a job that has outlived its launcher.
            with FileLock(_turn_of(journal, json.loads(file.read_bytes())["name"])):
                entry = json.loads(file.read_bytes())
            # A sweeper may propose the same run twice.
            entries.setdefault(entry["name"], entry)
        return list(entries.values())


_current: ContextVar[Sweep] = ContextVar("sweep")


class Start(Callback):
    """Hydra's hook, through which the launching process learns that it runs a sweep, and where."""

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        sweeper = config.hydra.sweeper
        # submitit's local executor would start every run at once.
        if (
            config.hydra.launcher._target_.endswith(".LocalLauncher")
            and sweeper.get("max_batch_size", 1) is None
        ):
            import joblib

            with read_write(sweeper):
                sweeper.max_batch_size = joblib.cpu_count()
        if _is_optimiser(sweeper):
            import optuna

            optuna.logging.set_verbosity(optuna.logging.WARNING)
        # Hydra is about to make the same folder, and it says why it cannot.
        with contextlib.suppress(OSError):
            _current.get().begin(Path(config.hydra.sweep.dir or "."))


def job(verb: Verb, values: Callable[[], dict[str, Any]], token: str) -> float | None:
    """Run one job unless it has finished before, and return its score. A failure scores worst, and stops nothing."""
    from filelock import FileLock

    from fsreg.reports.files import write_json

    hydra = HydraConfig.get()
    if _is_optimiser(hydra.sweeper) and hydra.job.name not in SCORED_VERBS:
        refusal = FsregError(f"{hydra.job.name} has no validation score for Optuna. Sweep over a grid.")
        # Any other exception would count as one failed trial of many.
        raise SystemExit(messages.exit_code(refusal))
    out, name = Path(hydra.sweep.dir or "."), job_name(hydra.overrides.task)
    journal = _journal(out, token)
    entry: dict[str, Any] = {"name": name, "folder": name, "keys": settings_in(hydra.overrides.task)}
    entry |= {"figures": {}, "error": CUT_OFF, "traceback": "", "unheard": []}
    journal.mkdir(parents=True, exist_ok=True)
    with FileLock(_turn_of(journal, name)):
        write_json(journal / f"{hydra.job.num}.json", entry)
        with _said_in_one_piece(hydra.launcher._target_, entry["unheard"]), messages.notes_shown():
            print(f"\n== {name} ==")
            try:
                entry |= _finished(verb, values(), out / name) | {"error": ""}
            except Exception as error:
                if interrupt := messages.interrupt_behind(error):
                    raise interrupt from None
                known = messages.explanation(error)
                entry["error"] = known or f"{type(error).__name__}: {_first_line(error)}"
                entry["traceback"] = "" if known else traceback.format_exc()
                print(f"This run failed: {entry['error']}")
        write_json(journal / f"{hydra.job.num}.json", entry)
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
    if _is_optimiser(hydra.sweeper) and SCORE not in figures:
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


def _is_optimiser(sweeper: DictConfig) -> bool:
    return str(sweeper._target_).endswith(".OptunaSweeper")


def _journal(out: Path, token: str) -> Path:
    return out / f"{JOURNAL}-{token}"


def _turn_of(journal: Path, name: str) -> Path:
    return journal / f"{name}.{LOCK}"


def _clear_journals(out: Path) -> None:
    """Those of all sweeps that are no longer running."""
    from filelock import FileLock, Timeout

    for journal in out.glob(f"{JOURNAL}-*"):
        with contextlib.suppress(Timeout, OSError):
            with FileLock(journal / LOCK, timeout=0):
                pass
            shutil.rmtree(journal)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
