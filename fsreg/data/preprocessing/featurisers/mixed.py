"""Features from a table that has documents beside its other columns."""

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fsreg.data.configs import PreprocessConfig
from fsreg.data.dataset import Dataset, joined_texts
from fsreg.data.preprocessing.featurisers.base import Featuriser
from fsreg.data.preprocessing.featurisers.columns import ColumnFeaturiser, column_names, fit_columns
from fsreg.data.preprocessing.featurisers.words import TextFeaturiser, fit_words
from fsreg.data.preprocessing.variants import COLUMNS, WORDS, TextBlocks
from fsreg.data.reading.cells import examples
from fsreg.errors import FsregError


@dataclass(frozen=True)
class MixedFeaturiser(Featuriser):
    """Sparse rows: the counts of the words, then the features of the other columns, with NaN for an empty cell."""

    text: TextFeaturiser
    #: The columns that are joined into a row's document.
    text_columns: tuple[str, ...]
    table: ColumnFeaturiser
    #: The table's features that are spelt like a word of the vocabulary. Their names end in `(column)`.
    renamed: tuple[str, ...] = ()
    imputes: bool = True

    @property
    def columns(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.text_columns + self.table.columns

    @property
    def categories(self) -> dict[str, tuple[str, ...]]:
        return self.table.categories

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        others = (f"{name} (column)" if name in self.renamed else name for name in self.table.names)
        return (*self.text.names, *others)

    @property
    def vocabulary(self) -> TextFeaturiser:
        return self.text

    @property
    def is_word(self) -> np.ndarray:
        return np.pad(self.text.is_word, (0, len(self.table.names)))

    @property
    def format_version(self) -> int:
        return 2

    def mask(self, columns: Iterable[str]) -> np.ndarray:
        return np.pad(self.table.mask(columns), (len(self.text.names), 0))

    def block_positions(self, free: np.ndarray) -> TextBlocks:
        is_text = np.arange(len(free)) < len(self.text.names)
        masks = {WORDS: is_text, COLUMNS: ~is_text & ~free}
        return TextBlocks({name: np.flatnonzero(mask) for name, mask in masks.items() if mask.any()})

    def owners(self) -> np.ndarray:
        return np.concatenate([self.text.owners(), len(self.text.names) + self.table.owners()])

    def restricted(self, kept: np.ndarray) -> "MixedFeaturiser":
        words, others = kept[kept < len(self.text.names)], kept[kept >= len(self.text.names)]
        table = self.table.restricted(others - len(self.text.names))
        text_columns = self.text_columns if len(words) else ()
        return MixedFeaturiser(self.text.restricted(words), text_columns, table, self.renamed)

    def transform(self, rows: Any, allow_missing: bool = False) -> sparse.csr_array:
        if not (hasattr(rows, "iloc") and rows.ndim == 2):
            raise FsregError(f"The model takes a data frame with the columns {examples(self.columns)}.")
        found = ColumnFeaturiser(self.columns, imputes=True).locate(column_names(rows), allow_missing)
        present = {name: at for name, at in zip(self.columns, found, strict=True) if at is not None}
        frame = rows.iloc[:, list(present.values())].set_axis(list(present), axis=1)
        frame = frame.reindex(columns=list(self.columns))
        parts = [self.text.transform(joined_texts(frame, self.text_columns))]
        if self.table.columns:
            parts.append(sparse.csr_array(self.table.transform(frame[list(self.table.columns)])))
        return sparse.hstack(parts, format="csr")

    def to_dict(self) -> dict[str, Any]:
        parts = {"text": self.text.to_dict(), "table": self.table.to_dict()}
        return {
            "kind": "mixed",
            "text_columns": list(self.text_columns),
            "renamed": list(self.renamed),
            **parts,
        }


def fit_mixed(data: Dataset, config: PreprocessConfig, extra_words: Sequence[str]) -> MixedFeaturiser:
    frame: Any = data.X
    others = frame.loc[:, [name not in data.text for name in column_names(frame)]]
    table = fit_columns(dataclasses.replace(data, X=others))
    text = fit_words(data, config, extra_words)
    return MixedFeaturiser(text, data.text, table, tuple(sorted(set(table.names).intersection(text.names))))
