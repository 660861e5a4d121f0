"""The launching process of a sweep. After the jobs have run, it turns their journal into a table.

Hydra alone would report only the first failure, and under a launcher its traceback lacks the job's frames.
"""

import contextlib
import dataclasses
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig, read_write

from fsreg.cli import messages
from fsreg.cli.job import is_optimiser
from fsreg.cli.journal import Journal, clear_ended
from fsreg.errors import FsregError, first_line


@dataclasses.dataclass
class Sweep:
    token: str
    #: Known once Hydra has begun a sweep.
    out: Path | None = None
    held: contextlib.ExitStack = dataclasses.field(default_factory=contextlib.ExitStack)

    @contextlib.contextmanager
    def reported(self) -> Iterator[None]:
        """Wrap the call to Hydra. If it runs a sweep, show the table at the end, and raise if a run failed."""
        reset = _current.set(self)
        try:
            with self.held:
                try:
                    yield
                except Exception as error:
                    # A launcher gives up when one of its processes dies.
                    if messages.interrupt_behind(error) or not self._report():
                        raise
                    raise FsregError(f"The sweep was cut short. {first_line(error)}") from None
                self._report()
        except KeyboardInterrupt as interrupt:
            if self.out:
                interrupt.__notes__ = [f"Give the same command again to resume {self.out}"]
            raise
        finally:
            _current.reset(reset)

    def begin(self, out: Path) -> None:
        self.held.enter_context(Journal(out, self.token).running())
        self.out = out

    def _report(self) -> bool:
        """Write and show the table. Return False if no run had started."""
        if self.out is None:
            return False
        entries = Journal(self.out, self.token).entries()
        self.held.close()
        clear_ended(self.out)
        if not entries:
            return False
        from fsreg.reports.sweep import Entry, report

        runs = [Entry(**{key: entry[key] for key in Entry._fields}) for entry in entries]
        # The warnings of jobs that ran in other processes.
        for line in dict.fromkeys(line for entry in entries for line in entry["stderr"]):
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


_current: ContextVar[Sweep] = ContextVar("sweep")


class Start(Callback):
    """A Hydra callback that tells the launching process that a sweep starts, and in which folder."""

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
        if is_optimiser(sweeper):
            import optuna

            optuna.logging.set_verbosity(optuna.logging.WARNING)
        # If the folder cannot be made, Hydra fails on it next, and reports why.
        with contextlib.suppress(OSError):
            _current.get().begin(Path(config.hydra.sweep.dir or "."))
