"""`data.suggestions`: the labels that a user wrote into the files of `suggest`.

Only the labels are taken from such a file. The rows themselves come from the file that they were chosen from, since a
spreadsheet cuts long texts and rewrites numbers and dates.
"""

import dataclasses
import functools
import hashlib
import logging
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from fsreg.data.configs import FileConfig, TableConfig, listed
from fsreg.data.dataset import Dataset, concatenated
from fsreg.data.reading.categories import category
from fsreg.data.reading.cells import examples, find_column, folded, number, setting, shortened
from fsreg.data.reading.tables import read_cells
from fsreg.data.reading.wavelengths import match_names
from fsreg.data.targets.columns import Column, read_survival, read_targets
from fsreg.data.targets.labels import with_positive
from fsreg.data.targets.values import has_no_label, holds_amounts
from fsreg.errors import FsregError, suggest, warn

logger = logging.getLogger(__name__)

ROW, CHECK = "row", "row_check"
#: With `prediction`, the columns of a file of suggestions that are never a feature.
OWN_COLUMNS = ("order", ROW, CHECK, "prediction")
_TARGET_OPTIONS = (
    "target",
    "label_type",
    "no_label",
    "positive",
    "time",
    "event",
    "strata",
    "tags",
    "tag_separator",
)


def target_columns(config: Any) -> list[str]:
    """The columns that the user fills in, given the options with which a model reads new files."""
    survival = [name for key in ("time", "event", "strata") if (name := getattr(config, key, None))]
    return survival or listed(getattr(config, "target", None)) or ["label"]


def feature_cells(data: Dataset, names: Sequence[str]) -> dict[str, list[str]]:
    """These columns as text, which is the same whichever way the rows were read."""
    X: Any = data.X
    at = [data.names.index(name) for name in names]
    if hasattr(X, "iloc"):
        columns = [X[name].tolist() for name in names]
    else:
        columns = (X[:, at].toarray() if sparse.issparse(X) else X[:, at]).T.tolist()
    return {name: list(map(_cell, column)) for name, column in zip(names, columns, strict=True)}


def _cell(value: Any) -> str:
    if isinstance(value, int | float):
        return np.format_float_positional(np.float32(value) + 0, trim="-") if value == value else ""
    return category(value) or ""


def row_checks(data: Dataset, names: Sequence[str]) -> list[str]:
    """A short hash of each row's document, or of these columns. It starts with a letter, so it is no number."""
    rows: Iterable[Iterable[str]] = (
        zip(data.X) if data.is_text else zip(*feature_cells(data, sorted(names)).values(), strict=True)
    )
    return [
        "r" + hashlib.blake2b("\0".join(cells).encode(errors="replace"), digest_size=5).hexdigest()
        for cells in rows
    ]


def filled_rows(path: str, config: Any) -> tuple[Any, list[str]]:
    """The cells of the rows that have been filled in, by their line; and the names of the target's columns."""
    wanted = target_columns(config)
    cells = read_cells(path, expected=(ROW, CHECK, *wanted))
    cells = cells.rename(columns=lambda name: name.removeprefix("'"))
    found = {name: find_column(name, list(cells)) for name in (ROW, *wanted)}
    if absent := [name for name, column in found.items() if column is None]:
        raise FsregError(
            f"{path} lacks the column {examples(absent)}. data.suggestions takes the files that `fsreg suggest` "
            "wrote, with their header unchanged."
        )
    cells = cells.rename(columns={column: name for name, column in found.items()})
    return cells[(cells[wanted] != "").any(axis=1)], wanted


def with_suggestions(
    data: Dataset, pools: list[Dataset], config: FileConfig
) -> tuple[Dataset, list[Dataset]]:
    """Label the rows that `data.suggestions` names, and return the data and what is left of the pools.

    The rows are among the unlabelled rows of `data`, or in `pools`, which have its layout. Of two labels for one row,
    the later counts.
    """
    if not config.suggestions or data.y is None:
        return data, pools
    later, sources = config.for_prediction(data), _Sources([data, *pools])
    answers: dict[tuple[int, int], tuple[np.ndarray, str]] = {}
    for path in listed(config.suggestions):
        cells, targets = filled_rows(path, later)
        if not len(cells):
            warn(f"{path} has no label in the column {examples(targets)}. Fill it in, and save the file.")
            continue
        shown = (
            ()
            if data.is_text
            else match_names(data.names, [name for name in cells if name not in OWN_COLUMNS])
        )
        y = _labels(cells, targets, path, later, data)
        for i in np.flatnonzero(~has_no_label(y)):
            place = f"{path}, row {cells.index[i]}"
            if found := sources.find(cells.iloc[i], tuple(shown), place):
                answers[found] = y[i : i + 1], place
    logger.info("%s rows are labelled in data.suggestions.", f"{len(answers):,}")
    taken = [
        np.array(sorted(row for its, row in answers if its == i), np.intp) for i in range(len(pools) + 1)
    ]
    labelled = _joined(
        data, [pool.take(rows) for pool, rows in zip(pools, taken[1:], strict=True) if len(rows)]
    )
    at = [*taken[0], *range(len(data), len(labelled))]
    left = [
        pool.take(np.delete(np.arange(len(pool)), rows)) for pool, rows in zip(pools, taken[1:], strict=True)
    ]
    return _with_labels(labelled, data.y, at, [answers[key] for key in sorted(answers)]), left


class _Sources:
    """Finds the row that a suggestion stands for, among the training file's rows and the files of unlabelled rows."""

    def __init__(self, parts: list[Dataset]) -> None:
        assert parts[0].y is not None
        self.parts, self.is_open = (
            parts,
            [has_no_label(parts[0].y), *(np.ones(len(p), bool) for p in parts[1:])],
        )
        self._by_check = functools.cache(self._index)

    def find(self, cells: Any, shown: tuple[str, ...], place: str) -> tuple[int, int] | None:
        """The part and the position in it. None if the training file has a label for the row by now."""
        value, check = number(cells[ROW]), cells.get(CHECK, "").lower()
        if value is None or not (value >= 0 and value.is_integer()):
            raise FsregError(
                f"{place}: {shortened(cells[ROW])!r} is no row number. Restore the column {ROW!r}."
            )
        row = int(value)
        found = [(i, row) for i, part in enumerate(self.parts) if row < len(part)]
        if check:
            at_row = [
                key for key in found if row_checks(self.parts[key[0]].take(np.array([row])), shown) == [check]
            ]
            # A file that has been sorted, or has gained rows, still holds the row somewhere.
            found = at_row or self._by_check(shown).get(check, [])
        open_rows = [(i, at) for i, at in found if self.is_open[i][at]]
        if check and found and not open_rows:
            return None
        if len(open_rows) == 1 or (check and open_rows and self._are_alike(open_rows)):
            return open_rows[0]
        if open_rows:
            raise FsregError(
                f"{place} fits several unlabelled rows. Keep the column {CHECK!r}, and the files in their order."
            )
        raise FsregError(
            f"{place} fits no unlabelled row. Name the file that `fsreg suggest` read in data.unlabelled, and "
            f"leave its rows, and the columns of the suggestions, as they were."
        )

    def _are_alike(self, keys: list[tuple[int, int]]) -> bool:
        names = self.parts[0].names
        return len({row_checks(self.parts[i].take(np.array([at])), names)[0] for i, at in keys}) == 1

    def _index(self, shown: tuple[str, ...]) -> dict[str, list[tuple[int, int]]]:
        index: dict[str, list[tuple[int, int]]] = {}
        for i, part in enumerate(self.parts):
            for row, check in enumerate(row_checks(part, shown)):
                index.setdefault(check, []).append((i, row))
        return index


def _labels(cells: Any, targets: list[str], path: str, later: Any, data: Dataset) -> np.ndarray:
    """Read the filled cells as the training file's labels were read."""
    options = {key: getattr(later, key) for key in _TARGET_OPTIONS if hasattr(later, key)}
    config = TableConfig(path, **options)

    def column(name: str) -> Column:
        texts = [text.removeprefix("'") if text[1:2] in tuple("=+-@") else text for text in cells[name]]
        return Column(
            name, texts, lambda i: f"{path}, row {cells.index[i]}, column {name!r}", cells.attrs["decimal"]
        )

    columns = list(map(column, targets))
    if config.time:
        y = read_survival(config, dict(zip(("time", "event", "strata"), columns, strict=False)), False).y
    elif config.positive:
        # The user may copy the class from the column `prediction`.
        config = dataclasses.replace(
            config, positive=[*listed(config.positive), "positive"], label_type="text"
        )
        y = with_positive(Dataset(cells, read_targets(config, columns, False).y), config, False).y
    else:
        y = read_targets(config, columns, False).y
    assert y is not None
    return y if y.ndim > 1 or config.time else _as_known(y, data, path)


def _as_known(y: np.ndarray, data: Dataset, path: str) -> np.ndarray:
    """Spell classes as in training. A spreadsheet turns `true` into `TRUE`, `007` into 7, and starts with a capital."""
    assert data.y is not None
    known = np.array(data.y[~has_no_label(data.y)].tolist())
    if holds_amounts(known):
        return y

    def meaning(label: Any) -> float | str:
        return value if (value := number(str(label))) is not None and value == value else folded(str(label))

    classes, spellings = set(known.tolist()), dict[Any, Any]()
    for label in set(y[~has_no_label(y)].tolist()):
        alike = [its for its in classes if its == label] or [
            its for its in classes if meaning(its) == meaning(label)
        ]
        if len(alike) == 1:
            spellings[label] = alike[0]
        else:
            unlabelled = setting("data.no_label", [str(label)])
            warn(
                f"{path} has the new class {label!r}. {suggest(str(label), sorted(map(str, classes)))} "
                f"If it means that the row was skipped, add {unlabelled}."
            )
    return np.array([spellings.get(label, label) for label in y.tolist()], dtype=object)


def _joined(data: Dataset, more: list[Dataset]) -> Dataset:
    """Append rows as training rows. One whose file names no group is a group of its own."""

    def completed(rows: Dataset, part: int) -> Dataset:
        count = len(rows)
        if data.cohorts is not None and (rows.cohorts is None or not all(rows.cohorts)):
            raise FsregError(
                "evaluation.by needs its column, with no empty cell, in data.unlabelled too. Add it."
            )
        groups = [""] * count if rows.groups is None else rows.groups
        return dataclasses.replace(
            rows,
            ids=np.full(count, "", object) if rows.ids is None else rows.ids,
            groups=np.array([group or f"suggestion {part}.{i}" for i, group in enumerate(groups)]),
            weights=np.full(count, np.nan),
            is_test=np.zeros(count, bool),
        )

    return concatenated([data, *(completed(rows, part) for part, rows in enumerate(more))])


def _with_labels(
    data: Dataset, old: np.ndarray, at: list[int], answers: list[tuple[np.ndarray, str]]
) -> Dataset:
    """`old` has the targets of the first rows. A row without a weight gets the mean of the labelled rows."""
    is_plain = old.ndim == 1 and not old.dtype.names
    y = np.concatenate(
        [old, old[np.zeros(len(data) - len(old), np.intp)]], dtype=object if is_plain else None
    )
    places, weights = np.full(len(data), "", object), data.weights
    for row, (label, place) in zip(at, answers, strict=True):
        y[row : row + 1], places[row] = label, place
    if is_plain and None not in (labels := y.tolist()):
        y = np.array(labels)
    if weights is not None:
        weights = np.where(weights >= 0, weights, np.nanmean(weights[: len(old)][~has_no_label(old)]))
    return dataclasses.replace(data, y=y, weights=weights, labelled_in=places)
