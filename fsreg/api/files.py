"""Lets an object in memory stand for a file in an option, by writing it to a temporary one for the call.

Every source, a plugin's too, then reads and checks it exactly as it would the file.
"""

import csv
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from sklearn.base import BaseEstimator

from fsreg.errors import FsregError
from fsreg.inference import storage
from fsreg.inference.model import SavedModel


class TemporaryFiles:
    """A context manager. It touches the disk only if something is written."""

    def __init__(self) -> None:
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        #: For each file's path, what messages and saved settings call it.
        self._titles: dict[str, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if self._folder:
            self._folder.cleanup()
        if isinstance(error, FsregError):
            for path, title in self._titles.items():
                error.args = (str(error).replace(path, title),)

    def written(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The options, with a path in place of each object that stands for a file."""
        return {key: self._path_of(key, value, options) for key, value in options.items()}

    def hidden(self, record: Any) -> Any:
        """A record of the settings, without the temporary paths."""
        return _replaced(record, self._titles)

    def restored(self, record: Any) -> Any:
        """The inverse of `hidden`, for a record of an earlier call with the same options."""
        return _replaced(record, {title: path for path, title in self._titles.items()})

    def _path_of(self, key: str, value: Any, options: Mapping[str, Any]) -> Any:
        if key == "preprocess.stop_words" and isinstance(value, Iterable) and not isinstance(value, str):
            return self._write_lines(key, ".txt", ([word] for word in value))
        if not key.startswith("side."):
            return value
        source = options.get(key.removesuffix(".path"))
        if isinstance(value, SavedModel | BaseEstimator):
            return str(storage.save(_saved_model(value), self._new(key, "")))
        if key.endswith(".path") and source == "sets" and hasattr(value, "items"):
            return self._write_lines(key, ".gmt", _gmt_lines(value))
        if key.endswith(".path") and source == "keywords" and isinstance(value, Mapping):
            texts = {label: its if isinstance(its, str) else ", ".join(its) for label, its in value.items()}
            return self._write_lines(key, ".tsv", [("label", "text"), *texts.items()])
        if isinstance(value, Mapping) and key.endswith((".path", ".mapping")):
            return self._write_lines(key, ".tsv", [("name", "value"), *value.items()])
        lists_pairs = key.endswith(".mapping") or source == "graph"
        return self._write_table(key, value, lists_pairs) if hasattr(value, "iloc") else value

    def _new(self, key: str, suffix: str) -> Path:
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="fsreg-")
        path = Path(self._folder.name, key + suffix)
        self._titles[str(path)] = f"<the {key} given in Python>"
        return path

    def _write_table(self, key: str, table: Any, lists_pairs: bool = False) -> str:
        frame = table.to_frame(table.name or "value") if table.ndim == 1 else table
        index, path = frame.index, self._new(key, ".csv")
        # Integers may be the features' ids, or row numbers that a filter has left. A list of pairs needs no ids.
        counts_rows = index.dtype.kind in "iu" and (lists_pairs or index.tolist() == list(range(len(index))))
        is_spare = index.name in frame.columns or (counts_rows and index.name is None and table.ndim == 2)
        frame.to_csv(path, index=not is_spare)
        return str(path)

    def _write_lines(self, key: str, suffix: str, lines: Iterable[Iterable[Any]]) -> str:
        with (path := self._new(key, suffix)).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter="\t").writerows(lines)
        return str(path)


def _gmt_lines(sets: Any) -> Iterable[list[Any]]:
    """From each set's members by its name, or from a frame with a row for each set and member."""
    if hasattr(sets, "columns"):
        if sets.shape[1] != 2:
            raise FsregError("A data frame of sets needs two columns: a set's name, and one of its members.")
        sets = sets.dropna().groupby(sets.columns[0], observed=True)[sets.columns[1]].agg(list)
    for name, members in sets.items():
        if isinstance(members, str) or not isinstance(members, Iterable):
            raise FsregError(f'Give each set a list of members, as in {{"{name}": ["TP53", "MDM2"]}}.')
        yield [name, "na", *members]


def _saved_model(earlier: Any) -> SavedModel:
    if not isinstance(model := getattr(earlier, "model_", earlier), SavedModel):
        raise FsregError(
            "The earlier study must be a fitted fsreg estimator. Pass earlier.model_, since scikit-learn's clone, "
            "as in a grid search, drops the fit of an estimator."
        )
    return model


def _replaced(record: Any, texts: Mapping[str, str]) -> Any:
    if isinstance(record, dict):
        return {key: _replaced(value, texts) for key, value in record.items()}
    return texts.get(record, record) if isinstance(record, str) else record
