"""Tables with which C lower-cases, normalises and splits text. They are taken from this Python's own Unicode data."""

import functools
import re
import sys
import unicodedata

import numpy as np

from fsreg.data.preprocessing.featurisers import scripts

#: A class of characters, the fewest of them that make a token, and the width of a moving window or 0.
Run = tuple[str, int, int]

# One class, repeated: \S+, [a-z]{3,} or (?u)\b\w\w+\b.
_REPEATED = re.compile(
    r"(?:\(\?u\))?(?P<start>\\b)?(?P<kind>\\[wWsSdD]|\[\^?+(?:[^\]\\]|\\.)+\])(?P<again>(?P=kind)*)"
    r"(?:\+|\{(?P<least>[1-9]\d?),\})(?P<end>\\b)?"
)
# These compose by a formula.
_HANGUL = range(0xAC00, 0xD7A4)
_SIGMA, _FINAL_SIGMA = "\N{GREEK CAPITAL LETTER SIGMA}", "\N{GREEK SMALL LETTER FINAL SIGMA}"


def runs_of(pattern: str) -> tuple[Run, ...] | None:
    r"""Describe a token pattern as runs of characters, or return None if it is more than that.

    >>> runs_of(r"(?u)\b\w\w+\b"), runs_of("[a-z']{3,}"), runs_of(r"\w+(?:-\w+)*")
    ((('\\w', 2, 0),), (("[a-z']", 3, 0),), None)
    """
    if pattern == scripts.TOKEN_PATTERN:
        return scripts.RUNS
    found = _REPEATED.fullmatch(pattern)
    # A run of \w has a word boundary at each end anyway.
    if not found or ((found["start"] or found["end"]) and found["kind"] != r"\w"):
        return None
    return ((found["kind"], len(found["again"]) // len(found["kind"]) + int(found["least"] or 1), 0),)


def concatenated(name: str, texts: list[str]) -> dict[str, np.ndarray]:
    """The texts' code points in one table, and where each starts. A last 0 keeps the table from being empty."""
    return {
        f"{name}_letters": np.array([*map(ord, "".join(texts)), 0]),
        f"{name}_starts": np.cumsum([0, *map(len, texts)]),
    }


@functools.cache
def character_tables(runs: tuple[Run, ...], lower_case: bool) -> dict[str, np.ndarray]:
    """The tables of `normalise.c.jinja`, by their names there."""
    every = "".join(map(chr, range(sys.maxunicode + 1)))
    assigned = [c for c in every if unicodedata.category(c) not in ("Cn", "Co", "Cs")]
    properties = np.zeros((3, len(every)), np.int64)
    for kind, (members, _, _) in enumerate(runs, 1):
        for found in re.finditer(f"{members}+", every):
            properties[0, found.start() : found.end()] = kind
    at = list(map(ord, assigned))
    properties[1, at] = list(map(unicodedata.combining, assigned))
    properties[2, at] = list(map(_case_of, assigned)) if lower_case else 0
    # Each ASCII character is a range of its own, so that it needs no search.
    starts = np.union1d(np.arange(128), 1 + np.flatnonzero(np.diff(properties).any(axis=0)))
    changed = {
        c: parts
        for c in assigned[128:]
        if ord(c) not in _HANGUL
        and (parts := unicodedata.normalize("NFD", c.lower() if lower_case else c)) != c
    }
    firsts, seconds, composed = np.array(sorted(filter(None, map(_composition, assigned)))).T
    return {
        "range_starts": starts,
        "range_kinds": properties[0, starts],
        "range_marks": properties[1, starts],
        **({"range_cases": properties[2, starts]} if lower_case else {}),
        "changed": np.array(list(map(ord, changed))),
        **concatenated("change", list(changed.values())),
        "composition_firsts": firsts,
        "composition_seconds": seconds,
        "compositions": composed,
    }


def _case_of(character: str) -> int:
    """For the rule of the final sigma: 1 for a cased letter, 2 for a character that the rule skips, else 0."""
    if (character + _SIGMA).lower().endswith(_FINAL_SIGMA):
        return 1
    return 2 * f"A{character}{_SIGMA}".lower().endswith(_FINAL_SIGMA)


def _composition(character: str) -> tuple[int, int, int] | None:
    """The two characters that NFC joins into this one, and itself."""
    parts = unicodedata.decomposition(character).split()
    if len(parts) != 2 or parts[0].startswith("<") or not unicodedata.is_normalized("NFC", character):
        return None
    return int(parts[0], 16), int(parts[1], 16), ord(character)
