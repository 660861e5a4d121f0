"""Options shared by the verbs that start from a finished run."""

from dataclasses import dataclass
from typing import Any

from hydra.core.hydra_config import HydraConfig

from fsreg import registry
from fsreg.data.configs import DataConfig
from fsreg.errors import FsregError
from fsreg.registry import Options


@dataclass
class RunOptions(Options):
    """The keys that these verbs share, beside `out` and `data`."""

    run: str = ""
    overwrite: bool = False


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
