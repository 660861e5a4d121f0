"""From a run's `config.yaml` back to a command that trains in the same way."""

import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from typing import Any

from fsreg import registry
from fsreg.registry import AUTO
from fsreg.settings import DEFAULT_COMPONENTS, Settings


def training_words(config: dict[str, Any]) -> list[str]:
    """The keys of `Settings.to_dict` that are not at their defaults, as they are typed.

    >>> training_words(Settings.from_options({"model": "mlp", "model.hidden": [8], "seed": 1}).to_dict())
    ['model=mlp', 'model.hidden=[8]', 'seed=1']
    """
    components = [word for kind in DEFAULT_COMPONENTS for word in _component(kind, kind, config[kind])]
    plain = {key: value for key, value in config.items() if key not in DEFAULT_COMPONENTS}
    return [*components, *_changed("", plain, Settings.from_dict({}).to_dict())]


def command_line(words: list[str]) -> str:
    """With the quotes that this system's shell needs."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _component(kind: str, key: str, options: dict[str, Any]) -> Iterator[str]:
    name = options["name"]
    if key != kind or name != DEFAULT_COMPONENTS[kind]:
        yield f"{key}={name}"
    if name != AUTO:
        own = {option: value for option, value in options.items() if option not in ("also", "plugin")}
        yield from _changed(f"{key}.", own, registry.registered(kind)[name]().to_dict())
    if options.get("also"):
        yield from _component(kind, f"{key}.also", options["also"])


def _changed(prefix: str, values: dict[str, Any], defaults: dict[str, Any]) -> Iterator[str]:
    for key, value in values.items():
        if isinstance(value, dict) and key != "class_weight":
            yield from _changed(f"{prefix}{key}.", value, defaults.get(key) or {})
        elif key not in defaults or value != defaults[key]:
            yield f"{prefix}{key}={typed(value)}"


def typed(value: Any, is_inside: bool = False) -> str:
    """A value as the command line takes it.

    >>> typed(["age (y)", "a,b"]), typed({"no": 2}), typed(True)
    ('["age (y)","a,b"]', '{no:2}', 'true')
    """
    if isinstance(value, list | tuple):
        return f"[{','.join(typed(item, True) for item in value)}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{typed(str(key), True)}:{item}' for key, item in value.items())}}}"
    if not isinstance(value, str):
        return json.dumps(value)
    mark = "'" if '"' in value else '"'
    is_plain = re.fullmatch(r"[\w./\\:-]+", value) if is_inside else not value.startswith(("[", "'", '"'))
    return value if is_plain else f"{mark}{value}{mark}"
