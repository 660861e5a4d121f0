"""One number for each row, or several."""

import dataclasses
import functools
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fsreg.rounding import significant
from fsreg.tasks.base import Section, as_numbers
from fsreg.tasks.gaps import SeveralTargets, known_mean

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The report plots at most so many rows and targets.
MOST_POINTS, MOST_TARGETS = 600, 4


class Regression(SeveralTargets):
    """Models are fitted to standardised targets, and scores are in the targets' own units."""

    score_noun = "the prediction"

    def fit(self, y: np.ndarray, names: tuple[str, ...] = ()) -> Self:
        values = as_numbers(y, self.name)
        # A fold may have no value at all of a rare target.
        values = np.where(np.isnan(values).all(axis=0), 0, values)
        spread = np.nanstd(values, axis=0)
        scale = np.where(spread > 0, spread, 1.0)
        return dataclasses.replace(
            self, names=names, scale=scale, offset=np.nanmean(values, axis=0)
        ).for_targets(y)

    def encode(self, y: np.ndarray) -> np.ndarray:
        return (as_numbers(y, self.name) - self.offset) / self.scale

    def residuals(self, encoded: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return 2.0 * weights[:, None] * np.nan_to_num(encoded - known_mean(encoded, weights))

    def selection_title(self, metric: str) -> str:
        return f"standardised {super().selection_title(metric)}"

    def selection_loss(
        self, metric: str, outputs: np.ndarray, encoded: np.ndarray, weights: np.ndarray
    ) -> float:
        """On the standardised scale, so that several targets count alike."""
        by_target = known_mean(self.row_metrics(outputs, encoded)[metric], weights)
        return self.from_mean(metric, float(np.nanmean(by_target)))

    def held_out_error(self, outputs: np.ndarray, encoded: np.ndarray, weights: np.ndarray) -> float:
        return self.selection_loss("rmse", outputs * self.scale, encoded * self.scale, weights)

    def misfits(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.abs(scores - as_numbers(y, self.name))

    def covering(self, scores: np.ndarray, limits: np.ndarray) -> np.ndarray:
        return np.stack([scores - limits, scores + limits], axis=2)

    def row_losses(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        errors = scores - as_numbers(y, self.name)
        return np.nanmean(np.square(errors if self.n_outputs == 1 else errors / self.scale), axis=1)

    def row_errors(self, outputs: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        return np.nanmean(np.square(outputs - encoded), axis=1)

    def row_metrics(self, scores: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        errors = scores - as_numbers(y, self.name)
        return {"rmse": np.square(errors), "mae": np.abs(errors)}

    def from_mean(self, metric: str, mean: float) -> float:
        return mean**0.5 if metric == "rmse" else mean

    def metrics(self, scores: np.ndarray, y: np.ndarray) -> dict[str, float]:
        from sklearn.metrics import r2_score

        r2 = [r2_score(*pair) for pair in self._pairs(scores.astype(float), y) if len(pair[0]) > 1]
        return super().metrics(scores, y) | ({"r2": float(np.mean(r2))} if r2 else {})

    def _pairs(self, scores: np.ndarray, y: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each target, the observed and the predicted values of the rows that have it."""
        columns = zip(as_numbers(y, self.name).T, scores.T, strict=True)
        return [
            (observed[~np.isnan(observed)], predicted[~np.isnan(observed)]) for observed, predicted in columns
        ]

    def metrics_by_target(self, scores: np.ndarray, y: np.ndarray) -> dict[str, dict[str, float]]:
        names = self.output_names if y.ndim == 2 else []
        return {
            name: self.metrics(predicted[:, None], observed) if len(observed) else {}
            for name, (observed, predicted) in zip(names, self._pairs(scores, y), strict=False)
        }

    def outcome_summary(self, y: np.ndarray) -> str:
        columns = [column[~np.isnan(column)] for column in as_numbers(y, self.name).T]
        summaries = [
            f"{name}: " * (len(columns) > 1)
            + f"mean {significant(values.mean(), 3)}"
            + (f", standard deviation {significant(values.std(ddof=1), 3)}" if len(values) > 1 else "")
            for name, values in zip(self.output_names, columns, strict=False)
            if len(values)
        ]
        return "; ".join(summaries[:MOST_TARGETS]) + "; and more targets" * (len(summaries) > MOST_TARGETS)

    def diagnostics(self, scores: np.ndarray, y: np.ndarray) -> dict[str, Any]:
        rows = np.sort(np.random.default_rng(0).permutation(len(y))[:MOST_POINTS])
        pairs = zip(self.output_names[:MOST_TARGETS], self._pairs(scores[rows], y[rows]), strict=False)
        return {
            "residuals": [
                {"target": name, "observed": observed.tolist(), "predicted": predicted.tolist()}
                for name, (observed, predicted) in pairs
                if len(observed)
            ]
        }

    def sections(self, result: dict[str, Any]) -> list[Section]:
        from fsreg.tasks.plots import draw_residuals

        plots = [functools.partial(draw_residuals, **each) for each in result.get("residuals", ())]
        return [Section("Residuals", plots=plots)] if plots else []

    def draw_plane(
        self, axes: "Axes", scores: np.ndarray, points: np.ndarray, y: np.ndarray, **frame: Any
    ) -> None:
        from fsreg.tasks.plots import draw_values

        observed = as_numbers(y, self.name)[:, 0]
        draw_values(axes, (*self.names, "prediction")[0], scores, points, observed, **frame)

    @property
    def format_version(self) -> int:
        return 1

    def to_dict(self) -> dict[str, Any]:
        # Format 1 marks a regression by its lack of labels.
        return {"labels": None} | super().to_dict()
