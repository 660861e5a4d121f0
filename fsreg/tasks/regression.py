"""One number for each row, or several."""

import dataclasses
import functools
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fsreg.tasks.base import Section, Task, as_numbers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The report plots at most so many rows and targets.
MOST_POINTS, MOST_TARGETS = 600, 4


class Regression(Task):
    """Models are fitted to standardised targets, and scores are in the targets' own units."""

    score_noun = "the prediction"

    def fit(self, y: np.ndarray, names: tuple[str, ...] = ()) -> Self:
        values = as_numbers(y, self.name)
        spread = values.std(axis=0)
        scale = np.where(spread > 0, spread, 1.0)
        return dataclasses.replace(self, names=names, scale=scale, offset=values.mean(axis=0))

    def encode(self, y: np.ndarray) -> np.ndarray:
        return (as_numbers(y, self.name) - self.offset) / self.scale

    def residuals(self, encoded: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return 2.0 * weights[:, None] * (encoded - np.average(encoded, axis=0, weights=weights))

    def selection_title(self, metric: str) -> str:
        return f"standardised {super().selection_title(metric)}"

    def selection_loss(
        self, metric: str, outputs: np.ndarray, encoded: np.ndarray, weights: np.ndarray
    ) -> float:
        """On the standardised scale, so that several targets count alike."""
        losses = self.row_metrics(outputs, encoded)[metric].mean(axis=1)
        return self.from_mean(metric, float(weights @ losses / weights.sum()))

    def held_out_error(self, outputs: np.ndarray, encoded: np.ndarray, weights: np.ndarray) -> float:
        return self.selection_loss("rmse", outputs * self.scale, encoded * self.scale, weights)

    def row_losses(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        errors = scores - as_numbers(y, self.name)
        return np.square(errors if self.n_outputs == 1 else errors / self.scale).mean(axis=1)

    def row_metrics(self, scores: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        errors = scores - as_numbers(y, self.name)
        return {"rmse": np.square(errors), "mae": np.abs(errors)}

    def from_mean(self, metric: str, mean: float) -> float:
        return mean**0.5 if metric == "rmse" else mean

    def metrics(self, scores: np.ndarray, y: np.ndarray) -> dict[str, float]:
        from sklearn.metrics import r2_score

        r2 = {"r2": float(r2_score(as_numbers(y, self.name), scores.astype(float)))} if len(y) > 1 else {}
        return super().metrics(scores, y) | r2

    def metrics_by_target(self, scores: np.ndarray, y: np.ndarray) -> dict[str, dict[str, float]]:
        names = self.output_names if y.ndim == 2 else []
        return {name: self.metrics(scores[:, [j]], y[:, j]) for j, name in enumerate(names)}

    def outcome_summary(self, y: np.ndarray) -> str:
        values = as_numbers(y, self.name)
        moments = zip(np.nanmean(values, axis=0), np.nanstd(values, axis=0), strict=True)
        return "; ".join(f"mean {mean:.3g}, standard deviation {spread:.3g}" for mean, spread in moments)

    def diagnostics(self, scores: np.ndarray, y: np.ndarray) -> dict[str, Any]:
        rows = np.sort(np.random.default_rng(0).permutation(len(y))[:MOST_POINTS])
        observed, predicted = as_numbers(y[rows], self.name).T.tolist(), scores[rows].T.tolist()
        return {
            "residuals": [
                {"target": name, "observed": observed[j], "predicted": predicted[j]}
                for j, name in enumerate(self.output_names[:MOST_TARGETS])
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
