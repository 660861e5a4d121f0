"""Turns the arguments of a Python call into the data, settings and side-information of a search."""

import dataclasses
import numbers
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import check_array, check_consistent_length, check_random_state

from fsreg.data.dataset import Dataset, default_names
from fsreg.data.reading.cells import clean
from fsreg.errors import FsregError
from fsreg.evaluation.run import with_task
from fsreg.registry import AUTO, registered
from fsreg.search.knowledge import Knowledge
from fsreg.search.monitor import Monitor
from fsreg.settings import Settings
from fsreg.side.configs import SideConfig
from fsreg.side.given import config_for_file, source_of


class Inputs(NamedTuple):
    data: Dataset
    #: With `task=auto` already resolved.
    settings: Settings
    #: With the cache switched off.
    knowledge: Knowledge


def inputs(
    X: Any,
    y: Any,
    side: Any = None,
    options: Mapping[str, Any] | None = None,
    *,
    random_state: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    feature_names: Any = None,
) -> Inputs:
    """`options` are the command line's keys. The other arguments are those of `FSRegClassifier` and its `fit`."""
    keys = dict(options or {})
    for key in keys:
        if key.partition(".")[0] == "data":
            raise FsregError(f"The option {key} is for reading files. Here the rows are given as X and y.")
    keys.pop("n_jobs", None)
    if random_state is not None:
        keys = joined(keys, seed=_seed(random_state))
    data = _dataset(X, y, sample_weight, groups, feature_names)
    if isinstance(weights := keys.get("class_weight"), Mapping):
        # The settings name classes by their text. Look them up as Python does, where 1, 1.0 and True are equal.
        text = {label: str(label) for label in np.ravel(data.y).tolist()}  # type: ignore[arg-type]
        keys["class_weight"] = {text.get(label, label): weight for label, weight in weights.items()}
    given = None
    if isinstance(side, SideConfig) or (isinstance(side, str) and side in registered("side")):
        keys = joined(keys, side=side)
    elif isinstance(side, str | os.PathLike):
        keys = joined(keys, **{"side.path": os.fspath(side)})
        keys["side"] = keys.get("side") or config_for_file(side)
    elif side is not None:
        keys, given = joined(keys, side="own"), source_of(_unless_unnamed(side, data))
    settings = with_task(Settings.from_options(keys), data)
    return Inputs(data, settings, Knowledge.of(settings, data, cache=False, given=given))


def joined(options: Mapping[str, Any] | None, **arguments: Any) -> dict[str, Any]:
    """Add the arguments that are not `auto` to the options, and refuse any that contradicts an option.

    >>> joined({"model.depth": 2}, model="ldkl", reg="auto")
    {'model.depth': 2, 'model': 'ldkl'}
    """
    if not isinstance(options, Mapping | None) or not all(isinstance(key, str) for key in options or ()):
        raise FsregError(f'options must be a dict such as {{"search.folds": 3}}, not {options!r}.')
    keys = dict(options or {})
    for key, value in arguments.items():
        if value != AUTO and keys.setdefault(key, value) != value:
            raise FsregError(f"options has {key}={keys[key]}, but the arguments mean {value}. Give only one.")
    return keys


def monitor(options: Mapping[str, Any] | None, n_jobs: int | None) -> Monitor:
    keys = joined(options) if n_jobs is None else joined(options, n_jobs=n_jobs)
    logger = keys.get("trainer.logger")
    if (logger is True or isinstance(logger, str)) and not keys.get("trainer.default_root_dir"):
        raise FsregError(
            "trainer.logger needs a folder to write into. Add the option trainer.default_root_dir."
        )
    return Monitor(n_jobs=keys.get("n_jobs"))


def is_text(X: Any) -> bool:
    """True for a list, a series or a one-dimensional array of documents."""
    is_flat = isinstance(X, list | tuple) or (getattr(X, "ndim", 0) == 1 and not sparse.issparse(X))
    return is_flat and any(isinstance(item, str) for item in X)


def as_rows(X: Any, least: int = 1) -> Any:
    """A pandas frame as it is, since it may hold categories, and any other table as an array or a CSR matrix."""
    if hasattr(X, "iloc") and X.ndim == 2 and X.shape[0] >= least and X.shape[1]:
        return X
    # The featuriser refuses what is not finite, with its row and column.
    rows = check_array(
        X,
        accept_sparse="csr",
        dtype=[np.float64, np.float32],
        ensure_all_finite=False,
        ensure_min_samples=least,
        input_name="X",
    )
    return sparse.csr_array(rows) if sparse.issparse(rows) else rows


def _dataset(X: Any, y: Any, sample_weight: Any, groups: Any, feature_names: Any) -> Dataset:
    rows = np.array(list(X), dtype=object) if is_text(X) else as_rows(X, least=2)
    data = Dataset(
        rows,
        _targets(y),
        target_names=_target_names(y),
        weights=None if sample_weight is None else _weights(sample_weight, rows.shape[0]),
        groups=None if groups is None else _column(groups, "groups", dtype=None),
    )
    check_consistent_length(rows, data.y, data.weights, data.groups)
    if feature_names is not None and (data.is_text or hasattr(X, "columns")):
        raise FsregError("feature_names is for arrays and sparse matrices. Texts and frames have their own.")
    if data.is_text:
        return data
    names = getattr(X, "columns", default_names(rows.shape[1])) if feature_names is None else feature_names
    if len(names) != rows.shape[1]:
        raise FsregError(f"feature_names has {len(names):,} names, but X has {rows.shape[1]:,} columns.")
    return dataclasses.replace(data, names=tuple(clean(str(name)) for name in names))


def _array(given: Any, name: str, dtype: Any = None) -> np.ndarray:
    """Convert to an array with one plain type, so that it can be sorted."""
    values = check_array(given, ensure_2d=False, dtype=dtype, input_name=name)
    if values.dtype == object and any(value is None for value in values.flat):
        raise FsregError(f"{name} holds None. Give those rows a value, or leave them out.")
    return np.array(values.tolist()) if values.dtype == object else values


def _targets(y: Any) -> np.ndarray:
    values = _array(y, "y")
    return values[:, 0] if values.shape[1:] == (1,) else values


def _target_names(y: Any) -> tuple[str, ...]:
    names: list[Any] = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
    return tuple(names) if all(isinstance(name, str) and name for name in names) else ()


def _column(values: Any, name: str, dtype: Any) -> np.ndarray:
    column = _array(values, name, dtype)
    if column.ndim != 1:
        raise FsregError(f"{name} must have one value for each row, not the shape {column.shape}.")
    return column


def _weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = _column(sample_weight, "sample_weight", np.float64)
    if weights.min() < 0 or not weights.any():
        raise FsregError("sample_weight must have no negative weight, and at least one non-zero.")
    return weights


def _seed(random_state: Any) -> int:
    is_number = isinstance(random_state, numbers.Integral)
    return int(random_state if is_number else check_random_state(random_state).randint(2**31))


def _unless_unnamed(side: Any, data: Dataset) -> Any:
    """Treat a frame whose index is 0, 1, ... as an array, unless the columns of X have such names too."""
    counts = [str(i) for i in range(len(side))] if hasattr(side, "iloc") else None
    if counts and list(map(str, side.index)) == counts and data.names and set(counts).isdisjoint(data.names):
        return side.to_numpy()
    return side
