"""A saved model's signed effects, in a unit that does not depend on the platform that measured its features."""

import numpy as np
from scipy import sparse, special

from fsreg.data.preprocessing.drift import Reference
from fsreg.data.preprocessing.moments import Moments
from fsreg.data.preprocessing.pipeline import Preprocessing
from fsreg.data.preprocessing.running import dense_chunks
from fsreg.data.preprocessing.steps import Clr, Log
from fsreg.inference.model import SavedModel

SIMULATED_ROWS = 200
# A model that is not linear is probed with about this many cells at a time.
PROBED_CELLS = 4_000_000


def standardised_effects(model: SavedModel) -> np.ndarray:
    """Return (features, outputs): the change in each output when a feature rises by its standard deviation.

    A model of sparse rows keeps no standard deviations. Its features, such as TF-IDF, already share one unit.
    """
    d = len(model.featuriser.names)
    inputs = model.reference and _input_moments(model.preprocessing, model.reference)
    mean, spread = (inputs.mean, inputs.spread) if inputs else (None, np.ones(d))
    if model.config.is_linear and "input.weight" in model.weights:
        slopes = model.weights["input.weight"] * spread[:, None]
    else:
        size = max(PROBED_CELLS // d, 1)
        slopes = np.vstack([_slopes(model, mean, spread, slice(at, at + size)) for at in range(0, d, size)])
    return model.task.effective(slopes.astype(np.float64) * model.task.scale)


def _input_moments(preprocessing: Preprocessing, reference: Reference) -> Moments:
    """Estimate the moments of the model's inputs, from rows with the training columns' means and spreads."""
    quantiles = special.ndtri((np.arange(SIMULATED_ROWS) + 0.5) / SIMULATED_ROWS)
    z = np.random.default_rng(0).permuted(np.tile(quantiles[:, None], len(reference.mean)), axis=0)
    rows = reference.mean + reference.spread * z
    for step in preprocessing.steps:
        if isinstance(step, Log | Clr):
            # Such columns are skewed, so they are drawn from the log-normal distribution with these moments.
            at, offset = step.columns, step.offset[0] if isinstance(step, Log) else 0.0
            mean = np.maximum(reference.mean[at] + offset, 1e-300)
            variance = np.log1p((reference.spread[at] / mean) ** 2)
            rows[:, at] = mean * np.exp(np.sqrt(variance) * z[:, at] - variance / 2) - offset
    return Moments.of(dense_chunks(preprocessing.steps, rows))


def _slopes(model: SavedModel, mean: np.ndarray | None, spread: np.ndarray, features: slice) -> np.ndarray:
    """Move each of these features up and down from the mean row or, for sparse rows, up from the empty row."""
    steps = sparse.diags_array(spread, format="csr", dtype=np.float32)[features]
    if mean is None:
        return model.predictor(steps) - model.predictor(steps[:1] * 0)
    up, down = (model.predictor((mean + sign * steps.toarray()).astype(np.float32)) for sign in (1, -1))
    return (up - down) / 2
