"""The columns that are not features: target, id, group, weight and split."""

import dataclasses
import functools
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fsreg.data.batches import with_batches
from fsreg.data.cohorts import reconciled
from fsreg.data.configs import ColumnsConfig, FileConfig, TabularConfig, listed
from fsreg.data.dataset import Dataset, Rows, concatenated
from fsreg.data.patterns import is_pattern, select
from fsreg.data.reading.cells import (
    INDEX_NAMES,
    clean,
    examples,
    find_column,
    folded,
    missing_texts,
    numbers,
    require_column,
    require_distinct,
)
from fsreg.data.reading.records import Dialect, Table
from fsreg.data.reading.suggestions import with_suggestions
from fsreg.data.reading.tables import open_table
from fsreg.data.reading.transposed import SampleAnnotations
from fsreg.data.targets.columns import Column, Targets, read_survival, read_targets, without_test_tags
from fsreg.data.targets.labels import respelled, with_positive
from fsreg.data.targets.values import has_no_label
from fsreg.data.unlabelled import laid_out, with_unlabelled
from fsreg.errors import FsregError, warn

logger = logging.getLogger(__name__)

TARGET_NAMES = ("label", "target", "class", "y")
_IS_TEST = dict.fromkeys(("train", "training", "val", "valid", "validation", "dev"), False)
_IS_TEST |= dict.fromkeys(("test", "testing"), True)
_MARKS = {"tab": "\t", "comma": ",", "semicolon": ";", "space": " ", "point": "."}

#: Given a row's position and a column's name, describes that cell for a message.
Place = Callable[[int, str], str]


def expected_names(config: ColumnsConfig, more: Iterable[str] = ()) -> tuple[str, ...]:
    named = listed(config.target) or list(filter(None, (config.time, config.event))) or TARGET_NAMES
    return (
        *named,
        *filter(None, (config.id, config.group, config.cohort, config.weight, config.split)),
        *more,
    )


def open_as_configured(config: TabularConfig, more_names: Iterable[str] = (), **options: Any) -> Table:
    """Open the table at `config.path` with the separator, encoding and other options that the user set."""
    separator, decimal = (mark and _MARKS.get(mark, mark) for mark in (config.separator, config.decimal))
    expected = expected_names(config, more_names)
    dialect = Dialect(
        separator, decimal, config.encoding, config.sheet, config.header, expected=expected, **options
    )
    return open_table(config.file, dialect)


def guess_column(names: Sequence[str], columns: Sequence[str]) -> str | None:
    return next((found for name in names if (found := find_column(name, columns)) is not None), None)


class Roles:
    """Finds the column for each role. For prediction no role is required, and only target and id are read."""

    def __init__(self, config: ColumnsConfig, header: Sequence[str], training: bool) -> None:
        self.config, self.header, self.training = config, header, training
        self.label_file = LabelFile(config) if config.labels_path else None
        self.label_header = self.label_file.header if self.label_file else header
        self.label_path = config.labels_path or config.file
        self.survival = self._survival()
        self.targets = list(self.survival.values()) if config.time else self._targets()
        parts = ("group", "cohort", "weight", "split") if training else ()
        self.parts = {part: self._column(name, part) for part in parts if (name := getattr(config, part))}
        if config.suggestions and not training:
            # Some of these unlabelled rows become training rows, and must be held out with their group.
            named = {
                part: self._find(getattr(config, part))
                for part in ("group", "cohort")
                if getattr(config, part)
            }
            self.parts = {part: name for part, name in named.items() if name is not None}
        self.id = self._id()
        # A file for prediction may lack the batch, and is then one new batch.
        batch = getattr(config, "batch", None)
        self.batch = batch and (self._column(batch, "batch") if training else self._find(batch))
        if self.label_file and training and (copies := [name for name in self.columns if name != self.id]):
            logger.info("In %s, these columns are not features: %s.", config.file, examples(copies))

    def _find(self, name: str) -> str | None:
        found = find_column(name, self.label_header)
        return find_column(name, self.header) if found is None else found

    def _column(self, name: str, part: str) -> str:
        if (found := self._find(name)) is not None:
            return found
        return require_column(name, self.label_header, _key(part), self.label_path)

    def _survival(self) -> dict[str, str]:
        """The column for each of `data.time`, `data.event` and `data.strata`, if the file has it."""
        named = {key: name for key in ("time", "event", "strata") if (name := getattr(self.config, key))}
        found = {
            key: self._column(name, key) if self.training else self._find(name) for key, name in named.items()
        }
        return {key: column for key, column in found.items() if column is not None}

    def _targets(self) -> list[str]:
        names = listed(self.config.target)
        if names and self.training:
            found = [
                select([name], self.label_header, "data.target", self.label_path)
                if is_pattern(name) and self._find(name) is None
                else [self._column(name, "target")]
                for name in names
            ]
            return [column for columns in found for column in columns]
        if names:
            present = [column for name in names if (column := self._find(name)) is not None]
            return present if len(present) == len(names) else []
        header, path = self.label_header, self.label_path
        guesses = [column for name in TARGET_NAMES if (column := find_column(name, header)) is not None]
        if self.label_file and len(header) == 2:
            guesses = [name for name in header if name != self.label_file.id]
        if len(guesses) > 1 and guesses[-1].lower() == "y":
            guesses.pop()  # beside a label, y is a coordinate
        if self.training and len(guesses) != 1:
            shown = examples(guesses or filter(None, header), 12)
            raise FsregError(f"Which column of {path} is to be predicted? Set data.target to one of {shown}.")
        if self.training:
            logger.info("The target is the column %r.", guesses[0])
        return guesses[:1]

    def _id(self) -> str | None:
        name = self.config.id
        if name and (found := find_column(name, self.header)) is not None:
            return found
        is_in_label_file = (
            self.label_file is not None and find_column(name or "", self.label_file.header) is not None
        )
        if name and self.training and not is_in_label_file:
            return require_column(name, self.header, "data.id", self.config.file)
        guesses = [self.label_file.id, "id"] if self.label_file else ["id"]
        found = guess_column(guesses, [column for column in self.header if column not in self.targets])
        return self.header[0] if found is None and self.header[0] in INDEX_NAMES else found

    @property
    def columns(self) -> list[str]:
        """The columns of the data file that have a role."""
        # A copy of the label file's target, in whatever letter case, must not become a feature.
        given = (*self.targets, *self.parts.values(), *filter(None, [self.batch]))
        named = [*(find_column(name, self.header) for name in given), self.id]
        return [name for name in dict.fromkeys(named) if name is not None]

    @property
    def label_file_columns(self) -> list[str]:
        """The label file's columns that can be covariates: they have no role and are not in the data file."""
        if not self.label_file:
            return []
        taken = {
            *self.header,
            *self.targets,
            *self.parts.values(),
            self.batch,
            self.label_file.id,
            *INDEX_NAMES,
        }
        return [name for name in self.label_file.header if name not in taken]

    def annotate(self, X: Rows, cells: Mapping[str, np.ndarray], place: Place, decimal: str = ".") -> Dataset:
        """Build the data set of the rows `X`, given their cells in each of `columns`."""
        ids = None if self.id is None else np.array([clean(cell) for cell in cells[self.id]], dtype=object)
        sources = {name: (cells[name], place, decimal) for name in cells}
        if self.label_file:
            sources |= self.label_file.join(ids, self.config.file, report=self.training)
        y, names, settled = self._read_targets(sources)
        settled |= {"id": self.id or None} if settled else {}
        data = Dataset(X, y, target_names=names, ids=ids, settled=settled)
        readers = {
            "group": ("groups", _groups),
            "cohort": ("cohorts", _groups),
            "weight": ("weights", _weights),
            "split": ("is_test", _is_test),
        }
        for part, name in self.parts.items():
            column, at, mark = sources[name]
            field, reader = readers[part]
            values, invalid, wanted = reader(np.array([clean(cell) for cell in column], dtype=object), mark)
            # A row without a label is never used, so its other cells may be invalid.
            invalid = invalid & self.training & (y is None or ~has_no_label(y))
            for i in np.flatnonzero(invalid)[:1]:
                raise FsregError(f"{at(i, name)}: {column[i]!r} is not {wanted}, which {_key(part)} needs.")
            data = dataclasses.replace(data, **{field: values})
        if self.training and "tags" in settled and not self.config.tags and data.is_test is not None:
            data = without_test_tags(data)
        if self.batch:
            column, at, _ = sources[self.batch]
            data = with_batches(data, self.batch, column, at if self.training else None)
        return with_positive(data, self.config, self.training)

    def _read_targets(self, sources: Mapping[str, tuple[np.ndarray, Place, str]]) -> Targets:
        def column(name: str) -> Column:
            cells, place, decimal = sources[name]
            return Column(name, cells.tolist(), lambda i: place(i, name), decimal)

        if self.config.time:
            columns = {key: column(name) for key, name in self.survival.items() if name in self.targets}
            return read_survival(self.config, columns, self.training)
        return read_targets(self.config, [column(name) for name in self.targets], self.training)


def _key(part: str) -> str:
    return "evaluation.by" if part == "cohort" else f"data.{part}"


def _groups(cells: np.ndarray, decimal: str) -> tuple[Any, np.ndarray, str]:
    return cells.astype(str), cells == "", "the name of a group"


def _weights(cells: np.ndarray, decimal: str) -> tuple[Any, np.ndarray, str]:
    values, _ = numbers(cells, decimal)
    return values, ~(np.isfinite(values) & (values >= 0)), "a number from 0 up"


def _is_test(cells: np.ndarray, decimal: str) -> tuple[Any, np.ndarray, str]:
    meaning = {cell: _IS_TEST.get(folded(cell)) for cell in set(cells)}
    is_test = np.array([meaning[cell] is True for cell in cells], dtype=bool)
    invalid = np.array([meaning[cell] is None for cell in cells], dtype=bool) & cells.astype(bool).any()
    if not is_test.any() and not invalid.any():
        logger.info("The column of data.split marks no test rows, so rows will be held out instead.")
    return is_test if is_test.any() else None, invalid, "train or test"


class LabelFile:
    """A table of labels, with a row for each id."""

    def __init__(self, config: ColumnsConfig) -> None:
        missing = missing_texts(getattr(config, "missing", None))
        dialect = Dialect(expected=expected_names(config), has_row_names=True, missing=missing)
        table = open_table(str(config.labels_path), dialect)
        self.table = SampleAnnotations(table) if table.sample_annotations else table
        self.path, self.header = self.table.path, self.table.header
        require_distinct([name for name in self.header if name], "column named", self.path)
        self.id = guess_column([*listed(config.id), "id"], self.header) or self.header[0]
        records = list(self.table.records())
        ids = [clean(cells[self.header.index(self.id)]) for _, cells in records]
        require_distinct(ids, "row with the id", self.path)
        self.position = {name: i for i, name in enumerate(ids)}
        # An extra empty row, at position -1, stands for every id that the file lacks.
        self.rows = np.array([row for row, _ in records] + [0])
        self.cells = np.array([cells for _, cells in records] + [[""] * len(self.header)], dtype=object)

    def places(self, ids: np.ndarray) -> np.ndarray:
        return np.array([self.position.get(name, -1) for name in ids], dtype=np.intp)

    def join(
        self, ids: np.ndarray | None, path: str, report: bool
    ) -> dict[str, tuple[np.ndarray, Place, str]]:
        if ids is None:
            raise FsregError(f"To join {path} with {self.path}, name the column of ids in data.id.")
        at = self.places(ids)
        if report:
            self._report(ids, at, path)

        def place(i: int, column: str) -> str:
            return self.table.place(self.rows[at[i]], column)

        return {name: (self.cells[at, j], place, self.table.decimal) for j, name in enumerate(self.header)}

    def _report(self, ids: np.ndarray, at: np.ndarray, path: str) -> None:
        present = set(ids)
        unused = [name for name in self.position if name not in present]
        if (at < 0).all():
            raise FsregError(
                f"No id of {path} ({examples(ids, 3)}) is in {self.path} ({examples(unused, 3)}). "
                "Check data.id, and data.features_in_rows."
            )
        for here, there, names in ((path, self.path, list(ids[at < 0])), (self.path, path, unused)):
            if names:
                warn(f"{len(names):,} ids of {here} are not in {there}: {examples(names)}.")


def _pool(data: Dataset, config: FileConfig, path: str, read: Callable[[Any], Iterable[Dataset]]) -> Dataset:
    """The rows of one file of `data.unlabelled`, laid out as those of `data`."""
    later: Any = config.for_prediction(data)
    # The file's labels are not used, so none of them may be a fault.
    unused = {
        key: None for key in ("weight", "split", "positive", "time", "event", "strata") if hasattr(later, key)
    }
    own = dataclasses.replace(later, path=path, label_type="text", suggestions=config.suggestions, **unused)
    if not (parts := list(read(own))):
        raise FsregError(f"{path} has no rows of data. Leave it out of data.unlabelled.")
    return laid_out(concatenated([dataclasses.replace(part, y=None) for part in parts]), data, path)


def with_other_files(data: Dataset, config: FileConfig, read: Callable[[Any], Iterable[Dataset]]) -> Dataset:
    """Add `data.test_path`, `data.unlabelled` and `data.suggestions`. `read` reads a file as for prediction."""
    data = _with_test_file(data, config, read)
    pools = [_pool(data, config, path, read) for path in listed(config.unlabelled)]
    data, pools = with_suggestions(data, pools, config)
    return functools.reduce(with_unlabelled, pools, data)


def _with_test_file(data: Dataset, config: FileConfig, read: Callable[[Any], Iterable[Dataset]]) -> Dataset:
    """Append the rows of `data.test_path`, if it is set."""
    if not len(data):
        raise FsregError(f"{config.file} has no rows of data.")
    if data.is_test is not None and data.is_test.all():
        raise FsregError(f"The column of data.split in {config.file} marks no row as train.")
    if not config.test_path:
        return data
    own = ("sheet", *FileConfig.training_only)
    kept = {name: getattr(config, name) for name in config.training_only if name not in own}
    later: Any = config.for_prediction(data)
    parts = list(read(dataclasses.replace(later, path=config.test_path, **kept)))
    if not parts:
        raise FsregError(f"{config.test_path} has no rows of data.")
    data, test = reconciled(data, concatenated(parts), config)
    if test.y is None:
        raise FsregError(
            f"{config.test_path} has no labels ({examples(data.target_names)}), which a test set needs."
        )
    if config.label_type != "text" and data.y is not None:
        test = dataclasses.replace(test, y=respelled(test.y, data.y))
    # Test rows need no groups or weights, but without placeholders `concatenated` would drop the training ones.
    test = dataclasses.replace(
        test,
        groups=None if data.groups is None else np.full(len(test), ""),
        weights=None if data.weights is None else np.ones(len(test)),
    )
    both = concatenated([data, test])
    return dataclasses.replace(both, is_test=np.arange(len(both)) >= len(data))
