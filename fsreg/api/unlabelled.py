"""The option `data.unlabelled` of a Python call."""

import os
import pkgutil
from typing import Any

import numpy as np

from fsreg.api.tables import as_rows, is_text
from fsreg.data.configs import PreprocessConfig, TableConfig, TextConfig
from fsreg.data.dataset import Dataset, concatenated
from fsreg.data.preprocessing.featurisers import fit_featuriser
from fsreg.data.reading.cells import clean
from fsreg.data.reading.roles import guess_column
from fsreg.data.reading.text import TEXT_NAMES
from fsreg.data.unlabelled import with_unlabelled
from fsreg.errors import FsregError


def with_given_rows(data: Dataset, given: Any) -> Dataset:
    """Add the rows of `data.unlabelled`, which is a file or has the form of X."""
    if isinstance(given, str | os.PathLike):
        featuriser = None if data.is_text else fit_featuriser(data, PreprocessConfig())
        config = (TextConfig if data.is_text else TableConfig)(
            os.fspath(given), label_type="text", **data.settled
        )
        parts = [
            Dataset(part.X, names=part.names)
            for part in pkgutil.resolve_name(config.streamer)(config, featuriser, 8192)
        ]
        return with_unlabelled(data, concatenated(parts), config.file) if parts else data
    if data.is_text:
        return with_unlabelled(data, Dataset(_documents(given)))
    if not (given.shape[0] if hasattr(given, "shape") else len(given)):
        return data
    if is_text(given):
        raise FsregError("data.unlabelled holds documents, and X a table. Give rows with the columns of X.")
    rows = as_rows(given)
    if hasattr(rows, "iloc"):
        names = tuple(clean(str(name)) for name in rows.columns)
        return with_unlabelled(data, Dataset(rows.set_axis(names, axis=1), names=names))
    if rows.shape[1] != len(data.names):
        raise FsregError(
            f"data.unlabelled has {rows.shape[1]:,} columns, and X has {len(data.names):,} features. Give the same."
        )
    return with_unlabelled(data, Dataset(rows, names=data.names))


def _documents(given: Any) -> np.ndarray:
    """The documents in a list, or in the only column of a frame or the one called `text`."""
    if hasattr(given, "columns"):
        given = (
            given.iloc[:, 0]
            if given.shape[1] == 1
            else given.get(guess_column(TEXT_NAMES, list(map(str, given))), [0])
        )
    if not is_text(documents := list(given)) and documents:
        raise FsregError(
            "data.unlabelled must be a list of documents, a data frame with a column `text`, or a file."
        )
    return np.array([text for text in documents if isinstance(text, str)], dtype=object)
