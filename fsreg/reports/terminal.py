"""Tables for the terminal. Users' text is never read as markup."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fsreg.registry import registered
from fsreg.reports import learned
from fsreg.rounding import like, significant, with_range
from fsreg.tasks.base import task_named
from fsreg.tasks.configs import title_of

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)

SHOWN_TRIALS = 6
ESTIMATES = {
    "test set": "test set",
    "cross-validation": "nested cross-validation",
    "held-out rows": "held-out rows",
    "held-out cohorts": "each cohort held out in turn",
}


def figure(metric: str, value: float | None) -> str:
    """
    >>> figure("error", 0.03125), figure("auc", 0.91234567)
    ('3.12%', '0.9123')
    """
    if value is None:
        return "-"
    return f"{value:.2%}" if metric == "error" else f"{value:.4g}"


def _text(cell: object) -> Text:
    """Without control characters, which a terminal would obey."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", str(cell)))


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> Table:
    result = Table(box=box.SIMPLE_HEAD, title=title and _text(title), title_justify="left", pad_edge=False)
    for column in columns:
        result.add_column(_text(column), overflow="fold")
    for row in rows:
        result.add_row(*map(_text, row))
    return result


def show(renderable: Table) -> None:
    console.print(renderable, soft_wrap=False)


def comparable(trials: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The trials that had the same rows as the chosen one and did not diverge, and so can stand beside it."""
    looks = [(trial["folds"], trial["rows"]) for trial in trials if trial["chosen"]]
    return [
        trial for trial in trials if (trial["folds"], trial["rows"]) in looks and trial["loss"] is not None
    ]


def _brief(description: str, shown: set[str]) -> str:
    """Only the options that tell it from the others of its name. `result.json` has them all.

    >>> _brief("l2(a=1, b=2)", {"l2(a=1, b=2)", "l2(a=1, b=0)", "swap"}), _brief("l2(a=1)", {"l2(a=1)"})
    ('l2 b=2', 'l2')
    """
    if " + " in description:
        return description
    name, *options = _words(description)
    kin = [words for words in map(_words, shown) if words[0] == name]
    return " ".join([name, *(option for option in options if any(option not in words for words in kin))])


def penalty(trial: dict[str, Any], shown: Iterable[dict[str, Any]]) -> str:
    """The trial's regulariser by its usual name, with the options that tell it from the others shown.

    >>> trials = [{"reg": f"l2(focus={focus})", "penalty": "ridge"} for focus in (0.0, 0.5)]
    >>> [penalty(trial, trials) for trial in trials]
    ['ridge', 'ridge focus=0.5']
    """
    brief = _brief(trial["reg"], {other["reg"] for other in shown})
    if " + " in brief or not trial.get("penalty"):
        return brief
    # An option that is switched off, or that the usual name already tells, needs no mention.
    if "stack={" in trial["reg"]:
        brief = re.sub(r" (stack={.*?}|(lasso|focus)=\S+|side=True)", "", brief)
        brief = brief.replace("side=False", "without side-information")
    return " ".join(
        [trial["penalty"], *(word for word in brief.split()[1:] if not re.search(r"=0\.0$|^over=", word))]
    )


def _words(description: str) -> list[str]:
    return re.split(r"\(|, (?=\w+=)", description.removesuffix(")"))


def sources(side: list[dict[str, Any]], weights: list[float]) -> str:
    """Those that a trial used. Two of one kind are told apart by their places.

    >>> side = [{"name": "sets"}, {"name": "graph"}, {"name": "sets"}]
    >>> sources(side, [0, 1, 0]), sources(side, [0, 0.5, 1])
    ('graph', '0.5 x graph + sets 3')
    """
    kinds = [source["name"] for source in side]
    return " + ".join(
        f"{weight:g} x " * (weight != 1) + kind + f" {place}" * (kinds.count(kind) > 1)
        for place, (kind, weight) in enumerate(zip(kinds, weights, strict=True), 1)
        if weight
    )


def trials_table(result: dict[str, Any]) -> Table:
    """Each candidate at its best strength, or the strengths of the only one."""
    trials = sorted(comparable(result["trials"]), key=lambda trial: (not trial["chosen"], trial["loss"]))
    if len(trials) > SHOWN_TRIALS:
        keys = [
            (trial["model"], trial["reg"], trial["preprocess"], trial["side_weights"]) for trial in trials
        ]
        trials = [trial for i, trial in enumerate(trials) if keys[i] not in keys[:i]][:SHOWN_TRIALS]
    metric, error = result["selection_metric"], registered("task")[result["task"]].error
    models = {trial["model"] for trial in trials}

    def regulariser(trial: dict[str, Any]) -> str:
        weights = trial["side_weights"] or []
        used = f" ({sources(result['side'], weights)})" if len(weights) > 1 else ""
        return penalty(trial, trials) + used

    rows = (
        (
            "*" * t["chosen"],
            _brief(t["model"], models),
            regulariser(t),
            f"{t['strength']:g}",
            t["preprocess"],
            figure("", t["loss"]),
            figure(error, t["error"]),
        )
        for t in trials
    )
    loss = task_named(result["task"]).selection_title(metric)
    title = f"The best of {len(result['trials'])} trials on held-out training rows (loss: {loss})"
    return table(("", "model", "regulariser", "strength", "features", "loss", title_of(error)), rows, title)


def trials_note(result: dict[str, Any]) -> str:
    """What a reader would otherwise take amiss in the table of trials."""
    trials, notes = comparable(result["trials"]), []
    if result["signature"]:
        notes.append("These trials are of the model that ranked the features, not of the signature.")
    if (
        result["study"]["is_stacked"]
        and trials
        and not min(trials, key=lambda trial: trial["loss"])["chosen"]
    ):
        notes.append(
            "reg=evidence does not simply take the least loss, since small differences are mostly noise."
        )
    return " ".join(notes)


def metrics_table(
    figures: dict[str, float], title: str, by_target: dict[str, dict[str, float]] | None = None
) -> Table:
    columns, row = [title_of(name) for name in figures], [figure(*item) for item in figures.items()]
    if not by_target:
        return table(columns, [row], title)
    rows = ([target, *(figure(name, its.get(name)) for name in figures)] for target, its in by_target.items())
    return table(["target", *columns], [*rows, ["pooled", *row]], title)


def estimate(metric: str, interval: dict[str, float] | None, label: str = "") -> str:
    """A measure with its interval, and no more digits than that justifies."""
    return with_range(interval, percent=metric == "error", label=label)


def bare(metric: str, value: float) -> str:
    """A measure that has no interval."""
    return significant(value, percent=metric == "error")


def measures(result: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """A row for each measure: the model's, and beside it each reference's."""
    references, own = result.get("references", {}).values(), result["intervals"]
    rows = [
        [
            title_of(name),
            estimate(name, own[name]) if name in own else bare(name, value),
            *(_value(name, its["intervals"].get(name), own.get(name)) for its in references),
        ]
        for name, value in result["metrics"]["test"].items()
    ]
    return ["", "the model (95% interval)", *(its["title"] for its in references)], rows


def _value(metric: str, interval: dict[str, float] | None, own: dict[str, float] | None) -> str:
    """A reference's measure, with the digits of the model's own."""
    return like(interval["value"], own, metric == "error") if interval and own else ""


def measures_table(result: dict[str, Any], title: str) -> Table:
    if by_target := result["metrics"].get("test_by_target"):
        return metrics_table(result["metrics"]["test"], title, by_target)
    return table(*measures(result), title)


def cohort_rows(result: dict[str, Any], by: str) -> list[list[str]]:
    """A header, then each held-out cohort's measures."""

    def cell(cohort: dict[str, Any], name: str) -> str:
        if name in cohort["metrics"] and name not in cohort["intervals"]:
            return bare(name, cohort["metrics"][name])
        return estimate(name, cohort["intervals"].get(name))

    names = list(result["intervals"])
    rows = ([its["name"], f"{its['rows']:,}", *(cell(its, n) for n in names)] for its in result["cohorts"])
    return [[by, "rows", *map(title_of, names)], *rows]


def show_learned(result: dict[str, Any]) -> None:
    for title, header, rows in learned.tables(result):
        show(table(header, rows, title))


def show_run(result: dict[str, Any]) -> None:
    if len(result["trials"]) > 1:
        show(trials_table(result))
        if note := trials_note(result):
            console.print(note)
    show_learned(result)
    if "test" in result["metrics"]:
        show(
            measures_table(
                result, f"{ESTIMATES[result['estimate']].capitalize()}: {result['rows']['test']:,} rows"
            )
        )
    if "cohorts" in result:
        header, *rows = cohort_rows(result, result["study"]["by"])
        show(table(header, rows))
