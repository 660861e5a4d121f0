"""The saved model on disk: `model/model.json` and `model/tensors.safetensors` in a run's folder."""

import hashlib
import json
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from fsreg import registry
from fsreg.data.drift import Reference
from fsreg.data.featurisers import featuriser_from_dict
from fsreg.data.preprocessing import Preprocessing
from fsreg.data.target import Target
from fsreg.errors import FsregError
from fsreg.inference.model import SavedModel

FORMAT_VERSION = 1
FOLDER, DESCRIPTION, TENSORS = "model", "model.json", "tensors.safetensors"


def save(model: SavedModel, run: str | os.PathLike[str], overwrite: bool = False) -> Path:
    """Write the model into the folder `run`. It appears whole or not at all."""
    folder = Path(run) / FOLDER
    if folder.exists() and not (overwrite and (folder / DESCRIPTION).is_file()):
        raise FsregError(
            f"{folder} exists. Choose another folder or, to replace a saved model, ask to overwrite."
        )
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=run, prefix=".saving-") as scratch:
        draft = Path(scratch, "new")
        draft.mkdir()
        for name, content in _encode(model).items():
            with (draft / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        draft.rename(folder)
    return folder


def load(run: str | os.PathLike[str]) -> SavedModel:
    """Open the model in a run's folder. It needs no training file, and runs only registered components."""
    folder = Path(run) if Path(run, DESCRIPTION).is_file() else Path(run) / FOLDER
    if not (folder / DESCRIPTION).is_file():
        raise FsregError(f"{run} holds no saved model. Name the folder of a finished run.")
    try:
        description = json.loads((folder / DESCRIPTION).read_bytes())
        if description["format_version"] > FORMAT_VERSION:
            found = f"format {description['format_version']}, and this fsreg reads up to {FORMAT_VERSION}"
            raise FsregError(f"The model in {run} is newer than this program: it has {found}. Upgrade fsreg.")
        tensors = (folder / TENSORS).read_bytes()
        if description.pop("sha256") != _digest(description, tensors):
            raise ValueError("its checksum does not match")
    except FsregError:
        raise
    except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
        raise FsregError(f"The model in {run} is damaged ({error}). Restore it, or train it again.") from None
    return _decode(description, safetensors.numpy.load(tensors))


def _digest(description: dict[str, Any], tensors: bytes) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode() + tensors).hexdigest()


def _encode(model: SavedModel) -> dict[str, bytes]:
    description: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "model": model.config.to_dict(),
        "model_package": model.config.origin(),
        "target": model.target.to_dict(),
        "data": model.data and model.data.to_dict(),
        "settings": model.settings,
        "reference": None,
    }
    groups = {"weights": model.weights}
    description["preprocessing"], groups["preprocessing"] = model.preprocessing.to_state()
    if model.reference:
        description["reference"], groups["reference"] = model.reference.to_state()
    description["features"] = model.featuriser.to_dict()
    # safetensors writes an array's memory as it lies, so a transposed view would come back scrambled.
    flat = {
        f"{group}/{name}": np.asarray(array, order="C")
        for group in groups
        for name, array in groups[group].items()
    }
    tensors = safetensors.numpy.save(flat)
    description = json.loads(json.dumps(description))
    description["sha256"] = _digest(description, tensors)
    return {TENSORS: tensors, DESCRIPTION: json.dumps(description, indent=1).encode()}


def _decode(description: dict[str, Any], tensors: dict[str, np.ndarray]) -> SavedModel:
    def group(name: str) -> dict[str, np.ndarray]:
        return {key.partition("/")[2]: array for key, array in tensors.items() if key.startswith(f"{name}/")}

    model, data, reference = description["model"], description["data"], description["reference"]
    if model["name"] not in registry.registered("model"):
        raise FsregError(
            f"This model is a {model['name']!r}. Install the package {description['model_package']}."
        )
    return SavedModel(
        featuriser=featuriser_from_dict(description["features"]),
        preprocessing=Preprocessing.from_state(description["preprocessing"], group("preprocessing")),
        config=registry.create("model", model),
        weights=group("weights"),
        target=Target.from_dict(description["target"]),
        data=data and registry.create("data", data),
        reference=None if reference is None else Reference.from_state(reference, group("reference")),
        settings=description["settings"],
    )
