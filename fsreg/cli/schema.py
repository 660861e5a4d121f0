"""Hydra's groups, made from the registries so that the dataclasses stay the one home of every default."""

from hydra.core.config_store import ConfigStore

from fsreg.registry import AUTO, KINDS, registered
from fsreg.settings import Settings


def store() -> None:
    configs = ConfigStore.instance()
    configs.store("settings", {key: value for key, value in Settings().to_dict().items() if key not in KINDS})
    configs.store(AUTO, {"name": AUTO}, group="model")
    configs.store(AUTO, {"name": AUTO, "strength": AUTO}, group="reg")
    for kind in KINDS:
        for name, config in registered(kind).items():
            configs.store(name, config().to_dict(), group=kind, provider=config.origin())
