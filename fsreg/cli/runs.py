"""For the verbs that start from a finished run: its model, and rows to go with it."""

from dataclasses import dataclass
from typing import Any

from fsreg import registry
from fsreg.data.configs import DataConfig
from fsreg.registry import Options


@dataclass
class RunOptions(Options):
    """The keys that these verbs share, beside `out` and `data`."""

    run: str = ""
    overwrite: bool = False


def data_config(saved: DataConfig, given: dict[str, Any] | None) -> DataConfig:
    """A run's own way of reading, changed by the `data` keys on the command line."""
    given = given or {}
    if given.get("name", saved.name) != saved.name:
        return registry.create("data", given)
    # Naming the kind again brings all its defaults along, and those are no changes.
    defaults = type(saved)().to_dict() if "name" in given else {}
    changes = {key: value for key, value in given.items() if key not in defaults or defaults[key] != value}
    return registry.create("data", saved.to_dict() | changes)
