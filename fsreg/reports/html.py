"""`report.html`: one file, with its styles and plots inside it, and no script."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from fsreg import plotting
from fsreg.data.dataset import Dataset
from fsreg.evaluation.configs import NONE, REAL, TITLES
from fsreg.inference.model import SavedModel
from fsreg.reports import learned, plots, terminal, wording
from fsreg.reports.findings import findings, prediction_findings
from fsreg.reports.methods import methods
from fsreg.reports.sections import cohort_sections, run_sections
from fsreg.reports.trust import kept_sections, suspect_sections
from fsreg.tasks.base import Section, task_named
from fsreg.tasks.configs import title_of

LINES = 3
MOST_PLOTTED_ROWS = 20_000


def training_page(result: dict[str, Any]) -> str:
    """From `result.json`, with what `diagnostics.of_run` and `model_plots` add."""
    colour = plotting.BLUE if result["chosen"]["uses_prior"] else plotting.ORANGE
    return _page(
        "train",
        result,
        [("", colour, result)],
        [
            *kept_sections(result),
            *run_sections(result, task_named(result["task"])),
            *suspect_sections(result),
        ],
        sentences=findings(result),
        methods=methods(result),
    )


def prediction_page(result: dict[str, Any]) -> str:
    """For labelled rows that a saved model has predicted."""
    return _page("predict", result, [], kept_sections(result), sentences=prediction_findings(result))


def model_plots(model: SavedModel, data: Dataset, trials: Sequence[Any] = ()) -> dict[str, list[Markup]]:
    """The plots that the model's configuration names, of the search's trials and on some of its training rows."""
    config, figures = model.config, []
    with plotting.styled():
        if config.figures:
            some = data.take(np.arange(0, len(data), -(-len(data) // MOST_PLOTTED_ROWS)))
            figures += config.resolve(config.figures)(model, some.X, some.y).values()
        if config.trials_figure and (figure := config.resolve(config.trials_figure)(model, trials)):
            figures.append(figure)
        return {"model_plots": [_inline(plotting.svg(figure)) for figure in figures]} if figures else {}


def comparison_page(result: dict[str, Any]) -> str:
    """From `result.json` alone."""
    gains, loss = result["gains"], title_of(result["loss"])
    panels = {f"gain in {loss}": [gain["loss"] for gain in gains.values()]}
    if "error" in gains[NONE]:
        panels["gain in error, points"] = [
            {k: 100 * v for k, v in g["error"].items()} for g in gains.values()
        ]
    return _page(
        "compare",
        result,
        [
            (TITLES[arm], colour, result["searches"][arm])
            for arm, colour in ((REAL, plotting.BLUE), (NONE, plotting.ORANGE))
        ],
        cohort_sections(result, task_named(result["task"])),
        sentences=wording.verdict(result),
        design=wording.design(result),
        arms=wording.arms_table(result),
        gains=_inline(plots.gains([result["arms"][arm]["title"] for arm in gains], panels)),
    )


def _page(
    verb: str,
    result: dict[str, Any],
    searches: list[tuple[str, str, Any]],
    sections: Sequence[Section] = (),
    **more: Any,
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader("fsreg.reports"), jinja2.PackageLoader("fsreg", ".")]
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["count"] = "{:,}".format
    task = task_named(result["task"])
    metric, loss = title_of(task.config.error), task.selection_title(result["selection_metric"])
    lines = _lines([trial for *_, search in searches for trial in terminal.comparable(search["trials"])])
    paths = [line for line in lines if line["points"]]
    curves, histories = (
        [(label, colour, search[key]) for label, colour, search in searches if len(search[key]) > 1]
        for key in ("learning_curve", "history")
    )
    return environment.get_template(f"{verb}.html.jinja").render(
        result=result,
        task=task,
        title_of=title_of,
        figure=terminal.figure,
        sources=terminal.sources,
        metric=metric,
        loss=loss,
        lines=lines,
        strengths=any(len(line["points"]) > 1 for line in paths) and _inline(plots.strengths(paths, loss)),
        curves=curves and _inline(plots.learning_curves(curves, loss)),
        histories=histories and _inline(plots.histories(histories)),
        sections=[*task.sections(result), *sections],
        measures=terminal.measures,
        trials_note=terminal.trials_note,
        penalty=terminal.penalty,
        drawn=_drawn,
        learned=learned_parts(result),
        **more,
    )


def learned_parts(result: dict[str, Any]) -> dict[str, Any]:
    """What `learned.html.jinja` shows: the shares, and each column of relevance with its plot."""
    chosen = learned.columns(result)
    columns = [(column, _inline(plots.variances(column, learned.limits(chosen)))) for column in chosen]
    return {"shares": learned.shares(result), "columns": columns}


def _drawn(draw: Callable[[Figure], object]) -> Markup:
    with plotting.new_figure(9, 3.1) as figure:
        draw(figure)
        return _inline(plotting.svg(figure))


def _inline(svg: str) -> Markup:
    """Matplotlib has escaped the labels. HTML needs no namespaces, and the page sets the size."""
    opening, _, rest = svg.partition(">")
    return Markup(re.sub(r' (xmlns(:xlink)?|width|height)="[^"]*"', "", opening) + ' role="img">' + rest)


def _lines(trials: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The best few candidates with a prior and without, each with its best trial and all its strengths."""
    candidates: dict[str, list[dict[str, Any]]] = {}
    for trial in sorted(trials, key=lambda trial: trial["loss"]):
        key = repr([trial[part] for part in ("model", "reg", "preprocess", "side_weights")])
        candidates.setdefault(key, []).append(trial)
    most = LINES if len({bool(trial["side_weights"]) for trial in trials}) > 1 else None
    colours = {True: list(plotting.WITH_PRIOR[:most]), False: list(plotting.WITHOUT_PRIOR[:most])}
    return [
        {
            "best": tried[0],
            "colour": left.pop(0),
            "points": sorted((t for t in tried if t["strength"] > 0), key=lambda t: t["strength"]),
        }
        for tried in candidates.values()
        if (left := colours[bool(tried[0]["side_weights"])])
    ]
