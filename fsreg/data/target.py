"""What is predicted: the task, its labels, and the map from a model's outputs to scores."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from fsreg.errors import FsregError

# Whole numbers are classes where there are at most this many values and most of them recur.
MOST_GUESSED_CLASSES = 30


def guess_task(y: np.ndarray) -> str:
    """`classification` or `regression`, from labelled rows.

    >>> guess_task(np.array([0, 1, 1, 0])), guess_task(np.array([0.5, 1.0, 2.5, 0.5]))
    ('classification', 'regression')
    """
    if y.ndim == 2:
        return "regression"
    if not all(isinstance(value, int | float) for value in set(y.tolist())):
        return "classification"
    values = np.unique(y.astype(float))
    few = len(values) <= min(MOST_GUESSED_CLASSES, len(y) / 2)
    return "classification" if len(values) <= 2 or (few and (values % 1 == 0).all()) else "regression"


@dataclass(frozen=True)
class Target:
    """A model's outputs become `outputs * scale + offset`: calibrated logits, or values in the target's units.

    Two classes have one output, which is positive for the second of the sorted labels.
    """

    #: The sorted classes; None for regression.
    labels: np.ndarray | None
    names: tuple[str, ...]
    scale: np.ndarray
    offset: np.ndarray

    @classmethod
    def fit(cls, y: np.ndarray, task: str, names: tuple[str, ...] = ()) -> "Target":
        if task == "regression":
            values = _numbers(y)
            spread = values.std(axis=0)
            return cls(None, names, np.where(spread > 0, spread, 1.0), values.mean(axis=0))
        if y.ndim != 1:
            raise FsregError("Classification takes one target column. Name one, or set task=regression.")
        labels = np.unique(y)
        if len(labels) < 2:
            raise FsregError(f"The training rows hold one class only ({labels[0]}); two are needed.")
        outputs = 1 if len(labels) == 2 else len(labels)
        return cls(labels, names, np.ones(outputs), np.zeros(outputs))

    @property
    def task(self) -> str:
        return "regression" if self.labels is None else "classification"

    @property
    def shown_names(self) -> list[str]:
        """Of a regression's targets, which may have been given none."""
        numbered = [f"target {j + 1}" for j in range(self.n_outputs)]
        return list(self.names) or (numbered if len(numbered) > 1 else ["target"])

    @property
    def n_outputs(self) -> int:
        return len(self.scale)

    def calibrated(self, scale: float, offset: np.ndarray) -> "Target":
        return dataclasses.replace(self, scale=np.full(self.n_outputs, scale), offset=offset)

    def encode(self, y: np.ndarray) -> np.ndarray:
        """Class indices (n,), with -1 for a label that training never saw, or standardised values (n, m)."""
        if self.labels is None:
            return (_numbers(y) - self.offset) / self.scale
        index = {label: i for i, label in enumerate(self.labels.tolist())}
        return np.array([index.get(label, -1) for label in y.tolist()], dtype=np.int64)

    def decode(self, scores: np.ndarray) -> np.ndarray:
        """Labels or values from scores of shape (n, outputs)."""
        if self.labels is None:
            return scores[:, 0] if self.n_outputs == 1 else scores
        return self.labels.take(class_indices(scores))

    def to_dict(self) -> dict[str, Any]:
        return {
            "labels": None if self.labels is None else self.labels.tolist(),
            "names": list(self.names),
            "scale": self.scale.tolist(),
            "offset": self.offset.tolist(),
        }

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Target":
        labels = None if values["labels"] is None else np.array(values["labels"])
        return cls(labels, tuple(values["names"]), np.array(values["scale"]), np.array(values["offset"]))


def class_indices(scores: np.ndarray) -> np.ndarray:
    return (scores[:, 0] > 0).astype(np.intp) if scores.shape[1] == 1 else scores.argmax(axis=1)


def class_logits(scores: np.ndarray) -> np.ndarray:
    """One logit for each class, also where two classes share one score."""
    return np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores


def probabilities(scores: np.ndarray) -> np.ndarray:
    return special.softmax(class_logits(scores.astype(np.float64)), axis=1)


def _numbers(y: np.ndarray) -> np.ndarray:
    try:
        return y.astype(np.float64).reshape(len(y), -1)
    except ValueError as error:
        raise FsregError(
            f"Regression needs numbers as targets ({error}). Fix the cell, or the task."
        ) from None
