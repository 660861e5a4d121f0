"""After the search among models of the labelled rows: try a student, and choose its share of the saved model."""

import dataclasses
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from fsreg.errors import FsregError
from fsreg.registry import AUTO
from fsreg.regularisers.configs import EvidenceConfig
from fsreg.search.folds import Fold
from fsreg.search.kept_fits import HeldOut
from fsreg.search.knowledge import Mix
from fsreg.search.monitor import Monitor
from fsreg.search.pairings import PriorUse
from fsreg.search.signature import needs_selection
from fsreg.search.stacking import STEP, held_out_outputs
from fsreg.search.students import can_learn, student_of, teaching_encoder
from fsreg.search.trials import Teaching, Trial
from fsreg.search.tuning import gain, score
from fsreg.search.workspace import Workspace
from fsreg.student.student import Student

logger = logging.getLogger(__name__)

# The student gets half of the average when it gains this many standard errors. Documents and keywords nearly always
# gain by it, and tables seldom do.
NEEDED, NEEDED_FOR_WORDS = 1.0, -1.5
# A teacher with less skill than the first is little better than chance, and its pseudo-labels are mostly noise. From
# the second on, words get their full credit.
WEAK_SKILLS = (0.15, 0.3)
# With so many labelled rows, the folds have half a say. A handful of rows say next to nothing.
HALF_SAY = 50


@dataclass(frozen=True)
class Teacher:
    """Runs the student's trials beside those of `base`, the best trial of the labelled rows."""

    space: Workspace
    base: Trial
    mix: Mix | None
    student: Student

    @classmethod
    def of(cls, space: Workspace, base: Trial, prior_use: PriorUse, monitor: Monitor) -> "Teacher | None":
        """None if there is nothing to teach, or the settings rule a student out."""
        mix = None if prior_use == "barred" else _mix(space, base)
        if space.settings.unlabelled.share == 0 or not can_learn(space, mix):
            return None
        if obstacle := _obstacle(space, base):
            if space.settings.unlabelled.share != AUTO and (
                space.settings.model or base.spec.model.is_linear
            ):
                raise FsregError(f"unlabelled.share cannot be used with {obstacle}. Leave one of them out.")
            logger.info(
                "With %s there is no student, which would learn from pseudo-labels or keywords.", obstacle
            )
            return None
        student = student_of(space, base.candidate.preprocess, mix, monitor)
        return cls(space, base, mix, student)

    @property
    def folds(self) -> list[Fold]:
        return self.space.folds[: self.base.folds]

    def run(self, monitor: Monitor) -> tuple[Trial, list[Trial]]:
        """The chosen trial, which may be `base`, and the new trials."""
        settings, before = self.space.settings, held_out_outputs(self.space, self.base, self.folds)
        outputs = list(self._held_out(monitor))
        trials = [self._trial(1.0, outputs, before)]
        if isinstance(share := settings.unlabelled.share, str):
            gained = gain(self.space, self.folds, (trials[0].task, outputs), (self.base.task, before))
            share = self._share(gained, self._skill(min(trials[0].loss, self.base.loss), outputs))
        if 0 < share < 1:
            trials.append(self._trial(share, outputs, before))
        if settings.unlabelled.share == AUTO and settings.metric != AUTO:
            return min([self.base, *trials], key=lambda trial: trial.loss), trials
        return trials[-1] if share else self.base, trials

    def _share(self, gained: float, skill: float) -> float:
        """It grows with the certainty that the student is the better."""
        say, needed = len(self.space.y) / (len(self.space.y) + HALF_SAY), NEEDED
        if self.space.data.has_documents or self.student.guess:
            needed = NEEDED_FOR_WORDS + say * np.interp(skill, WEAK_SKILLS, (NEEDED - NEEDED_FOR_WORDS, 0))
        return STEP * round(special.expit(say * gained - needed) / STEP)

    def _skill(self, loss: float, outputs: Sequence[np.ndarray]) -> float:
        """The share of a constant prediction's held-out loss that a model with this loss removes."""
        constant = score(self.space, self.folds, [np.zeros_like(its) for its in outputs]).loss
        return 1 - loss / constant if constant > 0 else 1.0

    def _held_out(self, monitor: Monitor) -> Iterator[np.ndarray]:
        """The student's outputs for each fold. Neither it nor its teacher sees the held-out rows' labels."""
        for i, fold in enumerate(self.folds):
            monitor.report("teaching the student", i / len(self.folds))
            weights = self.student.fit(fold.train)
            yield self.student.X[fold.held] @ weights["input.weight"] + weights["input.bias"]

    def _trial(self, share: float, outputs: Sequence[np.ndarray], before: Sequence[np.ndarray]) -> Trial:
        # Before their calibration, the two models' outputs have unrelated scales.
        spreads = [float(np.sqrt(np.concatenate(its).var(axis=0).mean())) for its in (outputs, before)]
        scale = spreads[0] / (spreads[1] or np.inf) if self.space.task.needs_calibration else 1.0
        student = self.student
        lessons = {
            "keywords": student.guess,
            "encoder": teaching_encoder(self.space, self.mix),
            "self-training": student.weight,
        }
        teaching = Teaching(
            share, (1 - share) * scale, self.mix, tuple(name for name in lessons if lessons[name])
        )
        mixed = [share * new + teaching.rest * old for new, old in zip(outputs, before, strict=True)]
        result, base = score(self.space, self.folds, mixed), self.base
        trial = Trial.of(base.candidate, base.strength, result, self.folds, list(map(HeldOut, mixed)))
        return dataclasses.replace(trial, teaching=teaching, stopped_at=base.stopped_at)


def taught(
    student: Student, teaching: Teaching, train: np.ndarray, weights: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """The average of the student of the rows `train` and the linear model `weights`."""
    own = student.fit(train)
    return {key: (teaching.share * own[key] + teaching.rest * weights[key]).astype(np.float32) for key in own}


def _mix(space: Workspace, base: Trial) -> Mix | None:
    """The student may use a source that the model of the labelled rows had no use for."""
    reg = space.settings.reg
    # All the folds share the student's prior, so it must not have seen their labels.
    if space.knowledge.depends_on_rows:
        return None
    if base.candidate.mix or not (reg is None or (isinstance(reg, EvidenceConfig) and reg.side)):
        return base.candidate.mix
    mix = space.knowledge.mixes()[0]
    return mix if space.prior(mix, space.everything).by_source() else None


def _obstacle(space: Workspace, base: Trial) -> str | None:
    """The setting that rules a student out, if any. It is a dense linear model, fitted by least squares."""
    settings, reg = space.settings, space.settings.reg
    is_own = reg is None or (isinstance(reg, EvidenceConfig) and reg.also is None)
    is_asked_for = settings.unlabelled.share != AUTO
    obstacles = {
        f"model={base.spec.model.name}": base.spec.model.name != "linear",
        "max_features": needs_selection(space),
        "search.refit=false": not settings.search.refit,
        "early_stopping=false": not base.folds,
        f"reg={base.spec.reg.name}": not (is_own or is_asked_for),
        "minibatch training": not (settings.leaves_solver_open or is_asked_for),
    }
    return next((name for name, holds in obstacles.items() if holds), None)
