"""What every featuriser offers."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from fsreg.data.dataset import Matrix
from fsreg.data.patterns import OTHER, block_columns
from fsreg.data.preprocessing.alignment import UNNAMED, batch_code
from fsreg.data.reading.categories import category
from fsreg.data.reading.cells import clean, find_column

if TYPE_CHECKING:
    from fsreg.data.preprocessing.featurisers.words import TextFeaturiser


class Featuriser:
    #: Whether a row is a document and nothing else.
    is_text: ClassVar[bool] = False
    #: The input columns. Empty for texts.
    columns: tuple[str, ...]
    #: Whether empty cells may occur, so that preprocessing must be ready to fill them.
    imputes: bool
    #: One pattern for each block's columns.
    blocks: tuple[str, ...] = ()
    #: The column that names each row's batch. It is not among `columns`.
    batch: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def vocabulary(self) -> "TextFeaturiser | None":
        """What counts the words, if the rows are documents or have some. Its features come first."""
        return None

    @property
    def is_word(self) -> np.ndarray:
        """Mark the features that a word vector can describe: no character n-gram, and no column of a table."""
        return np.zeros(len(self.names), dtype=bool)

    @property
    def format_version(self) -> int:
        """The oldest format of saved model that holds this featuriser."""
        return 1

    def transform(self, rows: Any, allow_missing: bool = False) -> Matrix:
        """Return one column for each of `names`. With `allow_missing`, absent columns count as empty cells."""
        raise NotImplementedError

    def mask(self, columns: Iterable[str]) -> np.ndarray:
        """Mark the features that come from these columns."""
        wanted = set(columns)
        return np.array([name in wanted for name in self.names], dtype=bool)

    def block_positions(self, free: np.ndarray) -> dict[str, np.ndarray]:
        """Return the positions of each block's features, by its name; empty without blocks. Covariates are in none."""
        if not self.blocks:
            return {}
        masks = {
            name: self.mask(columns) for name, columns in block_columns(self.blocks, self.columns).items()
        }
        masks[OTHER] = masks.get(OTHER, False) | ~np.any(list(masks.values()), axis=0)
        return {name: at for name, mask in masks.items() if len(at := np.flatnonzero(mask & ~free))}

    def batches(self, rows: Any) -> np.ndarray | None:
        """Return the code of each row's batch, for `Preprocessing.transform`; None if the model aligns no batches."""
        if self.batch is None:
            return None
        given = {clean(str(column)): column for column in getattr(rows, "columns", ())}
        if (found := find_column(self.batch, list(given))) is None:
            return np.full(np.shape(rows)[0], UNNAMED)
        codes, distinct = rows[given[found]].factorize()
        return np.array([*(batch_code(category(name)) for name in distinct.tolist()), UNNAMED])[codes]

    def owners(self) -> np.ndarray:
        """Number the input columns or words, and return the number of the one that each feature comes from."""
        return np.arange(len(self.names))

    def restricted(self, kept: np.ndarray) -> "Featuriser":
        """Return a featuriser that reads only the columns or words with these sorted numbers."""
        raise NotImplementedError

    def sparing(self, is_used: np.ndarray) -> "Featuriser":
        """Return a featuriser that lets a table lack the columns none of whose features is used."""
        return self

    def to_dict(self) -> dict[str, Any]:
        raise NotImplementedError
