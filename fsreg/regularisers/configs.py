"""The options of the built-in regularisers."""

import dataclasses
from dataclasses import dataclass
from typing import ClassVar, Self

from fsreg.registry import AUTO, Combinable, register


@dataclass
class RegConfig(Combinable):
    """Builds a `Regulariser` from `(config, context)`."""

    key = "reg"
    #: What `reg.strength=auto` tries beside zero, weakest first.
    strengths: ClassVar[tuple[float, ...]] = ()
    #: What it needs to know about the features: `graph`, `vectors`, `sets` or nothing.
    needs: ClassVar[str | None] = None
    #: Whether it needs the model to begin with an input layer.
    needs_seam: ClassVar[bool] = False
    #: Whether the objective is the same at each evaluation, as a full-batch optimiser needs.
    is_deterministic: ClassVar[bool] = False

    strength: int | float | str = AUTO

    def __post_init__(self) -> None:
        number = not isinstance(self.strength, str) and 0 <= self.strength < float("inf")
        self.require("strength", number or self.strength == AUTO, "auto or a number from 0 up")

    @property
    def is_active(self) -> bool:
        """False where training goes as it would without it."""
        return self.strength != 0

    @property
    def uses_prior(self) -> bool:
        return self.needs is not None

    def at(self, strength: float) -> Self:
        return dataclasses.replace(self, strength=strength)

    def candidates(self, knows: frozenset[str]) -> list[Self]:
        """This configuration with every `auto` but the strength filled in, in each way worth trying.

        `knows` holds what is known about the features: any of `graph`, `vectors` and `sets`.
        """
        return [self]


@register("none", "fsreg.regularisers.base:Regulariser")
class NoneConfig(RegConfig):
    """No regulariser but early stopping."""

    is_deterministic = True

    @property
    def is_active(self) -> bool:
        return False


@register("l2", "fsreg.regularisers.l2:L2")
class L2Config(RegConfig):
    """Weight decay on every weight but the biases."""

    strengths = (1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0)
    is_deterministic = True

    #: False takes the strength as the papers' lambda, not relative to the size and scale of the data.
    relative: bool = True


@register("dropout", "fsreg.regularisers.dropout:Dropout")
class DropoutConfig(RegConfig):
    """Drop features and hidden units at random; the strength is the rate."""

    strengths = (0.1, 0.3, 0.5)

    features: bool = True
    hidden: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("strength", isinstance(self.strength, str) or self.strength < 1, "a rate below 1")


@dataclass
class PairPenaltyConfig(RegConfig):
    """What the two penalties of Mollaysa et al. share."""

    strengths = (0.01, 0.1, 1.0, 10.0, 100.0)
    needs = "graph"

    #: `normalised` divides by the degrees, so that hubs do not dominate; `plain` is the paper's D - S.
    laplacian: str = "normalised"
    #: What must not change: the `scores`, their `softmax` probabilities, or the paper's `sigmoid` of each.
    output: str = "scores"
    #: False takes the strength as the paper's lambda, not relative to the size and scale of the data.
    relative: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_one_of("laplacian", "normalised", "plain")
        self.require_one_of("output", "scores", "softmax", "sigmoid")


@register("analytical", "fsreg.regularisers.analytical:Analytical")
class AnalyticalConfig(PairPenaltyConfig):
    """Similar features get similar derivatives (Mollaysa et al. 2017, eq. 8)."""

    #: Edges drawn at each step; 0 uses the whole graph.
    edges: int = 512
    #: With more outputs than this, that many random directions stand in for them; 0 uses every output.
    projections: int = 8

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("edges", self.edges >= 0, "0 or more")
        self.require("projections", self.projections >= 0, "0 or more")


@register("stochastic", "fsreg.regularisers.stochastic:Stochastic")
class StochasticConfig(PairPenaltyConfig):
    """Moving value between similar features leaves the output alone (Mollaysa et al. 2017, eq. 10)."""

    #: Pairs of features drawn for each row.
    p: int = 5
    #: The size of the neighbourhood, in typical feature values (in the features' units if not `relative`).
    c: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("p", self.p > 0, "positive")
        self.require("c", self.c > 0, "positive")


@register("swap", "fsreg.regularisers.swap:Swap")
class SwapConfig(RegConfig):
    """Move a feature's whole value to a neighbour; the strength is the share of features moved."""

    strengths = (0.1, 0.3, 0.6)
    needs = "graph"

    #: 0 trains on the swapped rows. Above 0, the weight of a penalty on the change in the output instead.
    consistency: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("strength", isinstance(self.strength, str) or self.strength <= 1, "a share, at most 1")
        self.require("consistency", self.consistency >= 0, "0 or more")
