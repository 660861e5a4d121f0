"""Where a run's results go, and the guard that keeps it from replacing another's."""

import contextlib
import hashlib
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode

from fsreg.errors import FsregError

# Present from a run's start until it has finished, with whatever lets it resume.
UNFINISHED = "unfinished"
LONGEST_NAME = 150


def folder_of_job(out: str | None) -> Path:
    """`out` itself or, in a sweep, a folder in it that is named by the job's overrides."""
    if not out:
        raise FsregError("out must name a folder.")
    hydra = HydraConfig.get()
    return Path(out, job_name(hydra.overrides.task)) if hydra.mode == RunMode.MULTIRUN else Path(out)


def job_name(overrides: Sequence[str]) -> str:
    """A folder's name. Where it cannot hold the overrides whole, a digest of them keeps it apart from others.

    >>> job_name(["reg=l2", "++model.depth=2", "++out='a/b'"])
    'model.depth=2,reg=l2'
    """
    pairs = sorted(override.lstrip("+").replace("'", "").partition("=")[::2] for override in overrides)
    pairs = [(key, value) for key, value in pairs if key not in ("out", "overwrite")]
    whole = ",".join(f"{key}={value}" for key, value in pairs) or "defaults"
    name = ",".join(f"{key}={Path(value).name}" for key, value in pairs) or whole
    name = re.sub(r"[^\w.,=@+\[\]-]", "_", name).encode()[:LONGEST_NAME].decode(errors="ignore")
    return name if name == whole else f"{name}~{hashlib.sha256(whole.encode()).hexdigest()[:8]}"


@contextlib.contextmanager
def claimed(out: Path, products: Sequence[str], overwrite: bool) -> Iterator[Path]:
    """Hold the folder for one run that writes `products`, the last of them last. Yields the folder to resume from."""
    from filelock import FileLock, Timeout

    work = out / f".{UNFINISHED}-{Path(products[-1]).stem}"
    # What an interrupted run left is its own to replace, unless it had got as far as finishing.
    for product in products[-1:] if work.exists() else products:
        if (out / product).exists() and not overwrite:
            raise FsregError(f"{out} already holds {product}. Choose another out=, or add overwrite=true.")
    is_new = not out.exists()
    work.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(work / "lock", timeout=0):
            yield work
    except Timeout:
        raise FsregError(f"Another run is writing to {out}. Wait for it, or choose another out=.") from None
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(f"To go on from here, give the same command with out={out}")
        raise
    except FsregError:
        shutil.rmtree(work)
        if is_new and not any(out.iterdir()):
            out.rmdir()
        raise
    shutil.rmtree(work)
