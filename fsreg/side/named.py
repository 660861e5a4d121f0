"""What the sources that match by name have in common."""

import dataclasses
from collections.abc import Sequence
from typing import Generic, TypeVar

from scipy import sparse

from fsreg.data.dataset import Matrix
from fsreg.side.configs import FileConfig
from fsreg.side.coverage import Coverage
from fsreg.side.info import SideInfo, Source
from fsreg.side.matching import Matcher, matched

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
        """What the file says about these features."""
        raise NotImplementedError

    def match(self, names: Sequence[str], labels: Sequence[str]) -> sparse.csr_array:
        """names x labels, 1 where they match under the options. It reports the coverage, and refuses none."""
        links = self.matcher.links(names, labels, exact_first=True)
        self.coverage.report(names, matched(links), labels)
        return links
