"""What the sources that match by name have in common."""

import dataclasses
from typing import Generic, TypeVar

from fsreg.data.dataset import Matrix
from fsreg.side.configs import FileConfig
from fsreg.side.coverage import Coverage
from fsreg.side.info import SideInfo, Source
from fsreg.side.matching import Matcher

Config = TypeVar("Config", bound=FileConfig)


class NamedSource(Source, Generic[Config]):
    """A subclass implements `look_up`, and keeps what it has read for the next names."""

    def __init__(self, config: Config, own: Matrix | None = None) -> None:
        self.config = config
        self.matcher = Matcher(config)
        self.coverage = Coverage(config.path or f"side={config.name}", self.matcher)
        self._last: SideInfo | None = None

    def describe(self, names: tuple[str, ...], X: Matrix) -> SideInfo:
        names = tuple(names)
        if self._last is None or self._last.names != names:
            self._last = dataclasses.replace(self.look_up(names), names=names, source=self.config.name)
        return self._last

    def look_up(self, names: tuple[str, ...]) -> SideInfo:
        raise NotImplementedError
