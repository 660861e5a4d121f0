"""`predict`: stream a file through a saved model."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fsreg.cli.folders import claimed
from fsreg.cli.runs import ScoringOptions, model_and_file
from fsreg.evaluation.appraisal import appraisal
from fsreg.evaluation.flags import warning_of_blanks
from fsreg.evaluation.provenance import file_name, versions
from fsreg.evaluation.stream import Tally, predictions
from fsreg.evaluation.trust import coverage_reached
from fsreg.inference.model import SavedModel
from fsreg.registry import AUTO
from fsreg.reports import terminal
from fsreg.reports.files import write_json, write_text
from fsreg.reports.findings import prediction_findings
from fsreg.reports.predictions import write_predictions

PREDICTIONS, SCORES, REPORT = "predictions.csv", "scores.json", "report.html"


@dataclass
class PredictOptions(ScoringOptions):
    restandardise: bool = False
    times: Any = None
    coverage: float | None = None
    report: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.times = (
            [] if self.times is None else self.times if isinstance(self.times, list) else [self.times]
        )
        are_times = all(type(time) in (int, float) and 0 <= time < math.inf for time in self.times)
        self.require("times", are_times, "times from 0 up, as in 'times=[12,60]'")


def run(config: dict[str, Any], out: Path) -> dict[str, Any]:
    options, model, data = model_and_file(PredictOptions, config, "predict needs the file to predict from")
    tally, limits = Tally(model.task), None if options.coverage is None else model.limits(options.coverage)
    with claimed(out, (SCORES, PREDICTIONS), options.overwrite):
        batches = tally.counting(predictions(model, data, options.allow_missing, options.restandardise))
        id_column = getattr(data, "id", None) or "id"
        write_predictions(
            out / PREDICTIONS, model, id_column, warning_of_blanks(model, batches), options.times, limits
        )
        (out / SCORES).unlink(missing_ok=True)
        if tally.labelled:
            figures = _measure(model, tally, file_name(data, "path"), out, options)
    terminal.console.print(f"{tally.rows:,} predictions are in {out / PREDICTIONS}")
    return {"rows": tally.rows} | (figures if tally.labelled else {})


def _measure(
    model: SavedModel, tally: Tally, file: str | None, out: Path, options: PredictOptions
) -> dict[str, float]:
    """Write and show the measures of the labelled rows."""
    task, held_out = model.task, tally.held_out()
    metric = task.selection_metric(model.settings.get("metric", AUTO))
    # The exact sums over all rows replace the sample's figures.
    figures, exact = held_out.metrics[0] | tally.figures(), tally.by_target()
    by_target = {
        name: its | exact.get(name, {}) for name, its in task.metrics_by_target(*held_out.pooled()).items()
    }
    scores: dict[str, Any] = {"labelled_rows": tally.labelled, "metrics": figures} | (
        {"by_target": by_target} if by_target else {}
    )
    scores |= appraisal(held_out, task, metric)
    if options.coverage is not None:
        scores["coverage"] = coverage_reached(model, options.coverage, *held_out.pooled())
    write_json(out / SCORES, scores)
    y = held_out.pooled()[1]
    result = scores | {
        "verb": "predict",
        "task": task.name,
        "labels": task.classes,
        "selection_metric": metric,
    }
    result |= {
        "metrics": {"test": figures, "test_by_target": by_target},
        "file": file,
        "sampled_rows": len(y),
    }
    terminal.show(terminal.measures_table(result, f"{tally.labelled:,} labelled rows"))
    if summary := task.outcome_summary(y):
        terminal.console.print(
            f"Observed{f' in a sample of {len(y):,}' * (len(y) < tally.labelled)}: {summary}."
        )
    terminal.console.print("\n".join(prediction_findings(result)))
    if reached := scores.get("coverage"):
        what = "sets" if "mean_size" in reached else "intervals"
        terminal.console.print(
            f"Asked to cover {100 * reached['asked']:g}%, the {what} cover {reached['reached']:.1%} of these rows."
        )
    # A folder that holds a training run keeps that run's report.
    if options.report and not (out / "result.json").exists():
        from fsreg.reports.html import prediction_page

        about = {
            "outcome": list(task.names),
            "outcome_summary": task.outcome_summary(y),
            "versions": versions(),
        }
        write_text(out / REPORT, prediction_page(result | about))
        terminal.console.print(f"The measures are in {out / SCORES} and {out / REPORT}")
    return figures
