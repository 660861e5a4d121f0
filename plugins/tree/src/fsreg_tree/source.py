"""`side=tree`: where each feature sits in a tree."""

import functools
import re
import warnings
from dataclasses import dataclass

import numpy as np

from fsreg import FsregError, FsregWarning
from fsreg.plugins import NamedSource, SideInfo, open_text
from fsreg_tree.configs import TreeConfig
from fsreg_tree.newick import Nodes, parse

# 95 or 0.98, or several joined as in IQ-TREE's 80.5/95.
SUPPORT = re.compile(r"[\d.]+(/[\d.]+)*")


@dataclass(frozen=True)
class Tree:
    """The type of side-information that this package adds. The root is node 0, and parents come first."""

    parents: list[int]
    #: Of the branch above each node.
    lengths: list[float]
    #: The node of each feature, or -1.
    places: np.ndarray


class TreeSource(NamedSource[TreeConfig]):
    def look_up(self, names: tuple[str, ...]) -> SideInfo:
        labels = self._labels(names)
        links = self.match(names, list(labels.values()))
        counts = np.diff(links.indptr)
        if counts.max() > 1:
            raise FsregError(
                f"{self.config.file} has {counts.max()} nodes that match {names[counts.argmax()]!r}. "
                "Rename or remove all but one."
            )
        places = np.full(len(names), -1)
        places[counts > 0] = np.array(list(labels))[links.indices]
        return SideInfo(counts > 0, other={"tree": Tree(self._nodes.parents, self._lengths, places)})

    @functools.cached_property
    def _nodes(self) -> Nodes:
        with open_text(self.config.file) as file:
            return parse(file.read(), self.config.file)

    def _labels(self, names: tuple[str, ...]) -> dict[int, str]:
        """By node. Newick writes a space as `_`, and not all tools turn it back, so the data's spelling is taken."""
        spelling = {name.replace(" ", "_"): name for name in sorted(names)} | {name: name for name in names}
        supported = set() if self.config.numbered_clades else set(self._nodes.parents)
        return {
            node: spelling.get(label) or spelling.get(label.replace(" ", "_"), label)
            for node, label in enumerate(self._nodes.labels)
            if label and not (node in supported and SUPPORT.fullmatch(label))
        }

    @functools.cached_property
    def _lengths(self) -> list[float]:
        # Neighbour joining leaves some lengths just below zero.
        lengths = np.maximum(self._nodes.lengths[1:], 0)
        absent = np.isnan(lengths)
        if not self.config.lengths or not (lengths > 0).any():
            return [0.0] + [1.0] * len(lengths)
        if absent.any():
            message = (
                f"{self.config.file}: {absent.sum():,} of {len(lengths):,} branches have no length, and get the "
                "mean of the others. To count branches instead, set side.lengths=false."
            )
            warnings.warn(message, FsregWarning, stacklevel=1)
        return [0.0, *np.where(absent, lengths[~absent].mean(), lengths).tolist()]
