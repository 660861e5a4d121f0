"""Hydra's groups, made from the registries so that the dataclasses stay the one home of every default."""

from pathlib import Path

from hydra.core.config_store import ConfigStore

from fsreg.cli.messages import notes_shown
from fsreg.registry import AUTO, KINDS, NameClash, registered
from fsreg.settings import Settings

_PACKAGE = Path(__file__).parents[1]
# Inside the package once installed, and beside it in a clone.
CONF = next(folder for folder in (_PACKAGE / "conf", _PACKAGE.parent / "conf") if folder.is_dir())


def store() -> None:
    with notes_shown():
        components = [config for kind in KINDS for config in registered(kind).values()]
    configs = ConfigStore.instance()
    configs.store("settings", {key: value for key, value in Settings().to_dict().items() if key not in KINDS})
    configs.store(AUTO, {"name": AUTO}, group="model")
    configs.store(AUTO, {"name": AUTO, "strength": AUTO}, group="reg")
    for config in components:
        # Hydra would take the file, without a word.
        if (CONF / config.key / f"{config.name}.yaml").exists():
            raise NameClash(
                f"Both fsreg (conf/{config.key}/{config.name}.yaml) and {config.origin()} define "
                f"{config.key}={config.name}. Uninstall or rename one."
            )
        configs.store(config.name, config().to_dict(), group=config.key, provider=config.origin())
