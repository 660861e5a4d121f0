"""From the cells of a target column to labels, which come back as they were written."""

import dataclasses
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from fsreg.data.configs import ColumnsConfig, FileConfig, listed
from fsreg.data.dataset import Dataset
from fsreg.data.reading.categories import kind_of_column
from fsreg.data.reading.cells import (
    NOT_A_NUMBER,
    clean,
    examples,
    folded,
    looks_missing,
    missing_texts,
    number,
    setting,
    shortened,
)
from fsreg.data.targets.values import holds_amounts, is_missing
from fsreg.errors import FsregError, suggest, warn

# Digits that name something: with a leading zero, or more than a float can tell apart.
_CODE = re.compile(r"0\d+|\d{16,}")
_SEVERAL = "Several targets must all be numbers. For survival, name the columns in data.time and data.event"
_WHOLE = re.compile(r"0|-?[1-9]\d{0,17}")


def settled_labels(y: np.ndarray | None, config: FileConfig) -> dict[str, Any]:
    """The options under which any few rows of another file give labels that compare with these."""
    if y is None or y.dtype.names or config.label_type == "tags":
        return {}
    seen = set(y[~is_missing(y)].ravel().tolist())
    if not any(isinstance(label, str | bool) for label in seen):
        return {"label_type": "number"}
    return {"label_type": "text", "no_label": sorted({*listed(config.no_label), *NOT_A_NUMBER} - seen - {""})}


def read_labels(
    cells: Iterable[str],
    config: FileConfig,
    place: Callable[[int], str],
    decimal: str = ".",
    several: bool = False,
) -> np.ndarray:
    """Numbers where they are amounts or print as they were written, and text otherwise.

    `place` names the cell at a position, and `several` says that this is one of several targets.
    """
    index: dict[str, int] = {}
    codes = np.array([index.setdefault(cell, len(index)) for cell in cells], dtype=np.intp)
    blank = missing_texts(config.no_label)
    spellings = ["" if (text := clean(cell)) in blank else text for cell in index]
    if config.label_type == "text" and not several:
        return _array([text or None for text in spellings])[codes]

    def where(i: int) -> str:
        return f"{place(int(np.argmax(codes == i)))}: {shortened(spellings[i])!r}"

    parsed = [number(text, decimal) for text in spellings]
    values = np.array(parsed, dtype=np.float64)
    words = [i for i, value in enumerate(parsed) if value is None or np.isinf(value)]
    values[words] = np.nan
    if config.label_type == "number":
        if words:
            warn(f"{where(words[0])} is not a number, so rows like this one count as unlabelled.")
        return _numbers(spellings, values)[codes]
    known = values[codes][~np.isnan(values[codes])]
    is_code = any(_CODE.fullmatch(text) for text in spellings)
    fix = _SEVERAL if several else "For classes, set data.label_type=text"
    amounts = several or (len(known) > 0 and not is_code and holds_amounts(known))
    if amounts and not words:
        return _numbers(spellings, values)[codes]
    # Amounts with a unit, such as $5, would otherwise make a class of every row.
    have_units = (
        len(words) > max(len(codes) / 2, 4) and kind_of_column(np.array(spellings, dtype=object)) == "numbers"
    )
    if have_units or (amounts and (len(known) > np.isin(codes, words).sum() or several)):
        unlabelled = _no_label(config, [spellings[i] for i in words[:5]])
        raise FsregError(f"{where(words[0])} is not a finite number. Fix it, or add {unlabelled}. {fix}.")
    counts = np.bincount(codes, minlength=len(spellings))
    if words or not len(known):
        return _array(_word_classes(spellings, place(0).partition(", ")[0], config))[codes]
    return _number_classes(spellings, values, counts, is_code)[codes]


def respelled(y: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Spell each label as the known label of equal value is spelt, if there is exactly one.

    >>> respelled(np.array(["1", "-1.0", "2"]), np.array(["+1", "-1"])).tolist()
    ['+1', '-1', '2']
    """
    if y.ndim != 1 or known.ndim != 1 or (y.dtype.kind == "f" and known.dtype.kind == "f"):
        return y
    labels = set(known[~is_missing(known)].tolist())
    counts, spellings = Counter(map(_value_of, labels)), {_value_of(label): label for label in labels}
    changes = {
        label: spellings[value]
        for label in set(y.tolist())
        if counts[value := _value_of(label)] == 1 and repr(label) != repr(spellings[value])
    }
    return _array([changes.get(label, label) for label in y.tolist()]) if changes else y


def _value_of(label: Any) -> float | str:
    text = str(label)
    value = number(text, ".")
    return text if value is None or np.isnan(value) or _CODE.fullmatch(text) else value


def with_positive(data: Dataset, config: ColumnsConfig, training: bool) -> Dataset:
    """The class `positive` for the labels in `data.positive`, and `negative` for the rest."""
    y, positive = data.y, listed(config.positive)
    if y is None or not positive or config.event:
        return data

    present, wanted = dict.fromkeys(y[~is_missing(y)].tolist()), set(map(_value_of, positive))
    found = set(map(_value_of, present))
    if training and (absent := [label for label in positive if _value_of(label) not in found]):
        raise FsregError(
            f"data.positive names {examples(absent)}, which no row has. {suggest(absent[0], map(str, present))}"
        )
    classes = {label: "positive" if _value_of(label) in wanted else "negative" for label in present}
    # Later files hold the labels as they were written, so those settle how they are read.
    settled = settled_labels(y, config) | data.settled
    return dataclasses.replace(data, y=_array([classes.get(label) for label in y.tolist()]), settled=settled)


def _no_label(config: FileConfig, texts: list[str]) -> str:
    bare = (text[1:-1] if text[0] + text[-1] == "[]" else text for text in texts)
    return setting("data.no_label", [*listed(config.no_label), *bare])


def _numbers(spellings: list[str], values: np.ndarray) -> np.ndarray:
    gaps = np.isnan(values)
    if all(gap or _WHOLE.fullmatch(text) for text, gap in zip(spellings, gaps, strict=True)):
        return _array([None if gap else int(text) for text, gap in zip(spellings, gaps, strict=True)])
    return values


def _word_classes(spellings: list[str], path: str, config: FileConfig) -> list[str | None]:
    classes = sorted(set(spellings) - {""})
    if odd := [text for text in classes if looks_missing(text) or text in NOT_A_NUMBER - {"None", "none"}]:
        warn(
            f"In {path} the label {examples(odd)} is a class, but looks like a missing value. "
            f"If it is, add {_no_label(config, odd)}."
        )
    alike = Counter(folded(text) for text in classes)
    if twins := [text for text in classes if alike[folded(text)] > 1]:
        warn(f"In {path} the labels {examples(twins)} differ only in case or spacing, and stay apart.")
    return [text or None for text in spellings]


def _number_classes(
    spellings: list[str], values: np.ndarray, counts: np.ndarray, is_code: bool
) -> np.ndarray:
    """Each number under its commonest spelling. Codes such as 007 and 07 stay apart."""
    usual = {
        values[i]: spellings[i] for i in sorted(range(len(values)), key=lambda i: (counts[i], spellings[i]))
    }
    written = [
        "" if np.isnan(value) else text if is_code else usual[value]
        for text, value in zip(spellings, values, strict=True)
    ]
    if merged := [
        f"{old} as {new}" for old, new in zip(spellings, written, strict=True) if new and old != new
    ]:
        warn(
            f"Labels of equal value are read as one: {examples(merged)}. data.label_type=text keeps them apart."
        )
    typed = _numbers(written, values)
    if all(not text or text == str(value) for text, value in zip(written, typed.tolist(), strict=True)):
        return typed
    return _array([text or None for text in written])


def _array(labels: list[Any]) -> np.ndarray:
    return np.array(labels, dtype=object if None in labels else None)
