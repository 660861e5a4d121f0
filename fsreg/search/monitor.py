"""Where a search reports its progress, how many workers it has, and where it may keep files."""

import dataclasses
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fsreg.errors import FsregError


def unreported(doing: str, done: float) -> None:
    """Nobody is told."""


@dataclass(frozen=True)
class Monitor:
    #: Told what is being done, and the share of the whole that is done.
    report: Callable[[str, float], None] = unreported
    #: Finished fits and the checkpoint of the current one are kept here. None writes no files.
    folder: Path | None = None
    #: Worker processes, as joblib counts them. None leaves it to `joblib.parallel_config`.
    n_jobs: int | None = None
    #: Where `trainer.logger` writes, unless `trainer.default_root_dir` says otherwise.
    logs: Path | None = None
    #: The labels of the parts that lead to this one, which name its logs' folder.
    labels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        count = self.n_jobs
        if count is not None and (
            not isinstance(count, numbers.Integral) or isinstance(count, bool) or not count
        ):
            raise FsregError(f"n_jobs={count} must be a number of processes, or -1 for one on each core.")

    def part(self, start: float, end: float, label: str = "") -> "Monitor":
        """The monitor of a piece of the work."""
        prefix = f"{label}: " if label else ""
        return dataclasses.replace(
            self,
            report=lambda doing, done: self.report(prefix + doing, start + done * (end - start)),
            labels=(*self.labels, label) if label else self.labels,
        )
