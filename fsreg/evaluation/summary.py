"""What `result.json` says of a training run."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fsreg.evaluation.appraisal import appraisal
from fsreg.evaluation.covariates import covariate_ratios
from fsreg.evaluation.diagnostics import model_in_words
from fsreg.evaluation.provenance import file_name, versions
from fsreg.evaluation.references import against_references
from fsreg.evaluation.run import Run
from fsreg.evaluation.stability import signature_figures
from fsreg.evaluation.suspects import suspect_labels
from fsreg.priors.unlabelled import TITLE
from fsreg.search.stacking import learned_by

FORMAT_VERSION = 1


def summary(run: Run) -> dict[str, Any]:
    outcome, space, best = run.outcome, run.space, run.outcome.best
    task = outcome.model.task
    figures = _test_figures(run)
    final, learned = outcome.final, learned_by(space, best)
    if not math.isnan(final.loss):
        figures["validation"] = {"loss": final.loss, task.config.error: final.error}
    tested = appraisal(run.held_out, task, outcome.metric) if run.held_out.parts else {}
    if tested:
        tested["references"] = against_references(run.held_out, run.references, tested["headline"])
    return {
        "format_version": FORMAT_VERSION,
        "verb": "train",
        "task": task.name,
        "labels": task.classes or None,
        "rows": {
            "train": len(space.y),
            "test": len({int(row) for part in run.held_out.parts for row in part.rows}),
        },
        "unlabelled": _unlabelled(run, learned),
        "features": len(space.featuriser.names),
        "estimate": run.estimate,
        "metrics": figures,
        **tested,
        "study": _study(run),
        "covariate_ratios": covariate_ratios(space, outcome.model),
        "signature": signature_figures(space, outcome),
        "suspect_labels": suspect_labels(run),
        "selection_metric": outcome.metric,
        "chosen": outcome.chosen(),
        "side": space.knowledge.coverage(space.featuriser.names),
        "learned": learned,
        "trials": [trial.to_dict() | {"chosen": trial is best} for trial in outcome.trials],
        "history": list(best.history or outcome.fitted.history),
        "timings": run.seconds,
        "seed": run.settings.seed,
        "versions": versions(),
    }


def _unlabelled(run: Run, learned: dict[str, Any] | None) -> dict[str, Any] | None:
    """How many unlabelled rows the search had, and in what ways the saved model draws on them."""
    space, best = run.space, run.outcome.best
    if not space.unlabelled:
        return None
    sources = (learned or {}).get("sources", ())
    pseudo_labels = best.teaching and "self-training" in best.teaching.lessons
    return {
        "rows": len(space.unlabelled),
        "directions": bool(best.teaching and space.settings.unlabelled.directions)
        or any(source["name"] == TITLE for source in sources),
        "pseudo_labels": bool(pseudo_labels),
    }


def _study(run: Run) -> dict[str, Any]:
    """What a paper must say of the data and of the design."""
    space, model, config = run.space, run.outcome.model, run.settings.data
    assert space.data.y is not None
    gaps = np.zeros((1, 1), dtype=bool)
    if (table := space.table) is not None:
        # An empty cell of a categorical column leaves a gap in each of its features, and counts once.
        gaps = np.isnan(table[1])[:, np.unique(table[0].owners(), return_index=True)[1]]
    best, final = run.outcome.best, run.outcome.final
    predictions = sum(len(fold.held) for fold in space.folds[: best.folds]) if best.folds else 0
    covariates = model.featuriser.mask(space.data.covariates)
    tested = run.held_out.pooled(once=True)[1] if run.estimate == "test set" else None
    return {
        "file": file_name(config, "path"),
        "test_file": file_name(config, "test_path"),
        "outcome": list(space.task.names),
        "kind": space.task.describe(),
        "outcome_summary": space.task.outcome_summary(space.data.y),
        "test_outcome_summary": None if tested is None else space.task.outcome_summary(tested),
        "covariates": list(space.data.covariates),
        "missing": {"cells": int(gaps.sum()), "rows": int(gaps.any(axis=1).sum())},
        "features_offered": int((~space.free).sum()),
        "features_used": int((model.is_used & ~covariates).sum()),
        "model": model_in_words(final),
        "ranked_by": model_in_words(best) if run.outcome.signature else None,
        "is_stacked": best.candidate.is_stacked,
        "is_calibrated": space.task.needs_calibration and final.task is not None,
        "preprocessing": final.candidate.preprocess.describe(),
        "batch": space.data.batch,
        "is_restandardised": getattr(config, "restandardise", False),
        "has_class_weights": run.settings.class_weight is not None,
        "has_row_weights": space.data.weights is not None,
        "inner_repeats": max(round(predictions / len(space.y)), 1),
        "criterion": space.task.selection_title(run.outcome.metric),
        "splits": len(run.held_out.parts),
        "smallest_part": min((len(part.rows) for part in run.held_out.parts), default=0),
        "repeats": run.settings.evaluation.repeats,
        "by": run.settings.evaluation.by,
        "is_grouped": space.data.groups is not None,
    }


def _test_figures(run: Run) -> dict[str, Any]:
    """The mean over the test parts and, where there are several, their sample standard deviation."""
    parts = run.held_out.metrics
    figures: dict[str, Any] = {"test": over_parts(parts, np.mean)} if parts else {}
    if len(parts) > 1:
        figures["test_spread"] = over_parts(parts, lambda values: np.std(values, ddof=1), least=2)
    by_target = [
        part.task.metrics_by_target(part.scores, run.held_out.y(part)) for part in run.held_out.parts
    ]
    if any(by_target):
        figures["test_by_target"] = {
            name: over_parts([part[name] for part in by_target], np.mean) for name in by_target[0]
        }
    return figures


def over_parts(
    parts: list[dict[str, float]], statistic: Callable[[list[float]], Any], least: int = 1
) -> dict[str, float]:
    """The statistic of each measure that at least `least` of the parts have."""
    values = {name: [part[name] for part in parts if name in part] for part in parts for name in part}
    return {name: float(statistic(its)) for name, its in values.items() if len(its) >= least}
