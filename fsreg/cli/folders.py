"""Choose a run's folder, lock it, and protect the results that are already in it."""

import contextlib
import datetime
import hashlib
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from fsreg.errors import FsregError

OUTPUTS = Path("outputs")
# This subfolder exists until the run has finished, and holds what the run needs to resume.
UNFINISHED = ".unfinished"
# In it: the lock, a marker that any results present are this run's own, and backups of overwritten results.
LOCK, OWN, PREVIOUS = "lock", "own", "previous"
# Among the backups, this file lists the results that did not exist before.
ABSENT = ".absent"
# A whole path on Windows has at most 260 characters, and a run nests its files some 90 below its folder.
LONGEST_NAME = 60
# Keys that say where a run takes place, and do not affect its results.
INCIDENTAL = ("out", "overwrite", "n_jobs", "scheduler", "launcher", "sweeper")


class Occupied(FsregError):
    """The folder holds the results of another run, or another run is writing to it."""


def default_folder(words: Sequence[str]) -> Path:
    """Return a new folder under `outputs`, or the one in which the same command was interrupted."""
    command = _digest(repr(sorted(words)))
    # Not by the lock file, which filelock deletes on Windows.
    for work in sorted(OUTPUTS.glob(f"*_{command}/**/{UNFINISHED}-*"), reverse=True):
        from filelock import FileLock, Timeout

        with contextlib.suppress(Timeout), FileLock(work / LOCK, timeout=0):
            return Path(*work.parts[:2])
    # With microseconds, or two runs that start together would share a folder.
    return OUTPUTS / f"{datetime.datetime.now():%Y-%m-%d_%H-%M-%S_%f}_{command}"


def settings_in(overrides: Sequence[str]) -> dict[str, str]:
    """Return the keys and values as they were typed."""
    pairs = (re.sub(r"^\++|(?<!\\)'", "", override).partition("=")[::2] for override in overrides)
    return {key: value for key, value in pairs if key not in INCIDENTAL}


def job_name(settings: dict[str, str], longest: int = LONGEST_NAME) -> str:
    """Name a sweep's run after these settings. If they must be shortened, a digest keeps the name unique.

    >>> job_name({"reg": "l2", "model.depth": "2"}), job_name({"data.path": "/data/a b.csv"})
    ('model.depth=2,reg=l2', 'data.path=a_b.csv~fec0ee7e')
    """
    pairs = sorted(settings.items())
    whole = ",".join(f"{key}={value}" for key, value in pairs) or "defaults"
    name = ",".join(f"{key}={Path(value).name}" for key, value in pairs) or whole
    name = re.sub(r"[^\w.,=@+\[\]-]", "_", name).encode()[:longest].decode(errors="ignore")
    # Windows drops a dot at the end of a name.
    return name if name == whole and not name.endswith(".") else f"{name}~{_digest(whole)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


@contextlib.contextmanager
def claimed(out: Path, products: Sequence[str], overwrite: bool) -> Iterator[Path]:
    """Lock `out` for one run, and yield the subfolder in which the run keeps its unfinished work.

    `products` are the files and folders that the run writes. The last one must be written last, since it marks
    the run as finished. If the run fails, any results that it overwrote are restored.
    """
    from filelock import FileLock, Timeout

    if out.exists() and not out.is_dir():
        raise FsregError(f"out={out} is a file. Name a folder.")
    work, is_new = out / f"{UNFINISHED}-{Path(products[-1]).stem}", not out.exists()
    work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(work / LOCK, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise Occupied(f"Another run is writing to {out}. Wait for it, or choose another out=.") from None
    can_clean_up = False
    try:
        _prepare(out, work, products, overwrite)
        yield work
        _discard(work / PREVIOUS, work)
        can_clean_up = True
    except BaseException as error:
        _restore(out, work)
        if isinstance(error, KeyboardInterrupt):
            error.add_note(f"Give the same command again to resume {out}")
        else:
            has_begun = (work / OWN).exists() and any((out / product).exists() for product in products)
            can_clean_up = not has_begun and {path.name for path in work.iterdir()} <= {LOCK, OWN}
        raise
    finally:
        lock.release()
        if can_clean_up:
            shutil.rmtree(work, ignore_errors=True)
            if is_new and not any(out.iterdir()):
                out.rmdir()


def _prepare(out: Path, work: Path, products: Sequence[str], overwrite: bool) -> None:
    _restore(out, work)
    for product in products:
        for draft in out.glob(f".{product}.draft-*"):
            _remove(draft)
    found = [product for product in products if (out / product).exists()]
    # A resumed run may replace the files that it wrote before, unless it had already finished.
    if not found or ((work / OWN).exists() and products[-1] not in found):
        (work / OWN).touch()
        return
    (work / OWN).unlink(missing_ok=True)
    if not overwrite:
        raise Occupied(f"{out} already holds {found[-1]}. Choose another out=, or add overwrite=true.")
    copies = work / "copies"
    _remove(copies)
    copies.mkdir()
    for product in found:
        (shutil.copytree if (out / product).is_dir() else shutil.copy2)(out / product, copies / product)
    (copies / ABSENT).write_text("\n".join(product for product in products if product not in found))
    copies.rename(work / PREVIOUS)


def _restore(out: Path, work: Path) -> None:
    """Put the backups back. It only renames, so it works on a full disk and can be repeated after a kill."""
    previous = work / PREVIOUS
    _remove(work / "copies")
    if not previous.exists():
        return
    for product in (previous / ABSENT).read_text().splitlines():
        _discard(out / product, work)
    for copy in sorted(previous.glob("[!.]*")):
        if (out / copy.name).is_dir():
            _discard(out / copy.name, work)
        copy.replace(out / copy.name)
    _discard(previous, work)


def _discard(path: Path, work: Path) -> None:
    """Remove a file or folder so that a kill leaves all of it or none."""
    if path.exists():
        _remove(work / "discarded")
        _remove(path.rename(work / "discarded"))


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
