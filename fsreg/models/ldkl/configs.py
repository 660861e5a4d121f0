"""The options of LDKL."""

from fsreg.models.configs import ModelConfig
from fsreg.registry import register

DEEPEST_TREE = 14


@register("ldkl", "fsreg.models.ldkl.model:LDKL")
class LDKLConfig(ModelConfig):
    """Local deep kernel learning: a tree of gated linear models that predicts along one path."""

    predictor = "fsreg.inference.ldkl:LDKLPredictor"

    #: Edges from the root to a leaf.
    depth: int = 3
    sigma: float = 1.0
    #: The routers' sharpness at the end of annealing, in units of their mean absolute value.
    sharpness: float = 30.0

    def __post_init__(self) -> None:
        self.require("depth", 0 <= self.depth <= DEEPEST_TREE, f"between 0 and {DEEPEST_TREE}")
        self.require("sigma", self.sigma > 0, "positive")
        self.require("sharpness", self.sharpness >= 1, "at least 1")
