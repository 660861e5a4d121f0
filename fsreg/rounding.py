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
    numbers = [estimate[key] * (100 if percent else 1) for key in ("value", "low", "high")]
    # The narrower side counts, so that a lopsided interval, as of an odds ratio, keeps its lower end.
    sides = [
        side for side in (numbers[0] - numbers[1], numbers[2] - numbers[0]) if 1e-9 * abs(numbers[0]) < side
    ]
    margin = min(*sides, math.inf) if sides else abs(numbers[0]) / 30 or 1
    digits = math.ceil(-math.log10(margin / 3)) if math.isfinite(margin) else 2
    value, low, high = (
        f"{round(number, digits) + 0:,.{max(digits, 0)}f}{'%' * percent}" for number in numbers
    )
    return value, low, high


def with_range(estimate: Mapping[str, float] | None, percent: bool = False, label: str = "") -> str:
    """An estimate and its interval.

    >>> with_range({"value": 0.8123, "low": 0.7345, "high": 0.8901}, label="95% interval ")
    '0.81 (95% interval 0.73 to 0.89)'
    """
    if estimate is None:
        return "not estimable"
    value, low, high = rounded(estimate, percent)
    return f"{value} ({label}{low} to {high})"
