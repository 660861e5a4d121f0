"""Numbers inside column names, such as wavelengths, which programs spell in many ways."""

import logging
import re
from collections import Counter
from collections.abc import Sequence

logger = logging.getLogger(__name__)

_SPACES = "'\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
#: An unsigned number, with or without thousands separators. A plain space is one only at the start of a name.
DIGITS = (
    r"\d{1,3}(?:,\d{3})+\.\d+|\d{1,3}(?:\.\d{3})+,\d+"
    rf"|(?:^\d{{1,3}} \d{{3}}|\d{{1,3}}(?:[{_SPACES}]\d{{3}})+)(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)?"
)
# Capitals before the number, or leading zeros, make an identifier: AC104.10 is not AC104.1, and 007 is not 7.
_POSITION = re.compile(rf"(X|[a-z]*|\D*[\W_])(?!0\d)({DIGITS})\s*(\D*|\D+-1\W*)")


def parse_positions(texts: Sequence[str]) -> list[float]:
    """Parse the numbers of one axis. Together they show whether a mark separates thousands or decimals.

    >>> parse_positions(["999", "1,000", "1,000.5"]), parse_positions(["0,999", "1,000"])
    ([999.0, 1000.0, 1000.5], [0.999, 1.0])
    """
    texts = [re.sub(f"[ {_SPACES}]", "", text) for text in texts]
    for mark, other in (",.", ".,"):
        marked = [text for text in texts if mark in text]
        if not marked or not all(
            re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([{other}]\d+)?", t) for t in marked
        ):
            continue
        plain = [abs(float(text.replace(",", "."))) for text in texts if mark not in text]
        thousands = max(abs(int(text.partition(mark)[0])) for text in marked)
        # 999 then 1.000 continues the axis, but 1.125 among 1 and 2 does not. Alone, only 1,000 is a thousand.
        least = 5 * thousands if mark == "," else max(5 * thousands, 99)
        continues = least < min(plain) and max(plain) >= 100 if plain else mark == ","
        if continues or any(other in text for text in marked):
            texts = [text.replace(mark, "") for text in texts]
            break
    # If a number still has both marks, the last one is its decimal mark.
    return [float(re.sub(r"[.,](?=.*[.,])", "", text).replace(",", ".")) for text in texts]


def match_names(wanted: Sequence[str], given: Sequence[str]) -> dict[str, int]:
    """Find each wanted name's position among the given names. A number may be spelt differently there.

    >>> match_names(["1000.0", "fat", "7"], ["fat", "007", "1000"])
    {'1000.0': 2, 'fat': 0}
    """
    position = {name: i for i, name in reversed(list(enumerate(given)))}
    if absent := [name for name in wanted if name not in position]:
        ours, theirs = (
            _unambiguous_keys(wanted),
            {key: name for name, key in _unambiguous_keys(given).items()},
        )
        others = {name: theirs[ours[name]] for name in absent if ours.get(name) in theirs}
        others = {name: other for name, other in others.items() if other not in ours}
        position |= {name: position[other] for name, other in others.items()}
        for name, other in list(others.items())[:1]:
            logger.info(
                "%s columns are matched by the number in their name, as %r is with %r.",
                len(others),
                other,
                name,
            )
    return {name: position[name] for name in wanted if name in position}


def _unambiguous_keys(names: Sequence[str]) -> dict[str, tuple[str, float, str]]:
    found = [match for name in names if (match := _POSITION.fullmatch(name))]
    values = parse_positions([match[2] for match in found])
    keys = [(match[1], value, match[3]) for match, value in zip(found, values, strict=True)]
    counts = Counter(keys)
    # A float cannot tell very long numbers apart.
    return {
        match[0]: key for match, key in zip(found, keys, strict=True) if counts[key] == 1 and key[1] < 1e15
    }
