"""Where folds and candidates are fitted: in this process, in joblib's workers, or on a Dask cluster."""

import contextlib
import dataclasses
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from fsreg.errors import FsregError
from fsreg.registry import Options
from fsreg.reports.progress import monitored
from fsreg.search.monitor import Monitor
from fsreg.settings import Settings

LOGS = "lightning_logs"


@dataclass
class Engine(Options):
    """The keys of a training verb that do not affect its result."""

    overwrite: bool = False
    n_jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        self.require("n_jobs", not self.scheduler or self.n_jobs is None, "left out when scheduler= is given")

    @classmethod
    def taken_from(cls, config: dict[str, Any]) -> Self:
        return cls.from_dict({key: config.pop(key) for key in cls().to_dict() if key in config})

    @contextlib.contextmanager
    def monitor(self, work: Path, settings: Settings) -> Iterator[Monitor]:
        """Yield a monitor that resumes from `work`, the folder that `claimed` yields."""
        logs = work.with_name(LOGS)
        if self.overwrite and logs_of(settings):
            shutil.rmtree(logs, ignore_errors=True)
        with (
            _cluster(self.scheduler) if self.scheduler else contextlib.nullcontext(),
            monitored(work) as monitor,
        ):
            yield dataclasses.replace(monitor, n_jobs=self.n_jobs, logs=logs)


def logs_of(settings: Settings) -> tuple[str, ...]:
    """Return the name of the folder that a logger adds to the run's folder, if there is one."""
    return (LOGS,) if settings.trainer.get("logger") and not settings.trainer.get("default_root_dir") else ()


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[None]:
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise FsregError("scheduler= needs Dask: pip install 'fsreg[dask]'.") from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FsregError(
            f"No Dask scheduler answers at scheduler={address} ({str(error).rstrip('.')}). "
            "Give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from None
    with client, joblib.parallel_config("dask", client=client):
        try:
            joblib.effective_n_jobs()
        except TimeoutError:
            raise FsregError(
                f"scheduler={address} has no workers. Start some: dask worker {address}"
            ) from None
        yield
