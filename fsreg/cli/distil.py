"""`distil`: train LDKL directly and from a teacher, and keep the better."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

from fsreg.cli.engines import Engine, logs_of
from fsreg.cli.folders import claimed
from fsreg.evaluation.run import train
from fsreg.evaluation.summary import summary
from fsreg.inference import storage
from fsreg.ldkl.distil import Distillation, Distilled, distil
from fsreg.ldkl.plots import save_plots, size_of
from fsreg.reports import terminal
from fsreg.reports.files import write_json
from fsreg.reports.sweep import figures_of
from fsreg.settings import Settings
from fsreg.tasks.configs import title_of

PRODUCTS = (storage.FOLDER, "tree.png", "boundaries.png", "result.json")


def run(config: dict[str, Any], out: Path) -> dict[str, Any]:
    engine = Engine.taken_from(config)
    options = Distillation.from_dict(
        {key: config.pop(key) for key in Distillation().to_dict() if key in config}
    )
    settings = Settings.from_dict(config)
    with claimed(out, (*logs_of(settings), *PRODUCTS), engine.overwrite) as work:
        data = settings.data.build(settings.seed)
        with engine.monitor(work, settings) as monitor:
            finished = train(data, settings, monitor, functools.partial(distil, options=options))

        outcome, rows = finished.outcome, finished.space.data
        assert isinstance(outcome, Distilled)
        model = dataclasses.replace(outcome.model, data=settings.data.for_prediction(data))
        result = summary(finished) | size_of(model) | {"verb": "distil", "kept": outcome.kept}
        result |= {"held_out": outcome.held_out, "distillation": options.to_dict()}
        storage.save(model, out, overwrite=True)
        save_plots(model, rows.X, rows.y, out)
        write_json(out / "result.json", result)
    error = model.task.config.error
    table = (
        (
            "*" * (name == outcome.kept),
            name,
            terminal.figure("", its["loss"]),
            terminal.figure(error, its["error"]),
        )
        for name, its in outcome.held_out.items()
    )
    columns = "", "tree", title_of(outcome.metric), title_of(error)
    terminal.show(terminal.table(columns, table, "On held-out training rows"))
    terminal.show_run(result | {"trials": []})
    terminal.console.print(
        f"The {outcome.kept} tree ({result['nodes']:,} nodes), result.json and the plots are in {out}"
    )
    return figures_of(result) | {"kept": outcome.kept}
