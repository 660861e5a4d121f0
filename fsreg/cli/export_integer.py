"""`export bits=8` or `bits=16`: find rows, put the model in whole numbers, and say what that changed."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fsreg import registry
from fsreg.atomic import atomic_path
from fsreg.cli.folders import claimed
from fsreg.cli.runs import data_config
from fsreg.data.dataset import Dataset
from fsreg.data.reading.stream import read_whole
from fsreg.errors import FsregError, warn
from fsreg.inference.export.c import require_c_name
from fsreg.inference.export.integer.agreement import Agreement
from fsreg.inference.export.integer.model import quantised, require_integer_form
from fsreg.inference.export.integer.source import Footprint, library_name, to_integer_c
from fsreg.inference.model import SavedModel
from fsreg.registry import AUTO
from fsreg.reports import terminal
from fsreg.tasks.configs import title_of

if TYPE_CHECKING:
    from fsreg.cli.export import ExportOptions

logger = logging.getLogger(__name__)


def export(model: SavedModel, options: "ExportOptions", given: dict[str, Any], out: Path) -> None:
    """`given` holds the `data` keys."""
    assert options.bits
    require_integer_form(model)
    require_c_name(options.prefix)
    products = [library_name(options.prefix)] if options.arduino else ["model.c", "model.h"]
    with claimed(out, products, options.overwrite):
        fitted, checked, kind = _rows(model, given)
        decimals = None if options.decimals == AUTO else options.decimals
        integer = quantised(model, model.reader.transform(fitted.X), options.bits, decimals)
        agreement = Agreement.of(integer, model.reader.transform(checked.X), checked.y)
        for name, text in to_integer_c(integer, options.prefix, options.arduino).items():
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            with atomic_path(out / name) as draft:
                draft.write_bytes(text.encode())
    agreement.warn_of_loss(options.bits)
    budget = getattr(model.config, "max_bytes", None)
    if budget and integer.table_bytes > budget:
        excess = integer.table_bytes - budget
        fix = (
            f"model.max_bytes={budget - excess}"
            if model.config.bits == options.bits
            else f"model.bits={options.bits}"
        )
        warn(f"The tables take {excess:,} bytes more than model.max_bytes={budget}. Train again with {fix}.")
    for sentence in (*Footprint.of(integer).sentences, *_sentences(agreement, kind, model.task.config.error)):
        terminal.console.print(sentence)
    terminal.console.print(
        f"Wrote {' and '.join(products)} in {out}. The header gives each feature's decimals."
    )


def _rows(model: SavedModel, given: dict[str, Any]) -> tuple[Dataset, Dataset, str]:
    """The rows to choose the scales on, those to check on, and what to call the latter."""
    if given and not given.get("path"):
        raise FsregError("The data keys describe a file of rows to check on. Add data.path=FILE.")
    other = read_whole(data_config(model.data, given), model.featuriser) if given else None
    own = _own_rows(model)
    if own is None:
        if other is None:
            raise FsregError(
                "An integer export chooses its scales on rows, and the run's training file cannot be read. "
                "Add data.path=FILE, with rows that cover the features' ranges. They need no labels."
            )
        logger.info("The training rows cannot be read, so the scales are chosen on %s.", given["path"])
        fitted, checked, kind = other, other, "rows"
    elif own.is_test is not None and own.is_test.any():
        fitted, checked, kind = own.take(~own.is_test), own.take(own.is_test), "test rows"
    else:
        fitted, checked, kind = own, own, "training rows"
    return (
        (fitted, checked, kind) if other is None else (fitted, other, f"rows of {Path(given['path']).name}")
    )


def _own_rows(model: SavedModel) -> Dataset | None:
    """The run's rows, if they can still be read. A model that was trained in Python has none."""
    if model.data is None or "data" not in model.settings:
        return None
    config = registry.create("data", model.settings["data"])
    paths = [path for key in ("path", "test_path") if (path := getattr(config, key, None))]
    if not all(Path(path).exists() for path in paths):
        return None
    data = config.build(model.settings["seed"])
    if paths:
        return data
    # The settings of a model from Python name the default data set, which is not what it learnt from.
    names, reference = model.featuriser.columns, model.reference
    is_own = data.names == names and reference is not None and not reference.drifted(data.X, names)
    return data if is_own else None


def _sentences(agreement: Agreement, kind: str, error: str) -> list[str]:
    moved = f"the scores move by {agreement.moved:.2%} of their spread"
    same = (
        "" if agreement.changed is None else f"{agreement.changed:,} get another label than with floats, and "
    )
    sentences = [f"On {agreement.rows:,} {kind}, {same}{moved}."]
    if agreement.errors:
        before, after = (terminal.figure(error, value) for value in agreement.errors)
        sentences.append(f"Their {title_of(error)} is {before} with floats, and {after} with integers.")
    return sentences
