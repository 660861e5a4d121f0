"""`explain`: rank a saved model's features and sets."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fsreg import registry
from fsreg.cli.folders import claimed
from fsreg.cli.runs import RunOptions, data_config
from fsreg.data.configs import FileConfig
from fsreg.data.dataset import Dataset
from fsreg.data.reading.stream import read_whole
from fsreg.errors import FsregError
from fsreg.evaluation.explanation import explain
from fsreg.inference.model import SavedModel
from fsreg.inference.storage import load
from fsreg.registry import AUTO
from fsreg.reports.explanation import PRODUCTS, show_explanation, write_explanation
from fsreg.reports.progress import monitored
from fsreg.reports.terminal import console
from fsreg.settings import Settings


@dataclass
class ExplainOptions(RunOptions):
    refits: int | str = AUTO
    top: int = 20
    allow_missing: bool = False

    def __post_init__(self) -> None:
        is_count = isinstance(self.refits, int) and 0 <= self.refits <= 1000
        self.require("refits", is_count or self.refits == AUTO, "auto or a whole number from 0 to 1000")
        self.require("top", self.top > 0, "positive")


def run(config: dict[str, Any], out: Path) -> None:
    given, side = config.pop("data", None), config.pop("side", None)
    options = ExplainOptions.from_dict(config)
    side = side and registry.create("side", {"name": "sets"} | side)
    model = load(options.run)
    with claimed(out, PRODUCTS, options.overwrite) as work:
        if (given or {}).get("path"):
            data = read_whole(data_config(model.data, given), model.featuriser)
        else:
            data = _training_rows(model, given)
        with monitored(work) as monitor:
            explanation = explain(
                model, data, options.refits, options.top, side, monitor, allow_missing=options.allow_missing
            )
        write_explanation(explanation, out)
    show_explanation(explanation)
    console.print(f"The full rankings and their plots are in {out}")


def _training_rows(model: SavedModel, given: dict[str, Any] | None) -> Dataset:
    settings = Settings.from_dict(model.settings)
    config, fix = data_config(settings.data, given), "Name the rows to explain in data.path=FILE."
    try:
        data = config.build(settings.seed)
    except FsregError as error:
        raise FsregError(f"The run's training rows cannot be read. {error} {fix}") from None
    # A model that was given its rows in Python records the default data set, which it never saw.
    if not isinstance(config, FileConfig) and data.names != model.featuriser.columns:
        raise FsregError(f"The model was not trained from a file. {fix}")
    return data if data.is_test is None else dataclasses.replace(data.take(~data.is_test), is_test=None)
