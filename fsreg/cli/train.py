"""`train`: tune, fit, estimate the error, and save."""

import dataclasses
from pathlib import Path
from typing import Any

import yaml

from fsreg.cli.engines import Engine, logs_of
from fsreg.cli.folders import claimed
from fsreg.evaluation import diagnostics
from fsreg.evaluation.run import train
from fsreg.evaluation.summary import summary
from fsreg.inference import storage
from fsreg.reports import terminal
from fsreg.reports.files import write_json, write_text
from fsreg.reports.findings import findings
from fsreg.reports.predictions import write_held_out, write_suspects
from fsreg.reports.sweep import figures_of
from fsreg.settings import Settings

HELD_OUT, SUSPECTS = "held_out.csv", "suspect_labels.csv"
PRODUCTS = ("config.yaml", storage.FOLDER, HELD_OUT, SUSPECTS, "report.html", "result.json")


def run(config: dict[str, Any], out: Path) -> dict[str, Any]:
    engine = Engine.taken_from(config)
    settings = Settings.from_dict(config)
    with claimed(out, (*logs_of(settings), *PRODUCTS), engine.overwrite) as work:
        data = settings.data.build(settings.seed)
        with engine.monitor(work, settings) as monitor:
            finished = train(data, settings, monitor)
        # After the training, so that a mistake is refused without waiting for Matplotlib to load.
        from fsreg.reports.html import model_plots, training_page

        result = summary(finished)
        model = dataclasses.replace(finished.outcome.model, data=settings.data.for_prediction(data))
        storage.save(model, out, overwrite=True)
        write_text(
            out / "config.yaml", yaml.safe_dump(settings.to_dict(), sort_keys=False, allow_unicode=True)
        )
        (out / HELD_OUT).unlink(missing_ok=True)
        if finished.held_out.parts:
            write_held_out(out / HELD_OUT, finished.held_out, getattr(model.data, "id", None) or "id")
        (out / SUSPECTS).unlink(missing_ok=True)
        if suspects := result["suspect_labels"]:
            write_suspects(out / SUSPECTS, suspects["rows"])
        details = diagnostics.of_run(finished) | model_plots(
            model, finished.space.data, finished.outcome.trials
        )
        write_text(out / "report.html", training_page(result | details))
        write_json(out / "result.json", result)
    terminal.show_run(result)
    terminal.console.print("\n".join(findings(result)))
    terminal.console.print(f"The model, result.json and report.html are in {out}")
    return figures_of(result) | {"chosen": diagnostics.choice(finished.outcome.best)}
