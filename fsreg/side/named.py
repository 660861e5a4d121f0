"""The base class of the sources that match their entries to the features by name."""

import dataclasses
from collections.abc import Sequence
from typing import Generic, TypeVar

from scipy import sparse

from fsreg.data.dataset import Dataset, Matrix
from fsreg.data.patterns import stems
from fsreg.side.configs import FileConfig
from fsreg.side.coverage import Coverage
from fsreg.side.info import SideInfo, Source
from fsreg.side.matching import Matcher, matched

Config = TypeVar("Config", bound=FileConfig)


class NamedSource(Source, Generic[Config]):
    """Base class for a source whose entries are matched to the features by name.

    Implement `look_up`, and call `match` in it to honour options such as `side.mapping`. With text, each fold
    has its own vocabulary and calls `look_up` again, so keep what you have read.

    Parameters
    ----------
    config : SideFileConfig
        The source's options, kept as `self.config`.
    own : array or sparse matrix, optional
        The side-information that came with the data set. It is not used.

    Examples
    --------
    >>> import numpy as np
    >>> from fsreg.plugins import NamedSource, SideFileConfig, SideInfo
    >>> class Lengths(NamedSource):
    ...     def look_up(self, names):
    ...         links = self.match(names, ["tp53", "egfr"])
    ...         return SideInfo(links.sum(axis=1) > 0, links @ np.float32([[393], [1210]]), "euclidean")
    >>> source = Lengths(SideFileConfig(path="lengths.tsv", fold_case=True))
    >>> source.look_up(("EGFR", "MYC", "TP53")).known.tolist()
    [True, False, True]
    """

    def __init__(self, config: Config, own: Matrix | None = None) -> None:
        self.config = config
        self.matcher = Matcher(config)
        self.coverage = Coverage(config.path or f"side={config.name}", self.matcher)
        self._last: SideInfo | None = None

    def attach(self, data: Dataset) -> None:
        self.matcher.stems = stems(data.blocks, data.names)

    def describe(self, names: tuple[str, ...], X: Matrix) -> SideInfo:
        names = tuple(names)
        if self._last is None or self._last.names != names:
            self._last = dataclasses.replace(self.look_up(names), names=names, source=self.config.name)
        return self._last

    def look_up(self, names: tuple[str, ...]) -> SideInfo:
        """Return what the source knows about these features, with one row for each name."""
        raise NotImplementedError

    def match(self, names: Sequence[str], labels: Sequence[str]) -> sparse.csr_array:
        """Match the features' `names` with the source's `labels`, and report how many were found.

        Returns a sparse matrix of shape (len(names), len(labels)) with 1 for each match. Raises `FsregError`
        if nothing matches.
        """
        links = self.matcher.links(names, labels, exact_first=True)
        self.coverage.report(names, matched(links), labels)
        return links
