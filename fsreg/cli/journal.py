"""The folder in which each job of a sweep records its outcome for the launching process."""

import contextlib
import json
import shutil
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from fsreg.cli.folders import LOCK, UNFINISHED
from fsreg.reports.files import write_json

JOURNAL = f"{UNFINISHED}-sweep"


class Journal:
    """The journal of one sweep. `token` separates it from other sweeps in the same folder."""

    def __init__(self, out: Path, token: str) -> None:
        self.folder = out / f"{JOURNAL}-{token}"

    def running(self) -> AbstractContextManager[object]:
        """Return the lock that is held while the sweep runs."""
        return self._lock(LOCK)

    def lock_for(self, name: str) -> AbstractContextManager[object]:
        return self._lock(f"{name}.{LOCK}")

    def _lock(self, name: str) -> AbstractContextManager[object]:
        from filelock import FileLock

        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / name)

    def write(self, number: int, entry: dict[str, Any]) -> None:
        write_json(self.folder / f"{number}.json", entry)

    def entries(self) -> list[dict[str, Any]]:
        entries = dict[str, Any]()
        for file in sorted(self.folder.glob("*.json"), key=lambda file: int(file.stem)):
            # Wait for a job that has outlived its launcher.
            with self.lock_for(json.loads(file.read_bytes())["name"]):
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
