"""95% intervals for a mean loss or a paired difference, and McNemar's test."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from fsreg.data.targets.splits import Split


@dataclass(frozen=True)
class Interval:
    mean: float
    #: Half the interval's width.
    margin: float

    @classmethod
    def of(cls, mean: float, variance: float, freedom: float) -> "Interval":
        return cls(float(mean), float(special.stdtrit(freedom, 0.975) * np.sqrt(variance)))

    def to_dict(self) -> dict[str, float]:
        return {"mean": self.mean, "low": self.mean - self.margin, "high": self.mean + self.margin}


class Units:
    """What varies by chance: the folds where there are several, else the test set's groups or its rows.

    The methods take a value for each tested row, part after part.
    """

    def __init__(
        self, parts: list[Split], groups: np.ndarray | None = None, weights: np.ndarray | None = None
    ) -> None:
        rows = np.concatenate([held for _, held in parts])
        self._weights = np.ones(len(rows)) if weights is None or not weights[rows].any() else weights[rows]
        self._inflation = 1.0
        if len(parts) > 1:
            self.kind = "folds"
            self._unit = np.repeat(np.arange(len(parts)), [len(held) for _, held in parts])
            # Nadeau and Bengio (2003): training sets overlap, so the variance is s^2 (1 / J + tested / trained).
            self._inflation += len(parts) * len(rows) / sum(len(train) for train, _ in parts)
        elif groups is not None and 1 < len(np.unique(groups[rows])) < len(rows):
            self.kind, self._unit = "groups", np.unique(groups[rows], return_inverse=True)[1]
        else:
            self.kind, self._unit = "rows", np.arange(len(rows))
        self._shares = np.bincount(self._unit, self._weights) / self._weights.sum()
        self.count = int(np.count_nonzero(self._shares))

    def _totals(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._unit, self._weights * values) / self._weights.sum()

    def _variance(self, values: np.ndarray) -> float:
        """Of the mean. Where the units weigh the same, it is s^2 / count before inflation."""
        totals = self._totals(values)
        squares = np.square(totals - totals.sum() * self._shares).sum()
        return float(self._inflation * squares * self.count / (self.count - 1))

    def mean(self, values: np.ndarray) -> float:
        return float(self._totals(values).sum())

    def interval(self, values: np.ndarray) -> Interval:
        return Interval.of(self.mean(values), self._variance(values), self.count - 1)

    def detectable(self, interval: dict[str, float]) -> float:
        """The true gain that an interval of this width would show with 80% power."""
        level, power = special.stdtrit(self.count - 1, [0.975, 0.8])
        return float((interval["high"] - interval["low"]) / 2 * (1 + power / level))

    def interval_over_shuffles(self, gains: np.ndarray) -> Interval:
        """For gains over each of several shuffles, of shape (shuffles, rows).

        A prior that means nothing is one more shuffle, with luck of its own that lasts from fold to fold. So the
        variance of such luck is added once for it, and once more, divided by their number, for the others.
        """
        count, average = len(gains), gains.mean(axis=0)
        chance = self._variance(average)
        spread = np.var([self.mean(gain) for gain in gains], ddof=1)
        # The part of that spread that `chance` holds already.
        noise = sum(self._variance(gain - average) for gain in gains) / (count - 1)
        luck = max(spread - noise, 0.0) * (1 + 1 / count)
        # Satterthwaite's degrees of freedom.
        share = luck / (luck + chance) if luck else 0.0
        freedom = 1 / ((1 - share) ** 2 / (self.count - 1) + share**2 / (count - 1))
        return Interval.of(self.mean(average), chance + luck, freedom)

    def mcnemar(self, wrong: np.ndarray, other_wrong: np.ndarray) -> dict[str, float]:
        """The rows that only one of two classifiers gets right, and the two-sided p-value of the imbalance.

        Exact over rows. Over groups, whose rows err together, each group's imbalance is one observation.
        """
        won, lost = int((other_wrong & ~wrong).sum()), int((wrong & ~other_wrong).sum())
        if self.kind == "rows":
            p = min(2 * special.bdtr(min(won, lost), won + lost, 0.5), 1.0)
        else:
            net = np.bincount(self._unit, other_wrong.astype(float) - wrong)
            p = special.chdtrc(1, net.sum() ** 2 / (np.square(net).sum() or 1))
        return {"won": won, "lost": lost, "p": float(p)}
