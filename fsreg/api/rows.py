"""Turns `X`, `y` and the `data.*` options of a Python call into a data set."""

import dataclasses
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array, check_consistent_length

from fsreg.api.tables import as_rows, is_text
from fsreg.api.unlabelled import with_given_rows
from fsreg.data.batches import with_batches
from fsreg.data.configs import listed
from fsreg.data.dataset import Dataset, concatenated, default_names
from fsreg.data.patterns import require_apart, select, with_layout, with_text
from fsreg.data.reading.cells import clean, column_as_text, require_column
from fsreg.data.targets.events import from_records
from fsreg.data.targets.values import is_missing
from fsreg.errors import FsregError, suggest

_FOR_COLUMNS = ("data.covariates", "data.blocks")
_FOR_FRAMES = ("data.ignore", "data.categorical", "data.batch", "data.text", "evaluation.by")
_UNLABELLED, _SUGGESTIONS = "data.unlabelled", "data.suggestions"
_ARGUMENTS = {"data.group": "groups", "data.weight": "sample_weight", "data.target": "y"}


def dataset(
    X: Any,
    y: Any,
    options: Mapping[str, Any],
    sample_weight: Any = None,
    groups: Any = None,
    feature_names: Any = None,
    least: int = 2,
) -> Dataset:
    """`options` are the `data.*` keys and `evaluation.by`, and `least` is the fewest rows that are accepted."""
    rows = np.array(list(X), dtype=object) if is_text(X) else as_rows(X, least)
    data = Dataset(
        rows,
        None if y is None else _targets(y),
        target_names=_target_names(y),
        weights=None if sample_weight is None else _weights(sample_weight, rows.shape[0]),
        groups=None if groups is None else _column(groups, "groups", dtype=None),
    )
    check_consistent_length(rows, data.y, data.weights, data.groups)
    if feature_names is not None and (data.is_text or hasattr(X, "columns")):
        raise FsregError("feature_names is for arrays and sparse matrices. Texts and frames have their own.")
    options = {key: value for key, value in options.items() if value is not None}
    _check_keys(options, data)
    if _SUGGESTIONS in options:
        data = _with_suggestions(data, np.asarray(options[_SUGGESTIONS]))
    if data.is_text:
        return with_given_rows(data, options.get(_UNLABELLED, ()))
    names = getattr(X, "columns", default_names(rows.shape[1])) if feature_names is None else feature_names
    if len(names) != rows.shape[1]:
        raise FsregError(f"feature_names has {len(names):,} names, but X has {rows.shape[1]:,} columns.")
    data = dataclasses.replace(data, names=tuple(clean(str(name)) for name in names))
    if options.keys() & _FOR_FRAMES:
        data = _with_roles(data, options)
    covariates = select(listed(options.get("data.covariates")), data.names, "data.covariates", "X", data.text)
    require_apart(data.text, {"data.covariates": covariates})
    data = with_layout(data, covariates, listed(options.get("data.blocks")), "X")
    return with_given_rows(data, options.get(_UNLABELLED, ()))


def with_test_rows(data: Dataset, X: Any, y: Any, options: Mapping[str, Any], feature_names: Any) -> Dataset:
    """The training rows, followed by these rows as their test set."""
    roles = {key: value for key, value in options.items() if key in _FOR_FRAMES}
    if roles.get("evaluation.by"):
        raise FsregError("evaluation.by makes its own test sets. Leave out held_out, or that option.")
    test = dataset(X, None, roles, feature_names=feature_names, least=1)
    test = dataclasses.replace(test, y=_targets(y))
    check_consistent_length(test.X, test.y)
    if hasattr(data.X, "iloc") and hasattr(test.X, "iloc") and set(data.X) <= set(test.X):
        test = dataclasses.replace(test, X=test.X[list(data.X)])
    elif data.names != test.names or type(data.X) is not type(test.X):
        raise FsregError("held_out must have the columns of X, and be the same kind of table.")
    # Test rows need no groups or weights, but without them `concatenated` would drop those of the training rows.
    both = concatenated([data, dataclasses.replace(test, weights=np.ones(len(test)))])
    groups = None if data.groups is None else np.append(data.groups.astype(str), [""] * len(test))
    return dataclasses.replace(both, groups=groups, is_test=np.arange(len(both)) >= len(data))


def pair(held_out: Any) -> tuple[Any, Any]:
    if not isinstance(held_out, tuple | list) or len(held_out) != 2:
        raise FsregError("held_out must be a pair, as in held_out=(X_test, y_test).")
    return held_out[0], held_out[1]


def _check_keys(options: Mapping[str, Any], data: Dataset) -> None:
    known = (*_FOR_COLUMNS, *_FOR_FRAMES, _UNLABELLED, _SUGGESTIONS)
    for key in options:
        if key in _ARGUMENTS:
            raise FsregError(
                f"The option {key} is for reading files. Pass the column itself as {_ARGUMENTS[key]}."
            )
        if key not in known:
            raise FsregError(
                f"The option {key} is for reading files. Here the rows are given as X and y. {suggest(key, known)}"
            )
        if data.is_text and key not in (_UNLABELLED, _SUGGESTIONS):
            raise FsregError(f"The option {key} is for a table, and X holds documents. Leave it out.")
        if key in _FOR_FRAMES and not hasattr(data.X, "iloc"):
            raise FsregError(f"The option {key} needs a data frame. Pass pandas.DataFrame(X, columns=names).")


def _with_suggestions(data: Dataset, at: np.ndarray) -> Dataset:
    """Mark the rows at these positions as chosen by `suggest`."""
    if not at.size:
        return data
    if at.dtype.kind not in "iu" or at.ndim != 1 or not 0 <= at.min() <= at.max() < len(data):
        raise FsregError(
            f"{_SUGGESTIONS} takes the positions in X of the rows that suggest chose, from 0 to {len(data) - 1}."
        )
    return dataclasses.replace(
        data, labelled_in=np.where(np.isin(np.arange(len(data)), at), _SUGGESTIONS, "")
    )


def _with_roles(data: Dataset, options: Mapping[str, Any]) -> Dataset:
    """Drop the ignored columns of a frame, convert the categorical ones, and find those with another role."""
    frame: Any = data.X
    frame, names = frame.set_axis(data.names, axis=1), data.names
    batch, cohort = (
        options.get(key) and require_column(str(options[key]), names, key, "X")
        for key in ("data.batch", "evaluation.by")
    )
    if cohort:
        data = dataclasses.replace(data, cohorts=_column(frame[cohort], f"X[{cohort!r}]", None).astype(str))
    text = select(listed(options.get("data.text")), names, "data.text", "X")
    ignored = {batch, cohort, *select(listed(options.get("data.ignore")), names, "data.ignore", "X", text)}
    is_kept = [name not in ignored for name in names]
    X = frame.loc[:, is_kept]
    if not X.shape[1]:
        raise FsregError("data.ignore leaves no column of X as a feature. Name fewer.")
    categorical = select(listed(options.get("data.categorical")), list(X), "data.categorical", "X", text)
    others: dict[str, Any] = {
        "data.categorical": categorical,
        "data.batch": [batch],
        "evaluation.by": [cohort],
    }
    require_apart(text, others | {"data.ignore": ignored})
    for key in ("data.blocks", "data.batch") if text else ():
        if options.get(key):
            raise FsregError(f"{key} cannot be used with data.text. Leave one out.")
    data = dataclasses.replace(data, X=X.astype(dict.fromkeys(categorical, "category")), names=tuple(X))
    if not batch:
        return with_text(data, text)
    data = dataclasses.replace(data, settled={"batch": batch})
    return with_batches(data, batch, column_as_text(frame[batch]), lambda i, name: f"Row {i} of X[{name!r}]")


def _targets(y: Any) -> np.ndarray:
    """With None or NaN where a row has no label."""
    if isinstance(y, np.ndarray) and y.dtype.names:
        return from_records(y)[0]
    if sparse.issparse(y):
        y = y.toarray()
    elif hasattr(y, "isna") and y.ndim == 1 and y.hasnans:
        y = y.to_numpy(object, na_value=None)
    elif isinstance(y, list | tuple) and is_missing(cells := np.array(y, dtype=object)).any():
        # NumPy would turn a NaN among strings into the label "nan".
        y = cells
    values = check_array(y, ensure_2d=False, dtype=None, ensure_all_finite="allow-nan", input_name="y")
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.dtype != object:
        return values
    if not is_missing(values).any():
        return np.array(values.tolist())
    return values if values.ndim == 1 else values.astype(float)


def _target_names(y: Any) -> tuple[str, ...]:
    if isinstance(y, np.ndarray) and y.dtype.names:
        return from_records(y)[1]
    names: list[Any] = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
    return tuple(names) if all(isinstance(name, str) and name for name in names) else ()


def _column(given: Any, name: str, dtype: Any) -> np.ndarray:
    """One value for each row, of one plain type so that they can be sorted."""
    values = check_array(given, ensure_2d=False, dtype=dtype, ensure_all_finite="allow-nan", input_name=name)
    if values.ndim != 1:
        raise FsregError(f"{name} must have one value for each row, not the shape {values.shape}.")
    if is_missing(values).any():
        raise FsregError(f"{name} holds None or NaN. Give those rows a value, or leave them out.")
    return np.array(values.tolist()) if values.dtype == object else values


def _weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = _column(sample_weight, "sample_weight", np.float64)
    if weights.min() < 0 or not weights.any():
        raise FsregError("sample_weight must have no negative weight, and at least one non-zero.")
    return weights
