"""The options of the built-in models."""

import itertools
from dataclasses import dataclass, field
from typing import ClassVar, Self

from fsreg.registry import Component, register

ACTIVATIONS = ("relu", "tanh", "sigmoid", "softplus", "gelu", "silu", "elu", "identity")
# A block of validation rows then takes 1 GB in each layer.
WIDEST_LAYER = 65_536
# Small, because a feature that training rarely or never sees keeps its initial weights as noise.
INITIAL_ACTIVATION = 0.1


@dataclass
class ModelConfig(Component):
    """The options of a model. Its implementation is called with `(config, shape)`, and gives any `nn.Module`.

    Attributes
    ----------
    predictor : str
        `"module:attribute"`, called with `(config, weights, n_features, n_outputs)`. The result maps rows to outputs.
    figures : str or None
        `"module:attribute"`, called with `(saved model, X, y)`. The result maps names to figures for the report.
    trials_figure : str or None
        The same, called with `(saved model, the search's trials)`. The result is one more figure, or None.
    is_linear : bool
        The outputs are the input layer's, so the linear solvers apply.
    is_smooth : bool
        The outputs are a fixed, differentiable function of the weights, so a full-batch optimiser applies.
    regularises_itself : bool
        Its own solver guards against overfitting, so `reg=auto` tries only regularisers that add knowledge.
    needs : str or None
        The form that it needs in `Shape.prior`, such as `graph`, `vectors` or `sets`.
    title : str
        How a methods section names it.
    preferred_loss : str
        What `loss=auto` means for this model, if the task has that loss.

    Examples
    --------
    >>> MLPConfig(hidden=[4]).n_weights(n_features=10, n_outputs=1)
    49
    """

    key = "model"
    predictor: ClassVar[str] = "fsreg.models.torch_predictor:TorchPredictor"
    figures: ClassVar[str | None] = None
    trials_figure: ClassVar[str | None] = None
    is_linear: ClassVar[bool] = False
    is_smooth: ClassVar[bool] = False
    regularises_itself: ClassVar[bool] = False
    needs: ClassVar[str | None] = None
    preferred_loss: ClassVar[str] = "logistic"
    title: ClassVar[str] = ""

    @property
    def in_words(self) -> str:
        return self.title or f"the model “{self.name}”"

    @classmethod
    def candidates(cls, n_rows: int, n_features: int) -> list[Self]:
        """The settings that `model=auto` tries on data of this size."""
        return []

    def variants(self, n_rows: int, n_features: int, n_outputs: int) -> list[Self]:
        """This configuration with every `auto` filled in, once for each setting worth trying, cheapest first."""
        return [self]

    def n_weights(self, n_features: int, n_outputs: int) -> int:
        """How many numbers the model holds, at the least, so that one too large is refused before it is built."""
        return (n_features + 1) * n_outputs


@register("linear", "fsreg.models.linear:Linear")
class LinearConfig(ModelConfig):
    """One weight for each feature and output."""

    predictor = "fsreg.inference.layers:LinearPredictor"
    title = "a linear model"
    is_linear = True
    is_smooth = True

    @classmethod
    def candidates(cls, n_rows: int, n_features: int) -> list[Self]:
        return [cls()]


@register("mlp", "fsreg.models.mlp:MLP")
class MLPConfig(ModelConfig):
    """A multi-layer perceptron of any depth."""

    predictor = "fsreg.inference.layers:MLPPredictor"
    title = "a multi-layer perceptron"
    is_smooth = True

    hidden: list[int] = field(default_factory=lambda: [100])
    activation: str = "tanh"
    #: `scaled` sizes the first layer by the length of a row; `glorot` is the paper's.
    init: str = "scaled"

    def __post_init__(self) -> None:
        self.require(
            "hidden", bool(self.hidden) and min(self.hidden) > 0, "a list of widths, such as [500,100]"
        )
        self.require("hidden", max(self.hidden) <= WIDEST_LAYER, f"widths of at most {WIDEST_LAYER:,}")
        self.require_one_of("activation", *ACTIVATIONS)
        self.require_one_of("init", "scaled", "glorot")

    def n_weights(self, n_features: int, n_outputs: int) -> int:
        return sum((a + 1) * b for a, b in itertools.pairwise([n_features, *self.hidden, n_outputs]))

    @classmethod
    def candidates(cls, n_rows: int, n_features: int) -> list[Self]:
        """None on wide data, where the rows are too few to learn more than a linear model does."""
        if n_rows <= 2000:
            return (
                [cls(hidden=[16])] if n_rows >= max(50, n_features) and n_rows * n_features <= 200_000 else []
            )
        return [cls(activation="relu")] if n_rows >= 4 * n_features else []
