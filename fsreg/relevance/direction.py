"""Deciding which class of an earlier study stands for which of the present ones."""

import re
from collections.abc import Sequence
from typing import Any

from fsreg.data.reading.cells import folded, number

# What people call the class that has the condition, and the class that lacks it.
_PRESENT = re.compile(
    r"yes|y|true|pos|positive|cases?|tumou?r|cancer|malignant|diseased?|ill|sick|affected|patients?|events?|dead"
    r"|deceased|high|mutant|mutated|treated|responder|relapsed?|.*\+|.*[-_ ]pos(itive)?"
)
_ABSENT = re.compile(
    r"no|n|false|neg|negative|controls?|ctrl|normal|healthy|benign|well|unaffected|alive|living|low|wild[-_ ]?type"
    r"|wt|untreated|none|(no|non|not)[-_ ].+|nonresponder|.*-|.*[-_ ]neg(ative)?"
)


def position(label: Any, labels: Sequence[Any]) -> int | None:
    """Find a label among others, whatever its letter case, and whether it is written 1, 1.0 or true."""
    keys = [_key(other) for other in labels]
    return keys.index(_key(label)) if keys.count(_key(label)) == 1 else None


def polarity(classes: Sequence[Any]) -> int | None:
    """Return 1 if the second of two classes is the higher or has the condition, -1 if the first, or else None.

    Any other target, such as an amount or a hazard, rises with itself and gives 1.

    >>> polarity([0, 1]), polarity(["case", "control"]), polarity(["ER+", "ER-"]), polarity(["A", "B"])
    (1, -1, -1, None)
    """
    if len(classes) != 2:
        return 1
    first, second = map(_key, classes)
    if isinstance(first, float) and isinstance(second, float):
        return 1 if second > first else -1
    low, high = (
        -1 if _ABSENT.fullmatch(str(key)) else int(bool(_PRESENT.fullmatch(str(key))))
        for key in (first, second)
    )
    return None if low == high else 1 if high > low else -1


def sign_between(earlier: Sequence[Any], present: Sequence[Any]) -> int | None:
    """Return the factor that turns an effect on the earlier second class into one on the present second class.

    >>> sign_between(["AD", "control"], ["Control", "dementia"]), sign_between(["case", "control"], [0, 1])
    (-1, -1)
    """
    if len(earlier) == len(present) == 2:
        shared = [(i, at) for i, label in enumerate(earlier) if (at := position(label, present)) is not None]
        # The label 1 is the case beside 0, but the control beside 2.
        if len(shared) == 2 or (shared and isinstance(_key(earlier[shared[0][0]]), str)):
            return 1 if shared[0][0] == shared[0][1] else -1
    then, now = polarity(earlier), polarity(present)
    return then * now if then and now else None


def _key(label: Any) -> float | str:
    value = number(str(label))
    return folded(str(label)) if value is None or value != value else value
