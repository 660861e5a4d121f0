"""The options of the built-in models."""

from dataclasses import dataclass, field
from typing import ClassVar, Self

from fsreg.registry import Component, register

ACTIVATIONS = ("relu", "tanh", "sigmoid", "softplus", "gelu", "silu", "elu", "identity")
DEEPEST_TREE = 14


@dataclass
class ModelConfig(Component):
    """Builds an `nn.Module` from `(config, shape)`; a `Model` also gets the regularisers' fast paths."""

    key = "model"
    #: Called with `(config, weights, n_features, n_outputs)`; the result maps a matrix to outputs.
    predictor: ClassVar[str] = "fsreg.models.torch_predictor:TorchPredictor"
    #: The outputs are the input layer's, so that exact solvers apply.
    is_linear: ClassVar[bool] = False

    @classmethod
    def candidates(cls, n_rows: int, n_features: int) -> list[Self]:
        """The settings that `model=auto` tries on data of this size."""
        return []


@register("linear", "fsreg.models.linear:Linear")
class LinearConfig(ModelConfig):
    """One weight for each feature and output."""

    predictor = "fsreg.inference.layers:LinearPredictor"
    is_linear = True

    @classmethod
    def candidates(cls, n_rows: int, n_features: int) -> list[Self]:
        return [cls()]


@register("mlp", "fsreg.models.mlp:MLP")
class MLPConfig(ModelConfig):
    """A multi-layer perceptron of any depth."""

    predictor = "fsreg.inference.layers:MLPPredictor"

    hidden: list[int] = field(default_factory=lambda: [100])
    activation: str = "tanh"
    #: `scaled` sizes the first layer by the length of a row; `glorot` is the paper's.
    init: str = "scaled"

    def __post_init__(self) -> None:
        self.require("hidden", bool(self.hidden) and min(self.hidden) > 0, "a list of widths, such as [500,100]")
        self.require_one_of("activation", *ACTIVATIONS)
        self.require_one_of("init", "scaled", "glorot")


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
