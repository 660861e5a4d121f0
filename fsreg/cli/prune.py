"""`prune`: cut a saved LDKL tree as far as held-out rows allow."""

import dataclasses
import filecmp
import logging
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fsreg import registry
from fsreg.cli.folders import claimed
from fsreg.cli.runs import RunOptions, data_config
from fsreg.data.configs import ColumnsConfig, DataConfig
from fsreg.data.dataset import Dataset
from fsreg.data.reading.stream import read_whole
from fsreg.errors import FsregError
from fsreg.evaluation.provenance import versions
from fsreg.evaluation.summary import FORMAT_VERSION
from fsreg.inference import storage
from fsreg.inference.model import SavedModel
from fsreg.ldkl.plots import plot_costs, save_plots, size_of
from fsreg.ldkl.prune import TOLERANCE, prune, tree_of
from fsreg.reports import terminal
from fsreg.reports.files import write_json
from fsreg.reports.sweep import figures_of
from fsreg.tasks.configs import title_of
from fsreg.tasks.labelled import labelled

logger = logging.getLogger(__name__)

PRODUCTS = (storage.FOLDER, "tree.png", "boundaries.png", "pruning.png", "result.json")


@dataclass
class PruneOptions(RunOptions):
    tolerance: float = TOLERANCE


def _is_same(path: str, other: str | None) -> bool:
    """Under another name, or as a copy, rows that the run has used would pass for unseen ones."""
    if not (other and Path(path).exists() and Path(other).exists()):
        return path == other
    return Path(path).samefile(other) or filecmp.cmp(path, other, shallow=False)


def _is_split(config: DataConfig, model: SavedModel) -> bool:
    """Whether the file comes with `data.test_path`, or has the column of `data.split` with several parts in it."""
    if getattr(config, "test_path", None):
        return True
    if not (isinstance(config, ColumnsConfig) and config.split):
        return False
    as_labels = dataclasses.replace(config, target=config.split, positive=None, label_type="text")
    marks = read_whole(as_labels, model.featuriser).y
    return marks is not None and len(set(marks.tolist()) - {None}) > 1


def _rows(model: SavedModel, given: dict[str, Any]) -> tuple[Dataset | None, Dataset | None]:
    """The run's own rows, if they can still be read, and those of another file, if one is given."""
    own, seed = registry.create("data", model.settings["data"]), model.settings["seed"]
    path = getattr(own, "path", None)
    if not given.get("path") or _is_same(given["path"], path):
        data, other = (data_config(own, given) if given else own).build(seed), None
    else:
        config = data_config(model.data, given)
        if _is_split(config, model):
            # A file with its own training part has been moved or copied, not held out.
            return labelled(config.build(seed), model.task.name), None
        other = labelled(read_whole(config, model.featuriser), model.task.name)
        if _is_same(given["path"], getattr(own, "test_path", None)):
            logger.info("The run's test rows now choose the tree, so no test error is reported.")
            own = dataclasses.replace(own, test_path=None)
        data = own.build(seed) if path is None or Path(path).exists() else None
    # A model that was trained in Python names only the default data set.
    if path is None and data is not None and data.names != model.featuriser.columns:
        data = None
    if data is None and other is None:
        raise FsregError(
            "The run has no training file. Give labelled rows that it has not seen: data.path=FILE."
        )
    if data is None:
        logger.info("The training rows cannot be read, so the tree is cut but not refitted.")
    return data and labelled(data, model.task.name), other


def run(config: dict[str, Any], out: Path) -> dict[str, Any]:
    given = config.pop("data", None) or {}
    options, started = PruneOptions.from_dict(config), time.monotonic()
    model = storage.load(options.run)
    tree_of(model)
    with claimed(out, PRODUCTS, options.overwrite):
        train, held_out = _rows(model, given)
        test = None
        if train is not None and train.is_test is not None:
            test, train = train.take(train.is_test), train.take(~train.is_test)
        pruned, shown = prune(model, train, held_out, options.tolerance), train or held_out
        assert shown is not None

        before, after = (
            size_of(its)
            | {
                "metrics": {}
                if test is None or test.y is None
                else {"test": its.task.metrics(its.scores(test.X), test.y)}
            }
            for its in (model, pruned.model)
        )
        storage.save(pruned.model, out, overwrite=True)
        save_plots(pruned.model, shown.X, shown.y, out)
        _plot_steps(model, pruned.steps, out / "pruning.png")
        result = {"format_version": FORMAT_VERSION, "verb": "prune", "task": model.task.name, **after}
        result |= {
            "before": before,
            "tolerance": options.tolerance,
            "steps": [step._asdict() for step in pruned.steps],
        }
        write_json(
            out / "result.json",
            result | {"timings": {"total": time.monotonic() - started}, "versions": versions()},
        )
    error = model.task.config.error
    rows = (
        (
            name,
            its["trees"],
            its["nodes"],
            its["depth"],
            f"{its['bytes']:,}",
            f"{its['multiplications']:,}",
            terminal.figure(error, its["metrics"].get("test", {}).get(error)),
        )
        for name, its in (("before", before), ("pruned", after))
    )
    terminal.show(
        terminal.table(
            ("", "trees", "nodes", "depth", "bytes", "multiplications", f"test {title_of(error)}"), rows
        )
    )
    terminal.console.print(f"The model, result.json and the plots are in {out}")
    return figures_of(result)


def _plot_steps(model: SavedModel, steps: list[Any], path: Path) -> None:
    points = [(step.nodes, step.error) for step in steps]
    series = {
        "tried": sorted(points),
        "kept": [point for point, step in zip(points, steps, strict=True) if step.passes][-1:],
    }
    quality = f"held-out {model.task.pruning_title}"
    plot_costs(series, "nodes", quality).savefig(path, dpi=130)
