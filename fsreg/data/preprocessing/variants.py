"""Choosing which kinds of preprocessing are worth trying, from the training values without their labels."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from fsreg.data.configs import PreprocessConfig
from fsreg.data.dataset import Matrix
from fsreg.data.preprocessing.moments import Moments, rows_with_values, sample_rows
from fsreg.data.reading.cells import examples
from fsreg.errors import FsregError, suggest, warn
from fsreg.registry import AUTO

Guess = dict[str, Any]

TFIDF: Guess = {"tfidf": True}
STANDARD: Guess = {"scale": "standard"}
SHARED: Guess = {"scale": "shared"}
LOG: Guess = {"log": True}
# Fewer columns than this are separate measurements, not an image, a spectrum or an assay.
WIDE = 32
WORDS, COLUMNS = "words", "columns"
#: No step at all.
PLAIN = PreprocessConfig(log=False, tfidf=False, scatter="none", derivative=0, window=5, scale="none")


class TextBlocks(dict[str, np.ndarray]):
    """The positions of the blocks `WORDS` and `COLUMNS`, in a table that has documents. The words come first."""


def variants(
    config: PreprocessConfig,
    X: Matrix,
    is_text: bool,
    free: np.ndarray | None = None,
    blocks: Mapping[str, np.ndarray] | None = None,
) -> list[PreprocessConfig]:
    """List configurations with no `auto` left, the best guess first. All of them keep what the user set."""
    for name in config.blocks.keys() - (blocks or {}).keys():
        known = suggest(name, list(blocks)) if blocks else "Name the blocks in data.blocks."
        raise FsregError(f"preprocess.blocks.{name} names no block. {known}")
    if isinstance(blocks, TextBlocks):
        return [_for_text_blocks(config, X, blocks)]
    if blocks:
        return _by_block(config, X, blocks)
    if free is not None and free.any() and not free.all():
        return _of_part(config, X[:, np.flatnonzero(~free)])
    return _distinct([_filled_in(config, guess, X) for guess in ([TFIDF] if is_text else _guesses(X))])


def _for_text_blocks(config: PreprocessConfig, X: Matrix, blocks: TextBlocks) -> PreprocessConfig:
    """TF-IDF for the words, and the standard scale for the other columns."""
    own = {WORDS: _filled_in(config.of_block(WORDS), TFIDF, X)}
    own[COLUMNS] = _filled_in(dataclasses.replace(config, tfidf=False).of_block(COLUMNS), STANDARD, X)
    for option in ("tfidf", "rank", "clr", "scatter", "derivative"):
        if getattr(own[COLUMNS], option) != getattr(PLAIN, option):
            raise FsregError(
                f"preprocess.{option} cannot be used on the columns beside data.text. Leave it out."
            )
    # The other options stay, since they say how the words are counted.
    return dataclasses.replace(config, **PLAIN.steps(), blocks={name: own[name].steps() for name in blocks})


def _by_block(
    config: PreprocessConfig, X: Matrix, blocks: Mapping[str, np.ndarray]
) -> list[PreprocessConfig]:
    """Take every block's best guess, then every block's second, and so on. All combinations would be too many."""
    if any(config.of_block(name).tfidf is True for name in blocks):
        raise FsregError(
            "preprocess.tfidf takes whole rows. With blocks, use preprocess.blocks.NAME.log=true."
        )
    found = {name: _of_part(config.of_block(name), rows_with_values(X[:, at])) for name, at in blocks.items()}
    return [
        dataclasses.replace(
            PLAIN, blocks={name: own[i if i < len(own) else 0].steps() for name, own in found.items()}
        )
        for i in range(max(map(len, found.values())))
    ]


def _of_part(config: PreprocessConfig, X: Matrix) -> list[PreprocessConfig]:
    """List the variants for some of the columns. TF-IDF takes whole rows, so the logarithm replaces it."""
    return _distinct(
        [_filled_in(config, LOG | SHARED if guess == TFIDF else guess, X) for guess in _guesses(X)]
    )


def _distinct(configs: list[PreprocessConfig]) -> list[PreprocessConfig]:
    return [config for i, config in enumerate(configs) if config not in configs[:i]]


def _guesses(X: Matrix) -> list[Guess]:
    return _for_dense(X) if isinstance(X, np.ndarray) else _for_sparse(X)


def warn_of_lost_logarithm(
    config: PreprocessConfig, X: Matrix, names: Sequence[str], free: np.ndarray
) -> None:
    """Warn if a few columns with negative values are all that keeps the other columns from a logarithm."""
    if not isinstance(X, np.ndarray) or config.log != AUTO or config.rank:
        return
    signed = (X < 0).any(axis=0) & ~free
    if not 0 < signed.sum() < 0.2 * (~free).sum():
        return
    if _for_dense(X[:, ~signed & ~free])[0].keys() & {"log", "tfidf"}:
        warn(
            f"Most columns look like counts, but get no logarithm because {examples(np.array(names)[signed])} have "
            "negative values. Set the two kinds apart with a pattern, as in \"data.blocks=['*_rna']\", "
            "or name those columns in data.covariates."
        )


def _filled_in(config: PreprocessConfig, guess: Guess, X: Matrix) -> PreprocessConfig:
    plain = {"log": False, "tfidf": False, "scatter": "none", "derivative": 0, "window": _window(X.shape[1])}
    given = {option: value for option in (*plain, "scale") if (value := getattr(config, option)) != AUTO}
    # A transformation that the user asked for replaces a guessed one of another family.
    families = ({"log"}, {"tfidf"}, {"scatter", "derivative"})
    asked = [family for family in families if any(given.get(o, plain[o]) != plain[o] for o in family)]
    is_replaced = bool(asked) or config.rank or config.clr
    excluded = {option for family in families if is_replaced and family not in asked for option in family}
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
