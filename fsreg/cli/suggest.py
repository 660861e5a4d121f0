"""`suggest`: choose the rows to label next, and say how to hand their labels back."""

import contextlib
import dataclasses
import itertools
import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from fsreg import registry
from fsreg.cli.commands import command_line, training_words, typed
from fsreg.cli.folders import claimed
from fsreg.cli.runs import RunOptions, model_and_file
from fsreg.data.configs import FileConfig, listed
from fsreg.data.dataset import Dataset
from fsreg.data.reading.stream import read_whole
from fsreg.data.reading.suggestions import ROW, filled_rows, target_columns
from fsreg.errors import FsregError, without_notes
from fsreg.evaluation.suggestions import suggestions
from fsreg.inference.model import SavedModel
from fsreg.reports.suggestions import write_suggestions
from fsreg.reports.terminal import console

logger = logging.getLogger(__name__)

SUGGESTIONS = "suggestions.csv"


@dataclass
class SuggestOptions(RunOptions):
    count: int = 50

    def __post_init__(self) -> None:
        self.require("count", self.count > 0, "positive")


def run(config: dict[str, Any], out: Path) -> None:
    options, model, data = model_and_file(
        SuggestOptions, config, "suggest needs unlabelled rows to choose from"
    )
    path, targets = out / SUGGESTIONS, target_columns(data)
    if ROW in targets:
        raise FsregError(
            f"{SUGGESTIONS} numbers its rows in the column {ROW!r}. Train with another name for the target."
        )
    if _has_labels(path, data):
        raise FsregError(f"{path} has been filled in, and is never overwritten. Choose another out=.")
    with claimed(out, (SUGGESTIONS,), options.overwrite):
        pool = read_whole(data, model.featuriser)
        assert isinstance(data, FileConfig)
        if not pool.is_text and len(pool.names) != pool.X.shape[1]:
            names = model.featuriser.columns
            pool = dataclasses.replace(pool, names=names if len(names) == pool.X.shape[1] else ())
        is_open = np.ones(len(pool), bool) if pool.y is None else ~model.task.is_labelled(pool.y)
        if not is_open.any():
            raise FsregError(
                f"Every row of {data.file} has a label. "
                "Give unlabelled rows or, if a label stands for none, name it in data.no_label."
            )
        at, X = np.flatnonzero(is_open), pool.take(is_open).X
        chosen = suggestions(model, X, options.count, _labelled_rows(model))
        if not len(chosen):
            raise FsregError(f"{data.file} has no row left to label. Give a file with new rows.")
        # All rows are scored, since a model may align each batch by its rows.
        write_suggestions(path, model, data, pool, at[chosen], model.scores(X)[chosen])
    columns = f"column{'s' * (len(targets) > 1)} {', '.join(map(repr, targets))}"
    console.print(f"{len(chosen):,} rows to label are in {path}")
    console.print(f"Fill in the {columns} for as many as you like, and save the file.")
    _say_how_to_train(Path(options.run), model, data.file, path)


def _has_labels(path: Path, data: Any) -> bool:
    with contextlib.suppress(FsregError):
        return path.is_file() and len(filled_rows(str(path), data)[0]) > 0
    return False


def _training_files(model: SavedModel) -> FileConfig | None:
    """None for a model that was fitted in Python, or on built-in data."""
    config = registry.create("data", model.settings["data"])
    return config if isinstance(config, FileConfig) else None


def _labelled_rows(model: SavedModel) -> Any:
    """Every row that has a label in the run's files, test rows too. None if the files cannot be read."""
    if (config := _training_files(model)) is None:
        return None
    try:
        with without_notes():
            data: Dataset = config.build(model.settings["seed"])
    except FsregError as error:
        logger.info(
            "The run's files cannot be read, so its rows are known only by their fingerprints. %s", error
        )
        return None
    return None if data.y is None else data.take(model.task.is_labelled(data.y)).X


def _say_how_to_train(run: Path, model: SavedModel, pool: str, path: Path) -> None:
    if (files := _training_files(model)) is None:
        console.print(
            "The model was not trained from a file. Add these rows to its training rows, and fit it again."
        )
        return
    read = [Path(name).resolve() for name in (files.file, *listed(files.unlabelled))]
    unlabelled = listed(files.unlabelled) + [pool] * (Path(pool).resolve() not in read)
    keys = {"unlabelled": unlabelled, "suggestions": [*listed(files.suggestions), str(path.absolute())]}
    changes = {key: paths[0] if len(paths) == 1 else paths for key, paths in keys.items() if paths}
    # The model's own record has the choices of its search in it, which more labels may change.
    if (run / "config.yaml").is_file():
        config = yaml.safe_load((run / "config.yaml").read_bytes())
        config["data"] |= changes
        console.print("Then train again:")
        words = ["fsreg", *training_words(config), f"out={_next_folder(run)}"]
    else:
        console.print("Then train again, with these keys added to the command:")
        words = [f"data.{key}={typed(value)}" for key, value in changes.items()]
    # The console would break the line, which could then not be pasted.
    print(command_line(words))


def _next_folder(run: Path) -> Path:
    """`runs/topics` is followed by `runs/topics-round2`, and that by `runs/topics-round3`."""
    run = run if run.name not in ("", "..") else run.resolve()
    stem = re.sub(r"-round\d+$", "", run.name)
    return next(path for i in itertools.count(2) if not (path := run.with_name(f"{stem}-round{i}")).exists())
