"""The rows of a data set as they were read, before anything is fitted to them."""

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from scipy import sparse

if TYPE_CHECKING:
    import pandas as pd

# Numbers, one row for each sample.
Matrix: TypeAlias = np.ndarray | sparse.csr_array
# A matrix, a data frame (which may have categorical columns) or a one-dimensional object array of texts.
Rows: TypeAlias = "Matrix | pd.DataFrame"


@dataclass(frozen=True)
class Dataset:
    X: Rows
    #: Labels as they were written, or numbers; (n,) or, for several targets, (n, m). None or NaN marks
    #: a row without a label, and `y` itself is None where the file has no target column.
    y: np.ndarray | None = None
    #: The columns of X; none for texts.
    names: tuple[str, ...] = ()
    target_names: tuple[str, ...] = ()
    ids: np.ndarray | None = None
    groups: np.ndarray | None = None
    weights: np.ndarray | None = None
    #: True for the rows of a given test set; None where no test set was given.
    is_test: np.ndarray | None = None
    #: The data set's own side-information, aligned with `names`: positions (d x c) or a graph (d x d).
    side: Matrix | None = None
    #: Documents without labels, which may widen a text vocabulary.
    unlabelled: tuple[str, ...] = ()
    #: Columns that no prior and no penalty touches.
    covariates: tuple[str, ...] = ()
    #: Whether the array that these rows were taken from has NaN, which a model of any part must be ready for.
    has_gaps: bool = False
    #: The options that the reader worked out for itself, which later files must be read with too.
    settled: dict[str, Any] = dataclasses.field(default_factory=dict)

    def __len__(self) -> int:
        return int(self.X.shape[0])

    @property
    def is_text(self) -> bool:
        return self.X.ndim == 1

    def take(self, rows: np.ndarray) -> "Dataset":
        """The rows at these positions, or under this mask."""
        by_row = ("y", "ids", "groups", "weights", "is_test")
        taken: dict[str, Any] = {
            name: getattr(self, name)[rows] for name in by_row if getattr(self, name) is not None
        }
        X = self.X.iloc[rows] if hasattr(self.X, "iloc") else self.X[rows]
        return dataclasses.replace(self, X=X, **taken)


def default_names(n_features: int) -> tuple[str, ...]:
    """The names of columns that were given none."""
    return tuple(f"x{i}" for i in range(n_features))


def concatenated(parts: "list[Dataset]") -> Dataset:
    """The rows of all parts, in order. What not every part has is left out."""

    def joined(name: str) -> Any:
        values = [getattr(part, name) for part in parts]
        if any(value is None for value in values):
            return None
        if hasattr(values[0], "iloc"):
            import pandas as pd

            return pd.concat(values, ignore_index=True)
        return sparse.vstack(values, format="csr") if sparse.issparse(values[0]) else np.concatenate(values)

    if len(parts) == 1:
        return parts[0]
    return dataclasses.replace(
        parts[0], **{n: joined(n) for n in ("X", "y", "ids", "groups", "weights", "is_test")}
    )
