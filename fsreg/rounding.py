"""Writing an estimate with no more digits than its interval justifies."""

import math
from collections.abc import Mapping


def rounded(estimate: Mapping[str, float], percent: bool = False) -> tuple[str, str, str]:
    """The `value`, `low` and `high` of an estimate, as text. The last digit is about a tenth of the margin.

    >>> rounded({"value": 0.23864, "low": 0.1612, "high": 0.3377}, percent=True)
    ('24%', '16%', '34%')
    >>> rounded({"value": 1234.5, "low": 1010.2, "high": 1458.8})
    ('1,230', '1,010', '1,460')
    """
    value, low, high = (like(estimate[key], estimate, percent) for key in ("value", "low", "high"))
    return value, low, high


def like(number: float, estimate: Mapping[str, float], percent: bool = False) -> str:
    """A number with the digits that this estimate's interval justifies."""
    unit, value = 100 if percent else 1, estimate["value"]
    # The narrower side counts, so that a lopsided interval, as of an odds ratio, keeps its lower end.
    sides = [side for side in (value - estimate["low"], estimate["high"] - value) if side > 1e-6 * abs(value)]
    margin = unit * min(sides, default=abs(value) / 30 or 1)
    digits = math.ceil(-math.log10(margin / 3)) if math.isfinite(margin) else 2
    return _with_decimals(number, digits, percent)


def significant(number: float, digits: int = 2, percent: bool = False) -> str:
    """A number that has no interval, without an exponent.

    >>> significant(1234.5), significant(0.8), significant(1, percent=True)
    ('1,200', '0.80', '100%')
    """
    if not math.isfinite(number):
        return str(number)
    size = abs(number) * (100 if percent else 1)
    return _with_decimals(number, digits - 1 - math.floor(math.log10(size)) if size else 0, percent)


def _with_decimals(number: float, decimals: int, percent: bool) -> str:
    """Negative `decimals` round to tens or more, but never a percentage: two of three rows are not 70%."""
    if percent:
        return f"{round(100 * number, max(decimals, 0)) + 0:,.{max(decimals, 0)}f}%"
    return f"{round(number, decimals) + 0:,.{max(decimals, 0)}f}"


def with_range(estimate: Mapping[str, float] | None, percent: bool = False, label: str = "") -> str:
    """An estimate and its interval.

    >>> with_range({"value": 0.8123, "low": 0.7345, "high": 0.8901}, label="95% interval ")
    '0.81 (95% interval 0.73 to 0.89)'
    """
    if estimate is None:
        return "not estimable"
    value, low, high = rounded(estimate, percent)
    return f"{value} ({label}{low} to {high})"
