"""From raw rows to a matrix with named features. Fitted once, on training rows and without their labels."""

from collections.abc import Sequence
from typing import Any

from fsreg.data.configs import PreprocessConfig
from fsreg.data.dataset import Dataset
from fsreg.data.preprocessing.featurisers.base import Featuriser
from fsreg.data.preprocessing.featurisers.columns import ColumnFeaturiser, fit_columns
from fsreg.data.preprocessing.featurisers.mixed import MixedFeaturiser, fit_mixed
from fsreg.data.preprocessing.featurisers.words import TextFeaturiser, fit_words


def fit_featuriser(data: Dataset, config: PreprocessConfig, extra_words: Sequence[str] = ()) -> Featuriser:
    """Fit on training rows only. `extra_words` may be added to a vocabulary; list the most useful first."""
    if data.text:
        return fit_mixed(data, config, extra_words)
    return fit_words(data, config, extra_words) if data.is_text else fit_columns(data)


def featuriser_from_dict(values: dict[str, Any]) -> Featuriser:
    if values["kind"] == "mixed":
        return MixedFeaturiser(
            _text(values["text"]),
            tuple(values["text_columns"]),
            _columns(values["table"]),
            tuple(values["renamed"]),
        )
    return _text(values) if values["kind"] == "text" else _columns(values)


def _text(values: dict[str, Any]) -> TextFeaturiser:
    return TextFeaturiser(
        tuple(values["words"]),
        values["token_pattern"],
        values["lower_case"],
        values["prefix"],
        tuple(values.get("grams", ())),
        values.get("word_pairs", False),
        tuple(values.get("ngram_lengths", ())),
    )


def _columns(values: dict[str, Any]) -> ColumnFeaturiser:
    categories = {column: tuple(levels) for column, levels in values["categories"].items()}
    return ColumnFeaturiser(
        tuple(values["columns"]),
        categories,
        values["imputes"],
        values["is_sparse"],
        tuple(values.get("blocks", ())),
        values.get("batch"),
        values.get("width", 0),
        tuple(values.get("positions", ())),
    )
