"""What the C export needs to take the text itself."""

import unicodedata
from typing import Any

import numpy as np

from fsreg.data.preprocessing.featurisers.vocabulary import FIRST_UNSPACED
from fsreg.data.preprocessing.steps import Log
from fsreg.errors import warn
from fsreg.inference.export.characters import character_tables, concatenated, runs_of
from fsreg.inference.model import SavedModel


def takes_text(model: SavedModel) -> bool:
    vocabulary = model.featuriser.vocabulary
    return vocabulary is not None and runs_of(vocabulary.token_pattern) is not None


def text_values(model: SavedModel) -> dict[str, Any] | None:
    """The templates' `text`. None if the model has no words, or C cannot find its tokens."""
    vocabulary, width = model.featuriser.vocabulary, len(model.featuriser.names)
    if vocabulary is None:
        return None
    if (runs := runs_of(vocabulary.token_pattern)) is None:
        warn(
            f"C cannot match the token pattern {vocabulary.token_pattern}, so model.c takes only counts. To give it "
            r"the text itself, use format=python, or train with one repeated class such as \S+ or [a-z']{2,}."
        )
        return None
    tables = dict(character_tables(runs, vocabulary.lower_case))
    for name, texts, first in (
        ("word", vocabulary.words, 0),
        ("gram", vocabulary.grams, len(vocabulary.words)),
    ):
        if name == "word" or texts:
            order = sorted(range(len(texts)), key=texts.__getitem__)
            tables |= concatenated(name, [texts[i] for i in order])
            tables[f"{name}_features"] = first + np.array([*order, 0])
    for name, step in model.preprocessing.named_steps.items():
        if isinstance(step, Log):
            tables[f"{name}_applies"] = np.isin(np.arange(width), step.columns).astype(np.int64)
    lengths = [*map(len, vocabulary.names), *(max(least, window) for _, least, window in runs)]
    return {
        "vocabulary": vocabulary,
        "n_columns": width - len(vocabulary.names),
        "runs": runs,
        "longest": max(lengths),
        "word_pairs": bool(vocabulary.grams) and vocabulary.word_pairs,
        "ngram_lengths": vocabulary.ngram_lengths if vocabulary.grams else (),
        "first_unspaced": FIRST_UNSPACED,
        "unicode_version": unicodedata.unidata_version,
        "tables": [_packed(values, name) for name, values in tables.items()],
    }


def _packed(values: np.ndarray, name: str) -> str:
    """A constant array of whole numbers from 0 up, in the smallest type that holds them."""
    bits, cells = 8 * np.min_scalar_type(values.max()).itemsize, list(map(str, values.tolist()))
    lines = ",\n    ".join(",".join(cells[start : start + 20]) for start in range(0, len(cells), 20))
    return f"static const uint_least{bits}_t {name}[{len(cells)}] = {{\n    {lines}\n}};"
