"""The entry point. Every fsreg command imports it, so it imports nothing heavy."""

from fsreg.plugins import ModelConfig, RegConfig, register


@register("attribution", "fsreg_omics.attribution:AttributionPrior")
class AttributionConfig(RegConfig):
    """Linked features matter about equally, in either direction (Erion et al. 2021)."""

    needs = "graph"
    strengths = (0.03, 0.1, 0.3, 1.0, 3.0)

    #: Reference rows drawn for each row of a batch.
    references: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("references", 1 <= self.references <= 100, "between 1 and 100")


@register("diet", "fsreg_omics.diet:DietNetwork")
class DietConfig(ModelConfig):
    """An MLP whose first layer a small network generates from the side-information (Romero et al. 2017)."""

    needs = "graph"
    predictor = "fsreg_omics.prediction:predictor"
    is_smooth = True

    #: Hidden units of the MLP, and of the network that generates its first layer.
    units: int = 16
    generator_units: int = 32
    #: Longer descriptions of a feature are projected at random to this many numbers.
    dimensions: int = 128

    def __post_init__(self) -> None:
        for option in ("units", "generator_units", "dimensions"):
            self.require(option, 1 <= getattr(self, option) <= 4096, "between 1 and 4096")

    def n_weights(self, n_features: int, n_outputs: int) -> int:
        return (n_features + n_outputs) * self.units
