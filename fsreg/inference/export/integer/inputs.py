"""From a feature's value to the whole number that the device reads, and on to the model's int16 input."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fsreg.errors import FsregError
from fsreg.inference.export.integer.arithmetic import INPUT_MAX, narrowed
from fsreg.inference.export.integer.planes import in_units, room

# Readings saturate here, so that subtracting an offset cannot overflow.
READING_MAX = 2**30 - 1
# Inputs reach this many times as far as the rows do, but an outlier counts only as this many usual large values.
HEADROOM, OUTLIER = 2, 16
# An input gives up at most this many of its bits, so that its 8-bit weights become as large as the others.
SPARE_BITS = 4
# Over this many features share one scale, which needs no table, if that makes errors at most this much larger.
MANY_FEATURES, SHARING = 64, 2
# The same, for a model whose budget has left no room for that table.
SHARING_ON_A_BUDGET = 16


@dataclass(frozen=True)
class Inputs:
    """reading = round(value * 10 ** decimals), and input = (reading - offset) / 2 ** shift, saturated."""

    decimals: np.ndarray
    offsets: np.ndarray
    shifts: np.ndarray
    #: The values that stand in for empty cells. They become inputs directly, since a reading may be too coarse.
    fills: np.ndarray

    @classmethod
    def fit(
        cls,
        rows: np.ndarray,
        fills: np.ndarray,
        planes: np.ndarray,
        bits: int,
        decimals: np.ndarray | None,
        names: Sequence[str],
        has_budget: bool,
    ) -> Self:
        """Choose the scales from some rows, and from the planes that will read them."""
        X = np.where(np.isnan(rows), fills, rows)
        pull = np.sqrt(_shares(planes))
        needs_offsets = _is_far_from_zero(X, pull).any()
        origin = np.median(X, axis=0) if needs_offsets else np.zeros(X.shape[1])
        reach = _reach(X - origin, pull)
        places = _decimals(np.nan_to_num(rows), origin, reach) if decimals is None else decimals
        for j in np.flatnonzero((np.abs(origin) + reach) * 10.0**places > READING_MAX)[:1]:
            raise FsregError(
                f"With {places[j]} decimals, the column {names[j]!r} does not fit in 32 bits. "
                "Give fewer, or set decimals=auto."
            )
        own = cls._covering(origin, reach, places, fills)
        if bits == 8:
            own = dataclasses.replace(own, shifts=own.shifts + _spare_bits(own.applied(planes)))
        most = places.max()
        can_share = not needs_offsets and (decimals is None or (places == most).all())
        if len(reach) <= MANY_FEATURES or not can_share or reach.max() * 10.0**most > READING_MAX:
            return own
        shared = cls._covering(origin, np.full_like(reach, reach.max()), np.full_like(places, most), fills)
        allowed = SHARING_ON_A_BUDGET if has_budget else SHARING
        return shared if shared._noise(X, planes, bits) <= allowed * own._noise(X, planes, bits) else own

    @classmethod
    def _covering(
        cls, origin: np.ndarray, reach: np.ndarray, decimals: np.ndarray, fills: np.ndarray
    ) -> Self:
        shifts = np.maximum(np.ceil(np.log2(reach * 10.0**decimals / INPUT_MAX)), -14)
        return cls(
            decimals, np.round(origin * 10.0**decimals).astype(np.int64), shifts.astype(np.int64), fills
        )

    @property
    def unit(self) -> np.ndarray:
        return 2.0**self.shifts / 10.0**self.decimals

    def applied(self, planes: np.ndarray) -> np.ndarray:
        """Rewrite planes in the features' values as planes in the inputs."""
        return in_units(planes, self.unit, self.offsets / 10.0**self.decimals)

    def readings(self, X: np.ndarray) -> np.ndarray:
        scaled = np.where(np.isnan(X), self.fills, X) * 10.0**self.decimals
        return np.clip(np.round(scaled), -READING_MAX, READING_MAX).astype(np.int64)

    def of_values(self, X: np.ndarray) -> np.ndarray:
        """The inputs, in float64, for rows that may have empty cells."""
        filled = np.round((self.fills * 10.0**self.decimals - self.offsets) / 2.0**self.shifts)
        return np.where(
            np.isnan(X), np.clip(filled, -INPUT_MAX, INPUT_MAX), self.of_readings(self.readings(X))
        )

    def of_readings(self, readings: np.ndarray) -> np.ndarray:
        return narrowed(np.clip(readings, -READING_MAX, READING_MAX) - self.offsets, self.shifts)

    @property
    def limits(self) -> np.ndarray:
        """(features, 2): the least and the greatest reading that does not saturate."""
        reach = np.floor(INPUT_MAX * 2.0**self.shifts).astype(np.int64)
        return np.clip(
            np.column_stack([self.offsets - reach, self.offsets + reach]), -READING_MAX, READING_MAX
        )

    def _noise(self, X: np.ndarray, planes: np.ndarray, bits: int) -> float:
        """The error that rounding weights and inputs gives a typical plane, over the size of its terms."""
        planes, variances = self.applied(planes), X.var(axis=0) / self.unit**2
        squares = planes[:, :-1] ** 2
        errors = variances.sum() / room(planes, bits) ** 2 + squares @ (self.shifts > 0)
        return float(np.sqrt(np.median(errors / np.maximum(squares @ variances, 1e-30))))


def _shares(planes: np.ndarray) -> np.ndarray:
    """Each column's mean share of a plane's squared weights."""
    squares = planes[:, :-1] ** 2
    return (squares / np.maximum(squares.sum(axis=1, keepdims=True), 1e-300)).mean(axis=0) + 1e-100


def _is_far_from_zero(X: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """Mark the columns that would waste bits without an offset. `pull` is the usual size of a column's weights."""
    sizes, widths = np.abs(X).max(axis=0), np.ptp(X, axis=0)
    usual = np.median((widths * pull)[widths > 0]) if widths.any() else 0
    return np.where(widths > 0, sizes > 2 * widths, sizes * pull > 4 * usual)


def _reach(centred: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """How far from its origin each input must go before it saturates."""
    sizes = np.sort(np.abs(centred), axis=0)
    usual = sizes[len(sizes) - 1 - np.count_nonzero(sizes, axis=0) // 100, np.arange(sizes.shape[1])]
    reach = HEADROOM * np.minimum(sizes[-1], OUTLIER * usual)
    if not (moves := reach > 0).any():
        return np.ones_like(reach)
    # A column that never leaves its origin gets a usual reach, or less if its weights would then dwarf the others.
    return np.where(
        moves, reach, np.minimum(np.median(reach[moves]), np.median((reach * pull)[moves]) / pull)
    )


def _decimals(X: np.ndarray, origin: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """The fewest decimals that hold each column as finely as an input can, and no more than 32 bits allow."""
    enough = np.maximum(np.ceil(np.log10(INPUT_MAX / reach)), 0)
    decimals = enough
    for fewer in (np.maximum(enough - step, 0) for step in range(1, 7)):
        errors = np.abs(X * 10**fewer - np.round(X * 10**fewer)).max(axis=0) / 10**fewer
        decimals = np.where(errors <= reach / INPUT_MAX / 2, fewer, decimals)
    return np.minimum(decimals, np.floor(np.log10(READING_MAX / (np.abs(origin) + reach)))).astype(np.int64)


def _spare_bits(planes: np.ndarray) -> np.ndarray:
    """How many bits coarser each input should be, for its weights to be about as large as the largest."""
    shares = _shares(planes)
    return np.minimum(np.round(np.log2(shares.max() / shares) / 2), SPARE_BITS).astype(np.int64)
