"""Results in plain sentences, the same in the terminal, in the report and in Python."""

import itertools
from typing import Any

from fsreg.evaluation.configs import NONE, REAL, SHUFFLED
from fsreg.registry import registered
from fsreg.reports.findings import against_references
from fsreg.reports.terminal import figure
from fsreg.tasks.configs import title_of


def number(value: float, sign: str = "") -> str:
    """Three significant digits, without an exponent where people expect none.

    >>> number(0.012345, "+"), number(1234.5), number(0.5), number(0)
    ('+0.0123', '1,234', '0.500', '0')
    """
    if 99.5 <= abs(value) < 1e7:
        return f"{value:{sign},.0f}"
    return f"{value:{sign}#.3g}" if value else "0"


def with_interval(interval: dict[str, float]) -> str:
    """
    >>> with_interval({"mean": 0.24, "low": -0.1, "high": 0.58})
    '+0.240 (-0.100, +0.580)'
    """
    mean, low, high = (number(interval[key], "+") for key in ("mean", "low", "high"))
    return f"{mean} ({low}, {high})"


def verdict(result: dict[str, Any]) -> list[str]:
    """The verdict in a sentence, then what qualifies it."""
    arms, loss = result["arms"], title_of(result["loss"])
    real, plain, shuffled = (number(arms[arm]["loss"]["mean"]) for arm in (REAL, NONE, SHUFFLED))
    figures = f"the {loss} is {real} with it, {plain} without it and {shuffled} with it shuffled"
    unlabelled = result.get("unlabelled")
    subject = (
        "prior from the unlabelled rows" if unlabelled and unlabelled["is_the_prior"] else "side-information"
    )
    opening = {
        "helps": f"The {subject} helps",
        "hurts": f"The {subject} hurts",
        "no evidence": f"There is no evidence that the {subject} helps",
    }
    sentences = [f"{opening[result['verdict']]}: {figures}."]
    if result["verdict"] == "no evidence":
        least, scale = result["smallest_gain"], arms[NONE]["loss"]["mean"]
        error = f" In error it is about {100 * least['error']:.2g} points." if "error" in least else ""
        shown = f"that these data would detect with 80% power is {number(least['loss'])}"
        if not least["loss"]:
            sentences.append(
                "Both made the same predictions, so these data cannot say what gain they would detect."
            )
        elif least["over"] == SHUFFLED:
            caveat = "It beats the model without a prior, but not clearly the shuffled priors."
            sentences += [caveat, f"The smallest gain over those {shown}.{error}"]
        else:
            share = f", or {least['loss'] / scale:.0%} of the {loss} without a prior" if scale else ""
            sentences.append(f"The smallest gain {shown}{share}.{error}")
    if unlabelled and not unlabelled["is_the_prior"]:
        sentences.append(
            f"All three learn from {unlabelled['rows']:,} unlabelled rows. With the side-information, "
            f"their gain in {loss} is {with_interval(unlabelled['gain']['loss'])}."
        )
    # A result that an earlier release saved has no references.
    references = against_references(result, "With the prior, the model") if "references" in result else []
    return sentences + references + _baselines(result)


def _baselines(result: dict[str, Any]) -> list[str]:
    arms, best, loss = result["arms"], result["best_baseline"], title_of(result["loss"])
    if best is None:
        return []
    title, value = arms[best["name"]]["title"], number(arms[best["name"]]["loss"]["mean"])
    rival = f"{number(arms[best['against']]['loss']['mean'])} for fsreg {_with(best['against'])}"
    if best["wins"]:
        sure = "That is more than chance." if best["gain"]["loss"]["low"] > 0 else "That could be chance."
        return [f"A baseline wins: {title} has a {loss} of {value}, against {rival}. {sure}"]
    sentences = [f"No baseline has a lower {loss}: the best, {title}, has {value}, against {rival}."]
    errors = {name: arm["metrics"].get("error", 0) for name, arm in arms.items() if name != SHUFFLED}
    lowest, own = min(errors, key=errors.__getitem__), min(errors[REAL], errors[NONE])
    if errors[lowest] < own:
        rates = f"{figure('error', errors[lowest])} against {figure('error', own)}"
        sentences.append(f"But {arms[lowest]['title']} makes fewer errors: {rates}.")
    return sentences


def _with(arm: str) -> str:
    return "with the prior" if arm == REAL else "without the prior"


def design(result: dict[str, Any]) -> str:
    """What a comparison was judged on."""
    units, rows, shuffles = result["units"], result["rows"], result["shuffles"]
    if units["kind"] == "folds":
        how = f"{units['count']} splits of {rows['all']:,} rows"
        intervals = "allow for the overlap of the training sets"
    else:
        how = f"{rows['test']:,} {'test' if result['estimate'] == 'test set' else 'held-out'} rows"
        intervals = "are paired over " + (
            "those rows" if units["kind"] == "rows" else f"their {units['count']:,} groups"
        )
    weights = " The arms' figures pool the rows. Those against the references weigh each cohort alike."
    return f"Judged on {how}, with {shuffles} shuffles. The 95% intervals {intervals}." + weights * (
        "cohorts" in result
    )


def arms_table(result: dict[str, Any], most: int | None = None) -> tuple[list[str], list[list[str]]]:
    """A row for each arm: its loss, the real prior's gain over it, and the task's first measures."""
    arms, gains = result["arms"], result["gains"]
    shown = registered("task")[result["task"]].shown[:most]
    metrics = [name for name in shown if all(name in arm["metrics"] for arm in arms.values())]
    header = ["", title_of(result["loss"]), "real prior's gain (95%)", *(title_of(name) for name in metrics)]
    rows = [
        [
            arm["title"],
            number(arm["loss"]["mean"]),
            with_interval(gains[name]["loss"]) if name in gains else "",
            *(figure(metric, arm["metrics"][metric]) for metric in metrics),
        ]
        for name, arm in arms.items()
    ]
    for reference in result.get("references", {}).values():
        values = {name: its["value"] for name, its in reference["intervals"].items()}
        loss, change = values.get(result["loss"]), reference["differences"].get(result["loss"])
        gain = change and {"mean": -change["value"], "low": -change["high"], "high": -change["low"]}
        cells = ["-" if loss is None else number(loss), with_interval(gain) if gain else ""]
        rows.append([reference["title"], *cells, *(figure(metric, values.get(metric)) for metric in metrics)])
    if "mcnemar" in gains[NONE]:
        header.append("McNemar p")
        for name, row in itertools.zip_longest(arms, rows):
            test = gains.get(name, {}).get("mcnemar")
            row.append("" if test is None else "<0.001" if test["p"] < 0.001 else f"{test['p']:.3f}")
    return header, rows
