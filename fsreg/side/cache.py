"""Arrays kept on disk between runs. Whatever goes wrong here costs time and nothing else."""

import contextlib
import hashlib
import logging
import os
import uuid
from pathlib import Path

import numpy as np
import platformdirs

log = logging.getLogger(__name__)

MAX_BYTES = 2 << 30


def folder() -> Path:
    # A folder of its own, so that eviction cannot reach the user's files wherever FSREG_CACHE points.
    root = os.environ.get("FSREG_CACHE") or platformdirs.user_cache_dir("fsreg")
    return Path(root).expanduser() / "fsreg-arrays-1"


def digest(*parts: object) -> str:
    """A name for this content: arrays by their bytes, anything else by its `repr`."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            total.update(repr((part.dtype.str, part.shape)).encode())
            total.update(np.ascontiguousarray(part).data)
        else:
            total.update(repr(part).encode())
    return total.hexdigest()[:32]


def entries(prefix: str) -> list[str]:
    try:
        return sorted(path.stem for path in folder().glob(f"{prefix}*.npz"))
    except OSError:
        return []


def load(entry: str, *keys: str) -> list[np.ndarray] | None:
    """The named arrays of an entry, or None where it is missing or damaged."""
    path = folder() / f"{entry}.npz"
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            arrays = [archive[key] for key in keys]
    except FileNotFoundError:
        return None
    except Exception as error:  # Damage surfaces from zipfile, zlib, tokenize and numpy alike.
        log.debug("Dropping the cache entry %s: %s", path, error)
        remove(entry)
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return arrays


def remove(entry: str) -> None:
    with contextlib.suppress(OSError):
        (folder() / f"{entry}.npz").unlink()


def save(entry: str, **arrays: np.ndarray) -> None:
    if sum(array.nbytes for array in arrays.values()) > MAX_BYTES // 4:
        return
    draft = folder() / f"{uuid.uuid4().hex}.draft"
    try:
        draft.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
        draft.replace(draft.with_name(f"{entry}.npz"))
        _evict()
    except OSError as error:
        log.info("Nothing is cached in %s (%s). FSREG_CACHE names another folder.", folder(), error.strerror)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _evict() -> None:
    """Remove the entries unused for longest, and with them the drafts of killed runs."""
    found = []
    for path in folder().iterdir():
        with contextlib.suppress(FileNotFoundError):
            status = path.stat()
            found.append((status.st_mtime_ns, status.st_size, path))
    total = 0
    for _, size, path in sorted(found, reverse=True):
        total += size
        if total > MAX_BYTES:
            path.unlink(missing_ok=True)
