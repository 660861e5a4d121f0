"""`predict`: stream a file through a saved model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fsreg.cli.folders import claimed
from fsreg.cli.runs import RunOptions, data_config
from fsreg.errors import FsregError
from fsreg.evaluation.stream import Tally, predictions
from fsreg.inference.storage import load
from fsreg.reports import terminal
from fsreg.reports.files import write_json
from fsreg.reports.predictions import write_predictions

PREDICTIONS, SCORES = "predictions.csv", "scores.json"


@dataclass
class PredictOptions(RunOptions):
    allow_missing: bool = False
    restandardise: bool = False


def run(config: dict[str, Any], out: Path) -> dict[str, Any]:
    given = config.pop("data", None)
    options = PredictOptions.from_dict(config)
    if not (given or {}).get("path"):
        raise FsregError("predict needs the file to predict from: add data.path=FILE.")
    model = load(options.run)
    data, tally = data_config(model.data, given), Tally(model.task)
    with claimed(out, (SCORES, PREDICTIONS), options.overwrite):
        batches = tally.counting(predictions(model, data, options.allow_missing, options.restandardise))
        write_predictions(out / PREDICTIONS, model.task, getattr(data, "id", None) or "id", batches)
        (out / SCORES).unlink(missing_ok=True)
        if figures := tally.figures():
            scores, by_target = {"labelled_rows": tally.labelled, "metrics": figures}, tally.by_target()
            write_json(out / SCORES, scores | ({"by_target": by_target} if by_target else {}))
            terminal.show(terminal.metrics_table(figures, f"{tally.labelled:,} labelled rows", by_target))
    terminal.console.print(f"{tally.rows:,} predictions are in {out / PREDICTIONS}")
    return {"rows": tally.rows} | figures
