"""The task of several labels for each row."""

import dataclasses
import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from fsreg.data.reading.cells import examples
from fsreg.errors import FsregError, warn
from fsreg.tasks.base import Section, Task, task_named
from fsreg.tasks.classification.pseudo_labels import pseudo_labels
from fsreg.tasks.classification.task import CLOSED_FORM_ROWS, LEAST_SHARE, TIE_BREAK
from fsreg.tasks.gaps import SeveralTargets, known_mean
from fsreg.tasks.multilabel import measures
from fsreg.tasks.multilabel.calibration import calibrate

logger = logging.getLogger(__name__)

# The summary of the targets names at most so many labels.
MOST_NAMED = 10


@dataclass(frozen=True)
class Multilabel(SeveralTargets):
    """`y` has a column of 0 and 1 for each label, and the scores are each label's calibrated logit."""

    #: The probability above which a label is predicted.
    threshold: float = 0.5

    needs_calibration = True
    estimator_type = "classifier"
    output_noun, score_noun = "label", "the logit"
    number_format = ".8g"
    comparison_note = (
        "The Brier score is that of each label's calibrated probability, averaged over the labels."
    )

    # Reading and splitting

    def check(self, y: np.ndarray, is_training: np.ndarray) -> None:
        training = self.encode(y)[is_training]
        super().check(y, is_training)
        positives, negatives = (training == 1).sum(axis=0), (training == 0).sum(axis=0)
        if not (positives * negatives).any():
            raise FsregError("No label differs between the training rows, so there is nothing to learn.")
        logger.info(
            "There are %s labels, and a row has %.2g on average.", y.shape[1], positives.sum() / len(training)
        )
        names = self.fit(y, self.names).output_names
        if rare := [names[j] for j in np.flatnonzero(np.minimum(positives, negatives) < 2)]:
            warn(
                f"Fewer than two training rows have, or lack, these labels, too few to learn: {examples(rare)}."
            )

    def fit(self, y: np.ndarray, names: tuple[str, ...] = ()) -> Self:
        width = self.encode(y).shape[1]
        fitted = dataclasses.replace(self, names=names, scale=np.ones(width), offset=np.zeros(width))
        return fitted.for_targets(y)

    def encode(self, y: np.ndarray) -> np.ndarray:
        if y.ndim != 2 or y.shape[1] < 2:
            raise FsregError(
                "task=multilabel needs two labels or more: a column of 0 and 1 for each, or a column of tags. "
                "For one label a row, use task=classification."
            )
        values = super().encode(y)
        for row, j in np.argwhere((values != 0) & (values != 1) & ~np.isnan(values))[:1]:
            raise FsregError(
                f"Labels must be 0, 1 or NaN, and row {row} has {values[row, j]:g} in column {j}."
            )
        return values

    def strata(self, encoded: np.ndarray) -> np.ndarray:
        """Each row's rarest label, so that rare labels reach every fold."""
        has = encoded == 1
        return np.where(has.any(axis=1), 1 + np.where(has, has.sum(axis=0), np.inf).argmin(axis=1), 0)

    # Training and choosing

    def default_loss(self, preferred: str, wide_linear_rows: int | None = None) -> str:
        if wide_linear_rows is not None:
            return "squared" if wide_linear_rows <= CLOSED_FORM_ROWS else "squared_hinge"
        return super().default_loss(preferred)

    def targets(self, encoded: np.ndarray) -> np.ndarray:
        return 2 * encoded - 1

    def pseudo_labeller(
        self, held_out: np.ndarray, encoded: np.ndarray, unlabelled: np.ndarray
    ) -> Callable[[np.ndarray], np.ndarray]:
        shares = (
            self.calibrated(held_out, encoded, np.ones(len(encoded)))
            .soft_predictions(unlabelled)
            .mean(axis=0)
        )

        def labelled(outputs: np.ndarray) -> np.ndarray:
            each = [
                pseudo_labels(outputs[:, [j]], np.array([1 - share, share])) for j, share in enumerate(shares)
            ]
            return 2 * np.hstack(each) - 1

        return labelled

    def residuals(self, encoded: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return weights[:, None] * np.nan_to_num(encoded - known_mean(encoded, weights))

    @property
    def learns_outputs_apart(self) -> bool:
        return True

    def of_output(self, j: int, encoded: np.ndarray) -> tuple[Task, np.ndarray]:
        return task_named("classification").fit(np.arange(2)), encoded[:, j].astype(np.int64)

    def calibrated(self, outputs: np.ndarray, encoded: np.ndarray, weights: np.ndarray) -> Self:
        scale, offset = calibrate(outputs.astype(np.float64), encoded, weights)
        return dataclasses.replace(self, scale=scale, offset=offset)

    def selection_title(self, metric: str) -> str:
        return "1 - " * (not self.is_loss(metric)) + super().selection_title(metric)

    def selection_loss(
        self, metric: str, outputs: np.ndarray, encoded: np.ndarray, weights: np.ndarray
    ) -> float:
        scores = self.scores(outputs)
        by_cell = measures.log_losses if metric == "log_loss" else measures.brier_losses
        smooth = _mean(known_mean(by_cell(scores, encoded), weights))
        if metric in ("brier", "log_loss"):
            return smooth
        return (
            1 - float(np.nan_to_num(self._qualities(scores, encoded, weights)[metric])) + TIE_BREAK * smooth
        )

    def held_out_error(self, outputs: np.ndarray, encoded: np.ndarray, weights: np.ndarray) -> float:
        return float(np.nan_to_num(_mean(measures.average_precisions(outputs, encoded, weights))))

    # Predicting

    def constant_scores(self, encoded: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return special.logit(np.nan_to_num(known_mean(encoded, weights)).clip(LEAST_SHARE, 1 - LEAST_SHARE))

    def with_threshold(self, threshold: float | None) -> Self:
        return self if threshold is None else dataclasses.replace(self, threshold=threshold)

    @property
    def cut(self) -> float:
        return float(special.logit(self.threshold))

    def decode(self, scores: np.ndarray) -> np.ndarray:
        return (scores > self.cut).astype(np.int64)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return special.expit(scores.astype(np.float64))

    def columns(self, scores: np.ndarray) -> dict[str, np.ndarray]:
        names = np.array(self.output_names, dtype=object)
        joined = np.array(["|".join(names[row]) for row in scores > self.cut], dtype=object)
        by_label = zip(names, self.probabilities(scores).T, strict=True)
        return {"prediction": joined} | {f"p_{name}": p for name, p in by_label}

    def misfits(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        """One less the probability of the row's least likely label, so that a set holds all of its labels."""
        return np.where(self.encode(y) == 1, 1 - self.probabilities(scores), 0).max(axis=1, keepdims=True)

    def covering(self, scores: np.ndarray, limits: np.ndarray) -> np.ndarray:
        return 1 - self.probabilities(scores) <= limits

    def margins(self, scores: np.ndarray) -> np.ndarray:
        return np.abs(scores - self.cut).min(axis=1)

    # Measuring

    def row_losses(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.nanmean(measures.brier_losses(scores, self.encode(y)), axis=1)

    def row_metrics(self, scores: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        encoded = self.encode(y)
        return {
            "brier": measures.brier_losses(scores, encoded),
            "log_loss": measures.log_losses(scores, encoded),
        }

    def metrics(self, scores: np.ndarray, y: np.ndarray) -> dict[str, float]:
        """The means over labels leave out a label for which these rows give no figure."""
        return _finite(self._qualities(scores, self.encode(y), np.ones(len(y)))) | super().metrics(scores, y)

    def _qualities(self, scores: np.ndarray, encoded: np.ndarray, weights: np.ndarray) -> dict[str, float]:
        micro, by_label = measures.f1_scores(scores > self.cut, encoded, weights)
        precisions = measures.average_precisions(scores, encoded, weights)
        return {"average_precision": _mean(precisions), "micro_f1": micro, "macro_f1": _mean(by_label)}

    def metrics_by_target(self, scores: np.ndarray, y: np.ndarray) -> dict[str, dict[str, float]]:
        encoded, ones = self.encode(y), np.ones(len(y))
        figures = {
            "average_precision": measures.average_precisions(scores, encoded, ones),
            "macro_f1": measures.f1_scores(scores > self.cut, encoded, ones)[1],
            **{name: known_mean(losses, ones) for name, losses in self.row_metrics(scores, y).items()},
        }
        return {
            label: _finite({name: float(values[j]) for name, values in figures.items()})
            for j, label in enumerate(self.output_names)
        }

    # Reporting

    @property
    def output_names(self) -> list[Any]:
        return list(self.names) or [str(j) for j in range(self.n_outputs)]

    def describe(self) -> str:
        return f"{self.n_outputs:,} labels"

    def outcome_summary(self, y: np.ndarray) -> str:
        counts = (self.encode(y) == 1).sum(axis=0)
        named = [
            f"{counts[j]:,} {self.output_names[j]}" for j in np.argsort(-counts, kind="stable")[:MOST_NAMED]
        ]
        return ", ".join(named) + " and rarer labels" * (len(counts) > MOST_NAMED)

    def appraisal(self, scores: np.ndarray, y: np.ndarray) -> dict[str, Any]:
        encoded, predicted = self.encode(y), scores > self.cut
        known = ~np.isnan(encoded)
        counts = {
            "rows": encoded == 1,
            "expected": self.probabilities(scores) * known,
            "predicted": predicted & known,
            "right": predicted & (encoded == 1),
        }
        return {
            "by_label": {"label": self.output_names}
            | {name: its.sum(axis=0).tolist() for name, its in counts.items()}
        }

    def sections(self, result: dict[str, Any]) -> list[Section]:
        if not (counts := result.get("by_label")):
            return []
        columns = zip(
            *(counts[name] for name in ("label", "rows", "expected", "predicted", "right")), strict=True
        )
        rows = [
            (
                label,
                f"{count:,}",
                f"{expected:,.0f}",
                f"{predicted:,}",
                _share(right, predicted),
                _share(right, count),
            )
            for label, count, expected, predicted, right in sorted(columns, key=lambda row: -row[1])
        ]
        header = "label", "rows with it", "sum of probabilities", "predicted", "precision", "recall"
        note = "For a well calibrated label, the probabilities add up to about the number of rows with it."
        return [Section("The labels", note, table=[header, *rows])]

    # Teachers

    def soft_targets(self, encoded: np.ndarray) -> np.ndarray:
        return encoded

    def soft_predictions(self, outputs: np.ndarray) -> np.ndarray:
        return self.probabilities(self.scores(outputs))

    def soft_errors(self, outputs: np.ndarray, soft_targets: np.ndarray) -> np.ndarray:
        """The share of a row's labels that are decided wrongly."""
        return np.nanmean(np.where(self.scores(outputs) > self.cut, 1 - soft_targets, soft_targets), axis=1)

    def row_errors(self, outputs: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        return self.soft_errors(outputs, encoded)

    @property
    def pruning_title(self) -> str:
        return "share of wrong labels"

    # Saving

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"threshold": self.threshold}

    def restored(self, values: dict[str, Any]) -> Self:
        return super().restored(values).with_threshold(values["threshold"])


def _mean(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else math.nan


def _finite(figures: dict[str, float]) -> dict[str, float]:
    return {name: value for name, value in figures.items() if not math.isnan(value)}


def _share(part: float, whole: float) -> str:
    return f"{part / whole:.0%}" if whole else "-"
