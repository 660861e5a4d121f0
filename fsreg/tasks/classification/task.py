"""The classification task."""

import dataclasses
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import special

from fsreg.data.reading.cells import examples
from fsreg.data.targets.labels import respelled
from fsreg.errors import FsregError, FsregWarning, suggest
from fsreg.tasks.base import Section, Task
from fsreg.tasks.classification import measures
from fsreg.tasks.classification.calibration import calibrate
from fsreg.tasks.classification.clinical import clinical_figures
from fsreg.tasks.classification.confusion import confusion, confusion_section
from fsreg.tasks.classification.delong import auc_influence
from fsreg.tasks.classification.losses import signs
from fsreg.tasks.classification.pseudo_labels import pseudo_labels
from fsreg.tasks.classification.scores import class_indices, class_logits, logits_of_votes, probabilities

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Up to this many rows a wide linear model is quickest in closed form, and the squared loss costs it no accuracy.
CLOSED_FORM_ROWS = 1000
# Counts of errors often tie, and then the Brier score decides.
TIE_BREAK = 1e-6
# The logit at a margin of 1, for a teacher that gives margins and no probabilities.
MARGIN_LOGIT = 3.0
LISTED_CLASSES = 6
# The share of a class without weight, so that its logit is finite.
LEAST_SHARE = 1e-9


@dataclass(frozen=True)
class Classification(Task):
    """Scores are calibrated logits. Two classes have one, which is positive for the second of the sorted labels."""

    labels: np.ndarray = field(default_factory=lambda: np.array([]))
    #: With two classes, the probability above which the second is predicted.
    threshold: float = 0.5

    needs_calibration = True
    estimator_type = "classifier"
    output_noun, score_noun = "class", "the logit"
    comparison_note = (
        "The Brier score is the squared error of the probabilities, summed over the classes, so for two classes it is "
        "twice scikit-learn's. Lower is better, and it shows smaller gains than counting errors can."
    )
    ratio_noun = "odds ratio"
    number_format = ".8g"

    def check(self, y: np.ndarray, is_training: np.ndarray) -> None:
        _require_one_column(y)
        counts = Counter(y[is_training].tolist())
        rare, unseen = [label for label, count in counts.items() if count == 1], set(y.tolist()) - set(counts)
        for labels, fault in (
            (rare, "have one training row, too few to learn or to test"),
            (unseen, "occur only in test rows, which will all count as errors"),
        ):
            if labels:
                warnings.warn(
                    f"These classes {fault}: {examples(sorted(labels))}.", FsregWarning, stacklevel=3
                )

    def fit(self, y: np.ndarray, names: tuple[str, ...] = ()) -> Self:
        _require_one_column(y)
        labels = np.unique(y)
        if len(labels) < 2:
            raise FsregError(f"The training rows hold one class only ({labels[0]}); two are needed.")
        width = 1 if len(labels) == 2 else len(labels)
        return dataclasses.replace(
            self, names=names, labels=labels, scale=np.ones(width), offset=np.zeros(width)
        )

    def encode(self, y: np.ndarray) -> np.ndarray:
        """Class indices, with -1 for a label that training never saw."""
        index = {label: i for i, label in enumerate(self.classes)}
        # Another file may write +1 as 1, and holds Python's True and False as text.
        y = y if index.keys() >= set(y.tolist()) else respelled(y, self.labels)
        return np.array([index.get(label, -1) for label in y.tolist()], dtype=np.int64)

    def strata(self, encoded: np.ndarray) -> np.ndarray:
        return encoded

    def row_weights(self, y: np.ndarray, weights: np.ndarray | None, class_weight: Any) -> np.ndarray:
        weights, codes = super().row_weights(y, weights, None), self.encode(y)
        if isinstance(class_weight, str):
            weights = weights * (1 / np.bincount(codes, weights).clip(1e-300))[codes]
        elif class_weight is not None:
            # By their text, since the command line cannot tell the label 1 from the label "1".
            labels, given = list(map(str, self.classes)), {str(k): v for k, v in class_weight.items()}
            for label in given.keys() - labels:
                raise FsregError(f"class_weight names the class {label!r}. {suggest(label, labels)}")
            weights = weights * np.array([given.get(label, 1.0) for label in labels])[codes]
        if (count := len(np.unique(codes[weights > 0]))) < 2:
            fault = "Only one class has any weight" if count else "Every training row has a weight of zero"
            raise FsregError(f"{fault}. Check the row weights and class_weight.")
        return weights

    def default_loss(self, preferred: str, wide_linear_rows: int | None = None) -> str:
        if wide_linear_rows is None:
            return preferred
        return "squared" if wide_linear_rows <= CLOSED_FORM_ROWS else "squared_hinge"

    def targets(self, encoded: np.ndarray) -> np.ndarray:
        return signs(encoded, self.n_outputs)

    def residuals(self, encoded: np.ndarray, weights: np.ndarray) -> np.ndarray:
        targets = self.targets(encoded)
        return 0.5 * weights[:, None] * (targets - np.average(targets, axis=0, weights=weights))

    def pseudo_labeller(
        self, held_out: np.ndarray, encoded: np.ndarray, unlabelled: np.ndarray
    ) -> Callable[[np.ndarray], np.ndarray]:
        """The labelled rows' own class shares mislead if they were picked, as with ten of each class.

        The calibrated probabilities start from those shares, and the predictions ignore them. Their mean does best.
        """
        task = self.calibrated(held_out, encoded, np.ones(len(encoded)))
        predicted = np.bincount(class_indices(unlabelled), minlength=len(self.labels)) / len(unlabelled)
        shares = (probabilities(task.scores(unlabelled)).mean(axis=0) + predicted) / 2
        return lambda outputs: 2 * pseudo_labels(outputs, shares) - 1

    def stopping_loss(
        self, watch: str, outputs: np.ndarray, encoded: np.ndarray, weights: np.ndarray
    ) -> float:
        """The training loss rises once a model is overconfident, long before it ranks worse. Calibration fixes that."""
        if watch == "error":
            return float((class_indices(outputs) != encoded) @ weights) / len(encoded)
        return measures.tempered_brier(outputs, encoded, weights)

    def calibrated(self, outputs: np.ndarray, encoded: np.ndarray, weights: np.ndarray) -> Self:
        scale, offset = calibrate(outputs, encoded, weights)
        return dataclasses.replace(self, scale=np.full(self.n_outputs, scale), offset=offset)

    def selection_title(self, metric: str) -> str:
        return "1 - " * (not self.is_loss(metric)) + super().selection_title(metric)

    def selection_loss(
        self, metric: str, outputs: np.ndarray, encoded: np.ndarray, weights: np.ndarray
    ) -> float:
        scores = self.scores(outputs)
        by_row = measures.log_losses if metric == "log_loss" else measures.brier_losses
        smooth = float(weights @ by_row(scores, encoded) / weights.sum())
        if metric == "error":
            return self.held_out_error(outputs, encoded, weights) + TIE_BREAK * smooth
        quality = {"auc": measures.auc, "macro_f1": measures.macro_f1}.get(metric)
        return 1 - quality(scores - self.cut, encoded, weights) + TIE_BREAK * smooth if quality else smooth

    def held_out_error(self, outputs: np.ndarray, encoded: np.ndarray, weights: np.ndarray) -> float:
        return float(np.average(self.indices(self.scores(outputs)) != encoded, weights=weights))

    def constant_scores(self, encoded: np.ndarray, weights: np.ndarray) -> np.ndarray:
        logits = np.log((np.bincount(encoded, weights, len(self.labels)) / weights.sum()).clip(LEAST_SHARE))
        return np.diff(logits) if self.n_outputs == 1 else logits - logits.mean()

    def with_threshold(self, threshold: float | None) -> Self:
        if threshold is None or self.n_outputs > 1:
            return super().with_threshold(threshold)
        return dataclasses.replace(self, threshold=threshold)

    @property
    def cut(self) -> float:
        return float(special.logit(self.threshold))

    def indices(self, scores: np.ndarray) -> np.ndarray:
        """The index of each row's predicted class."""
        return class_indices(scores if self.threshold == 0.5 else scores - self.cut)

    def decode(self, scores: np.ndarray) -> np.ndarray:
        return self.labels.take(self.indices(scores))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return probabilities(scores)

    def columns(self, scores: np.ndarray) -> dict[str, np.ndarray]:
        by_class = zip(self.classes, probabilities(scores).T, strict=True)
        return {"prediction": self.decode(scores).astype(object)} | {f"p_{label}": p for label, p in by_class}

    def misfits(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        """One less the label's probability, which gives the smallest sets on average (Sadinle and others, 2019)."""
        codes = self.encode(y)
        return 1 - np.where(codes >= 0, probabilities(scores)[np.arange(len(codes)), codes], 0)[:, None]

    def covering(self, scores: np.ndarray, limits: np.ndarray) -> np.ndarray:
        return 1 - probabilities(scores) <= limits

    def confidence(self, scores: np.ndarray) -> np.ndarray:
        return probabilities(scores)[np.arange(len(scores)), self.indices(scores)]

    def margins(self, scores: np.ndarray) -> np.ndarray:
        return np.diff(np.sort(class_logits(scores - self.cut), axis=1)[:, -2:])[:, 0]

    def row_losses(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        return measures.brier_losses(scores, self.encode(y))

    def row_metrics(self, scores: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        codes = self.encode(y)
        log_losses = measures.log_losses(scores[codes >= 0], codes[codes >= 0])
        return {"error": self.indices(scores) != codes, "log_loss": log_losses}

    def metrics(self, scores: np.ndarray, y: np.ndarray) -> dict[str, float]:
        """A label that training never saw is an error, and is left out of the measures that need its probability."""
        codes = self.encode(y)
        figures = {"error": float(np.mean(self.indices(scores) != codes))}
        figures["macro_f1"] = measures.macro_f1(scores - self.cut, codes)
        scores, codes = scores[codes >= 0], codes[codes >= 0]
        if len(np.unique(codes)) > 1:
            figures["auc"] = measures.auc(scores, codes)
        if len(codes):
            figures["log_loss"] = float(measures.log_losses(scores, codes).mean())
            figures["brier"] = float(measures.brier_losses(scores, codes).mean())
        return figures

    def influence(self, metric: str, scores: np.ndarray, y: np.ndarray) -> np.ndarray | None:
        if metric not in ("brier", "log_loss", "auc"):
            return super().influence(metric, scores, y)
        # As in `metrics`, a label that training never saw has no part in these.
        codes, influence = self.encode(y), np.zeros(len(y))
        scores, known = scores[codes >= 0], codes[codes >= 0]
        if len(known) and metric == "auc":
            p = probabilities(scores)
            by_class = [auc_influence(p[:, k], known == k) for k in np.unique(known)]
            influence[codes >= 0] = np.mean(by_class, axis=0)
        elif len(known):
            by_row = measures.brier_losses if metric == "brier" else measures.log_losses
            influence[codes >= 0] = self.influence_of_mean(metric, by_row(scores, known))
        return influence

    def effective_rows(self, metric: str, y: np.ndarray) -> float:
        """The AUC and macro-F1 weigh the classes alike, so they rest mostly on the rarest."""
        if metric == "error":
            return len(y)
        counts = np.unique(self.encode(y), return_counts=True)[1]
        return len(counts) ** 2 / float(np.sum(1 / counts))

    def is_loss(self, metric: str) -> bool:
        return metric not in ("auc", "macro_f1")

    def mistakes(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.indices(scores) != self.encode(y)

    def is_known(self, y: np.ndarray) -> np.ndarray:
        return self.encode(y) >= 0

    @property
    def classes(self) -> list[Any]:
        return self.labels.tolist()

    @property
    def output_names(self) -> list[Any]:
        return self.classes[-self.n_outputs :]

    def output_title(self, name: Any) -> str:
        return f"{name} (+) against {self.classes[0]} (-)" if self.n_outputs == 1 else str(name)

    def describe(self) -> str:
        return f"{len(self.labels)} classes"

    def outcome_summary(self, y: np.ndarray) -> str:
        counts = Counter(y.tolist()).most_common()
        listed = [f"{count:,} “{label}” ({count / len(y):.0%})" for label, count in counts[:LISTED_CLASSES]]
        return ", ".join(listed) + f" and {len(counts) - LISTED_CLASSES} rarer classes" * (
            len(counts) > len(listed)
        )

    def effective(self, changes: np.ndarray) -> np.ndarray:
        # Adding the same amount to every logit changes no probability.
        return changes - changes.mean(axis=1, keepdims=True) if self.n_outputs > 1 else changes

    def diagnostics(self, scores: np.ndarray, y: np.ndarray) -> dict[str, Any]:
        return {"confusion": confusion(self.classes, y, self.encode(y), self.indices(scores))}

    def appraisal(self, scores: np.ndarray, y: np.ndarray) -> dict[str, Any]:
        codes = self.encode(y)
        if self.n_outputs > 1 or not {0, 1} <= set(codes.tolist()):
            return {}
        p = probabilities(scores[codes >= 0])[:, 1]
        return {"clinical": clinical_figures(p, codes[codes >= 0] == 1, self.threshold)}

    def sections(self, result: dict[str, Any]) -> list[Section]:
        from fsreg.tasks.classification.clinical_report import clinical_sections

        clinical = clinical_sections(result["clinical"], result["labels"][1]) if "clinical" in result else []
        return clinical + ([confusion_section(result["confusion"])] if "confusion" in result else [])

    def draw_plane(
        self, axes: "Axes", scores: np.ndarray, points: np.ndarray, y: np.ndarray, **frame: Any
    ) -> None:
        from fsreg.tasks.plots import draw_classes

        draw_classes(axes, self.classes, self.indices(scores), points, self.encode(y), **frame)

    def estimator_outputs(self, estimator: Any, X: Any) -> np.ndarray:
        if hasattr(estimator, "decision_function"):
            outputs = estimator.decision_function(X)
            if outputs.ndim == 2 and outputs.shape[1] != len(estimator.classes_):
                raise ValueError(
                    "it gives a score for each pair of classes. Use decision_function_shape='ovr'."
                )
            return outputs
        if hasattr(estimator, "predict_proba"):
            return logits_of_votes(estimator.predict_proba(X))
        return logits_of_votes(estimator.predict(X)[:, None] == estimator.classes_)

    def soft_targets(self, encoded: np.ndarray) -> np.ndarray:
        return self.targets(encoded) > 0

    def soft_predictions(self, outputs: np.ndarray) -> np.ndarray:
        scores = self.scores(outputs)
        return special.expit(scores) if self.n_outputs == 1 else probabilities(scores)

    def soft_errors(self, outputs: np.ndarray, soft_targets: np.ndarray) -> np.ndarray:
        chances = soft_targets if self.n_outputs > 1 else np.hstack([1 - soft_targets, soft_targets])
        return 1 - chances[np.arange(len(outputs)), self.indices(self.scores(outputs))]

    def teacher_targets(self, teacher: Any, X: Any) -> np.ndarray:
        if hasattr(teacher, "predict_proba"):
            return teacher.predict_proba(X)[:, -self.n_outputs :]
        if self.n_outputs == 1 and hasattr(teacher, "decision_function"):
            return special.expit(MARGIN_LOGIT * teacher.decision_function(X)[:, None])
        return super().teacher_targets(teacher, X)

    @property
    def format_version(self) -> int:
        return 1 if self.threshold == 0.5 else 2

    def to_dict(self) -> dict[str, Any]:
        threshold = {} if self.threshold == 0.5 else {"threshold": self.threshold}
        return {"labels": self.classes} | super().to_dict() | threshold

    def restored(self, values: dict[str, Any]) -> Self:
        own: dict[str, Any] = {
            "labels": np.array(values["labels"]),
            "threshold": values.get("threshold", 0.5),
        }
        return dataclasses.replace(super().restored(values), **own)


def _require_one_column(y: np.ndarray) -> None:
    if y.ndim != 1:
        raise FsregError(
            "Classification takes one target column. Name one, or set task=multilabel or task=regression."
        )
