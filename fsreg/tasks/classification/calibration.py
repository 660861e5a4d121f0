"""Turning a classifier's held-out outputs into logits that mean what they say."""

import numpy as np

from fsreg.tasks.classification.scores import class_logits

# Keeps the order of the rows where the outputs carry no signal.
LEAST_SLOPE = 1e-3


def calibrate(outputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """The scale and offsets under which `outputs * scale + offsets` fits the classes `y` best.

    Platt's scaling for any number of classes. The offsets have two degrees of freedom, along the classes'
    log frequencies and along the mean output, since one for each class would overfit a few hundred rows.
    """
    logits, weights = class_logits(outputs.astype(np.float64)), weights / weights.mean()
    n, k = logits.shape
    counts, mean = np.bincount(y, weights, k), np.average(logits, axis=0, weights=weights)
    centred = logits - mean
    spread = float(np.sqrt(centred.var(axis=1).mean())) or 1.0
    directions = np.stack([np.log(counts + 0.5), (mean - mean.mean()) / (mean.std() + spread)], axis=1)
    features = np.concatenate([centred[:, :, None] / spread, np.broadcast_to(directions, (n, k, 2))], axis=2)
    # Platt's soft targets: n rows cannot show a probability nearer to 1 than about 1 / n.
    smoothing = 1 / (counts[y, None] + 2) / k
    wanted = np.einsum(
        "nk,nkf->f", weights[:, None] * (smoothing + (1 - k * smoothing) * np.eye(k)[y]), features
    )
    slope, *rest = _newton(features, wanted, weights)
    if slope < LEAST_SLOPE:
        slope, rest = LEAST_SLOPE, [1.0, 0.0]
    offsets = directions @ rest - mean * slope / spread
    return slope / spread, (offsets[1:] - offsets[0] if outputs.shape[1] == 1 else offsets - offsets.mean())


def _newton(features: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Conditional logistic regression, drawn weakly towards predicting the classes' frequencies.

    scikit-learn has no model whose features differ by class. SciPy's minimisers take several times as long on
    these three parameters, and a search calibrates every trial.
    """
    start, pull, flat = np.array([0.0, 1.0, 0.0]), 0.05, features.reshape(-1, 3)

    def evaluate(point: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (flat @ point).reshape(features.shape[:2])
        top = logits.max(axis=1, keepdims=True)
        odds = np.exp(logits - top)
        total = odds.sum(axis=1, keepdims=True)
        prior = pull / 2 * np.square(point - start).sum()
        return weights @ (np.log(total) + top)[:, 0] - wanted @ point + prior, odds / total

    point = start
    value, probabilities = evaluate(point)
    for _ in range(30):
        means = np.einsum("nk,nkf->nf", probabilities, features)
        second = flat.T @ (flat * (weights[:, None] * probabilities).reshape(-1, 1))
        gradient = weights @ means - wanted + pull * (point - start)
        step = np.linalg.solve(second - means.T @ (weights[:, None] * means) + pull * np.eye(3), gradient)
        if step @ gradient < 1e-3:
            break
        while (trial := evaluate(point - step))[0] > value and np.abs(step).max() > 1e-9:
            step = step / 2
        point, (value, probabilities) = point - step, trial
    return point
