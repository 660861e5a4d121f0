"""Times and events as users write them, from the columns `data.time`, `data.event` and `data.strata`."""

import logging
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from fsreg.data.reading.cells import (
    NOT_AVAILABLE,
    as_text,
    clean,
    examples,
    folded,
    looks_missing,
    number,
    setting,
    shortened,
)
from fsreg.data.targets import values
from fsreg.errors import FsregError, suggest

logger = logging.getLogger(__name__)

# Words that say what happened, without spaces or punctuation.
_EVENT_WORDS = (
    *("dead", "death", "deceased", "died", "event", "failed", "failure", "progressed", "progression"),
    *("recurred", "recurrence", "recurredprogressed", "relapse", "relapsed", "uncensored"),
)
_CENSORED_WORDS = (
    *(
        "alive",
        "living",
        "censor",
        "censored",
        "diseasefree",
        "eventfree",
        "progressionfree",
        "losttofollowup",
    ),
    *("noevent", "noprogression", "norecurrence", "norelapse"),
)
_OUTCOMES = dict.fromkeys(_EVENT_WORDS, 1.0) | dict.fromkeys(_CENSORED_WORDS, 0.0)
# In a column with such a name, 1 and `true` are as likely to mean that there was no event.
_NAMED_FOR_CENSORING = re.compile(r"censor|(?<![a-z])(cens|cnsr|alive|living|survived)(?![a-z])")


def survival_target(time: np.ndarray, event: np.ndarray, stratum: np.ndarray | None = None) -> np.ndarray:
    """A record for each row, with the fields `event`, `time` and maybe `stratum`. NaN marks a missing value.

    >>> survival_target(np.array([5.0, 2.5]), np.array([True, False]))["event"]
    array([1., 0.])
    """
    fields = {"event": np.asarray(event, dtype=np.float64), "time": np.asarray(time, dtype=np.float64)}
    if stratum is not None:
        fields["stratum"] = np.asarray(stratum).astype(str).astype(object)
    dtype = [(name, column.dtype) for name, column in fields.items()]
    return np.rec.fromarrays(list(fields.values()), dtype).view(dtype, np.ndarray)


def from_records(y: Any) -> tuple[np.ndarray, tuple[str, str]]:
    """`survival_target`, and the names of the time and the event, from records as scikit-survival takes them.

    The event is the first field, unless the fields are named `time` and `event` or only the second is boolean.
    """
    fields = [name for name in getattr(getattr(y, "dtype", None), "names", None) or () if name != "stratum"]
    if len(fields) != 2:
        raise FsregError(
            "For survival, y must be an array of records with an event and a time, and maybe a stratum. "
            'Make it with numpy.rec.fromarrays([event, time], names=["event", "time"]).'
        )
    event, time = fields
    if fields == ["time", "event"] or (y.dtype[time].kind == "b" and y.dtype[event].kind != "b"):
        event, time = time, event

    def cells(name: str) -> tuple[list[str], Callable[[int], str]]:
        return [as_text(value) for value in y[name].tolist()], lambda i: f"y[{name!r}][{i}]"

    texts, place = cells(event)
    for i in (i for i, text in enumerate(texts) if text and values.flag(text) not in (0, 1)):
        raise FsregError(
            f"{place(i)} is {shortened(texts[i])!r}. Give True or 1 for an event, and False or 0 otherwise."
        )
    events = [values.flag(text) for text in texts]
    strata = y["stratum"] if "stratum" in y.dtype.names else None
    return survival_target(read_times(*cells(time)), np.array(events), strata), (time, event)


def read_times(
    cells: Sequence[str], place: Callable[[int], str], decimal: str = ".", blank: Collection[str] = ()
) -> np.ndarray:
    """Numbers from zero up, with NaN for an empty cell or one of `blank`. `place` names the cell at a position."""
    times = [np.nan if clean(cell) in blank else number(cell, decimal) for cell in cells]
    for i, time in enumerate(times):
        if time is None or np.isinf(time):
            raise FsregError(
                f"{place(i)}: {shortened(cells[i])!r} is not a time. data.time needs the length of follow-up as a "
                "plain number. Fix the cell or, if it stands for a missing value, name it in data.no_label."
            )
        if time < 0:
            raise FsregError(
                f"{place(i)}: the time {clean(cells[i])} is negative. Fix the cell, or empty it to leave the row out."
            )
    return np.array(times, dtype=np.float64)


def read_events(
    cells: Sequence[str],
    column: str,
    place: Callable[[int], str],
    decimal: str = ".",
    blank: Collection[str] = (),
) -> np.ndarray:
    """1 for an event, 0 for a censored row and NaN for a missing value. A coding that is in doubt is refused.

    >>> read_events(["1:DECEASED", "Alive", "TRUE", "0", ""], "status", str).tolist()
    [1.0, 0.0, 1.0, 0.0, nan]
    """
    codes = _codes(cells, blank)
    outcomes = {code: _OUTCOMES.get(re.sub(r"^\d+\s*:|[\W_]", "", folded(code))) for code in codes}
    flags = {code: _flag(code, decimal) for code, outcome in outcomes.items() if outcome is None}
    for code in (code for code, flag in flags.items() if flag not in (0, 1)):
        if set(flags.values()) == {1, 2}:
            fault = "events are coded 1 and 2, and either could be the event. Add data.positive=2 if 2 is, as in R"
            raise FsregError(f"{place(codes[code])}: {fault}, or data.positive=1.")
        raise FsregError(
            f"{place(codes[code])}: {shortened(code)!r} could be an event or a censored row. The column holds "
            f"{examples(sorted(codes), 8)}. List the events in data.positive, and any missing values in data.no_label."
        )
    if flags and _NAMED_FOR_CENSORING.search(folded(column)):
        spelt = {flag: code for code, flag in flags.items()}
        no, yes = (_typed(spelt.get(flag, str(flag))) for flag in (0, 1))
        raise FsregError(
            f"{place(min(map(codes.__getitem__, flags)))}: in a column of this name, {yes} may mean a censored row. "
            f"If it does, add data.positive={no}. If it means the event, add data.positive={yes}."
        )
    meanings = outcomes | flags
    return np.array([meanings.get(clean(cell), np.nan) for cell in cells], dtype=np.float64)


def read_listed_events(
    cells: Sequence[str],
    positive: Sequence[str],
    decimal: str = ".",
    blank: Collection[str] = (),
    check: bool = True,
) -> np.ndarray:
    """As `read_events`, where `positive` lists the events. With `check`, each of those must occur.

    >>> read_listed_events(["2.0", "1", "NA"], ["2"]).tolist()
    [1.0, 0.0, nan]
    """

    def meaning(code: str, mark: str = decimal) -> float | str:
        value = number(code, mark)
        return folded(code) if value is None else value

    codes, wanted = _codes(cells, blank), {meaning(code, "."): code for code in positive}
    is_event = {code: meaning(code) in wanted for code in codes}
    for code in (code for code in codes if looks_missing(code)):
        raise FsregError(
            f"data.event holds {code!r}, which looks like a missing value. "
            f"Add {setting('data.no_label', [code.strip('[]')])}."
        )
    if check:
        for absent in wanted.keys() - set(map(meaning, codes)):
            raise FsregError(
                f"data.positive names {wanted[absent]!r}, which no row has. {suggest(wanted[absent], codes)}"
            )
        if censored := [code for code in codes if not is_event[code]]:
            logger.info("These values of data.event count as censored: %s.", examples(sorted(censored), 8))
    return np.array([is_event.get(clean(cell), np.nan) for cell in cells], dtype=np.float64)


def _codes(cells: Sequence[str], blank: Collection[str]) -> dict[str, int]:
    """The values that are not missing, each with the position of its first row."""
    first: dict[str, int] = {}
    for i, cell in enumerate(cells):
        first.setdefault(clean(cell), i)
    return {code: i for code, i in first.items() if code not in NOT_AVAILABLE and code not in blank}


def _flag(code: str, decimal: str) -> float | None:
    """The number in `1`, `true`, `yes` or cBioPortal's `1:DEAD WITH TUMOR`."""
    numbered = re.match(r"(\d+)\s*:\s*[^\W\d]", code)
    return values.flag(numbered[1] if numbered else code, decimal)


def _typed(code: str) -> str:
    """A value as it is typed after `=` in a shell."""
    return code if re.fullmatch(r"[\w.:]+", code) else f"\"'{code}'\""
