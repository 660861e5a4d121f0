"""The note that a finished run of a sweep leaves in its folder, by which a later sweep knows it."""

import contextlib
import functools
import hashlib
import importlib.metadata
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fsreg.cli.folders import INCIDENTAL
from fsreg.data.configs import PreprocessConfig
from fsreg.registry import KINDS, registered

RECEIPT = ".sweep.json"


def fingerprint(verb: str, config: dict[str, Any]) -> str:
    """Of the settings, the versions of fsreg and of the plugins at hand, and the content of every input file."""
    settings = {key: value for key, value in config.items() if key not in INCIDENTAL}
    components = [component for kind in KINDS for component in registered(kind).values()]
    versions = sorted({(name, _version(name)) for name in {component.origin() for component in components}})
    keys = {key for owner in (*components, PreprocessConfig) for key in getattr(owner, "paths", ())}
    files = [_content(path) for path in _inputs(settings, keys)]
    return hashlib.sha256(json.dumps([verb, settings, versions, files]).encode()).hexdigest()


def write(folder: Path, fingerprint: str, figures: dict[str, Any]) -> None:
    from fsreg.reports.files import write_json

    products = {path.name: _content(path) for path in sorted(folder.glob("[!.]*"))}
    write_json(folder / RECEIPT, {"fingerprint": fingerprint, "products": products, "figures": figures})


def read(folder: Path, fingerprint: str) -> dict[str, Any] | None:
    """The figures of the run in the folder, if it had this fingerprint and its files are as it left them."""
    with contextlib.suppress(OSError, ValueError, KeyError):
        receipt = json.loads((folder / RECEIPT).read_bytes())
        if receipt["fingerprint"] == fingerprint and all(
            _content(folder / name) == content for name, content in receipt["products"].items()
        ):
            return dict(receipt["figures"])
    return None


def _version(distribution: str) -> str:
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        return importlib.metadata.version(distribution)
    return ""


def _inputs(settings: dict[str, Any], keys: set[str]) -> Iterator[Path]:
    for key, value in settings.items():
        if key == "run":
            yield from _inputs_of_run(Path(str(value)), keys)
        elif isinstance(value, dict):
            yield from _inputs(value, keys)
        # An encoder's `model` is a folder or a name on the hub.
        elif key in keys or key == "model":
            names = value if isinstance(value, list) else [value]
            yield from (Path(os.path.expanduser(name)) for name in names if name and isinstance(name, str))  # noqa: PTH111


def _inputs_of_run(run: Path, keys: set[str]) -> Iterator[Path]:
    """The model's description, which holds a checksum of its weights, and the files that it was trained from."""
    from fsreg.inference.storage import DESCRIPTION, FOLDER

    for description in (run / FOLDER / DESCRIPTION, run / DESCRIPTION):
        yield description
        with contextlib.suppress(OSError, ValueError, KeyError):
            yield from _inputs(json.loads(description.read_bytes())["settings"], keys)


def _content(path: Path) -> str | None:
    """None for what cannot be read, which the run itself will report."""
    try:
        if path.is_dir():
            inside = [(entry.name, _content(entry)) for entry in sorted(path.glob("[!.]*"))]
            return hashlib.sha256(json.dumps(inside).encode()).hexdigest()
        status = path.stat()
        return _file_content(path.absolute(), status.st_size, status.st_ctime_ns) if path.is_file() else None
    except (OSError, ValueError):
        return None


@functools.lru_cache(maxsize=256)
def _file_content(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
