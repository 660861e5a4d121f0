"""Sizes that are refused before any memory is taken for them."""

from fsreg.errors import FsregError
from fsreg.models.configs import ModelConfig

# 1 GB in float32. Training holds about five copies: gradients, Adam's two moments and the best weights so far.
MOST_WEIGHTS = 250_000_000
# Rows times outputs: the targets and the held-out outputs are dense, at 4 GB in float64.
MOST_OUTPUT_CELLS = 500_000_000


def affordable(models: list[ModelConfig], n_rows: int, n_features: int, n_outputs: int) -> list[ModelConfig]:
    """Those of the models that are within the limits; at least one, or the smallest is refused."""
    if n_rows * n_outputs > MOST_OUTPUT_CELLS:
        raise FsregError(
            f"{n_rows:,} rows with {n_outputs:,} classes or targets are more than {MOST_OUTPUT_CELLS:,} outputs. "
            "Check the target column and, if it holds amounts, set task=regression."
        )
    sizes = [model.n_weights(n_features, n_outputs) for model in models]
    if sizes and min(sizes) > MOST_WEIGHTS:
        raise FsregError(
            f"model={models[sizes.index(min(sizes))].name} would have {min(sizes):,} weights on {n_features:,} "
            f"features, and the limit is {MOST_WEIGHTS:,}. Make it narrower or shallower, or use fewer features."
        )
    return [model for model, size in zip(models, sizes, strict=True) if size <= MOST_WEIGHTS]
