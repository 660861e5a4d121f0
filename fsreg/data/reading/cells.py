"""What the text of a cell means: a name, a number, or nothing."""

import contextlib
import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fsreg.data.configs import listed
from fsreg.errors import FsregError, suggest

#: How programs write "no value".
NOT_AVAILABLE = frozenset(
    {"", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "?", "."}
)
#: In a numeric column `None` is a missing value too. In a column of words it is often a category.
NOT_A_NUMBER = NOT_AVAILABLE | {"None", "none"}
#: What pandas and R call an index, directly or after it was read and saved again.
INDEX_NAMES = ("", "Unnamed: 0", "__index_level_0__")

# How clinical tables and spreadsheets write "no value". These could also be real categories, so the user decides.
_LOOKS_MISSING = re.compile(
    r"\[(not \w+|unknown|discrepancy|pending)\]|not[ _](available|applicable|reported|evaluated|specified)"
    r"|'?--+|#(div/0!|value!|ref!|num!|null!|name\?)",
    re.IGNORECASE,
)
_WORDS = {"true": 1.0, "false": 0.0} | {word.lower(): np.nan for word in NOT_A_NUMBER}
_COMMA_NUMBER = re.compile(r"[-+−]?\d*,\d+([eE][-+]?\d+)?")  # noqa: RUF001
_POINT_NUMBER = re.compile(r"[-+−]?\d*\.\d+([eE][-+]?\d+)?")  # noqa: RUF001
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")  # noqa: RUF001


def clean(cell: str) -> str:
    """Remove invisible differences from a name: outer spaces, and how accents are encoded."""
    return unicodedata.normalize("NFC", cell.strip())


def as_text(value: Any) -> str:
    """Write a value from a spreadsheet or a data frame as a text file would hold it."""
    if value is None or (isinstance(value, float) and value != value):
        return ""
    return str(value)


def column_as_text(column: Any) -> np.ndarray:
    """Apply `as_text` to a pandas Series or Index. Every kind of missing value becomes ""."""
    pairs = zip(column.tolist(), column.isna(), strict=True)
    return np.array(["" if is_missing else as_text(value) for value, is_missing in pairs], dtype=object)


def number(cell: str, decimal: str = ".") -> float | None:
    """Parse a cell. The result is NaN for a missing value, and None for anything that is not a number.

    >>> number("1,5", ","), number("1,5"), number("TRUE"), number(" NA")
    (1.5, None, 1.0, nan)
    """
    # Python reads 1_000 as a number, and 1.000 is a thousand where decimals follow a comma.
    if "_" not in cell and (decimal == "." or "." not in cell):
        try:
            return float(cell.replace(decimal, ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            pass
    return _WORDS.get(cell.strip().lower())


def numbers(cells: np.ndarray, decimal: str = ".") -> tuple[np.ndarray, np.ndarray]:
    """Apply `number` to an array. Return the values, and a mask of the cells that are not numbers."""
    flat = cells.ravel().tolist()
    if decimal == "." and "_" not in "".join(flat):
        with contextlib.suppress(ValueError):
            return cells.astype(np.float64), np.zeros(cells.shape, dtype=bool)
    values = [number(cell, decimal) for cell in flat]
    words = np.array([value is None for value in values], dtype=bool)
    return np.array(values, dtype=np.float64).reshape(cells.shape), words.reshape(cells.shape)


def looks_missing(cell: str) -> bool:
    return bool(_LOOKS_MISSING.fullmatch(cell))


def missing_texts(option: Any) -> frozenset[str]:
    """Return the cells that an option such as `data.missing` declares missing, with and without brackets.

    The command line takes the brackets of `[Not Available]` for a list, and removes them.
    """
    return frozenset(text for name in listed(option) for text in (name, f"[{name}]"))


def decimal_mark(cells: Iterable[str], separator: str) -> str:
    """Guess the decimal mark. 1,234 could be a thousand, so it counts only if the separator is a semicolon.

    >>> decimal_mark(["0,5", "3"], "\\t"), decimal_mark(["1,234"], "\\t"), decimal_mark(["1,234"], ";")
    (',', '.', ',')
    """
    distinct = {cell.strip() for cell in cells}
    commas = [cell for cell in distinct if _COMMA_NUMBER.fullmatch(cell)]
    points = [cell for cell in distinct if _POINT_NUMBER.fullmatch(cell)]
    sure_commas, sure_points = (sum(not _THOUSANDS.fullmatch(c) for c in found) for found in (commas, points))
    if sure_commas != sure_points:
        return "," if sure_commas > sure_points else "."
    return "," if separator == ";" and (commas or not points) else "."


def find_column(name: str, columns: Sequence[str]) -> str | None:
    """Find the column of this name, or else the only one that differs from it in letter case or spaces."""
    if name in columns:
        return name
    alike = [column for column in columns if folded(column) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def require_column(name: str, columns: Sequence[str], key: str, path: str) -> str:
    found = find_column(name, columns)
    if found is None:
        known = suggest(name, [shortened(column) for column in columns if column], most=12)
        if all(find_column(part, columns) for part in name.split(",")):
            known = f"Write a list as {setting(key, name.split(','))}."
        raise FsregError(f"{path} has no column {name!r} for {key}. {known}")
    return found


def folded(name: str) -> str:
    """Normalise a name for comparisons that ignore letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def require_distinct(names: Sequence[str], what: str, place: str) -> None:
    """Refuse repeated names. Numbering them would depend on their order, and could swap side-information."""
    if len(set(names)) == len(names):
        return
    repeated = [name for name, count in Counter(names).items() if count > 1]
    raise FsregError(f"{place} has more than one {what} {examples(repeated)}. Rename or remove the repeats.")


def setting(key: str, values: Iterable[str]) -> str:
    """Write a list option as the user must type it in a shell.

    >>> print(setting("data.ignore", ["age", "site, ward"]))
    'data.ignore=[age,"site, ward"]'
    """
    items = (f'"{value}"' if re.search(r"[,'\[\]]", value) else value for value in values)
    return shlex.quote(f"{key}=[{','.join(items)}]")


def shortened(cell: str) -> str:
    return cell if len(cell) <= 40 else f"{cell[:37]}..."


def examples(names: Iterable[Any], most: int = 5) -> str:
    """List the first few names, for a message.

    >>> examples("abc", most=2)
    "'a', 'b' and 1 more"
    """
    every = list(names)
    shown = ", ".join(repr(shortened(str(name))) for name in every[:most])
    return f"{shown} and {len(every) - most:,} more" if len(every) > most else shown
