"""The options of the built-in regularisers, and what each asks the search to try."""

import dataclasses
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from fsreg.errors import FsregError
from fsreg.priors.names import FROM_THE_DATA
from fsreg.registry import AUTO, Combinable, register

#: The built-in forms of a prior that a regulariser or a model can need.
FORMS = frozenset({"graph", "vectors", "sets"})
#: The search adds this to the names of the forms if any of them gives `reg=evidence` a term.
COVARIANCES = "covariances"


@dataclass(frozen=True)
class Situation:
    """What a regulariser may consider when it tells the search what to try.

    Parameters
    ----------
    knows : frozenset of str
        The names of the prior's forms, such as `graph`, `vectors` and `sets`.
    is_linear : bool
        The model is linear.
    is_sparse, is_wide : bool
        The rows are sparse. There are more features than rows.
    is_small : bool
        The model and the data suit a full-batch optimiser.
    model_is_named : bool
        The user named the model, so there is time to try more regularisers.
    has_few_rows : bool
        The model is linear and the rows are few, so `reg=evidence` stands in for the other built-in regularisers.

    Examples
    --------
    >>> DiffusionConfig.joins(Situation(frozenset({"graph"}), is_linear=True))
    True
    """

    knows: frozenset[str] = frozenset()
    is_linear: bool = False
    is_sparse: bool = False
    is_wide: bool = False
    is_small: bool = False
    model_is_named: bool = False
    has_few_rows: bool = False


def _steps(weakest: int, strongest: int) -> tuple[float, ...]:
    """1 and 3 times each power of ten between these."""
    return (
        *(float(f"{lead}e{power}") for power in range(weakest, strongest) for lead in (1, 3)),
        10.0**strongest,
    )


@dataclass
class RegConfig(Combinable):
    """The options of a regulariser. Its implementation is called with `(config, context)`, and gives a `Regulariser`.

    Parameters
    ----------
    strength : float or "auto"
        Zero switches it off.
    also : RegConfig, optional
        A second regulariser, applied after this one.

    Attributes
    ----------
    strengths : tuple of float
        What `reg.strength=auto` tries beside zero, weakest first.
    needs : str or None
        The form of prior that it needs, such as `graph`, `vectors`, `sets` or a plugin's own.
    title : str
        How a methods section names it.
    needs_seam : bool
        Whether the model must begin with an input layer.
    selects_features : bool
        Whether it sets whole features' weights to zero.
    is_deterministic : bool
        Whether the objective is smooth and the same at each evaluation, as a full-batch optimiser needs.

    Examples
    --------
    >>> [part.name for part in L2Config(strength=0.1, also=DropoutConfig()).parts()]
    ['l2', 'dropout']
    """

    key = "reg"
    strengths: ClassVar[tuple[float, ...]] = ()
    needs: ClassVar[str | None] = None
    title: ClassVar[str] = ""
    needs_seam: ClassVar[bool] = False
    selects_features: ClassVar[bool] = False
    is_deterministic: ClassVar[bool] = False

    strength: int | float | str = AUTO

    def __post_init__(self) -> None:
        self.require_auto_or_between("strength", 0, 1e30)

    def require_auto_or_between(self, option: str, low: float, high: float) -> None:
        value = getattr(self, option)
        holds = value == AUTO if isinstance(value, str) else low <= value <= high
        self.require(
            option, holds, f"auto or a number from {low} " + ("up" if high == 1e30 else f"to {high}")
        )

    @property
    def requirement(self) -> str | None:
        """`needs`, for a regulariser whose options decide it."""
        return self.needs

    @property
    def uses_prior(self) -> bool:
        return self.requirement is not None

    def require_knowledge(self, knows: frozenset[str]) -> None:
        if self.requirement and self.requirement not in knows:
            given = f"gives only {' and '.join(sorted(knows))}" if knows else "gives none"
            raise FsregError(
                f"reg={self.name} needs side-information ({self.requirement}), and `side` {given}. "
                "Name a source, as in side=vectors side.path=FILE, or choose reg=auto."
            )

    @property
    def is_active(self) -> bool:
        """False where training goes as it would without it."""
        return self.strength != 0

    @property
    def is_gaussian(self) -> bool:
        """Whether a Gaussian prior on the weights, or nothing, is all the regularisation there is."""
        first, *others = self.parts()
        return (isinstance(first, GaussianConfig) or not first.is_active) and not any(
            p.is_active for p in others
        )

    @property
    def in_words(self) -> str:
        """How a methods section would name it."""
        return self.title or f"the regulariser “{self.name}”"

    @property
    def usual_name(self) -> str:
        """What the field calls it, for tables."""
        return self.name

    def at(self, strength: float | str) -> Self:
        return dataclasses.replace(self, strength=strength)

    @classmethod
    def joins(cls, situation: Situation) -> bool:
        """Whether `reg=auto` tries it, given that what it needs is known.

        Each strength costs a whole minibatch fit, so by default it joins only a named model that is not linear.
        """
        return bool(cls.strengths) and situation.model_is_named and not situation.is_linear

    def variants(self, situation: Situation) -> list[Self]:
        """This configuration with every `auto` but the strength filled in, once for each setting worth trying."""
        return [self]

    def filled(self, guesses: list[dict[str, Any]]) -> list[Self]:
        """A variant for each guess, in which the options that the user set stay as they are."""
        open_only = (
            {key: value for key, value in guess.items() if getattr(self, key) == AUTO} for guess in guesses
        )
        variants = [dataclasses.replace(self, **guess) for guess in open_only]
        return [variant for i, variant in enumerate(variants) if variant not in variants[:i]]


@register("none", "fsreg.regularisers.base:Regulariser")
class NoneConfig(RegConfig):
    """No regulariser but early stopping."""

    is_deterministic = True

    @property
    def is_active(self) -> bool:
        return False

    @classmethod
    def joins(cls, situation: Situation) -> bool:
        return not situation.is_linear and not situation.is_small


@dataclass
class GaussianConfig(RegConfig):
    """A Gaussian prior on the weights."""

    strengths = _steps(-6, 1)
    is_deterministic = True

    #: Above 0, features that correlate with the training labels get a wider prior, by this power of their relevance.
    focus: int | float | str = AUTO
    #: False takes the strength as a plain lambda, not relative to the size and scale of the data.
    relative: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_auto_or_between("focus", 0, 4)


@register("l2", "fsreg.regularisers.l2:L2")
class L2Config(GaussianConfig):
    """Weight decay on every weight but the biases."""

    title = "a ridge penalty"

    @property
    def usual_name(self) -> str:
        return "ridge"

    @classmethod
    def joins(cls, situation: Situation) -> bool:
        return True

    def variants(self, situation: Situation) -> list[Self]:
        focused = situation.is_linear and (situation.is_wide or situation.is_sparse) and self.relative
        return self.filled([{"focus": focus} for focus in ((0.0, 0.5, 1.5) if focused else (0.0,))])


@register("diffusion", "fsreg.regularisers.diffusion:Diffusion")
class DiffusionConfig(GaussianConfig):
    """Weights are spread over the graph and along the vectors, W = P U, with weight decay on U."""

    title = "a ridge penalty that draws similar features' weights together"
    needs = "graph"
    needs_seam = True

    #: How much of a weight passes along the graph at each step.
    alpha: int | float | str = AUTO
    steps: int | str = AUTO
    #: The share of the prior's variance that runs along the features' vectors, where there are some.
    vector_share: int | float | str = AUTO
    #: A word's prior size grows as this power of its rarity, where the source lists words from the commonest down.
    rarity: int | float | str = AUTO

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_auto_or_between("alpha", 0, 4)
        self.require_auto_or_between("steps", 0, 100)
        self.require_auto_or_between("vector_share", 0, 0.999)
        self.require_auto_or_between("rarity", 0, 4)

    @classmethod
    def joins(cls, situation: Situation) -> bool:
        has_time = situation.is_linear or situation.is_small or situation.model_is_named
        return has_time and "relevance" not in situation.knows

    def variants(self, situation: Situation) -> list[Any]:
        if "relevance" in situation.knows:
            # How a score maps to a variance has to be learned.
            options = {key: getattr(self, key) for key in ("strength", "also", "focus", "relative")}
            return EvidenceConfig(**options).variants(situation)
        share = 0.1 if "vectors" in situation.knows else 0.0
        focus = 0.5 if situation.is_wide or situation.is_sparse else 0.0
        rarity = 1.0 if "rarity" in situation.knows else 0.0
        # With sparse rows each step is costly, and a graph built from vectors needs few steps anyway.
        steps = 2 if situation.is_sparse and share else 3
        near = {"alpha": 1.0, "steps": steps, "vector_share": share, "focus": focus, "rarity": rarity}
        if not situation.is_linear:
            return self.filled([near])
        far = near | {"steps": steps if situation.is_sparse else 9, "vector_share": 4 * share}
        # Rare words carry the topic, but common ones carry tone and style, so one variant ignores rarity.
        return self.filled([near, near | {"focus": 0.0}, far, near | {"rarity": 0.0}])


@register("evidence", "fsreg.regularisers.diffusion:Diffusion")
class EvidenceConfig(GaussianConfig):
    """A Gaussian prior that is a sum over all the sources and blocks, with weights learned from the training rows."""

    needs_seam = True
    title = "a ridge penalty whose covariance was learned from the training rows"
    members: ClassVar[tuple[str, ...]] = ("ridge", "focus", "lasso", "sets")

    #: False leaves the side-information out. `auto` uses it where there is some.
    side: bool | str = AUTO
    #: For a linear model on few rows, each member's share of the average, as in {ridge: 0.5, lasso: 0.5}.
    stack: Any = AUTO
    #: The strength of the lasso among those members. With 0 it is not tried.
    lasso: int | float | str = AUTO

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("side", self.side in (AUTO, True, False), "auto, true or false")
        self.require_auto_or_between("lasso", 0, 1)
        shares = (
            self.stack.values()
            if isinstance(self.stack, dict) and self.stack.keys() <= {*self.members}
            else ()
        )
        is_stack = all(isinstance(share, int | float) and share >= 0 for share in shares) and any(shares)
        self.require(
            "stack", is_stack or self.stack == AUTO, f"auto or shares for any of {', '.join(self.members)}"
        )

    @property
    def shares(self) -> dict[str, float] | None:
        """`stack`, scaled to add up to 1. None stands for `auto`."""
        if self.stack == AUTO:
            return None
        return {name: share / sum(self.stack.values()) for name, share in self.stack.items() if share}

    @property
    def usual_name(self) -> str:
        names = {"focus": "focused ridge", "sets": "ridge over sets"}
        return " + ".join(names.get(name, name) for name in self.shares or ["ridge"]) + ", learned prior"

    @property
    def focus_power(self) -> float:
        return 0.5 if isinstance(self.focus, str) else self.focus

    @property
    def lasso_strength(self) -> float:
        return 0.1 if isinstance(self.lasso, str) else self.lasso

    @property
    def requirement(self) -> str | None:
        return COVARIANCES if self.side else None

    def require_knowledge(self, knows: frozenset[str]) -> None:
        if self.side is True and not knows - FROM_THE_DATA:
            raise FsregError("reg.side=true needs side-information. Name a source, or set reg.side=auto.")

    @classmethod
    def joins(cls, situation: Situation) -> bool:
        """Beyond few rows, only for the knowledge that no other built-in regulariser can use."""
        others = situation.knows - FORMS - {"rarity", COVARIANCES}
        is_needed = bool(others & FROM_THE_DATA) or (bool(others) and COVARIANCES in situation.knows)
        has_time = situation.is_linear or situation.is_small or situation.model_is_named
        return situation.has_few_rows or (is_needed and has_time)

    def variants(self, situation: Situation) -> list[Self]:
        side = {"side": COVARIANCES in situation.knows}
        if situation.has_few_rows:
            return self.filled([side])
        return self.filled([side | {"focus": 0.5 if situation.is_sparse else 0.0}])


@register("group_lasso", "fsreg.regularisers.group_lasso:GroupLasso")
class GroupLassoConfig(RegConfig):
    """Exact zeros for whole features or whole sets; at strength 1 a linear model keeps none."""

    strengths = (0.001, 0.003, 0.006, 0.012, 0.025, 0.05, 0.1, 0.18, 0.3, 0.45, 0.65)
    selects_features = True
    needs_seam = True

    #: `features`, or `sets`, which may overlap; `auto` tries sets too where there are some.
    over: str = AUTO

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_one_of("over", AUTO, "features", "sets")

    @property
    def requirement(self) -> str | None:
        return "sets" if self.over == "sets" else None

    @property
    def in_words(self) -> str:
        return "a group lasso penalty over the feature sets" if self.over == "sets" else "a lasso penalty"

    @property
    def usual_name(self) -> str:
        return "group lasso" if self.over == "sets" else "lasso"

    @classmethod
    def joins(cls, situation: Situation) -> bool:
        return situation.is_linear or (situation.model_is_named and situation.is_wide)

    def variants(self, situation: Situation) -> list[Self]:
        return self.filled(
            [{"over": over} for over in ("sets", "features") if over in {*situation.knows, "features"}]
        )


@register("dropout", "fsreg.regularisers.dropout:Dropout")
class DropoutConfig(RegConfig):
    """Drop features and hidden units at random; the strength is the rate."""

    title = "dropout"
    strengths = (0.1, 0.3, 0.5)

    features: bool = True
    hidden: bool = True

    def __post_init__(self) -> None:
        self.require_auto_or_between("strength", 0, 0.99)


@dataclass
class PairPenaltyConfig(RegConfig):
    """What the two penalties of Mollaysa et al. share."""

    strengths = (0.003, 0.02, 0.15, 0.7, 3.0)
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

    title = "the analytical regulariser of Mollaysa et al. (2017)"

    #: Edges drawn at each step; 0 uses the whole graph. `auto` is 512, or 256 with sparse rows.
    edges: int | str = AUTO
    #: With more outputs than this, that many random directions stand in for them; 0 uses every output.
    projections: int = 8

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_auto_or_between("edges", 0, 1e30)
        self.require("projections", self.projections >= 0, "0 or more")


@register("stochastic", "fsreg.regularisers.stochastic:Stochastic")
class StochasticConfig(PairPenaltyConfig):
    """Moving value between similar features leaves the output alone (Mollaysa et al. 2017, eq. 10)."""

    title = "the stochastic regulariser of Mollaysa et al. (2017)"

    #: Pairs of features drawn for each row.
    p: int = 5
    #: The size of the neighbourhood, in typical feature values (in the features' units if not `relative`).
    c: float = 1.0
    #: `graph` lets the drawn pairs stand for all (eq. 10); `drawn` adds up a batch's, as the paper's section 4 does.
    sum_over: str = "graph"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_one_of("sum_over", "graph", "drawn")
        self.require("p", self.p > 0, "positive")
        self.require("c", self.c > 0, "positive")


@register("swap", "fsreg.regularisers.swap:Swap")
class SwapConfig(RegConfig):
    """Move a feature's whole value to a neighbour; the strength is the share of features moved."""

    title = "random swaps of similar features"
    strengths = (0.1, 0.3, 0.6)
    needs = "graph"

    #: 0 trains on the swapped rows. Above 0, the weight of a penalty on the change in the output instead.
    consistency: float = 0.0

    def __post_init__(self) -> None:
        self.require_auto_or_between("strength", 0, 1)
        self.require("consistency", self.consistency >= 0, "0 or more")
