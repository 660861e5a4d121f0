"""`data=text`: documents in a table's column, or in a folder for each class."""

import dataclasses
import itertools
import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fsreg.data.configs import TextConfig, listed
from fsreg.data.dataset import Dataset
from fsreg.data.patterns import matching, require_apart
from fsreg.data.reading.cells import INDEX_NAMES, examples, folded, require_column, require_distinct, setting
from fsreg.data.reading.files import existing, kind_of, open_text
from fsreg.data.reading.records import Block, Table
from fsreg.data.reading.roles import Roles, guess_column, open_as_configured, with_other_files
from fsreg.data.targets.labels import read_labels, with_positive
from fsreg.errors import FsregError

logger = logging.getLogger(__name__)

TEXT_NAMES = ("text", "document", "sentence", "review", "body", "content")
_BATCH = 4096


def read(config: TextConfig, seed: int = 0) -> Dataset:
    path = existing(config.file)
    data = _read_folder(config, path) if path.is_dir() else _read_table(config)
    return with_other_files(data, config, batches)


def batches(config: TextConfig, featuriser: Any = None, rows: int = _BATCH) -> Iterator[Dataset]:
    path = existing(config.file)
    if path.is_dir():
        files = _files(path)
        yield from (_documents(config, path, files[i : i + rows]) for i in range(0, len(files), rows))
    elif _is_plain_lines(config):
        with open_text(config.file, config.encoding) as stream:
            while lines := list(itertools.islice(stream, rows)):
                yield Dataset(_texts(line.removesuffix("\n") for line in lines))
    else:
        table, roles, text = _open(config, training=False)
        positions = [table.header.index(name) for name in (*text, *roles.columns)]
        yield from (_annotated(table, roles, text, block) for block in table.blocks([], positions, rows))


def _texts(texts: Iterable[str]) -> np.ndarray:
    return np.fromiter(texts, dtype=object)


def _is_plain_lines(config: TextConfig) -> bool:
    """Detect a .txt file with one document on each line and no header."""
    if kind_of(config.file) not in (".txt", "") or config.separator or not config.header:
        return False
    with open_text(config.file, config.encoding) as stream:
        top = "".join(itertools.islice(stream, 5))
    cells = [cell.strip(' "') for cell in re.split(r"[,;|\t\n]", top)]
    is_table = "\t" in top.partition("\n")[0] or top.startswith('{"')
    column_names = set(map(folded, listed(config.text) or TEXT_NAMES[:1]))
    return not is_table and column_names.isdisjoint(map(folded, cells))


def _open(config: TextConfig, training: bool) -> tuple[Table, Roles, list[str]]:
    table = open_as_configured(config, listed(config.text) or TEXT_NAMES, empty_rows=not training)
    roles = Roles(config, table.header, training)
    ignored = [name for entry in listed(config.ignore) for name in matching(entry, table.header)]
    reserved = {*roles.columns, *ignored, *INDEX_NAMES, config.split}
    rest = [name for name in table.header if name not in reserved]
    text = [require_column(name, table.header, "data.text", table.path) for name in listed(config.text)]
    if not text:
        guess = guess_column(TEXT_NAMES, rest) or (rest[0] if len(rest) == 1 and roles.targets else None)
        if guess is None:
            raise FsregError(
                f"Which column of {table.path} has the documents? Set data.text to one of {examples(table.header)}."
            )
        text = [guess]
    require_apart(text, {"data.target": roles.targets})
    if training and (unused := [name for name in rest if name not in text]):
        logger.info(
            "The columns %s are not used. To learn from them too, set data=table %s.",
            examples(unused),
            setting("data.text", text),
        )
    used = {*text, *roles.columns} - {""}
    require_distinct([name for name in table.header if name in used], "column named", table.path)
    return table, roles, text


def _read_table(config: TextConfig) -> Dataset:
    table, roles, text = _open(config, training=True)
    whole = table.read_all([], [table.header.index(name) for name in (*text, *roles.columns)])
    data = _annotated(table, roles, text, whole)
    return dataclasses.replace(data, settled=data.settled | {"text": text if len(text) > 1 else text[0]})


def _annotated(table: Table, roles: Roles, text: list[str], block: Block) -> Dataset:
    X = _texts(map("\n".join, block.cells[:, : len(text)].tolist()))
    cells = dict(zip(roles.columns, block.cells[:, len(text) :].T, strict=True))
    return roles.annotate(X, cells, table.places(block.rows), table.decimal)


def _files(folder: Path) -> list[Path]:
    """List the documents under a folder, relative to it. Hidden and system files are skipped."""
    # rglob alone would skip a class whose folder is a link.
    entries = [entry for top in folder.iterdir() for entry in (top.rglob("*") if top.is_dir() else [top])]
    found = (entry.relative_to(folder) for entry in entries if entry.is_file())
    system_files = {"Thumbs.db", "desktop.ini", "__MACOSX"}
    return sorted(
        file for file in found if not any(part[0] == "." or part in system_files for part in file.parts)
    )


def _read_folder(config: TextConfig, folder: Path) -> Dataset:
    if unusable := [
        key for key in ("group", "cohort", "weight", "split", "labels_path", "time") if getattr(config, key)
    ]:
        raise FsregError(f"data.{unusable[0]} needs a table, and {folder} is a folder.")
    files = _files(folder)
    if {file.parts[0].lower() for file in files if len(file.parts) > 2} >= {"train", "test"}:
        raise FsregError(
            f"{folder} holds a split. Set data.path to its train folder, and data.test_path to test."
        )
    data = _documents(config, folder, files, training=True)
    if data.y is None or all(len(file.parts) == 1 for file in files):
        raise FsregError(f"{folder} needs a folder for each class, with a file for each document.")
    return data


def _documents(config: TextConfig, folder: Path, files: list[Path], training: bool = False) -> Dataset:
    def content(file: Path) -> str:
        with open_text(folder / file, config.encoding, folder) as stream:
            return stream.read()

    classes = [file.parts[0] if len(file.parts) > 1 else "" for file in files]
    y = read_labels(classes, config, lambda i: str(folder / classes[i])) if any(classes) else None
    ids = _texts(file.as_posix() for file in files)
    data = Dataset(_texts(map(content, files)), y, target_names=("label",), ids=ids)
    return with_positive(data, config, training)
