"""Rows without labels, which are kept beside the labelled ones in the same layout."""

import dataclasses
import logging
from typing import Any

import numpy as np
from scipy import sparse

from fsreg.data.cohorts import with_columns
from fsreg.data.dataset import Dataset, concatenated
from fsreg.data.reading.cells import examples
from fsreg.data.targets.splits import first_copies
from fsreg.errors import FsregError, warn

logger = logging.getLogger(__name__)


def with_unlabelled(data: Dataset, more: Dataset, name: str = "data.unlabelled") -> Dataset:
    """Add the rows of `more` to the unlabelled ones. Its labels are ignored, and `name` is for messages."""
    if data.is_text:
        return dataclasses.replace(data, unlabelled=(*data.unlabelled, *more.X))
    if not len(more):
        return data
    rows: Any = laid_out(more, data, name).X
    if data.n_unlabelled:
        rows = concatenated([Dataset(data.unlabelled), Dataset(rows)]).X
    has_gaps = isinstance(rows, np.ndarray) and rows.dtype.kind == "f" and bool(np.isnan(rows).any())
    return dataclasses.replace(data, unlabelled=rows, has_gaps=data.has_gaps or has_gaps)


def laid_out(more: Dataset, data: Dataset, name: str) -> Dataset:
    """The rows of `more` with the columns of `data`. `name` is for messages."""
    if data.is_text:
        return more
    present = set(more.names or data.names)
    if absent := [column for column in data.names if column not in present]:
        lack = (
            f"{name} lacks {len(absent):,} of the {len(data.names):,} training columns ({examples(absent)})"
        )
        if 2 * len(absent) > len(data.names):
            raise FsregError(f"{lack}. Give rows with the same columns, or leave out data.unlabelled.")
        warn(f"{lack}, so those cells count as empty.")
    rows: Any = with_columns(more, data).X
    return dataclasses.replace(
        more, X=_as_frame(rows, data) if hasattr(data.X, "iloc") else rows, names=data.names
    )


def _as_frame(rows: Any, data: Dataset) -> Any:
    """With the columns of the labelled rows, in their order."""
    import pandas as pd

    labelled: Any = data.X
    if not hasattr(rows, "iloc"):
        rows = pd.DataFrame(rows.toarray() if sparse.issparse(rows) else rows, columns=list(data.names))
    names = [*data.names, *filter(None, [data.batch])]
    return rows.reindex(columns=names).set_axis(labelled.columns, axis=1)


def without_labelled_copies(data: Dataset) -> Dataset:
    """Drop the unlabelled rows that are also among the labelled ones, so that no held-out row is learned from.

    >>> data = Dataset(np.array(["a cat", "a dog"], object), unlabelled=("a dog", "a fox"))
    >>> without_labelled_copies(data).unlabelled
    ('a fox',)
    """
    if not data.n_unlabelled:
        return data
    if data.is_text:
        known = set(data.X)
        rest: Any = tuple(text for text in data.unlabelled if text not in known)
    else:
        both = concatenated([Dataset(data.X), Dataset(data.unlabelled)]).X
        is_new = first_copies(_comparable(both))[len(data) :] >= len(data)
        rest = Dataset(data.unlabelled).take(np.flatnonzero(is_new)).X
    kept = dataclasses.replace(data, unlabelled=rest)
    if copies := data.n_unlabelled - kept.n_unlabelled:
        logger.info("%s unlabelled rows are copies of labelled ones, and are left out.", f"{copies:,}")
    return kept


def _comparable(rows: Any) -> Any:
    """A matrix whose rows are equal where these are."""
    if not hasattr(rows, "iloc"):
        return rows
    codes = [column.factorize()[0] for _, column in rows.select_dtypes(exclude="number").items()]
    return np.column_stack([rows.select_dtypes("number").to_numpy(np.float64, na_value=np.nan), *codes])
