"""What the registered components offer to `auto`. A fault in a plugin that the user did not name is only a warning."""

import warnings
from collections.abc import Callable
from typing import Any

from fsreg.errors import FsregWarning
from fsreg.registry import Component, registered
from fsreg.settings import Settings
from fsreg.training.problem import Spec


def offered(kind: str, ask: Callable[[Any], list[Any]]) -> list[Any]:
    """What the components of one kind put forward for `auto`. A plugin's fault here stops nothing."""
    found = []
    for config in registered(kind).values():
        try:
            offer = list(ask(config))
            if offer and config.is_plugin():
                config.resolve(config.implementation)
            found += offer
        except Exception as error:
            if not config.is_plugin():
                raise
            warn_left_out(config, error.__cause__ or error)
    return found


def warn_left_out(config: type[Component], cause: BaseException) -> None:
    message = (
        f"{config.key}=auto leaves out {config.name}, since the plugin {config.origin()} fails ({cause!r})."
    )
    warnings.warn(message, FsregWarning, stacklevel=1)


def unnamed_plugins(spec: Spec, settings: Settings) -> list[type[Component]]:
    """The plugins' components that `auto` put into this candidate."""
    parts: list[Component] = [spec.model, spec.reg]
    return [type(part) for part in parts if part.is_plugin() and getattr(settings, part.key) is None]
