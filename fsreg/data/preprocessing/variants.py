"""Choosing which kinds of preprocessing are worth trying, from the training values without their labels."""

import dataclasses
from typing import Any

import numpy as np
from scipy import sparse

from fsreg.data.configs import PreprocessConfig
from fsreg.data.dataset import Matrix
from fsreg.data.preprocessing.moments import Moments, sample_rows
from fsreg.registry import AUTO

Guess = dict[str, Any]

TFIDF: Guess = {"tfidf": True}
STANDARD: Guess = {"scale": "standard"}
SHARED: Guess = {"scale": "shared"}
LOG: Guess = {"log": True}
# Fewer columns than this are separate measurements, not an image, a spectrum or an assay.
WIDE = 32


def variants(
    config: PreprocessConfig, X: Matrix, is_text: bool, free: np.ndarray | None = None
) -> list[PreprocessConfig]:
    """List configurations with no `auto` left, the best guess first. All of them keep what the user set."""
    guess_for: Any = _for_dense if isinstance(X, np.ndarray) else _for_sparse
    if free is not None and free.any() and not free.all():
        X = X[:, np.flatnonzero(~free)]
        # TF-IDF takes whole rows, and would mix the covariates into the counts.
        guesses = [LOG | SHARED if guess == TFIDF else guess for guess in guess_for(X)]
    else:
        guesses = [TFIDF] if is_text else guess_for(X)
    complete = [_filled_in(config, guess, X) for guess in guesses]
    return [variant for i, variant in enumerate(complete) if variant not in complete[:i]]


def _filled_in(config: PreprocessConfig, guess: Guess, X: Matrix) -> PreprocessConfig:
    plain = {"log": False, "tfidf": False, "scatter": "none", "derivative": 0, "window": _window(X.shape[1])}
    given = {option: value for option in (*plain, "scale") if (value := getattr(config, option)) != AUTO}
    # A transformation that the user asked for replaces a guessed one of another family.
    families = ({"log"}, {"tfidf"}, {"scatter", "derivative"})
    asked = [family for family in families if any(given.get(o, plain[o]) != plain[o] for o in family)]
    excluded = {option for family in families if asked and family not in asked for option in family}
    values: Guess = (
        plain | {option: value for option, value in guess.items() if option not in excluded} | given
    )
    if values["tfidf"] and "scale" not in given:
        values["scale"] = "none"
    values.setdefault("scale", "shared" if "tfidf" in guess else "standard")
    return dataclasses.replace(config, **values)


def _window(n_columns: int) -> int:
    return min(max(n_columns // 10, 5), 25, max(n_columns - 1, 3)) | 1


def _for_sparse(X: sparse.csr_array) -> list[Guess]:
    is_thin = X.nnz < 0.1 * X.shape[0] * X.shape[1]
    if _are_counts(X.data) and X.shape[1] >= WIDE:
        # Large counts are reads rather than words.
        return [TFIDF] if is_thin and X.data.max(initial=0) < 200 else [TFIDF, LOG | SHARED, STANDARD]
    present = np.bincount(X.indices, minlength=X.shape[1])
    sizes = np.sqrt(
        np.bincount(X.indices, X.data.astype(np.float64) ** 2, X.shape[1]) / np.maximum(present, 1)
    )
    # Standardising blows up rare features, so it comes first only where the columns' units differ.
    return [SHARED] if is_thin and _size_ratio(sizes) < 30 else [STANDARD, SHARED]


def _for_dense(X: np.ndarray) -> list[Guess]:
    sample = sample_rows(X)
    moments = Moments.of([sample])
    varies = moments.spread > 0
    if not varies.any():
        return [STANDARD]
    sample, mean, spread = sample[:, varies], moments.mean[varies], moments.spread[varies]
    low, high = np.nanmin(sample, axis=0), np.nanmax(sample, axis=0)
    z = np.nan_to_num((sample - mean) / spread)
    if z.shape[1] >= WIDE:
        if _is_smooth(z):
            snv = STANDARD | {"scatter": "snv"}
            return [snv, snv | {"derivative": 2}, snv | {"derivative": 1}, STANDARD]
        is_positive = low.min() >= 0 and not (X < 0).any()
        if (
            is_positive
            and np.mean(sample == 0) > 0.9
            and _are_counts(sample[sample > 0])
            and high.max() < 200
        ):
            return [TFIDF, SHARED]
        if _share_one_range(low, high):
            return [SHARED]
        if is_positive and _is_skewed(z[:, high > 1] if _are_counts(high) else z, sample):
            return [LOG | STANDARD, LOG | SHARED, STANDARD]
    # Where the spreads are nearly equal, the two scalings are the same.
    return [STANDARD, SHARED] if 1.5 < _size_ratio(spread) < 10 else [STANDARD]


def _are_counts(values: np.ndarray) -> bool:
    return bool((values >= 0).all() and (values == np.round(values)).all())


def _size_ratio(sizes: np.ndarray) -> float:
    """Divide the largest size by a small one, the 10th percentile."""
    sizes = sizes[sizes > 0]
    return float(sizes.max() / np.quantile(sizes, 0.1)) if sizes.size else 1.0


def _is_smooth(z: np.ndarray) -> bool:
    """Neighbouring columns are nearly collinear, and far more so than distant ones."""

    def distance(lag: int) -> float:
        return float(np.median(np.mean((z[:, lag:] - z[:, :-lag]) ** 2, axis=0))) / 2

    return len(z) > 3 and distance(1) < min(0.03, distance(z.shape[1] // 4) / 4)


def _share_one_range(low: np.ndarray, high: np.ndarray) -> bool:
    margin = 0.1 * (high.max() - low.min())
    return bool(np.mean((low <= low.min() + margin) & (high >= high.max() - margin)) >= 0.5)


def _is_skewed(z: np.ndarray, sample: np.ndarray) -> bool:
    """Most columns have a long upper tail, and so have all the values taken together."""
    if 2 * z.shape[1] < sample.shape[1]:
        return False
    pooled = sample - np.nanmean(sample)
    pooled_skew = np.nanmean(pooled * pooled * pooled) / np.nanstd(pooled) ** 3
    return bool(np.median(np.mean(z * z * z, axis=0)) > 0.5 and pooled_skew > 2)
