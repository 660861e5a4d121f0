"""The registries of components, and the typed options that every component is made of.

A component is a dataclass of options that names its implementation, so listing and configuring
components imports neither torch nor any other heavy library. Plugins are found at the first look into a
registry, in whichever process that is.
"""

import dataclasses
import importlib
import importlib.metadata
import itertools
import json
import pkgutil
import re
import threading
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from fsreg.errors import FsregError, FsregWarning, first_line, suggest

AUTO = "auto"
CORE, ENTRY_POINTS = "fsreg", "fsreg.plugins"

# The kinds of component that have options, each with the module that registers the built-in ones.
KINDS = {
    "data": "fsreg.data.configs",
    "side": "fsreg.side.configs",
    "similarity": "fsreg.priors.similarities.configs",
    "model": "fsreg.models.configs",
    "reg": "fsreg.regularisers.configs",
}
# Tasks and solvers have no options, so a run gives only their names.
ALL_KINDS = KINDS | {"task": "fsreg.tasks.configs", "solver": "fsreg.training.solvers.configs"}


@dataclass
class Options:
    """Typed options that live under one key of the configuration. Check them in `__post_init__`."""

    key: ClassVar[str] = ""

    def __post_init__(self) -> None:
        """Refuse values that have the right type and still cannot work."""

    @classmethod
    def path_of(cls, option: str) -> str:
        return f"{cls.key}.{option}" if cls.key else option

    def require(self, option: str, holds: bool, wanted: str) -> None:
        if not holds:
            raise FsregError(f"{self.path_of(option)}={getattr(self, option)} must be {wanted}.")

    def require_one_of(self, option: str, *choices: str) -> None:
        self.require(option, getattr(self, option) in choices, f"one of {', '.join(choices)}")

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Convert plain values to the declared types, refusing keys that nothing reads."""
        known = [option.name for option in dataclasses.fields(cls)]
        schema = OmegaConf.structured(cls) if values else OmegaConf.create()
        for option, value in values.items():
            if option not in known:
                raise FsregError(f"Unknown key {cls.path_of(option)}. {suggest(option, known)}")
            try:
                # OmegaConf would take `${` in a path or a column name for an interpolation.
                schema[option] = _replaced(value, "${", "\0{")
            except OmegaConfBaseException as error:
                reason = str(error).splitlines()[0].rstrip(".")
                if "ListConfig" in reason:
                    reason = f"write a list, as in [{value}]"
                raise FsregError(f"{cls.path_of(option)}={value} has the wrong type: {reason}.") from None
        typed: Any = OmegaConf.to_container(schema)
        return cls(**{option: _replaced(typed[option], "\0{", "${") for option in values})

    def to_dict(self) -> dict[str, Any]:
        values = {option.name: getattr(self, option.name) for option in dataclasses.fields(self)}
        return {
            key: value.to_dict() if isinstance(value, Options) else value for key, value in values.items()
        }


def _replaced(value: Any, old: str, new: str) -> Any:
    if isinstance(value, list):
        return [_replaced(item, old, new) for item in value]
    return value.replace(old, new) if isinstance(value, str) else value


@dataclass
class Component(Options):
    """The options of one data set, source, similarity, model, regulariser, task or solver.

    The first line of a subclass's docstring is what `fsreg list` shows.
    """

    name: ClassVar[str]
    implementation: ClassVar[str]

    def build(self, *args: Any, **kwargs: Any) -> Any:
        """Import the implementation and call it with these options, then the given arguments."""
        return self.resolve(self.implementation)(self, *args, **kwargs)

    @classmethod
    def resolve(cls, target: str) -> Any:
        """Import a `"module:attribute"` that this class names. A plugin's fault is told as the plugin's."""
        try:
            return pkgutil.resolve_name(target)
        except (Exception, SystemExit) as error:
            if not cls.is_plugin():
                raise
            raise FsregError(
                f"{cls.key}={cls.name} of {cls.origin()} cannot import {target} ({_cause(error)}). "
                "Fix, upgrade or uninstall that plugin."
            ) from error

    def to_dict(self) -> dict[str, Any]:
        """With a plugin's distribution, so that every record of a run can say what to install."""
        plugin = {"plugin": self.origin()} if self.is_plugin() else {}
        return {"name": self.name, **plugin, **super().to_dict()}

    @classmethod
    def summary(cls) -> str:
        return (cls.__doc__ or "").strip().partition("\n")[0]

    @classmethod
    def origin(cls) -> str:
        """The distribution whose entry point is nearest to the class's module, or else its top package."""
        shared = {
            distribution: max(_shared_packages(cls.__module__, point.module) for point in points)
            for distribution, points in _plugins().items()
        }
        if cls.is_plugin() and any(shared.values()):
            return max(shared, key=shared.__getitem__)
        return cls.__module__.partition(".")[0]

    @classmethod
    def is_plugin(cls) -> bool:
        return cls.__module__.partition(".")[0] != CORE


def _shared_packages(first: str, second: str) -> int:
    """How many leading parts two modules' names have in common."""
    equal = (a == b for a, b in zip(first.split("."), second.split("."), strict=False))
    return sum(itertools.takewhile(bool, equal))


@dataclass
class Combinable(Component):
    """A component with the slot `also`, which holds another of its kind."""

    also: Any = None

    def parts(self) -> list[Self]:
        """This component and those in its slot, each on its own."""
        return [dataclasses.replace(self, also=None), *(self.also.parts() if self.also else [])]


class NameClash(FsregError):
    """Two components want one name. Either might be meant, so nothing runs until one has gone."""


@dataclass
class _Discovery:
    """What this process has found out about its plugins."""

    #: The entry points of each distribution.
    plugins: dict[str, list[importlib.metadata.EntryPoint]] | None = None
    started: bool = False
    #: Why each broken distribution was left out.
    broken: dict[str, str] = field(default_factory=dict)
    clash: str | None = None


C = TypeVar("C", bound=Component)
_registries: dict[str, dict[str, type[Component]]] = {kind: {} for kind in ALL_KINDS}
_discovery = _Discovery()
_lock = threading.RLock()


@dataclass_transform(field_specifiers=(field,))
def register(name: str, implementation: str) -> Callable[[type[C]], type[C]]:
    """Make the decorated class a dataclass, and register it under the kind of its base class.

    Parameters
    ----------
    name : str
        What users type, as in `reg=NAME`: lower case letters, digits and `_`.
    implementation : str
        `"module:attribute"`. It is imported only when the component is used.

    Examples
    --------
    >>> from fsreg.plugins import RegConfig
    >>> decorator = register("sharp", "my_package.sharp:Sharp")
    >>> class SharpConfig(RegConfig):  # In a plugin, with `@register(...)` above it.
    ...     "Sharpness-aware training."
    ...     strengths = (0.01, 0.1)
    """

    def decorate(config: type[C]) -> type[C]:
        if not issubclass(config, Component) or config.key not in ALL_KINDS:
            raise FsregError(f"{config.__name__} must extend one kind's base class, such as RegConfig.")
        config.name, config.implementation = name, implementation
        dataclass(config)
        if config.is_plugin():
            _check(config)
        rival = _registries[config.key].get(name, config)
        # A module or a notebook's cell that runs again replaces its own class.
        if (rival.__module__, rival.__qualname__) != (config.__module__, config.__qualname__):
            both = f"{rival.origin()} and {config.origin()}"
            raise NameClash(f"Both {both} register {config.key}={name}. Uninstall or rename one.")
        _registries[config.key][name] = config
        return config

    return decorate


def _check(config: type[Component]) -> None:
    """Refuse now what would later stop every command, since Hydra is given all components' defaults."""
    title = f"{config.key}={config.name}"
    if not re.fullmatch(r"[a-z][a-z0-9_]*", config.name) or config.name in (AUTO, "null", "true", "false"):
        raise FsregError(f"{title} cannot be registered. Use lower case, digits and _, and no reserved word.")
    for option in sorted({"name", "plugin"} & {option.name for option in dataclasses.fields(config)}):
        raise FsregError(f"{title} cannot have an option called {option!r}. Rename it.")
    if config.key not in KINDS and dataclasses.fields(config):
        raise FsregError(f"{title} cannot have options. Remove the annotations from its declarations.")
    try:
        OmegaConf.structured(config)
        json.dumps(config().to_dict())
    except (OmegaConfBaseException, TypeError) as error:
        raise FsregError(
            f"Every option of {title} needs a default, and a type that JSON has ({_cause(error)})."
        ) from None


def _cause(error: BaseException) -> str:
    line = first_line(error).rstrip(".")
    return line if isinstance(error, FsregError) else f"{type(error).__name__}: {line}"


def _plugins() -> dict[str, list[importlib.metadata.EntryPoint]]:
    if _discovery.plugins is None:
        found: dict[str, list[importlib.metadata.EntryPoint]] = {}
        # An entry point whose value is malformed has no module to ask for.
        for point in importlib.metadata.entry_points(group=ENTRY_POINTS):
            distribution = point.dist.name if point.dist else point.name
            if point.pattern.match(point.value):
                found.setdefault(distribution, []).append(point)
            else:
                _discovery.broken[distribution] = f"its entry point {point.value!r} is not a module's name"
        _discovery.plugins = dict(sorted(found.items()))
    return _discovery.plugins


def _load(distribution: str) -> None:
    """All of a distribution's components, or none."""
    before = {config for known in _registries.values() for config in known.values()}
    try:
        for point in _plugins()[distribution]:
            point.load()
    except NameClash as error:
        _discovery.clash = str(error)
    except (Exception, SystemExit) as error:
        _discovery.broken[distribution] = _cause(error)
        # What it registered by importing another plugin stays, since that module will not run again.
        others = {CORE, *_plugins()} - {distribution}
        for known in _registries.values():
            for name, config in list(known.items()):
                if config.origin() == distribution or not (config in before or config.origin() in others):
                    del known[name]


def _discover() -> None:
    with _lock:
        if not _discovery.started:
            _discovery.started = True
            try:
                for module in (*ALL_KINDS.values(), "fsreg.ldkl.configs"):
                    importlib.import_module(module)
                for distribution in _plugins():
                    _load(distribution)
            except BaseException:
                _discovery.started = False
                raise
            _warn_of_broken()
    if _discovery.clash:
        raise NameClash(_discovery.clash)


def _warn_of_broken() -> None:
    for distribution, cause in _discovery.broken.items():
        import multiprocessing

        # A worker's parent has said it already.
        if multiprocessing.parent_process() is None:
            message = f"The plugin {distribution} is broken, and is left out ({cause})."
            warnings.warn(message, FsregWarning, stacklevel=1)


def registered(kind: str) -> dict[str, Any]:
    """The configuration classes of one kind, by name, the built-in ones first."""
    _discover()
    return dict(sorted(_registries[kind].items(), key=lambda item: item[1].is_plugin()))


def missing(kind: str, name: str, distribution: str) -> str:
    """What to say of a component that a run's record names, and that is not registered."""
    start = f"{kind}={name} comes from {distribution}"
    if distribution in _discovery.broken:
        return f"{start}, which is broken ({_discovery.broken[distribution]}). Fix it, or install it again."
    if distribution == "__main__":
        return f"{kind}={name} was registered by a script. Register it in the same way first."
    if distribution in (CORE, *_plugins()):
        return f"{start}, but the installed version lacks it. Install the version that made this run."
    return f"{start}, which is not installed. Install {distribution}."


def create(kind: str, values: Mapping[str, Any]) -> Any:
    """The component that `values` names, with the rest as its options: the inverse of `to_dict`."""
    options = dict(values)
    name, plugin, also = options.pop("name"), options.pop("plugin", None), options.get("also")
    known = registered(kind)
    if name not in known:
        unknown = f"Unknown {kind}={name}. {suggest(str(name), known)}"
        raise FsregError(missing(kind, name, plugin) if plugin else unknown)
    if plugin and plugin != known[name].origin():
        message = f"{kind}={name} came from {plugin}, and is now taken from {known[name].origin()}."
        warnings.warn(message, FsregWarning, stacklevel=2)
    for option in (option for option in options if option not in known[name].__dataclass_fields__):
        if owners := [other for other, config in known.items() if option in config.__dataclass_fields__]:
            raise FsregError(
                f"{kind}={name} has no key {kind}.{option}. It goes with {kind}={' or '.join(owners)}."
            )
    if also is None or not issubclass(known[name], Combinable):
        return known[name].from_dict(options)
    if not isinstance(also, Mapping) or "name" not in also:
        raise FsregError(f"Name the second {kind} as in +{kind}@{kind}.also=NAME.")
    return dataclasses.replace(known[name].from_dict(options | {"also": None}), also=create(kind, also))
