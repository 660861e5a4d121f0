"""`data=libsvm`: lines of a label, then `index:value` pairs.

scikit-learn's reader refuses unsorted indices, rewrites the label +1 and gives no line number in its errors.
The tests use it to check this one.
"""

import dataclasses
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fsreg.data.configs import MAX_FEATURES, LibsvmConfig
from fsreg.data.dataset import Dataset
from fsreg.data.reading.cells import shortened
from fsreg.data.reading.files import open_text
from fsreg.data.reading.records import BLOCK_CHARACTERS
from fsreg.data.reading.roles import with_other_files
from fsreg.data.targets.labels import read_labels
from fsreg.errors import FsregError, warn

_PAIR = r"[0-9]++:[-+]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?+[0-9]++)?+"
_LINE = re.compile(rf"(?:([^\s:,]++)(?:\s++|$))?+(?:qid:\S++\s*+)?+((?:{_PAIR}(?:[ \t]++|$))*+)")


class _Rows(NamedTuple):
    """Rows with their indices as written, before it is known whether they count from 0 or 1."""

    lines: np.ndarray
    labels: np.ndarray
    lengths: np.ndarray
    indices: np.ndarray
    values: np.ndarray

    def line_of(self, entry: int) -> int:
        return int(self.lines[np.searchsorted(np.cumsum(self.lengths), entry, side="right")])


def read(config: LibsvmConfig, seed: int = 0) -> Dataset:
    parts = list(_parse(config.file, 1 << 16))
    if not any(len(part.indices) for part in parts):
        raise FsregError(f"{config.file} has no rows of data.")
    rows = _Rows(*map(np.concatenate, zip(*parts, strict=True)))
    parts.clear()
    base = int(rows.indices.min() > 0) if config.base is None else config.base
    needed = int(rows.indices.max()) + 1 - base
    if config.n_features is not None and config.n_features < needed:
        line = rows.line_of(int(rows.indices.argmax()))
        raise FsregError(
            f"{config.file}, line {line} needs data.n_features={needed}, not {config.n_features}."
        )
    width = config.n_features or needed
    data = dataclasses.replace(
        _dataset(rows, config, base, width),
        names=tuple(map(str, range(base, base + width))),
        settled={"base": base, "n_features": width},
    )
    X: Any = data.X
    # If a third of the cells are filled, a dense matrix is no larger, and can be centred like a table.
    is_filled = 3 * X.nnz >= X.shape[0] * width
    names = data.names
    data = with_other_files(
        data, config, lambda test: (dataclasses.replace(b, names=names) for b in batches(test))
    )
    if not is_filled:
        return data
    X = data.X
    return dataclasses.replace(
        data, X=X.toarray(), unlabelled=data.unlabelled.toarray() if data.n_unlabelled else ()
    )


def batches(config: LibsvmConfig, featuriser: Any = None, rows: int = 1 << 16) -> Iterator[Dataset]:
    base, width = config.base, config.n_features or len(featuriser.columns)
    if base is None:
        raise FsregError(
            "The model was not trained on a LIBSVM file, so set data.base to the first index, 0 or 1."
        )
    beyond = 0
    for part in _parse(config.file, rows):
        beyond += int((part.indices >= base + width).sum())
        yield _dataset(part, config, base, width)
    if beyond:
        message = f"{config.file} has {beyond:,} values past the last training index, {base + width - 1}."
        warn(f"{message} They are left out; check that it counts from {base}.")


def _parse(path: str, rows: int) -> Iterator[_Rows]:
    found: list[tuple[int, str, str]] = []
    size = 0
    with open_text(path) as stream:
        for at, line in enumerate(stream, 1):
            if not (text := line.partition("#")[0].strip()):
                continue
            if not (match := _LINE.fullmatch(text)):
                invalid = [
                    token for token in text.split()[1:] if not re.fullmatch(rf"{_PAIR}|qid:\S+", token)
                ]
                raise FsregError(
                    f"{path}, line {at}: {shortened((invalid or [text])[0])!r} is not LIBSVM. Write one "
                    "label, then index:value pairs of finite numbers, as in `+1 3:0.5 7:2`."
                )
            found.append((at, match[1] or "", match[2]))
            size += len(text)
            if len(found) == rows or size > BLOCK_CHARACTERS:
                yield _numbers(path, found)
                found, size = [], 0
    if found:
        yield _numbers(path, found)


def _numbers(path: str, found: list[tuple[int, str, str]]) -> _Rows:
    lines, labels, pairs = zip(*found, strict=True)
    text = " ".join(pairs).replace(":", " ").strip()
    flat = np.fromstring(text, sep=" ") if text else np.empty(0)
    lengths = np.array([part.count(":") for part in pairs])
    rows = _Rows(np.array(lines), np.array(labels, dtype=object), lengths, flat[::2], flat[1::2].copy())
    for entry in np.flatnonzero(rows.indices > MAX_FEATURES)[:1]:
        raise FsregError(
            f"{path}, line {rows.line_of(entry)}: the index {rows.indices[entry]:.0f} is past the limit of "
            f"{MAX_FEATURES:,} features. Number the features consecutively."
        )
    for entry in np.flatnonzero(np.isinf(rows.values))[:1]:
        raise FsregError(f"{path}, line {rows.line_of(entry)} has a value that is too large. Fix it.")
    return rows._replace(indices=rows.indices.astype(np.int32))


def _dataset(rows: _Rows, config: LibsvmConfig, base: int, width: int) -> Dataset:
    path = config.file
    for entry in np.flatnonzero(rows.indices < base)[:1]:
        raise FsregError(
            f"{path}, line {rows.line_of(entry)} has the index 0, but training counts from 1. Number the "
            "file from 1 or, if the training file counts from 0 too, train with data.base=0."
        )
    ends = np.r_[0, np.cumsum(rows.lengths)].astype(np.int32 if len(rows.indices) < 2**31 else np.int64)
    shape = (len(rows.lines), max(width, int(rows.indices.max(initial=0)) + 1 - base))
    X = sparse.csr_array((rows.values, rows.indices - base, ends), shape)
    X.sum_duplicates()
    for row in np.flatnonzero(np.diff(X.indptr) != rows.lengths)[:1]:
        raise FsregError(f"{path}, line {rows.lines[row]} has the same index twice. Keep one.")
    y = None
    if any(rows.labels):
        y = read_labels(rows.labels, config, lambda i: f"{path}, line {rows.lines[i]}")
    return Dataset(X if shape[1] == width else X[:, :width], y, target_names=("label",))
