"""The folder in which each job of a sweep, wherever it runs, leaves an entry for the launching process."""

import contextlib
import json
import shutil
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from fsreg.cli.folders import LOCK, UNFINISHED

JOURNAL = f"{UNFINISHED}-sweep"


class Journal:
    """`token` keeps it apart from the journal of another sweep in the same folder."""

    def __init__(self, out: Path, token: str) -> None:
        self.folder = out / f"{JOURNAL}-{token}"

    def running(self) -> AbstractContextManager[object]:
        """With this lock free and still there, the same command finds an interrupted sweep under outputs/."""
        return self._lock(LOCK)

    def turn_of(self, name: str) -> AbstractContextManager[object]:
        return self._lock(f"{name}.{LOCK}")

    def _lock(self, name: str) -> AbstractContextManager[object]:
        from filelock import FileLock

        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / name)

    def write(self, number: int, entry: dict[str, Any]) -> None:
        from fsreg.reports.files import write_json

        write_json(self.folder / f"{number}.json", entry)

    def entries(self) -> list[dict[str, Any]]:
        entries = dict[str, Any]()
        for file in sorted(self.folder.glob("*.json"), key=lambda file: int(file.stem)):
            # Wait for a job that has outlived its launcher.
            with self.turn_of(json.loads(file.read_bytes())["name"]):
                entry = json.loads(file.read_bytes())
            # A sweeper may propose the same run twice.
            entries.setdefault(entry["name"], entry)
        return list(entries.values())


def clear_ended(out: Path) -> None:
    """Remove the journals of all sweeps that are no longer running."""
    from filelock import FileLock, Timeout

    for folder in out.glob(f"{JOURNAL}-*"):
        with contextlib.suppress(Timeout, OSError):
            with FileLock(folder / LOCK, timeout=0):
                pass
            shutil.rmtree(folder)
