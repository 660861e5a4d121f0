"""The entry point. Every fsreg command imports it, so it imports nothing heavy."""

from fsreg.plugins import SideFileConfig, SimilarityConfig, register


@register("tree", "fsreg_tree.source:TreeSource")
class TreeConfig(SideFileConfig):
    """A phylogeny, taxonomy or ontology, from a Newick file."""

    #: False counts branches, whatever their lengths.
    lengths: bool = True
    #: Whether a number on an inner node is its name, such as a taxon's id, and not its support.
    numbered_clades: bool = False


@register("patristic", "fsreg_tree.patristic:patristic")
class PatristicConfig(SimilarityConfig):
    """Each feature's nearest neighbours by distance along a tree."""

    needs = ("tree",)

    #: Neighbours for each feature. Those tied with the last are kept too, up to three times as many.
    k: int = 10
    #: The distance at which a weight has fallen to 1 / e, in mean distances between neighbours.
    bandwidth: float = 1.0

    def __post_init__(self) -> None:
        self.require("k", 1 <= self.k <= 1000, "between 1 and 1000")
        self.require("bandwidth", self.bandwidth > 0, "positive")
