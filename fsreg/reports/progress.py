"""The progress bar."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from fsreg.reports.terminal import console
from fsreg.search.monitor import Monitor


@contextlib.contextmanager
def monitored(folder: Path | None) -> Iterator[Monitor]:
    """Yield a monitor that draws one bar, and lets the work resume from `folder`."""
    columns = (
        BarColumn(24),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    progress = Progress(*columns, console=console, refresh_per_second=4)
    task = progress.add_task("", total=1)

    def report(doing: str, done: float) -> None:
        # Started at the first report, so that no empty bar appears before an error in the settings or files.
        progress.start()
        progress.update(task, description=doing, completed=done)

    try:
        yield Monitor(report, folder)
        progress.update(task, description="done", completed=1)
    finally:
        if progress.live.is_started:
            progress.stop()
