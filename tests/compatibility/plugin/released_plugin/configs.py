import dataclasses

from fsreg.plugins import (
    DataConfig,
    ModelConfig,
    RegConfig,
    SideConfig,
    SideFileConfig,
    SimilarityConfig,
    register,
)


@register("waves", "released_plugin.parts:waves")
class WavesConfig(DataConfig):
    """Made-up rows whose neighbouring features have similar weights."""

    rows: int = 48


@register("alphabet", "released_plugin.parts:Alphabet")
class AlphabetConfig(SideConfig):
    """The alphabetical order of the features' names."""


@register("heights", "released_plugin.parts:Heights")
class HeightsConfig(SideFileConfig):
    """A name and a number on each line of a file."""


@register("chain", "released_plugin.parts:chain")
class ChainConfig(SimilarityConfig):
    """Links each feature with the next."""

    needs = ("order",)


@register("smoothed", "released_plugin.parts:Smoothed")
class SmoothedConfig(ModelConfig):
    """One hidden layer whose weights are spread over the graph."""

    predictor = "released_plugin.parts:predictor"
    needs = "graph"
    is_smooth = True

    units: int = 4

    def n_weights(self, n_features, n_outputs):
        return (n_features + 1) * self.units + (self.units + 1) * n_outputs


@register("sequential", "released_plugin.parts:sequential")
class SequentialConfig(ModelConfig):
    """A plain PyTorch module."""

    width: int | str = "auto"

    def variants(self, n_rows, n_features, n_outputs):
        return [dataclasses.replace(self, width=8 if self.width == "auto" else self.width)]


@register("shrink", "released_plugin.parts:Shrink")
class ShrinkConfig(RegConfig):
    """Keeps the input layer's outputs small."""

    is_deterministic = True


@register("fused", "released_plugin.parts:Fused")
class FusedConfig(RegConfig):
    """Linked features get similar weights."""

    needs = "graph"
    needs_seam = True
    is_deterministic = True
    strengths = (0.1, 1.0)

    power: float = 2.0

    def __post_init__(self):
        super().__post_init__()
        self.require("power", self.power >= 1, "at least 1")

    @classmethod
    def joins(cls, situation):
        return situation.model_is_named and situation.is_wide and "sets" in situation.knows
