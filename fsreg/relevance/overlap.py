"""Noticing that an earlier run was trained on some of the present rows, which would flatter every estimate."""

import warnings

import numpy as np

from fsreg import registry
from fsreg.data.configs import FileConfig
from fsreg.data.dataset import Dataset, Matrix, default_names
from fsreg.data.fingerprints import Fingerprints
from fsreg.data.preprocessing.drift import Reference, cohort_moments
from fsreg.data.preprocessing.featurisers import ColumnFeaturiser
from fsreg.data.reading.cells import clean
from fsreg.data.targets.values import is_missing
from fsreg.errors import FsregError, FsregWarning, without_notes
from fsreg.inference.model import SavedModel
from fsreg.side.coverage import Coverage
from fsreg.side.matching import indicator

_HARM = "It has seen their labels, so the estimated error will be too low. Train it on other rows."


def report_overlap(model: SavedModel, data: Dataset, coverage: Coverage) -> None:
    """Warn if the model's training rows are among those of `data`, or say that this cannot be checked."""
    with warnings.catch_warnings():
        # What these rows lack of the earlier model's columns and categories is no fault of theirs.
        warnings.simplefilter("ignore", FsregWarning)
        X, present = _as_features(model, data)
        prints = model.fingerprints or _from_training_file(model)
    by_values = prints.same_values(X, present) if prints and present.any() else None
    by_ids = prints.same_ids(data.ids) if prints else 0
    if by_values:
        coverage.warn(f"{by_values:,} of the {len(data):,} rows were among this run's training rows. {_HARM}")
    elif by_ids:
        coverage.warn(
            f"{by_ids:,} of the {len(data):,} rows have the id of one of this run's training rows. If they are the "
            "same samples, the estimated error will be too low: train it on other rows."
        )
    elif by_values is None and _has_same_moments(model.reference, X, present, data):
        coverage.warn(f"this run was trained on the same rows. {_HARM}")
    elif by_values is None:
        coverage.note("its training rows cannot be compared with these. Make sure that no sample is in both.")


def _as_features(model: SavedModel, data: Dataset) -> tuple[Matrix, np.ndarray]:
    """Return the rows as the model's features, and a mask of the features that the data have."""
    featuriser, d = model.featuriser, len(model.featuriser.names)
    nothing = np.empty((len(data), 0)), np.zeros(d, dtype=bool)
    if data.is_text or not isinstance(featuriser, ColumnFeaturiser):
        is_alike = data.is_text == featuriser.is_text and set(featuriser.columns) <= set(data.names)
        try:
            return (featuriser.transform(data.X), np.ones(d, bool)) if is_alike else nothing
        except FsregError:
            return nothing
    rows = data.X
    names = [
        clean(str(name)) for name in getattr(rows, "columns", data.names or default_names(rows.shape[1]))
    ]
    position = {name: i for i, name in enumerate(names)}
    columns = tuple(column for column in featuriser.columns if column in position)
    categories = {column: levels for column, levels in featuriser.categories.items() if column in position}
    at = [position[column] for column in columns]
    try:
        shared = ColumnFeaturiser(columns, categories, imputes=True, is_sparse=featuriser.is_sparse)
        values = shared.transform(rows.iloc[:, at] if hasattr(rows, "iloc") else rows[:, at])
    except FsregError:
        # A column holds numbers in one study and words in the other.
        return nothing
    present = featuriser.mask(columns)
    return values @ indicator(np.arange(present.sum()), np.flatnonzero(present), (present.sum(), d)), present


def _from_training_file(model: SavedModel) -> Fingerprints | None:
    """For a model that was saved without fingerprints, read its training rows again if they are still there."""
    try:
        config = registry.create("data", model.settings["data"])
        if not isinstance(config, FileConfig):
            return None
        with without_notes():
            data = config.build(model.settings["seed"])
        used = ~is_missing(data.y) & (True if data.is_test is None else ~data.is_test)
        data = data.take(used)
        X, present = _as_features(model, data)
        # The file may have been replaced since.
        if model.reference and not _has_same_moments(model.reference, X, present, data):
            return None
        return Fingerprints.of(X, model.featuriser.names, data.ids)
    except (FsregError, KeyError):
        return None


def _has_same_moments(reference: Reference | None, X: Matrix, present: np.ndarray, data: Dataset) -> bool:
    """Tell whether all the rows, or their training part, have exactly the means and spreads of the reference."""
    if reference is None or not isinstance(X, np.ndarray) or not present.any():
        return False
    parts = [X] if data.is_test is None else [X, X[~data.is_test]]
    return any(
        np.allclose(now.mean[present], reference.mean[present], rtol=1e-5, atol=0)
        and np.allclose(now.spread[present], reference.spread[present], rtol=1e-5, atol=0)
        for now in (cohort_moments([part]) for part in parts)
    )
