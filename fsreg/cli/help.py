"""What `--help` says above the keys. Hydra's own help spends a second on listing its groups."""

import json
from pathlib import Path

import yaml

from fsreg.cli.arguments import DEFAULT_VERB, choices
from fsreg.registry import AUTO, KINDS, Component, registered

FLAGS = {"--help", "-h"}
TEMPLATE = """{header}

Usage: fsreg [VERB] [KEY=VALUE ...] [-m]
Verbs: {verbs}

-m          runs every combination of values, as in: fsreg -m model=mlp,ldkl seed=0,1,2
--cfg job   shows the keys alone; those of a component appear once it is named, as in: fsreg model=mlp --cfg job
--help      works with each verb, and --hydra-help shows Hydra's other flags

== Choices ==
{choices}
{plugins}
== Keys =="""


def introduction(conf: Path, verb: str, verbs: list[str]) -> str:
    primary = yaml.safe_load((conf / f"{verb}.yaml").read_bytes())
    used = {key for entry in primary["defaults"] if isinstance(entry, dict) for key in entry}
    groups = {kind: choices(kind) for kind in KINDS}
    groups |= {
        group.name: sorted(path.stem for path in group.glob("*.yaml")) for group in sorted(conf.glob("*/"))
    }
    lines = [
        f"{group}: {', '.join(names)}"
        for group, names in groups.items()
        if used & {group, f"optional {group}"}
    ]
    if "settings" in primary["defaults"]:
        lines += [f"{kind}: {', '.join([AUTO, *registered(kind)])}" for kind in ("task", "solver")]
    plugins = [
        f"{kind}={name} ({config.origin()}): {config.summary()}\n    {defaults(config) or 'no keys'}\n"
        for kind in KINDS
        for name, config in registered(kind).items()
        if config.is_plugin() and kind in used
    ]
    return TEMPLATE.format(
        header=primary["hydra"]["help"]["header"],
        verbs=", ".join(f"{name} (the default)" if name == DEFAULT_VERB else name for name in verbs),
        choices="\n".join(lines) or "none",
        plugins="".join(["\n== Plugins ==\n", *plugins] if plugins else []),
    )


def defaults(config: type[Component]) -> str:
    """A component's own options, as they are typed."""
    values = {
        key: value for key, value in config().to_dict().items() if key not in ("name", "plugin", "also")
    }
    return " ".join(
        f"{config.path_of(key)}={value if isinstance(value, str) else json.dumps(value, separators=(',', ':'))}"
        for key, value in values.items()
    )
