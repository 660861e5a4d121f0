"""Fitting a test file from another cohort to the training rows, when it lacks features or has another scale."""

import dataclasses
import logging
from typing import Any

import numpy as np
from scipy import sparse

from fsreg.data.configs import FileConfig
from fsreg.data.dataset import Dataset
from fsreg.data.patterns import block_columns
from fsreg.data.preprocessing.drift import MIN_COHORT, Reference
from fsreg.data.reading.cells import examples
from fsreg.errors import FsregError, warn

logger = logging.getLogger(__name__)


def reconciled(train: Dataset, test: Dataset, config: FileConfig) -> tuple[Dataset, Dataset]:
    """Return both data sets with the same columns. Of the test rows, training learns only which columns they have."""
    if train.is_text or not test.names:
        return train, test
    present = set(test.names)
    absent = [name for name in train.names if name not in present]
    if absent and config.shared_features:
        train = _shared(train, present)
        logger.info(
            "Training uses the %s features that %s has too.", f"{len(train.names):,}", config.test_path
        )
    elif absent:
        _warn_of_absent(absent, train, config)
        train = dataclasses.replace(train, has_gaps=True)
    test = with_columns(test, train)
    return train, test if train.batch else _on_training_scale(test, train, config)


def _warn_of_absent(absent: list[str], train: Dataset, config: FileConfig) -> None:
    lacking = set(absent)
    blocks = {
        name: columns
        for name, columns in block_columns(train.blocks, train.names).items()
        if lacking.issuperset(columns)
    }
    if sum(map(len, blocks.values())) == len(absent):
        what = f"the block {examples(blocks)}"
    else:
        what = f"{len(absent):,} of the {len(train.names):,} training columns ({examples(absent)})"
    warn(
        f"{config.test_path} lacks {what}, so those cells count as empty. "
        "To train on the columns that both files have, add data.shared_features=true."
    )


def _shared(train: Dataset, present: set[str]) -> Dataset:
    at = [i for i, name in enumerate(train.names) if name in present]
    names = tuple(train.names[i] for i in at)
    X: Any = train.X
    return dataclasses.replace(
        train,
        X=X[[*names, *filter(None, [train.batch])]] if hasattr(X, "iloc") else X[:, at],
        names=names,
        text=tuple(name for name in train.text if name in present),
        covariates=tuple(name for name in train.covariates if name in present),
    )


def with_columns(test: Dataset, train: Dataset) -> Dataset:
    """Lay other rows out as the training rows are: a data frame, an array or a sparse matrix."""
    X: Any = test.X
    if hasattr(train.X, "iloc"):
        # `concatenated` matches frames by their columns' names.
        return test
    if hasattr(X, "iloc"):
        X = X.reindex(columns=train.names, fill_value=0 if sparse.issparse(train.X) else np.nan).to_numpy()
    if sparse.issparse(X) != sparse.issparse(train.X):
        X = X.toarray() if sparse.issparse(X) else sparse.csr_array(X)
    return dataclasses.replace(test, X=X, names=train.names)


def _on_training_scale(test: Dataset, train: Dataset, config: FileConfig) -> Dataset:
    """Re-standardise the numeric features if `data.restandardise` asks for it, or else warn if they differ."""
    old: Any = train.X
    new: Any = test.X
    if sparse.issparse(old):
        if config.restandardise:
            raise FsregError("data.restandardise=true is for dense columns, and these rows are sparse.")
        return test
    is_frame = hasattr(old, "iloc")
    numeric = set(old.select_dtypes("number")) & set(new) if is_frame else set(train.names)
    at = [i for i, name in enumerate(train.names) if name in numeric and name not in train.covariates]
    names = [train.names[i] for i in at]
    before, values = ((X[names].to_numpy() if is_frame else X[:, at]) for X in (old, new))
    reference = Reference.fit(before)
    if not names or reference is None:
        return test
    if not config.restandardise:
        if len(train) >= MIN_COHORT:
            reference.warn_of_drift(values, names, "data.restandardise=true", f"{config.test_path}: ")
        return test
    if is_frame:
        import pandas as pd

        changed = pd.DataFrame(reference.restandardised(values), new.index, names)
        return dataclasses.replace(test, X=pd.concat([new.drop(columns=names), changed], axis=1))
    new = new.astype(np.float64)
    new[:, at] = reference.restandardised(values)
    return dataclasses.replace(test, X=new)
