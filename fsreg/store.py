"""Keep arrays on disk under a digest of their inputs, so that they are not computed twice."""

import contextlib
import dataclasses
import functools
import hashlib
import json
import logging
import os
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import platformdirs
from scipy import sparse

from fsreg.atomic import atomic_path

log = logging.getLogger(__name__)

CACHE_BYTES = 2 << 30
_NOTES = "notes.json"


def digest(*parts: object) -> str:
    """Hash arrays, sparse matrices and plain values, nested in tuples, lists, dicts or dataclasses.

    Any other object is hashed by its `repr`. `joblib.hash` would not do: its result also depends on an
    array's memory layout, on flags that SciPy sets lazily, and on whether equal parts are one object.

    >>> digest(np.eye(2), "knn") == digest(np.eye(2, order="F"), "knn") != digest(np.eye(3), "knn")
    True
    """
    total = hashlib.sha256()
    for chunk in _chunks(parts):
        total.update(chunk)
    return total.hexdigest()[:32]


def _chunks(value: Any) -> Iterator[Any]:
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield f"{value.dtype.str}{value.shape}".encode()
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8)
    elif isinstance(value, np.ndarray):
        yield from _chunks(value.tolist())
    elif sparse.issparse(value):
        rows = value.tocsr()
        yield from _chunks((rows.shape, rows.data, rows.indices, rows.indptr))
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        yield from _chunks((type(value).__qualname__, fields))
    elif isinstance(value, Mapping):
        yield from _chunks(sorted(value.items(), key=lambda item: repr(item[0])))
    elif isinstance(value, tuple | list):
        yield b"("
        for item in value:
            yield from _chunks(item)
        yield b")"
    else:
        yield f"{value!r},".encode()


def file_digest(path: Path) -> str | None:
    """Hash a file, or a folder without its hidden files. Return None if it cannot be read."""
    try:
        if path.is_dir():
            inside = [(entry.name, file_digest(entry)) for entry in sorted(path.glob("[!.]*"))]
            return hashlib.sha256(json.dumps(inside).encode()).hexdigest()
        status = path.stat()
        version = status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return _hash_file(path.absolute(), version) if path.is_file() else None
    except (OSError, ValueError):
        return None


@functools.lru_cache(maxsize=256)
def _hash_file(path: Path, version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Entry(NamedTuple):
    arrays: dict[str, np.ndarray]
    #: Anything that JSON can hold.
    notes: Any


@dataclasses.dataclass(frozen=True)
class ArrayStore:
    """A folder of `.npz` files. A damaged or unwritable entry costs time, but is never an error."""

    folder: Path
    #: Above this size, the least recently used entries are removed. None keeps them all.
    max_bytes: int | None = None

    def names(self, prefix: str = "") -> list[str]:
        return sorted(path.stem for path in self.folder.glob(f"{prefix}*.npz"))

    def load(self, name: str, notes_only: bool = False) -> Entry | None:
        """Return the entry, or None if it is missing or damaged."""
        path = self.folder / f"{name}.npz"
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                keys = [] if notes_only else [key for key in archive.files if key != _NOTES]
                entry = Entry({key: archive[key] for key in keys}, json.loads(bytes(archive[_NOTES])))
        except FileNotFoundError:
            return None
        except Exception as error:  # zipfile, tokenize and NumPy each have their own errors for damage.
            log.debug("Removing the damaged file %s: %s", path, error)
            self.remove(name)
            return None
        with contextlib.suppress(OSError):
            os.utime(path)
        return entry

    def save(self, name: str, arrays: Mapping[str, np.ndarray], notes: Any = None) -> None:
        if self.max_bytes and sum(array.nbytes for array in arrays.values()) > self.max_bytes // 4:
            return
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with atomic_path(self.folder / f"{name}.npz") as draft:
                with draft.open("wb") as file:
                    np.savez(file, **arrays)  # type: ignore[arg-type]
                with zipfile.ZipFile(draft, "a") as archive:
                    archive.writestr(_NOTES, json.dumps(notes, default=float))
            if self.max_bytes:
                self._shrink_to(self.max_bytes)
        except OSError as error:
            log.info(
                "Nothing can be kept in %s (%s), so it will be computed again.", self.folder, error.strerror
            )

    def remove(self, name: str) -> None:
        with contextlib.suppress(OSError):
            (self.folder / f"{name}.npz").unlink()

    def _shrink_to(self, max_bytes: int) -> None:
        """Remove the least recently used files, including the drafts that killed runs left behind."""
        files = []
        for path in self.folder.iterdir():
            with contextlib.suppress(FileNotFoundError):
                status = path.stat()
                files.append((status.st_mtime_ns, status.st_size, path))
        total = 0
        for _, size, path in sorted(files, reverse=True):
            total += size
            if total > max_bytes:
                path.unlink(missing_ok=True)


def user_cache() -> ArrayStore | None:
    """The store that all of a user's runs share: under FSREG_CACHE, or else in the user's cache folder."""
    try:
        root = Path(os.environ.get("FSREG_CACHE") or platformdirs.user_cache_dir("fsreg")).expanduser()
    except RuntimeError:
        log.info("Nothing is cached, because there is no home folder. Set FSREG_CACHE to a folder.")
        return None
    # A subfolder, so that shrinking the store can never remove the user's own files.
    return ArrayStore(root / "fsreg-arrays-1", CACHE_BYTES)
