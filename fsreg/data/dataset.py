"""The rows of a data set as they were read, before anything is fitted to them."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from scipy import sparse

from fsreg.data.reading.cells import column_as_text

if TYPE_CHECKING:
    import pandas as pd

# Numbers, one row for each sample.
Matrix: TypeAlias = np.ndarray | sparse.csr_array
# A matrix, a data frame (which may have categorical columns) or a one-dimensional object array of texts.
Rows: TypeAlias = "Matrix | pd.DataFrame"
_PER_ROW = ("y", "ids", "groups", "cohorts", "file_rows", "weights", "is_test", "labelled_in")


@dataclass(frozen=True)
class Dataset:
    """Rows, their labels, and what else a reader knows about them.

    Parameters
    ----------
    X : ndarray, csr_array or DataFrame of shape (n, d), or object array of n texts
        A data frame may have categorical columns.
    y : ndarray of shape (n,) or (n, m), optional
        Labels as they were written, or numbers. None or NaN marks a row without a label.
    names, target_names : tuple of str
        The columns of `X` (empty for texts) and of `y`.
    ids, groups, weights : ndarray of shape (n,), optional
        Each row's id, group and sample weight. A group is never split between training and testing.
    is_test : bool ndarray of shape (n,), optional
        Marks the test rows, if the data come with a test set.
    side : ndarray of shape (d, c) or csr_array of shape (d, d), optional
        The data set's own side-information, in the order of `names`: positions or a graph.
    unlabelled : tuple of str, or rows as in `X`
        More rows without labels, to learn from: a tuple of documents, or rows with the columns of `X`.
    covariates : tuple of str
        Columns that get no prior and no penalty.
    has_gaps : bool
        Whether these rows were taken from an array with NaN, so that a model of them must be able to impute.
    settled : dict
        Options that the reader worked out itself. Later files are read with the same ones.

    Examples
    --------
    >>> data = Dataset(np.eye(3), np.array(["a", "b", "a"]), names=("TP53", "MYC", "EGFR"))
    >>> len(data), data.take(np.array([1, 2])).y.tolist()
    (3, ['b', 'a'])
    """

    X: Rows
    y: np.ndarray | None = None
    names: tuple[str, ...] = ()
    target_names: tuple[str, ...] = ()
    ids: np.ndarray | None = None
    groups: np.ndarray | None = None
    weights: np.ndarray | None = None
    is_test: np.ndarray | None = None
    side: Matrix | None = None
    unlabelled: Any = ()
    covariates: tuple[str, ...] = ()
    has_gaps: bool = False
    settled: dict[str, Any] = dataclasses.field(default_factory=dict)
    #: One pattern for each block's columns, such as `*_rnaseq`.
    blocks: tuple[str, ...] = ()
    #: The column of the data frame X that names each row's batch. It is no feature, and is not in `names`.
    batch: str | None = None
    #: The study or site of each row, for `evaluation.by`.
    cohorts: np.ndarray | None = None
    #: Each row's position among the rows as they were read, once those without a label have been left out.
    file_rows: np.ndarray | None = None
    #: The columns of the data frame X that hold each row's document. They are in `names`.
    text: tuple[str, ...] = ()
    #: For each row, the place in `data.suggestions` that gave its label, or "".
    labelled_in: np.ndarray | None = None

    def __len__(self) -> int:
        return int(self.X.shape[0])

    @property
    def is_suggested(self) -> np.ndarray:
        """True for the rows that `suggest` chose. They are harder than most, so they are no fair test."""
        return np.zeros(len(self), dtype=bool) if self.labelled_in is None else self.labelled_in != ""

    @property
    def n_unlabelled(self) -> int:
        return int(self.unlabelled.shape[0] if hasattr(self.unlabelled, "shape") else len(self.unlabelled))

    @property
    def is_text(self) -> bool:
        """Whether a row is a document and nothing else."""
        return self.X.ndim == 1

    @property
    def has_documents(self) -> bool:
        """Whether the rows are documents, or have one beside other columns."""
        return self.is_text or bool(self.text)

    @property
    def documents(self) -> Any:
        """An object array with each row's document, or None if the rows have none."""
        if self.text:
            return joined_texts(self.X, self.text)
        return self.X if self.is_text else None

    @property
    def unlabelled_documents(self) -> tuple[str, ...]:
        """The document of each unlabelled row. Empty if the rows have none."""
        if self.text and self.n_unlabelled:
            return tuple(joined_texts(self.unlabelled, self.text))
        return tuple(self.unlabelled) if self.is_text else ()

    @property
    def target_keys(self) -> dict[str, Any]:
        """The `data` options that name this target's columns in a file."""
        if self.y is None or not self.y.dtype.names:
            return {"target": list(self.target_names) or None}
        time, event = self.target_names or ("time", "event")
        return {
            "time": time,
            "event": event,
            "strata": "stratum" if "stratum" in self.y.dtype.names else None,
        }

    def take(self, rows: np.ndarray) -> "Dataset":
        """Return the rows at these positions, or where this mask is true."""
        taken: Any = {name: values[rows] for name in _PER_ROW if (values := getattr(self, name)) is not None}
        X = self.X.iloc[rows] if hasattr(self.X, "iloc") else self.X[rows]
        return dataclasses.replace(self, X=X, **taken)


def joined_texts(frame: Any, columns: Sequence[str]) -> np.ndarray:
    """Join these columns of a data frame into one document a row."""
    cells = [column_as_text(frame[name]) for name in columns] or [np.full(len(frame), "")]
    return np.fromiter(map("\n".join, zip(*cells, strict=True)), dtype=object)


def default_names(n_features: int) -> tuple[str, ...]:
    """The names of columns that were given none."""
    return tuple(f"x{i}" for i in range(n_features))


def concatenated(parts: "list[Dataset]") -> Dataset:
    """Join the rows of all parts, in order. A field is kept only if every part has it."""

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
    return dataclasses.replace(parts[0], **{name: joined(name) for name in ("X", *_PER_ROW)})
