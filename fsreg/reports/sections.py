"""The sections of a training run's report that every task can have."""

import functools
from typing import Any

from matplotlib.figure import Figure

from fsreg.plotting import BLUE, GREY, INK, ORANGE, short
from fsreg.reports.terminal import cohort_rows
from fsreg.rounding import like, with_range
from fsreg.tasks.base import Section, Task
from fsreg.tasks.configs import title_of

MOST_BARS = 30


def run_sections(result: dict[str, Any], task: Task) -> list[Section]:
    sections = cohort_sections(result, task, result["study"]["by"])
    if ratios := result["covariate_ratios"]:
        sections.append(_ratios(ratios, task.ratio_noun))
    if signature := result["signature"]:
        draw = functools.partial(_draw_signature, signature=signature, loss=result["study"]["criterion"])
        note = (
            "Each size was selected and tuned inside the inner folds. A feature's stability is the share of "
            f"{signature['refits']} refits, each on two thirds of the rows, that selected it too."
        )
        rows = [(its["name"], f"{its['stability']:.0%}") for its in signature["features"]]
        table = [("feature", "stability"), *rows] if len(rows) > MOST_BARS else []
        sections.append(Section(f"The signature of {signature['size']}", note, [draw], table))
    return sections


def cohort_sections(result: dict[str, Any], task: Task, by: str = "cohort") -> list[Section]:
    """The forest plot and table of `evaluation.by`."""
    if "cohorts" not in result:
        return []
    cohorts, overall, headline = result["cohorts"], result["intervals"], result["headline"]
    others = [name for name in (*task.config.shown, task.config.error) if name not in (headline, "error")]
    names = [name for name in (headline, *others) if name in overall][:2]
    entries = [(f"{short(its['name'])} ({its['rows']:,})", its["intervals"]) for its in cohorts] + [
        ("mean", overall)
    ]
    note = (
        "Each line is a model that never saw that cohort, with its 95% interval. The mean weighs the cohorts "
        "alike, and its interval treats them as the sample."
    )
    plots = [functools.partial(_draw_forest, entries=entries, names=names)] if names else []
    return [Section(f"Each {by} held out in turn", note, plots, cohort_rows(result, by))]


def _draw_forest(figure: Figure, entries: list[tuple[str, dict[str, Any]]], names: list[str]) -> None:
    figure.set_figheight(0.9 + 0.3 * len(entries))
    for axes, name in zip(figure.subplots(1, len(names), sharey=True, squeeze=False)[0], names, strict=True):
        axes.axvline(entries[-1][1][name]["value"], color=GREY, linewidth=0.8, linestyle="--")
        for i, (_, intervals) in enumerate(entries):
            if its := intervals.get(name):
                colour, marker = (INK, "D") if i == len(entries) - 1 else (BLUE, "s")
                axes.plot([its["low"], its["high"]], [i, i], color=colour)
                axes.plot(its["value"], i, marker, color=colour, markersize=6)
        axes.set_yticks(range(len(entries)), [label for label, _ in entries])
        axes.set(xlabel=title_of(name), ylim=(len(entries) - 0.5, -0.5))


def _ratios(ratios: list[dict[str, Any]], noun: str) -> Section:
    rows = [
        (
            f"{its['name']}, against {its['against']}" if its["against"] else f"{its['name']}, for one unit",
            with_range(its["alone"]),
            "" if its["in_model"] is None else like(its["in_model"], its["alone"]),
        )
        for its in ratios
    ]
    return Section(
        f"The covariates' {noun}s",
        "“Covariates alone” is an unpenalised, unweighted model of the training rows. “In this model” is the ratio "
        "beside the features, if the model is linear. It has no interval, since the features' weights are "
        "penalised. A ratio is not estimable where a category has only one outcome.",
        table=[("covariate", "covariates alone (95% interval)", "in this model"), *rows],
    )


def _draw_signature(figure: Figure, signature: dict[str, Any], loss: str) -> None:
    features = signature["features"][:MOST_BARS]
    figure.set_figheight(max(3.1, 0.8 + 0.19 * len(features)))
    left, right = figure.subplots(1, 2)
    for ranking, colour in (("importance", BLUE), ("forward", ORANGE)):
        if tried := [
            its for its in signature["sizes"] if its["ranking"] == ranking and its["loss"] is not None
        ]:
            left.plot(
                [its["size"] for its in tried],
                [its["loss"] for its in tried],
                "o-",
                color=colour,
                label=ranking,
            )
    if signature["full_loss"] is not None:
        left.axhline(signature["full_loss"], color=GREY, linestyle="--", label="all features")
    left.plot(signature["size"], signature["loss"], "o", mfc="none", mec=INK, markersize=11)
    sizes = sorted({its["size"] for its in signature["sizes"]})
    left.set(xscale="log", xlabel="features", ylabel=f"held-out {loss}")
    left.set_xticks(sizes, map(str, sizes))
    left.minorticks_off()
    left.legend()
    right.barh(range(len(features)), [its["stability"] for its in features], color=BLUE)
    right.set_yticks(range(len(features)), [short(its["name"]) for its in features])
    right.set(xlabel="stability", xlim=(0, 1), ylim=(len(features) - 0.4, -0.6))
    right.grid(False, axis="y")
