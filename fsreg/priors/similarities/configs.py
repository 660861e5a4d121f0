"""The options of the built-in similarities."""

from dataclasses import dataclass
from typing import Any, ClassVar

from fsreg.registry import AUTO, Component, register


@dataclass
class SimilarityConfig(Component):
    """Base class for the options of a similarity, which turns side-information into a graph.

    Each field of a registered subclass becomes a key `similarity.FIELD`. `build(info)` calls the registered
    function with these options and a `SideInfo`. The function returns a symmetric, non-negative sparse matrix
    of shape (n_features, n_features) with an empty diagonal.

    Attributes
    ----------
    needs : tuple of str
        What the similarity can work from: "vectors", "sets", or a key of `SideInfo.other`. One is enough.
    widens_vocabulary : bool
        Whether a text vocabulary may include words that appear in no training document.
    learner : str or None
        "module:function", for a similarity that learns from the labels. Each fold calls it with these
        options, the `SideInfo`, the training rows and their residuals. It returns the `SideInfo` to build from.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> @dataclass  # A plugin writes @register("overlap", "my_package:overlap_graph") instead.
    ... class OverlapConfig(SimilarityConfig):
    ...     needs = ("sets",)
    ...     min_shared: int = 2
    >>> OverlapConfig(min_shared=3)
    OverlapConfig(min_shared=3)
    """

    key: ClassVar[str] = "similarity"
    needs: ClassVar[tuple[str, ...]] = ("vectors", "sets")
    widens_vocabulary: ClassVar[bool] = True
    learner: ClassVar[str | None] = None

    def adapted(self, info: Any, X: Any, residuals: Any) -> Any:
        return self.resolve(self.learner)(self, info, X, residuals) if self.learner else info


@dataclass
class NeighboursConfig(SimilarityConfig):
    """A similarity that links each feature to those most like it."""

    #: Neighbours for each feature. Those tied with the last are kept too, up to three times as many.
    #: `auto` is 10, or 20 among 10,000 embeddings or more.
    k: int | str = AUTO
    #: Pairs with a lower similarity are never linked.
    threshold: float = 0.0

    def __post_init__(self) -> None:
        self.require(
            "k",
            self.k == AUTO if isinstance(self.k, str) else 1 <= self.k <= 1000,
            "auto or between 1 and 1000",
        )
        self.require("threshold", 0 <= self.threshold <= 1, "between 0 and 1")

    def neighbours(self, usual: int = 10) -> int:
        return usual if isinstance(self.k, str) else self.k


@register("knn", "fsreg.priors.similarities.knn:knn")
class KnnConfig(NeighboursConfig):
    """Each feature's nearest neighbours, weighted by how alike they are."""

    #: With more distinct vectors than this the search is approximate, if `fsreg[ann]` is installed.
    exact_up_to: int = 60_000
    #: The edges' weights are raised to this power. `auto` is 1, or 3 among 10,000 embeddings or more.
    power: int | float | str = AUTO

    def __post_init__(self) -> None:
        super().__post_init__()
        holds = self.power == AUTO if isinstance(self.power, str) else 0 <= self.power <= 20
        self.require("power", holds, "auto or between 0 and 20")

    def exponent(self, usual: float = 1) -> float:
        return usual if isinstance(self.power, str) else self.power


@register("cosine", "fsreg.priors.similarities.knn:knn")
class CosineConfig(KnnConfig):
    """The pairs whose cosine reaches a threshold, up to k for each feature."""

    k: int | str = 50
    power: int | float | str = 1
    threshold: float = 0.3


@register("heat", "fsreg.priors.similarities.heat:heat")
class HeatConfig(SimilarityConfig):
    """The heat kernel of Mollaysa et al., with the most similar fifth of all pairs kept."""

    needs = ("vectors",)
    widens_vocabulary = False

    #: The bandwidth puts this share of the pairs in [level, 1], and those are kept.
    share: float = 0.2
    level: float = 0.8
    #: Time and memory grow with the square of the number of features that have a vector.
    max_features: int = 20_000

    def __post_init__(self) -> None:
        self.require("share", 0 < self.share <= 1, "above 0 and at most 1")
        self.require("level", 0 < self.level < 1, "between 0 and 1")


@register("jaccard", "fsreg.priors.similarities.knn:jaccard")
class JaccardConfig(NeighboursConfig):
    """Nearest neighbours by the share of their sets that two features have in common."""

    needs = ("sets",)


@register("learned", "fsreg.priors.similarities.knn:knn")
class LearnedConfig(KnnConfig):
    """Nearest neighbours under a weight for each dimension of the vectors, fitted on held-out loss."""

    needs = ("vectors",)
    learner = "fsreg.priors.similarities.learned:learn_metric"

    #: How strongly the weights are pulled towards each other: the precision of a prior on their logarithms.
    shrinkage: float = 0.5
    iterations: int = 30

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("shrinkage", self.shrinkage >= 0, "0 or more")
        self.require("iterations", self.iterations >= 1, "at least 1")
