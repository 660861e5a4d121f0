"""Telling a column of categories from a numeric column with a few bad cells."""

import re
from typing import Any, Literal

import numpy as np

from fsreg.data.reading.cells import NOT_AVAILABLE, as_text, clean, numbers

# More distinct values than this are names or free text, and would each become a feature.
MAX_CATEGORIES = 1000
# A column whose cells have more words than this, on average, holds documents.
MAX_WORDS_IN_NAME = 8
# A number with separators, a unit or other symbols: 1,234.5, $5, 12 kg, 40%, (3), <0.1.
_AMOUNT = re.compile(r"[^\w\s]{0,2}\s?\d[\d.,'\s]*[^\d\s]{0,5}")
_WHOLE_WITH_POINT = re.compile(r"-?\d+\.0")
_DIGITS = re.compile(r"[-+]?\d[\d.,'\s]*")


def category(value: Any) -> str | None:
    """Return the cell's category, spelt alike for files and data frames, or None for a missing value."""
    text = clean(as_text(value))
    # A column of codes that has gaps comes out of pandas as 1.0, 2.0.
    return None if text in NOT_AVAILABLE else text[:-2] if _WHOLE_WITH_POINT.fullmatch(text) else text


def are_documents(cells: np.ndarray) -> bool:
    """Tell documents from names, in a column that holds neither numbers nor categories."""
    # In a script without spaces a word is about two characters, of three bytes each.
    words = [
        max(len(cell.split()), (len(cell.encode(errors="replace")) - len(cell)) / 4) for cell in cells[:100]
    ]
    return bool(np.mean(words) > MAX_WORDS_IN_NAME)


def kind_of_column(cells: np.ndarray, decimal: str = ".") -> Literal["numbers", "categories", "names"]:
    """Classify a column. It is `numbers` if most cells are meant as numbers; the caller reports the others."""
    values, is_word = numbers(cells, decimal)
    words = [clean(cell) for cell in cells[is_word]]
    distinct = set(words)
    filled = len(words) + np.count_nonzero(~np.isnan(values))
    # A few recurring doses or grades, such as 5 mg and 10 mg, are categories.
    varied = len(distinct) > min(20, len(words) / 2)
    pattern = _AMOUNT if varied else _DIGITS
    plain_words = sum(not pattern.fullmatch(word) for word in words)
    if 2 * plain_words <= filled:
        return "numbers"
    all_differ = len(distinct) == len(words) == len(cells) > 5
    too_many = len(distinct) > min(MAX_CATEGORIES, max(len(words) / 2, 20))
    return "names" if all_differ or too_many else "categories"
