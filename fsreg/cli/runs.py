"""Options shared by the verbs that start from a finished run."""

import dataclasses
from dataclasses import dataclass
from typing import Any, TypeVar

from hydra.core.hydra_config import HydraConfig

from fsreg import registry
from fsreg.data.configs import DataConfig
from fsreg.errors import FsregError
from fsreg.inference.model import SavedModel
from fsreg.inference.storage import load
from fsreg.registry import Options


@dataclass
class RunOptions(Options):
    """The keys that these verbs share, beside `out` and `data`."""

    run: str = ""
    overwrite: bool = False

    def model(self) -> SavedModel:
        return load(self.run)


@dataclass
class ScoringOptions(RunOptions):
    """The keys of the verbs that score new rows."""

    allow_missing: bool = False
    threshold: float | None = None

    def __post_init__(self) -> None:
        self.require("threshold", self.threshold is None or 0 < self.threshold < 1, "between 0 and 1")

    def model(self) -> SavedModel:
        model = super().model()
        return dataclasses.replace(model, task=model.task.with_threshold(self.threshold))


Keys = TypeVar("Keys", bound=RunOptions)


def model_and_file(
    kind: type[Keys], config: dict[str, Any], need: str
) -> tuple[Keys, SavedModel, DataConfig]:
    """A verb's options, its model, and how to read its file. `need` says what the file is for."""
    given = config.pop("data", None)
    options = kind.from_dict(config)
    if not (given or {}).get("path"):
        raise FsregError(f"{need}: add data.path=FILE.")
    model = options.model()
    return options, model, data_config(model.data, given)


def data_config(saved: DataConfig | None, given: dict[str, Any] | None) -> DataConfig:
    """Return the run's saved `data` options, updated with those on the command line."""
    given = given or {}
    name = given.get("name", saved and saved.name)
    if name is None:
        raise FsregError("The model does not say how its files are read. Add data=table, or another kind.")
    defaults = registry.create("data", {"name": name}).to_dict()
    kept = saved.to_dict() if saved else {}
    if kept.get("name") != name:
        kept = {key: kept[key] for key in ("label_type", "no_label") if key in kept and key in defaults}
    # `data=KIND` brings all the defaults of that kind. They replace saved options only if the user typed them.
    words = HydraConfig.get().overrides.task if HydraConfig.initialized() else []
    typed = {word.lstrip("+").partition("=")[0] for word in words}
    changes = {
        key: value
        for key, value in given.items()
        if "name" not in given or f"data.{key}" in typed or defaults.get(key, ...) != value
    }
    return registry.create("data", kept | changes | {"name": name})
