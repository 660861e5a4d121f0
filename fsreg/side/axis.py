"""`side=axis`: features that lie along a line, such as wavelengths or times."""

import collections
import re
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from fsreg.data.reading.cells import examples
from fsreg.data.reading.wavelengths import DIGITS, parse_positions
from fsreg.errors import FsregError
from fsreg.side.configs import AxisConfig
from fsreg.side.feature_table import TableSource
from fsreg.side.info import SideInfo
from fsreg.side.matching import matched, mean_rows

# A hyphen after a letter or a digit joins words; elsewhere it is a sign.
NUMBER = re.compile(rf"(?:(?<![^\W_])[-+])?(?:{DIGITS})(?:[eE][-+]?\d{{1,2}})?")
# The usual step at a position is the median of this many steps before it, or after it.
WINDOW = 3


def numbers_in(names: Sequence[str], number: re.Pattern[str]) -> tuple[np.ndarray, np.ndarray]:
    """Find the names that follow the most common pattern. Return their mask and the numbers that vary.

    >>> known, numbers = numbers_in(["fat", "850 cm-1", "852,5 cm-1", "omega3"], NUMBER)
    >>> known.tolist(), numbers.tolist()
    ([False, True, True, False], [[850.0], [852.5]])
    """
    forms = [tuple(number.split(name.strip())) for name in names]
    counts = collections.Counter(form for form in forms if len(form) > 1)
    commonest = max(sorted(counts), key=counts.__getitem__, default=None)
    known = np.array([form == commonest for form in forms], dtype=bool)
    found = [
        number.findall(name.strip()) for name, form in zip(names, forms, strict=True) if form == commonest
    ]
    numbers = np.array([parse_positions(texts) for texts in zip(*found, strict=True)] or [[]]).T
    varying = numbers[:, (numbers != numbers[:1]).any(axis=0)]
    return known & bool(varying.size), varying


def chain(positions: np.ndarray, gap: float) -> np.ndarray:
    """Return the weights of the edges between neighbours in the sorted `positions`, with 0 across a gap.

    Weights are inverse distances, so that the penalty is the integral of the squared slope along the axis.

    >>> chain(np.array([0.0, 2, 4, 5, 50, 52, 54]), gap=3).tolist()
    [1.0, 1.0, 2.0, 0.0, 1.0, 1.0]
    """
    steps = np.diff(positions)
    if len(steps) == 1:
        return np.ones(1)
    # Where the resolution changes, a step only needs to resemble the steps on one side of it.
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(steps, WINDOW, constant_values=np.nan), WINDOW)
    medians = np.ma.median(np.ma.masked_invalid(windows), axis=1).filled(0)
    usual = np.maximum(medians[: len(steps)], medians[WINDOW + 1 :])
    joined = steps <= gap * usual * (1 + 1e-9)
    return joined * np.median(steps[joined]) / steps


class AxisSource(TableSource[AxisConfig]):
    def look_up(self, names: tuple[str, ...]) -> SideInfo:
        known, positions = self._from_table(names) if self.config.path else self._from_names(names)
        if known.sum() < 2:
            raise FsregError(f"{self.config.path} gives fewer than two features a position.")
        self.coverage.report_others(names, known, "are not on the axis")
        order = np.flatnonzero(known)[np.argsort(positions[known])].astype(np.int32)
        rising = positions[order]
        for at in np.flatnonzero(np.diff(rising) == 0)[:1]:
            both = examples(sorted(names[i] for i in order[at : at + 2]))
            raise FsregError(f"side=axis has {both} at the same position, {rising[at]:g}. Give each its own.")

        weights = chain(rising, self.config.gap).astype(np.float32)
        gaps = examples(f"{rising[at]:g} to {rising[at + 1]:g}" for at in np.flatnonzero(weights == 0))
        self.coverage.note(f"an axis from {rising[0]:g} to {rising[-1]:g}; gaps: {gaps or 'none'}.")
        forward = sparse.csr_array((weights, (order[:-1], order[1:])), shape=(len(names), len(names)))
        return SideInfo(known, positions.astype(np.float32)[:, None], "euclidean", graph=forward + forward.T)

    def _from_names(self, names: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
        known, numbers = numbers_in(names, NUMBER)
        if numbers.shape[1] != 1 or 4 * known.sum() < len(names):
            raise FsregError(
                f"side=axis finds no position in names such as {examples(names[len(names) // 2 :][:3])}. "
                "Give a table of names and positions: side.path=FILE."
            )
        positions = np.zeros(len(names))
        positions[known] = numbers[:, 0]
        return known, positions

    def _from_table(self, names: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
        table = self.table(names)
        numeric = [name for name in table.columns if name not in table.text_columns]
        values = table.numbers(table.one_column(self.config.column, numeric, "positions"))
        given = ~np.isnan(values)
        links = self.links(names)[:, given]
        self.coverage.report(names, matched(links), table.labels)
        return matched(links), mean_rows(links, values[given, None])[:, 0]
