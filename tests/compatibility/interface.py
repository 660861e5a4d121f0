"""The public names, signatures and configuration keys of whichever fsreg is imported."""

import dataclasses
import importlib
import inspect

import yaml

from fsreg import registry
from tests.compatibility.runs import ANY, command

MODULES = ("fsreg", "fsreg.functional", "fsreg.plugins", "fsreg.testing")
VERBS = ("train", "predict", "compare", "explain", "export", "prune", "distil")


def signature(function):
    """Each parameter as `name` or `name=default`, with `*` in front where it can only be given by keyword."""
    described = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name.startswith("_") or parameter.kind in (
            parameter.VAR_KEYWORD,
            parameter.VAR_POSITIONAL,
        ):
            continue
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        described.append("*" * (parameter.kind is parameter.KEYWORD_ONLY) + parameter.name + default)
    return described


def signatures(documented):
    """By full name. The members of a class count as public if their names are in `documented`."""
    found = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}:{name}"
            is_class = inspect.isclass(value) and not issubclass(value, Exception)
            found[path] = signature(value) if is_class or inspect.isfunction(value) else None
            for member in members(value) & documented if is_class else ():
                method = getattr(value, member, None)
                found[f"{path}.{member}"] = (
                    signature(method) if inspect.isroutine(method) and callable(method) else None
                )
    return dict(sorted(found.items()))


def members(kind):
    """Those that fsreg defines, and not PyTorch or scikit-learn."""
    own = {name for base in kind.__mro__ if base.__module__.startswith("fsreg") for name in vars(base)}
    fields = {field.name for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else set()
    return {name for name in own | fields if not name.startswith(("_", "set_"))}


def configuration():
    """The keys of each verb and of each built-in component, with their defaults."""
    verbs = {verb: yaml.safe_load(command(f"{verb} --cfg job")) | {"out": ANY} for verb in VERBS}
    return verbs | {
        f"{kind}={name}": config().to_dict()
        for kind in ("data", "side", "similarity", "model", "reg")
        for name, config in registry.registered(kind).items()
        if not config.is_plugin()
    }
