"""The registries of components, and the typed options that every component is made of.

A component is a dataclass of options that names its implementation, so listing and configuring
components imports neither torch nor any other heavy library.
"""

import dataclasses
import functools
import importlib
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from fsreg.errors import FsregError, suggest

AUTO = "auto"

# The key of each kind of component, and the module that registers the built-in ones.
KINDS = {
    "data": "fsreg.data.configs",
    "side": "fsreg.side.configs",
    "similarity": "fsreg.similarity.configs",
    "model": "fsreg.models.configs",
    "reg": "fsreg.regularisers.configs",
}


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
        typed = {}
        for option, value in values.items():
            if option not in known:
                raise FsregError(f"Unknown key {cls.path_of(option)}. {suggest(option, known)}")
            typed[option] = cls._convert(option, value)
        return cls(**typed)

    @classmethod
    def _convert(cls, option: str, value: Any) -> Any:
        schema = OmegaConf.structured(cls)
        try:
            # OmegaConf would take `${` in a path or a column name for an interpolation.
            schema[option] = _replaced(value, "${", "\0{")
        except OmegaConfBaseException as error:
            reason = str(error).splitlines()[0].rstrip(".")
            if "ListConfig" in reason:
                reason = f"write a list, as in [{value}]"
            raise FsregError(f"{cls.path_of(option)}={value} has the wrong type: {reason}.") from None
        return _replaced(OmegaConf.to_container(schema)[option], "\0{", "${")  # type: ignore[index, call-overload]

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
    """The options of one data set, source, similarity, model or regulariser.

    The first line of a subclass's docstring is what `fsreg list` shows.
    """

    name: ClassVar[str]
    implementation: ClassVar[str]

    def build(self, *args: Any, **kwargs: Any) -> Any:
        """Import the implementation and call it with these options, then the given arguments."""
        return pkgutil.resolve_name(self.implementation)(self, *args, **kwargs)

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, **super().to_dict()}

    @classmethod
    def summary(cls) -> str:
        return (cls.__doc__ or "").strip().partition("\n")[0]

    @classmethod
    def origin(cls) -> str:
        return cls.__module__.partition(".")[0]


@dataclass
class Combinable(Component):
    """A component with the slot `also`, which holds another of its kind."""

    also: Any = None

    def parts(self) -> list[Self]:
        """This component and those in its slot, each on its own."""
        return [dataclasses.replace(self, also=None), *(self.also.parts() if self.also else [])]


C = TypeVar("C", bound=Component)
_registries: dict[str, dict[str, type[Component]]] = {kind: {} for kind in KINDS}


@dataclass_transform(field_specifiers=(field,))
def register(name: str, implementation: str) -> Callable[[type[C]], type[C]]:
    """Make the decorated class a dataclass and register it under the kind of its base class.

    `implementation` is `"module:attribute"`, and is imported only when the component is built.
    """

    def decorate(config: type[C]) -> type[C]:
        registry = _registries[config.key]
        if name == AUTO:
            raise FsregError(f"{config.origin()} cannot register {config.key}={AUTO}: the name is reserved.")
        if name in registry:
            both = f"{registry[name].origin()} and {config.origin()}"
            raise FsregError(f"Both {both} register {config.key}={name}. Uninstall or rename one.")
        config.name, config.implementation = name, implementation
        registry[name] = dataclass(config)
        return config

    return decorate


@functools.cache
def _discover() -> None:
    for module in (*KINDS.values(), "fsreg.models.ldkl.configs"):
        importlib.import_module(module)


def registered(kind: str) -> dict[str, Any]:
    """The configuration classes of one kind, by name."""
    _discover()
    return dict(_registries[kind])


def create(kind: str, values: Mapping[str, Any]) -> Any:
    """The component that `values` names, with the rest as its options: the inverse of `to_dict`."""
    options = dict(values)
    name, also = options.pop("name"), options.get("also")
    known = registered(kind)
    if name not in known:
        raise FsregError(f"Unknown {kind}={name}. {suggest(str(name), known)}")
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
