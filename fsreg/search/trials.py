"""The record of one candidate at one strength."""

import math
import statistics
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fsreg.registry import AUTO, Component
from fsreg.search.candidates import Candidate
from fsreg.search.folds import Fold
from fsreg.search.kept_fits import HeldOut
from fsreg.search.knowledge import Mix
from fsreg.search.tuning import Score
from fsreg.tasks.base import Task
from fsreg.training.problem import Spec

# A trial keeps at most about so many of its held-out outputs.
KEPT_OUTPUTS = 100_000


@dataclass(frozen=True)
class Teaching:
    """How a student joins the model of the labelled rows."""

    share: float
    #: What the other model is multiplied by: 1 - share, on the student's scale.
    rest: float
    #: The weights of the sources that the student uses.
    mix: Mix | None
    #: What it learns from, besides the labels: `keywords`, `encoder` and `self-training`.
    lessons: tuple[str, ...]

    @property
    def title(self) -> str:
        return f"student ({', '.join(self.lessons)})"


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    strength: float
    #: The held-out selection loss; infinite where training diverged.
    loss: float
    #: The task's headline measure on the same rows, such as the error rate.
    error: float = math.inf
    folds: int = 0
    rows: int = 0
    stopped_at: float = 1.0
    #: The task, calibrated on the held-out rows.
    task: Task | None = None
    #: The learning curve of the first fold.
    history: tuple[dict[str, float], ...] = ()
    #: False if the solver stopped at its cap on iterations in any fold.
    converged: bool = True
    #: The positions of held-out rows, and the outputs that each got while it was held out. Rows may repeat.
    held_out: tuple[np.ndarray, np.ndarray] | None = field(default=None, compare=False, repr=False)
    #: The student that joins the candidate, if one does.
    teaching: Teaching | None = None
    #: The options of the model that the solver chose: the median over the folds, and of two the lower.
    settled: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(
        cls, candidate: Candidate, strength: float, score: Score, folds: list[Fold], fits: list[HeldOut]
    ) -> "Trial":
        if score.task is None:
            return cls(candidate, strength, math.inf)
        return cls(
            candidate,
            strength,
            score.loss,
            score.error,
            folds=len(folds),
            rows=len(folds[0].train),
            stopped_at=float(np.mean([fit.stopped_at for fit in fits])),
            task=score.task,
            history=tuple(fits[0].history),
            converged=all(fit.converged for fit in fits),
            held_out=_sample(folds, fits),
            settled={key: statistics.median_low(fit.settled[key] for fit in fits) for key in fits[0].settled},
        )

    @property
    def spec(self) -> Spec:
        return self.candidate.spec.at(self.strength).settling(self.settled)

    @property
    def mix(self) -> Mix | None:
        return self.teaching.mix if self.teaching else self.candidate.mix

    @property
    def uses_prior(self) -> bool:
        return self.mix is not None

    def to_dict(self) -> dict[str, Any]:
        finite = math.isfinite(self.loss)
        values = {
            "model": describe(self.candidate.spec.model),
            "reg": describe(self.candidate.spec.reg.at(AUTO))
            if self.spec.reg.is_active
            else _describe_second(self.spec),
            "penalty": self.spec.reg.usual_name if self.spec.reg.is_active else None,
            "strength": self.strength,
            "preprocess": self.candidate.preprocess.describe(),
            "side_weights": self.mix and list(self.mix),
            "loss": self.loss if finite else None,
            "error": self.error if finite else None,
            "folds": self.folds,
            "rows": self.rows,
            "converged": self.converged,
        }
        if not (teaching := self.teaching):
            return values
        return values | {
            "reg": f"student(share={teaching.share})",
            "penalty": teaching.title,
        }


def _sample(folds: list[Fold], fits: list[HeldOut]) -> tuple[np.ndarray, np.ndarray]:
    rows, outputs = (
        np.concatenate([fold.held for fold in folds]),
        np.concatenate([fit.outputs for fit in fits]),
    )
    step = math.ceil(outputs.size / max(KEPT_OUTPUTS, 1000 * outputs.shape[1]))
    return rows[::step].copy(), outputs[::step].copy()


def describe(config: Component) -> str:
    """A component's name, with the options that are not at their defaults."""
    defaults, also = type(config)().to_dict(), getattr(config, "also", None)
    changed = [
        f"{key}={value}"
        for key, value in config.to_dict().items()
        if value != defaults[key] and key != "also"
    ]
    text = f"{config.name}({', '.join(changed)})" if changed else config.name
    return f"{text} + {describe(also)}" if also and also.is_active else text


def _describe_second(spec: Spec) -> str:
    also = spec.reg.also
    return describe(also) if also and also.is_active else "none"
