"""`recalibrate`: adjust a saved model's scores to labelled rows from a new setting."""

from pathlib import Path
from typing import Any

from fsreg.cli.folders import claimed
from fsreg.cli.runs import ScoringOptions, model_and_file
from fsreg.errors import FsregError
from fsreg.evaluation.provenance import versions
from fsreg.evaluation.recalibration import recalibrated
from fsreg.evaluation.stream import Tally, predictions
from fsreg.inference import storage
from fsreg.registry import AUTO
from fsreg.reports import terminal
from fsreg.reports.files import write_json
from fsreg.tasks.configs import title_of

RESULT = "result.json"


def run(config: dict[str, Any], out: Path) -> dict[str, Any]:
    need = "recalibrate needs labelled rows from the new setting"
    options, model, data = model_and_file(ScoringOptions, config, need)
    tally = Tally(model.task)
    with claimed(out, (storage.FOLDER, RESULT), options.overwrite):
        for _ in tally.counting(predictions(model, data, options.allow_missing)):
            pass
        if not tally.labelled:
            raise FsregError(f"{getattr(data, 'path', '')} has no labels. Name their column in data.target.")
        task, figures, conformal = recalibrated(model.task, *tally.held_out().pooled())
        storage.save(model.recalibrated(task, conformal), out, overwrite=True)
        about = {"format_version": 1, "verb": "recalibrate", "task": task.name}
        write_json(out / RESULT, about | figures | {"versions": versions()})
    names = [name for name in figures["before"] if name in figures["after"]]
    rows = (
        [title_of(name), *(terminal.bare(name, figures[when][name]) for when in ("before", "after"))]
        for name in names
    )
    terminal.show(
        terminal.table(("", "before", "after, cross-validated"), rows, f"{figures['rows']:,} labelled rows")
    )
    metric = task.selection_metric(AUTO)
    if metric in names and task.is_loss(metric) and figures["after"][metric] >= figures["before"][metric]:
        terminal.console.print(
            f"Recalibrating did not lower the {title_of(metric)} on these rows, so the old model may be the better one."
        )
    terminal.console.print(f"The recalibrated model and {RESULT} are in {out}")
    return figures["after"]
