"""What a training run found, in plain sentences, from its `result.json`."""

from typing import Any

from fsreg.evaluation.references import COVARIATES, NO_FEATURES
from fsreg.reports.terminal import bare, estimate
from fsreg.rounding import like, rounded, with_range
from fsreg.search.halving import NOISE
from fsreg.tasks.base import task_named
from fsreg.tasks.configs import title_of

FEW_ROWS = 4
HOW = {
    "test set": "on the test set",
    "cross-validation": "by nested cross-validation",
    "held-out rows": "on held-out rows",
    "held-out cohorts": "with each cohort held out in turn",
}


def findings(result: dict[str, Any]) -> list[str]:
    """The headline, then what qualifies it."""
    if "test" not in result["metrics"]:
        measured = ["The model was fitted on all rows, and its error was not estimated."]
    else:
        measured = [headline(result, HOW[result["estimate"]]), *against_references(result)]
    return [
        *measured,
        *_small_parts(result),
        *_class_weights(result),
        *_size(result),
        *_handicap(result),
        *_unlabelled(result),
        _side_information(result),
    ]


def headline(result: dict[str, Any], how: str) -> str:
    metric = result["headline"]
    if metric not in result["metrics"]["test"]:
        return f"The model's {title_of(metric)} cannot be measured {how}: those rows have too few outcomes to compare."
    if metric not in result["intervals"]:
        return f"The model's {title_of(metric)} is {bare(metric, result['metrics']['test'][metric])} {how}."
    value, low, high = rounded(result["intervals"][metric], percent=metric == "error")
    return f"The model's {title_of(metric)} is {value} {how} (95% interval {low} to {high})."


def against_references(result: dict[str, Any], subject: str = "It") -> list[str]:
    """Whether the model beats the one that knows nothing and the covariates alone, and by how much."""
    metric, references = result["headline"], result["references"]
    if metric not in result["intervals"] or not all(
        metric in its["differences"] for its in references.values()
    ):
        return []
    sign = -1 if task_named(result["task"]).is_loss(metric) else 1
    gains = {
        name: sorted(sign * end for end in its["differences"][metric].values())
        for name, its in references.items()
    }
    rivals = {NO_FEATURES: "a model that knows nothing", COVARIATES: "the covariates alone"}
    digits = result["intervals"][metric], metric == "error"
    named = {
        name: f"{rivals[name]} ({like(its['intervals'][metric]['value'], *digits)})"
        for name, its in references.items()
    }
    if len(gains) > 1 and all(low <= 0 for low, _, _ in gains.values()):
        is_ahead = any(gain > 0 for _, gain, _ in gains.values())
        sentences = [
            f"{subject} beats neither {' nor '.join(named.values())}{' by more than chance' * is_ahead}."
        ]
    else:
        sentences = [f"{subject} {_verdict(*gains[name][:2])} {named[name]}." for name in gains]
    if COVARIATES in references:
        differences = references[COVARIATES]["differences"]
        shown = [
            metric,
            *(name for name in task_named(result["task"]).config.shown if name not in (metric, "error")),
        ]
        changes = [
            f"the {title_of(n)} by {_change(n, differences[n])}" for n in shown[:2] if n in differences
        ]
        sentences.append(f"Added to the covariates, the features change {' and '.join(changes)}.")
    return sentences + against_one_answer(result)


def against_one_answer(result: dict[str, Any]) -> list[str]:
    """The error beside that of always answering the commonest class."""
    own, plain = result["intervals"].get("error"), result.get("one_answer_error")
    if own is None or plain is None:
        return []
    remark = "no better than" if own["value"] >= plain - 1e-9 else "against"
    base = like(plain, own, percent=True)
    return [f"Its error is {estimate('error', own)}, {remark} {base} for always giving one answer."]


def prediction_findings(result: dict[str, Any]) -> list[str]:
    """For the labelled rows that a saved model has predicted."""
    rows = (
        "one labelled row" if result["labelled_rows"] == 1 else f"{result['labelled_rows']:,} labelled rows"
    )
    return [headline(result, f"on the {rows} of {result['file']}"), *against_one_answer(result)]


def _change(metric: str, difference: dict[str, float]) -> str:
    text = with_range(difference, percent=metric == "error")
    return text.replace("%", " points", 1).replace("%", "")


def _verdict(low: float, gain: float) -> str:
    return "beats" if low > 0 else "does not clearly beat" if gain > 0 else "does not beat"


def _small_parts(result: dict[str, Any]) -> list[str]:
    study = result["study"]
    if study["splits"] < 2 or study["smallest_part"] >= FEW_ROWS:
        return []
    fix = "Merge the smallest cohorts" if study["by"] else "Lower evaluation.folds"
    return [
        f"Some test parts have fewer than {FEW_ROWS} rows. That distorts the measures, which are means over the "
        f"parts. {fix}, or pool the rows of held_out.csv."
    ]


def _class_weights(result: dict[str, Any]) -> list[str]:
    if not result["study"]["has_class_weights"]:
        return []
    return [
        "Its probabilities are for the weighted classes, which worsens the Brier score and the calibration."
    ]


def _size(result: dict[str, Any]) -> list[str]:
    study = result["study"]
    if study["features_used"] == study["features_offered"]:
        return []
    return [f"It uses {study['features_used']:,} of the {study['features_offered']:,} features."]


def _handicap(result: dict[str, Any]) -> list[str]:
    """Explain a choice that is not the trial with the least loss."""
    chosen = next((trial for trial in result["trials"] if trial["chosen"]), None)
    rivals = [
        t for t in result["trials"] if chosen and (t["folds"], t["rows"]) == (chosen["folds"], chosen["rows"])
    ]
    if chosen and any(
        t["strength"] == 0 and t["loss"] is not None and t["loss"] < chosen["loss"] for t in rivals
    ):
        return [
            f"A strength of zero did slightly better. The regulariser is kept unless dropping it gains {NOISE:.0%}, "
            "since less than that is the noise of a fit."
        ]
    return []


def _unlabelled(result: dict[str, Any]) -> list[str]:
    if not (used := result.get("unlabelled")):
        return []
    rows = f"the {used['rows']:,} unlabelled rows"
    ways = ["their leading directions"] * used["directions"] + ["pseudo-labels"] * used["pseudo_labels"]
    if not ways:
        return [f"It takes neither directions nor pseudo-labels from {rows}."]
    return [f"It learns from {rows}, through {' and '.join(ways)}. No pseudo-label counts in any figure."]


def _side_information(result: dict[str, Any]) -> str:
    if result["chosen"]["uses_prior"]:
        return "It uses the side-information. That is no proof of a gain: fsreg compare tests for one."
    if any(trial["side_weights"] for trial in result["trials"]):
        return "It does not use the side-information, which did not help on the training rows."
    if result["side"]:
        return "It does not use the side-information, since the search tried no model that does."
    return "It uses no side-information."
