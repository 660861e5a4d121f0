"""`side=signs`: a CSV file with a header, then a feature's name and `+` or `-` on each line."""

import csv
from collections.abc import Sequence
from typing import Self

import numpy as np

from fsreg import FsregError
from fsreg.plugins import Form, NamedSource, SideInfo, open_text
from fsreg_counts.configs import SignsConfig

SIGNS = {"+": 1.0, "-": -1.0}


class Signs(Form):
    """+1, -1 or, for an unknown feature, 0."""

    @classmethod
    def mixed(cls, forms: Sequence[Self], shares: Sequence[float]) -> Self:
        """Where sources disagree, the heavier side wins."""
        return cls(np.sign(super().mixed(forms, shares).values))


class SignsSource(NamedSource[SignsConfig]):
    def look_up(self, names: tuple[str, ...]) -> SideInfo:
        entries = read_signs(self.config.file)
        links = self.match(names, [name for name, _ in entries])
        signs = np.sign(links @ np.array([sign for _, sign in entries]))
        return SideInfo(signs != 0, other={"signs": Signs(signs)})


def read_signs(path: str) -> list[tuple[str, float]]:
    with open_text(path) as file:
        rows = [(line, row) for line, row in enumerate(csv.reader(file), 1) if any(map(str.strip, row))]
    if rows and rows[0][1][-1].strip() in SIGNS:
        raise FsregError(f"{path} has no header. Add a first line such as: feature,sign")
    for line, row in rows[1:]:
        if len(row) != 2 or row[1].strip() not in SIGNS:
            raise FsregError(f"{path}, line {line}: write a name, a comma, and + or -.")
    return [(name.strip(), SIGNS[sign.strip()]) for _, (name, sign) in rows[1:]]
