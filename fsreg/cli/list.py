"""`list`: one line for each component."""

from pathlib import Path
from typing import Any

from fsreg.cli.help import defaults
from fsreg.registry import ALL_KINDS, Options, registered
from fsreg.reports.terminal import console


def run(config: dict[str, Any], out: Path) -> None:
    Options.from_dict(config)
    components = [component for kind in ALL_KINDS for component in registered(kind).values()]
    names = [f"{component.key}={component.name}" for component in components]
    widths = max(map(len, names)), max(len(component.origin()) for component in components)
    for name, component in zip(names, components, strict=True):
        # The manual has the built-in components' keys.
        keys = f"  {defaults(component)}".rstrip() if component.is_plugin() else ""
        console.print(f"{name:{widths[0]}}  {component.origin():{widths[1]}}  {component.summary()}{keys}")
