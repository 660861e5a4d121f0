"""What every featuriser offers."""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from fsreg.data.dataset import Matrix


class Featuriser:
    is_text: ClassVar[bool] = False
    #: The input columns. Empty for texts.
    columns: tuple[str, ...]
    #: Whether empty cells may occur, so that preprocessing must be ready to fill them.
    imputes: bool

    @property
    def names(self) -> tuple[str, ...]:
        raise NotImplementedError

    def transform(self, rows: Any, allow_missing: bool = False) -> Matrix:
        """Return one column for each of `names`. With `allow_missing`, absent columns count as empty cells."""
        raise NotImplementedError

    def mask(self, columns: Iterable[str]) -> np.ndarray:
        """Mark the features that come from these columns."""
        wanted = set(columns)
        return np.array([name in wanted for name in self.names], dtype=bool)

    def to_dict(self) -> dict[str, Any]:
        raise NotImplementedError
