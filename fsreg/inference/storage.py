"""The saved model on disk: `model/model.json` and `model/tensors.safetensors` in a run's folder."""

import hashlib
import json
import os
import shutil
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from fsreg import registry
from fsreg.data.fingerprints import Fingerprints
from fsreg.data.preprocessing.drift import Reference
from fsreg.data.preprocessing.featurisers import featuriser_from_dict
from fsreg.data.preprocessing.pipeline import Preprocessing
from fsreg.errors import FsregError, FsregWarning
from fsreg.inference.conformal import Conformal
from fsreg.inference.model import SavedModel
from fsreg.tasks.base import Task

# The newest format. A model is saved in the oldest one from which every fsreg that reads it predicts rightly.
FORMAT_VERSION = 2
_IN_FORMAT_1 = ("classification", "regression")
FOLDER, DESCRIPTION, TENSORS = "model", "model.json", "tensors.safetensors"
# A folder cannot be replaced in one rename, as a file can. The old model has this name between the two.
REPLACED = f".{FOLDER}.replaced"


def save(model: SavedModel, run: str | os.PathLike[str], overwrite: bool = False) -> Path:
    """Write the model into the folder `run`. If that fails, any model that was there is kept."""
    folder, replaced = Path(run, FOLDER), Path(run, REPLACED)
    if replaced.exists() and not folder.exists():
        replaced.rename(folder)
    if folder.exists() and not overwrite:
        raise FsregError(f"{folder} exists. Choose another folder or, to replace it, ask to overwrite.")
    if folder.exists() and (
        folder.is_file() or {p.name for p in folder.glob("[!.]*")} - {DESCRIPTION, TENSORS}
    ):
        raise FsregError(
            f"{folder} holds more than a saved model, and is not replaced. Move it, or save elsewhere."
        )
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=run, prefix=f".{FOLDER}.draft-") as scratch:
        draft = Path(scratch, FOLDER)
        draft.mkdir()
        for name, content in _encode(model).items():
            with (draft / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        shutil.rmtree(replaced, ignore_errors=True)
        try:
            if folder.exists():
                folder.rename(replaced)
            draft.rename(folder)
        finally:
            if replaced.exists():
                replaced.rename(Path(scratch, "old") if folder.exists() else folder)
    return folder


def load(run: str | os.PathLike[str]) -> SavedModel:
    """Open a saved model. It needs none of the training files, and no pickle is loaded.

    Parameters
    ----------
    run : str or path
        The folder of a finished run, or the folder given to an estimator's `save`.

    Returns
    -------
    SavedModel
        Its `predict` and `predict_proba` take rows in the form that was used for training.

    Raises
    ------
    FsregError
        If the folder holds no model, or the model is damaged or needs a newer fsreg or a missing plugin.

    Examples
    --------
    >>> import tempfile, fsreg
    >>> X, y = [[x, x % 3] for x in range(20)], ["low"] * 10 + ["high"] * 10
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = fsreg.FSRegClassifier(model="linear", reg="l2").fit(X, y).save(folder)
    ...     fsreg.load(folder).predict([[1, 1], [18, 0]]).tolist()
    ['low', 'high']
    """
    folder = _folder_in(Path(run))
    try:
        description = json.loads((folder / DESCRIPTION).read_bytes())
        if description["format_version"] > FORMAT_VERSION:
            found = f"format {description['format_version']}, and this fsreg reads up to {FORMAT_VERSION}"
            raise FsregError(f"The model in {run} is newer than this program: it has {found}. Upgrade fsreg.")
        tensors = (folder / TENSORS).read_bytes()
        if description.pop("sha256") != _digest(description, tensors):
            raise ValueError("its checksum does not match")
        return _decode(description, safetensors.numpy.load(tensors))
    except FsregError:
        raise
    except (ValueError, KeyError, TypeError, FileNotFoundError, safetensors.SafetensorError) as error:
        reason = f"{Path(error.filename).name} is missing" if isinstance(error, FileNotFoundError) else error
        raise FsregError(
            f"The model in {run} is damaged ({reason}). Restore it, or train it again."
        ) from None


def _folder_in(run: Path) -> Path:
    for folder in (run / FOLDER, run / REPLACED, run):
        if (folder / DESCRIPTION).is_file() or (folder / TENSORS).is_file():
            return folder
    if not run.exists():
        raise FsregError(f"There is no folder {run}. Name the folder of a finished run.")
    if inner := sorted(run.glob(f"*/{FOLDER}/{DESCRIPTION}")):
        raise FsregError(
            f"{run} is not a run, but holds {len(inner)}. Name one, such as {inner[0].parents[1]}"
        )
    raise FsregError(f"{run} holds no saved model. Name the folder of a finished run.")


def _digest(description: dict[str, Any], tensors: bytes) -> str:
    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    digest.update(tensors)
    return digest.hexdigest()


def _encode(model: SavedModel) -> dict[str, bytes]:
    description: dict[str, Any] = {
        "format_version": max(
            *(part.format_version for part in (model.featuriser, model.preprocessing, model.task)),
            _format_of(model),
        ),
        "model": model.config.to_dict(),
        "target": model.task.to_dict(),
        **_task_entry(model.task),
        "data": model.data and model.data.to_dict(),
        "settings": model.settings,
        "reference": None,
    }
    groups = {"weights": model.weights}
    description["preprocessing"], groups["preprocessing"] = model.preprocessing.to_state()
    if model.reference:
        description["reference"], groups["reference"] = model.reference.to_state()
    if model.fingerprints:
        description["fingerprints"], groups["fingerprints"] = model.fingerprints.to_state()
    if model.conformal:
        description["conformal"], groups["conformal"] = model.conformal.to_state()
    if model.empty_scores is not None:
        groups["empty"] = {"scores": model.empty_scores}
    description["features"] = model.featuriser.to_dict()
    # safetensors writes an array's memory as it is laid out, so a transposed view would come back scrambled.
    flat = {
        f"{group}/{name}": np.asarray(array, order="C")
        for group in groups
        for name, array in groups[group].items()
    }
    tensors = safetensors.numpy.save(flat)
    # The record of the settings may hold objects, such as Lightning's callbacks.
    description = json.loads(json.dumps(description, default=repr))
    description["sha256"] = _digest(description, tensors)
    return {TENSORS: tensors, DESCRIPTION: json.dumps(description, indent=1).encode()}


def _format_of(model: SavedModel) -> int:
    """The format that the weights need. Format 1 has no sums of trees, and no scores for empty documents."""
    if model.empty_scores is not None:
        return 2
    return 2 if np.count_nonzero(model.weights.get("nodes", np.ones(0)) == 0) > 1 else 1


def _task_entry(task: Task) -> dict[str, Any]:
    return {} if task.name in _IN_FORMAT_1 else {"task": task.config.to_dict()}


def _task(description: dict[str, Any]) -> Task:
    # Format 1 does not name its task.
    named = description.get("task") or {"name": _IN_FORMAT_1[description["target"]["labels"] is None]}
    return registry.create("task", named).build().restored(description["target"])


def _component(kind: str, stored: dict[str, Any]) -> Any:
    """Rebuild a component. An unknown built-in option is dropped: prediction needs none within one format."""
    config = registry.registered(kind)[stored["name"]]
    unknown = stored.keys() - {"name", "plugin", *config.__dataclass_fields__}
    if unknown and config.is_plugin():
        raise FsregError(
            f"The model has the option {kind}.{min(unknown)}, which this version of {config.origin()} lacks. "
            "Install the version that trained it."
        )
    return registry.create(kind, {key: value for key, value in stored.items() if key not in unknown})


def _decode(description: dict[str, Any], tensors: dict[str, np.ndarray]) -> SavedModel:
    def group(name: str) -> dict[str, np.ndarray]:
        return {key.partition("/")[2]: array for key, array in tensors.items() if key.startswith(f"{name}/")}

    model, data, reference = description["model"], description["data"], description["reference"]
    prints, conformal = description.get("fingerprints"), description.get("conformal")
    if model["name"] not in registry.registered("model"):
        raise FsregError(registry.missing("model", model["name"], model.get("plugin", registry.CORE)))
    if data and data["name"] not in registry.registered("data"):
        why = registry.missing("data", data["name"], data.get("plugin", registry.CORE))
        warnings.warn(f"The model cannot read files as it did in training: {why}", FsregWarning, stacklevel=3)
        data = None
    return SavedModel(
        featuriser=featuriser_from_dict(description["features"]),
        preprocessing=Preprocessing.from_state(description["preprocessing"], group("preprocessing")),
        config=_component("model", model),
        weights=group("weights"),
        task=_task(description),
        data=_component("data", data) if data else None,
        reference=None if reference is None else Reference.from_state(reference, group("reference")),
        settings=description["settings"],
        fingerprints=prints and Fingerprints.from_state(prints, group("fingerprints")),
        empty_scores=group("empty").get("scores"),
        conformal=conformal and Conformal.from_state(conformal, group("conformal")),
    )
