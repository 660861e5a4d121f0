"""`side=sets`: sets of features, such as pathways, from a GMT file."""

import functools
import re

import numpy as np

from fsreg.data.reading.cells import examples
from fsreg.data.reading.files import open_text
from fsreg.errors import FsregError
from fsreg.side.configs import SetsConfig
from fsreg.side.headings import split_line
from fsreg.side.info import SideInfo
from fsreg.side.matching import indicator, matched
from fsreg.side.named import NamedSource

# Enrichr writes a weight after each member, as in `TP53,1.0`.
WEIGHT = re.compile(r",-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?$")


def read_gmt(path: str) -> dict[str, list[str]]:
    """Map each set's name to its other fields: the description, then the members. The names are sorted."""
    sets: dict[str, list[str]] = {}
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if not line.strip() or (line.startswith("#") and "\t" not in line):
                continue
            name, *fields = split_line(line, "\t")
            if not name or not fields:
                raise FsregError(
                    f"{path}, line {number} is not GMT: "
                    "a set's name, a description and its members, with tabs between."
                )
            if (set(sets.setdefault(name, fields)) ^ set(fields)) - {""}:
                raise FsregError(
                    f"{path}, line {number} is a second set named {name!r}. Rename or remove it."
                )
    if not sets:
        raise FsregError(f"{path} holds no sets.")
    members = [member for fields in sets.values() for member in fields[1:] if member]
    if members and all(map(WEIGHT.search, members)):
        sets = {name: [WEIGHT.sub("", field) for field in fields] for name, fields in sets.items()}
    return dict(sorted(sets.items()))


class SetSource(NamedSource[SetsConfig]):
    @functools.cached_property
    def sets(self) -> dict[str, list[str]]:
        return read_gmt(self.config.file)

    def look_up(self, names: tuple[str, ...]) -> SideInfo:
        if self.config.descriptions is None:
            self._check_descriptions(self.matcher.keys(names))
        start = 0 if self.config.descriptions is False else 1
        labels: dict[str, int] = {}
        rows, columns = [], []
        for column, fields in enumerate(self.sets.values()):
            for member in filter(None, fields[start:]):
                rows.append(labels.setdefault(member, len(labels)))
                columns.append(column)
        links = self.matcher.links(names, list(labels))
        self.coverage.report(names, matched(links), list(labels))
        members = (links @ indicator(rows, columns, (len(labels), len(self.sets)))).sign()

        sizes = members.sum(axis=0)
        kept = np.flatnonzero((sizes >= self.config.min_size) & (sizes <= (self.config.max_size or np.inf)))
        if not len(kept):
            raise FsregError(
                f"No set of {self.config.path} is within side.min_size and side.max_size: "
                f"they have {sizes.min():.0f} to {sizes.max():.0f} members among the features."
            )
        self.coverage.note(f"{len(kept):,} of {len(sizes):,} sets are used.", "sets")
        members, set_names = members[:, kept].sorted_indices(), list(self.sets)
        return SideInfo(matched(members), sets=members, set_names=tuple(set_names[i] for i in kept))

    def _check_descriptions(self, keys: set[str]) -> None:
        """Raise if the descriptions look like features, since each set would silently lose its first member."""
        seconds = [fields[0] for name, fields in self.sets.items() if fields[0] != name]
        members = [member for fields in self.sets.values() for member in fields[1:] if member]
        found = [second for second in seconds if self.matcher.key(second) in keys and second.lower() != "na"]
        usual = sum(self.matcher.key(member) in keys for member in members) / max(len(members), 1)
        if found and len(found) >= usual * len(self.sets) / 2:
            raise FsregError(
                f"{self.config.path} has features ({examples(found, 3)}) where GMT has descriptions. "
                "Set side.descriptions=false if they are members, or true if not."
            )
