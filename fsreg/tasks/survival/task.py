"""The survival task."""

import dataclasses
import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fsreg.data.reading.cells import examples
from fsreg.errors import FsregError, warn
from fsreg.tasks.base import Section, Task
from fsreg.tasks.recalibration import stretch_and_shift
from fsreg.tasks.survival import measures
from fsreg.tasks.survival.cox import PartialLikelihood
from fsreg.tasks.survival.curves import BaselineHazard
from fsreg.tasks.survival.loss import Cox
from fsreg.tasks.survival.outcomes import outcomes, rows_by_stratum
from fsreg.tasks.survival.risk_groups import risk_groups, shares_below

if TYPE_CHECKING:
    from matplotlib.axes import Axes

logger = logging.getLogger(__name__)

# With fewer events than this, hardly any model can be told from chance.
FEW_EVENTS = 10
# The integrated Brier score is taken on an even grid of so many times.
BRIER_TIMES = 50
# Concordances often tie, and then the likelihood decides.
TIE_BREAK = 1e-6
# A cap on the loss for an event, which grows without bound for a model that is fitted without a penalty.
WORST = 10.0


@dataclass(frozen=True)
class Survival(Task):
    """The score is the logarithm of a row's hazard, relative to the average training row of its stratum.

    `y` has a record for each row, as `survival_target` makes it.
    """

    #: The names of the strata, each of which has its own baseline hazard. Empty without `data.strata`.
    stratum_names: tuple[str, ...] = ()
    #: The time at which, or up to which, the measures and the calibration are taken.
    horizon: float = math.inf
    #: None until the model has been fitted.
    baseline: BaselineHazard | None = None

    pools_folds = False
    estimator_type = "survival model"
    output_noun, score_noun, ratio_noun = "output", "the risk score", "hazard ratio"
    number_format = ".8g"
    comparison_note = (
        "Risk scores of different models are not on one scale, so rows are compared only within a test fold."
    )

    # Reading and splitting

    def check(self, y: np.ndarray, is_training: np.ndarray) -> None:
        _require_records(y)
        training = y[is_training]
        n_events = int(training["event"].sum())
        tested = "" if is_training.all() else f" The test rows have {self.outcome_summary(y[~is_training])}."
        logger.info(
            "The %srows have %s.%s", "training " * bool(tested), self.outcome_summary(training), tested
        )
        if n_events < 2:
            raise FsregError(
                f"The training rows have {'only one' if n_events else 'no'} event, so there is nothing to learn from. "
                "Check data.event, and list the values that mean an event in data.positive."
            )
        encoded = self.encode(training)
        if math.isnan(measures.harrell_c(encoded, np.zeros(len(encoded)))):
            raise FsregError(
                "No training row outlives an event in its stratum, so there is nothing to learn from. "
                "Check data.time and data.strata."
            )
        if n_events < FEW_EVENTS:
            warn(f"With only {n_events} events, the model and its measures are mostly chance.")

    def outcome_summary(self, y: np.ndarray) -> str:
        n_events = int(y["event"].sum())
        return f"{n_events:,} events and {len(y) - n_events:,} censored rows"

    def fit(self, y: np.ndarray, names: tuple[str, ...] = ()) -> Self:
        _require_records(y)
        strata = tuple(sorted(set(y["stratum"]))) if _has_strata(y) else ()
        return dataclasses.replace(self, names=names, stratum_names=strata, horizon=self.default_horizon(y))

    def default_horizon(self, y: np.ndarray) -> float:
        return measures.default_horizon(y["time"], y["event"] > 0)

    def with_horizon(self, horizon: float | None) -> Self:
        return self if horizon is None else dataclasses.replace(self, horizon=float(horizon))

    def encode(self, y: np.ndarray) -> np.ndarray:
        """Time, event and stratum. Strata that training never saw are numbered after the others."""
        if not _has_strata(y):
            return outcomes(y["time"], y["event"])
        numbers = {name: i for i, name in enumerate(self.stratum_names)}
        strata = np.array([numbers.setdefault(name, len(numbers)) for name in y["stratum"]])
        return outcomes(y["time"], y["event"], strata)

    def strata(self, encoded: np.ndarray) -> np.ndarray:
        return encoded[:, 1].astype(np.intp)

    def row_weights(self, y: np.ndarray, weights: np.ndarray | None, class_weight: Any) -> np.ndarray:
        weights = super().row_weights(y, weights, class_weight)
        if y["event"].any() and not weights @ y["event"]:
            raise FsregError("Every row with an event has a weight of zero. Check the row weights.")
        return weights

    # Training and choosing

    def targets(self, encoded: np.ndarray) -> np.ndarray:
        """The martingale residuals of a model without features."""
        return self.residuals(encoded, np.ones(len(encoded)))

    def selection_title(self, metric: str) -> str:
        return "1 - C" if metric == "c_index" else "relative loss"

    def selection_loss(
        self, metric: str, outputs: np.ndarray, encoded: np.ndarray, weights: np.ndarray
    ) -> float:
        """The likelihood of equal risks over that of these scores, for the average event.

        The loss itself mostly measures the size of the fold, and the search compares gains as shares of the loss.
        """
        likelihood = PartialLikelihood(encoded, weights)
        excess = likelihood.value(outputs[:, 0]) - likelihood.value(np.zeros(len(outputs)))
        relative = math.exp(min(excess / (float(weights @ encoded[:, 1]) or 1.0), WORST))
        if metric == "c_index":
            return 1 - self.held_out_error(outputs, encoded, weights) + TIE_BREAK * relative
        return relative

    def held_out_error(self, outputs: np.ndarray, encoded: np.ndarray, weights: np.ndarray) -> float:
        return float(np.nan_to_num(measures.harrell_c(encoded, outputs[:, 0], weights), nan=0.5))

    def row_errors(self, outputs: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        return 1 - measures.concordance_by_row(encoded, outputs[:, 0])

    def recalibrated(self, scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Self:
        """The scores are stretched, and the baseline hazard becomes that of these rows."""
        if not weights @ y["event"]:
            raise FsregError(
                "These rows have no event, so they cannot give a baseline hazard. Give more rows."
            )
        if self.stratum_names and not _has_strata(y):
            raise FsregError(
                "This model has a baseline hazard for each stratum. Add the column of data.strata."
            )
        task = dataclasses.replace(self, stratum_names=self.fit(y).stratum_names)
        encoded, outputs = task.encode(y), (scores - self.offset) / self.scale
        stretch, _ = stretch_and_shift(Cox(encoded, weights, 1), scores)
        return dataclasses.replace(task, scale=stretch * self.scale).finished(
            lambda: outputs, encoded, weights
        )

    def finished(self, outputs: Callable[[], np.ndarray], encoded: np.ndarray, weights: np.ndarray) -> Self:
        values = outputs()[:, 0].astype(np.float64) * self.scale
        centre = np.average(values, weights=weights)
        baseline = BaselineHazard.fit(encoded, values - centre, weights, len(self.stratum_names) or 1)
        return dataclasses.replace(self, offset=np.array([-centre]), baseline=baseline)

    # Predicting

    def constant_scores(self, encoded: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.zeros(1)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        raise FsregError("A survival model has no class probabilities. Use predict, or predict_survival.")

    def survival(self, scores: np.ndarray, times: Sequence[float], strata: Any = None) -> np.ndarray:
        """NaN, with a warning, for a row of a stratum that training never saw."""
        assert self.baseline is not None
        at = np.ravel(times).astype(np.float64)
        if self.stratum_names and np.shape(strata) != (len(scores),):
            raise FsregError(
                "This model has a baseline hazard for each stratum, so survival at a time needs each row's stratum "
                f"({examples(self.stratum_names)}). Add the column of data.strata; from Python, pass strata."
            )
        if unknown := self.stratum_names and sorted(set(map(str, strata)) - set(self.stratum_names)):
            warn(f"Training never saw the strata {examples(unknown)}, so their rows get only a risk score.")
        if (at > self.baseline.end).any():
            warn(
                f"The training rows were followed up to {self.baseline.end:g}, so survival at {at.max():g} is given "
                "as at that time, and is too high. Check that times has the units of data.time."
            )
        return self.baseline.survival(scores[:, 0], self._numbers(strata, len(scores)), at)

    def time_columns(
        self, scores: np.ndarray, y: np.ndarray | None, times: Sequence[float]
    ) -> dict[str, np.ndarray]:
        """The median survival, and survival at each time. Without the rows' strata there is no median."""
        assert self.baseline is not None
        strata = _strata_of(y)
        if self.stratum_names and strata is None and not times:
            return {}
        by_time = zip(times, self.survival(scores, times, strata).T, strict=True)
        medians = self.baseline.median(scores[:, 0], self._numbers(strata, len(scores)))
        return {"median_survival": medians} | {f"survival_{time:.15g}": column for time, column in by_time}

    def _numbers(self, strata: Any, n_rows: int) -> np.ndarray:
        """Each row's place among the baseline hazards, or -1 if it has none."""
        if not self.stratum_names or strata is None:
            return np.full(n_rows, -1 if self.stratum_names else 0)
        numbers = {name: i for i, name in enumerate(self.stratum_names)}
        return np.array([numbers.get(str(name), -1) for name in strata])

    def _survival_at(self, scores: np.ndarray, y: np.ndarray, times: np.ndarray) -> np.ndarray:
        """As `survival`, with no checks. It is all NaN for a baseline of `compare`, which has no baseline hazard."""
        if self.baseline is None:
            return np.full((len(y), len(times)), np.nan)
        return self.baseline.survival(scores[:, 0], self._numbers(_strata_of(y), len(y)), times)

    # Measuring

    def row_losses(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        return PartialLikelihood(self.encode(y), np.ones(len(y))).by_row(scores[:, 0])

    def row_metrics(self, scores: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        return {}

    def influence(self, metric: str, scores: np.ndarray, y: np.ndarray) -> np.ndarray | None:
        if metric != "c_index":
            return None
        return self.influence_of_mean(metric, measures.concordance_by_row(self.encode(y), scores[:, 0]))

    def metrics(self, scores: np.ndarray, y: np.ndarray) -> dict[str, float]:
        """A measure that these rows cannot give is left out."""
        encoded, risks = self.encode(y), scores[:, 0]
        figures = {
            "c_index": measures.harrell_c(encoded, risks),
            "uno_c": measures.uno_c(encoded, risks, self.horizon),
            "time_auc": measures.auc_at(encoded, risks, self.horizon),
        }
        times = np.linspace(0, self.horizon, BRIER_TIMES)
        survival = self._survival_at(scores, y, times)
        known = ~np.isnan(survival[:, 0])
        # Past the last follow-up, nothing is known of the rows that were still free of the event.
        if known.any() and (y["time"][known] > self.horizon).any():
            losses = measures.integrated_brier_losses(encoded[known], survival[known], times)
            figures["integrated_brier"] = float(losses.mean())
        return {name: value for name, value in figures.items() if not math.isnan(value)}

    def poolable(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Each row's rank within its stratum, between 0 and 1, and its survival at the horizon."""
        ranks = np.empty(len(y))
        for rows in rows_by_stratum(self.encode(y)):
            ranks[rows] = shares_below(scores[rows, 0])
        return np.c_[ranks, self._survival_at(scores, y, np.array([self.horizon]))]

    # Reporting

    @property
    def output_names(self) -> list[Any]:
        return ["risk score"]

    def output_title(self, name: Any) -> str:
        return "an earlier (+) or a later (-) event"

    def describe(self) -> str:
        strata = f" in {len(self.stratum_names):,} strata" if self.stratum_names else ""
        return f"time to an event{strata}"

    def observed_columns(self, y: np.ndarray) -> dict[str, np.ndarray]:
        columns = {"observed_time": y["time"], "observed_event": y["event"].astype(int)}
        return columns | ({"stratum": y["stratum"]} if _has_strata(y) else {})

    def appraisal(self, scores: np.ndarray, y: np.ndarray) -> dict[str, Any]:
        groups = risk_groups(outcomes(y["time"], y["event"]), scores[:, 0], scores[:, 1], self.horizon)
        return {"risk_groups": groups | {"time_name": (*self.names, "time")[0]}}

    def sections(self, result: dict[str, Any]) -> list[Section]:
        from fsreg.tasks.survival.report import sections

        return sections(result["risk_groups"]) if "risk_groups" in result else []

    def draw_plane(
        self, axes: "Axes", scores: np.ndarray, points: np.ndarray, y: np.ndarray, **frame: Any
    ) -> None:
        from fsreg.tasks.plots import draw_values

        draw_values(axes, "risk score", scores, points, None, **frame)

    # scikit-survival's estimators, as baselines and teachers

    def estimator_targets(self, encoded: np.ndarray) -> np.ndarray:
        return np.rec.fromarrays([encoded[:, 1] > 0, encoded[:, 0]], [("event", bool), ("time", float)])

    def estimator_outputs(self, estimator: Any, X: Any) -> np.ndarray:
        """A log hazard where the estimator can give one, since a forest's own score is a count of events."""
        try:
            hazards = estimator.predict_cumulative_hazard_function(X, return_array=True)
        except (AttributeError, ValueError, NotImplementedError):
            return estimator.predict(X)
        return np.log(hazards.mean(axis=1).clip(1e-3))

    def teacher_targets(self, teacher: Any, X: Any) -> np.ndarray:
        return self.estimator_outputs(teacher, X)[:, None]

    # Saving

    def to_dict(self) -> dict[str, Any]:
        baseline = self.baseline and self.baseline.to_lists()
        return super().to_dict() | {
            "strata": list(self.stratum_names),
            "horizon": self.horizon,
            "baseline": baseline,
        }

    def restored(self, values: dict[str, Any]) -> Self:
        return dataclasses.replace(
            super().restored(values),
            stratum_names=tuple(values["strata"]),
            horizon=values["horizon"],
            baseline=values["baseline"] and BaselineHazard.from_lists(values["baseline"]),
        )


def _has_strata(y: np.ndarray) -> bool:
    return "stratum" in (y.dtype.names or ())


def _strata_of(y: np.ndarray | None) -> np.ndarray | None:
    return y["stratum"] if y is not None and _has_strata(y) else None


def _require_records(y: np.ndarray) -> None:
    if not {"time", "event"} <= set(y.dtype.names or ()):
        raise FsregError(
            "task=survival needs a time and an event for each row. Add data.time=COLUMN data.event=COLUMN; "
            "from Python, give y as scikit-survival does."
        )
