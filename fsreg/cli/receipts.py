"""The record that a finished run of a sweep leaves in its folder, so that a later sweep can skip it."""

import contextlib
import hashlib
import importlib.metadata
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from fsreg.cli.folders import INCIDENTAL
from fsreg.data.configs import PreprocessConfig
from fsreg.data.reading.files import on_disk
from fsreg.registry import KINDS, registered
from fsreg.reports.files import write_json
from fsreg.store import file_digest

RECEIPT = ".sweep.json"


def fingerprint(verb: str, config: dict[str, Any]) -> str:
    """Hash the settings, the versions of fsreg and its plugins, and the content of every input file."""
    settings = {key: value for key, value in config.items() if key not in INCIDENTAL}
    components = [component for kind in KINDS for component in registered(kind).values()]
    versions = sorted({(name, _version(name)) for name in {component.origin() for component in components}})
    keys = {key for owner in (*components, PreprocessConfig) for key in getattr(owner, "paths", ())}
    files = [file_digest(path) for path in _inputs(settings, keys)]
    return hashlib.sha256(json.dumps([verb, settings, versions, files]).encode()).hexdigest()


def earlier_settings(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Drop the keys that the run in `folder` did not have, because fsreg gained them later."""

    def restricted(values: Any, known: Any) -> Any:
        if not (isinstance(values, dict) and isinstance(known, dict)):
            return values
        return {key: restricted(value, known[key]) for key, value in values.items() if key in known}

    try:
        return restricted(config, yaml.safe_load((folder / "config.yaml").read_bytes()))
    except (OSError, yaml.YAMLError):
        return config


def write(folder: Path, fingerprint: str, figures: dict[str, Any]) -> None:
    products = {path.name: file_digest(path) for path in sorted(folder.glob("[!.]*"))}
    write_json(folder / RECEIPT, {"fingerprint": fingerprint, "products": products, "figures": figures})


def find(folder: Path, fingerprint: str) -> tuple[Path, dict[str, Any]] | None:
    """Return the folder and figures of a run with this fingerprint whose files are unchanged.

    It may be beside `folder` under another name, since names depend on the keys that a sweep varies.
    """
    for file in [folder / RECEIPT, *sorted(folder.parent.glob(f"*/{RECEIPT}"))]:
        with contextlib.suppress(OSError, ValueError, KeyError):
            receipt = json.loads(file.read_bytes())
            if receipt["fingerprint"] == fingerprint and all(
                file_digest(file.with_name(name)) == content for name, content in receipt["products"].items()
            ):
                return file.parent, dict(receipt["figures"])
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
            yield from (on_disk(name) for name in names if name and isinstance(name, str))


def _inputs_of_run(run: Path, keys: set[str]) -> Iterator[Path]:
    """Yield the model's description, which holds a checksum of its weights, and its training files."""
    from fsreg.inference.storage import DESCRIPTION, FOLDER

    for description in (run / FOLDER / DESCRIPTION, run / DESCRIPTION):
        yield description
        with contextlib.suppress(OSError, ValueError, KeyError):
            yield from _inputs(json.loads(description.read_bytes())["settings"], keys)
