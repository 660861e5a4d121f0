"""The options of the built-in sources of side-information."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar

from fsreg.errors import FsregError
from fsreg.registry import AUTO, Combinable, register


@dataclass
class SideConfig(Combinable):
    """Base class for the options of a source of side-information.

    Each field of a registered subclass becomes a key `side.FIELD`. `build(own)` returns the `Source`, where
    `own` is the side-information that came with the data set, or None.

    Parameters
    ----------
    weight : float or "auto", default="auto"
        The source's weight when several sources are combined.

    Attributes
    ----------
    from_rows : bool
        Set it to True if the source reads the training rows. Each fold then calls the source again.
    literal : tuple of str
        The options that hold paths or column names. They stay text, even if they look like `2024` or `null`.
    paths : tuple of str
        The options that name files.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> @dataclass  # A plugin writes @register("prefixes", "my_package:PrefixSource") instead.
    ... class PrefixConfig(SideConfig):
    ...     length: int = 3
    >>> PrefixConfig(weight=2).length
    3
    """

    key: ClassVar[str] = "side"
    from_rows: ClassVar[bool] = False
    literal: ClassVar[tuple[str, ...]] = ()
    paths: ClassVar[tuple[str, ...]] = ()

    weight: int | float | str = AUTO

    def __post_init__(self) -> None:
        usable = self.weight == AUTO if isinstance(self.weight, str) else 0 <= self.weight < math.inf
        self.require("weight", usable, f"{AUTO} or a number of at least 0")


@dataclass
class FileConfig(SideConfig):
    """Base class for the options of a `NamedSource`. Plugins import it as `SideFileConfig`.

    Parameters
    ----------
    path : str, optional
        The file to read. The property `file` returns it, or raises `FsregError` if it was not given.
    mapping : str, optional
        A table that pairs the data's feature names with the names in `path`.
    mapping_from, mapping_to : str, optional
        That table's column of the data's names, and its column of the others. By default, the first two.
    fold_case : bool, default=False
        Match `Tp53` with `TP53`.
    fold_punctuation : bool, default=False
        Match `HLA.A` with `HLA-A`.
    drop_versions : bool, default=False
        Match `ENSG00000141510.18` with `ENSG00000141510`.

    Examples
    --------
    >>> from fsreg.plugins import SideFileConfig
    >>> SideFileConfig(path="genes.nwk", fold_case=True).file
    'genes.nwk'
    """

    literal: ClassVar[tuple[str, ...]] = ("path", "mapping", "mapping_from", "mapping_to")
    paths = ("path", "mapping")

    path: str | None = None
    mapping: str | None = None
    mapping_from: str | None = None
    mapping_to: str | None = None
    fold_case: bool = False
    fold_punctuation: bool = False
    drop_versions: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for option in ("mapping_from", "mapping_to"):
            self.require(option, not getattr(self, option) or bool(self.mapping), "given with side.mapping")

    @property
    def file(self) -> str:
        if not self.path:
            raise FsregError(f"side={self.name} needs a file: add side.path=FILE.")
        return self.path


@dataclass
class TableConfig(FileConfig):
    """A source that reads a table with one row for each feature."""

    literal: ClassVar[tuple[str, ...]] = (*FileConfig.literal, "id")

    #: The column of names; by default the first.
    id: str | None = None


@register("own", "fsreg.side.given:own_source")
class OwnConfig(SideConfig):
    """The data set's own side-information, where it has some."""


@register("none", "fsreg.side.given:NoSource")
class NoneConfig(SideConfig):
    """No side-information."""


@register("vectors", "fsreg.side.vectors:VectorSource")
class VectorsConfig(TableConfig):
    """A vector for each feature, from a word2vec, GloVe or fastText file, or a table."""

    #: `auto` compares up to three coordinates by distance, and longer vectors by angle.
    metric: str = AUTO

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_one_of("metric", AUTO, "cosine", "euclidean")


@register("graph", "fsreg.side.graph:GraphSource")
class GraphConfig(FileConfig):
    """A network over the features, from an edge list such as STRING's or BioGRID's."""

    literal: ClassVar[tuple[str, ...]] = (*FileConfig.literal, "source", "target", "score")

    #: The columns of the two ends and of the weight. `score=none` gives every edge the weight 1.
    source: str | None = None
    target: str | None = None
    score: str | None = None
    #: Edges that score less are left out. In the file's own units.
    threshold: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("target", bool(self.source) == bool(self.target), "given together with side.source")


@register("sets", "fsreg.side.sets:SetSource")
class SetsConfig(FileConfig):
    """Sets of features, such as pathways, from a GMT file."""

    #: Whether each line's second field is a description, as in GMT. Needed only if the file is ambiguous.
    descriptions: bool | None = None
    #: Sets with fewer or more members among the features are left out.
    min_size: int = 1
    max_size: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("min_size", self.min_size >= 1, "at least 1")
        self.require("max_size", self.max_size is None or self.max_size >= self.min_size, "at least min_size")


@register("attributes", "fsreg.side.attributes:AttributeSource")
class AttributesConfig(TableConfig):
    """A table of numbers and categories about each feature, such as a taxonomy."""

    #: Columns to leave out.
    ignore: list[str] = field(default_factory=list)
    #: Columns that are categories though they hold numbers, such as a cluster's number.
    categorical: list[str] = field(default_factory=list)


@register("relevance", "fsreg.relevance.table:RelevanceSource")
class RelevanceConfig(AttributesConfig):
    """A table of p-values, scores, signed effects or classes, which say which features matter."""

    literal: ClassVar[tuple[str, ...]] = (*TableConfig.literal, "columns", "effects")

    #: The columns to use. By default all, except names and what a known program's results repeat.
    columns: Any = None
    #: The columns of signed effects on the second class, the target or the hazard. By default known by name.
    effects: Any = None


@register("study", "fsreg.relevance.study:StudySource")
class StudyConfig(FileConfig):
    """An earlier run on other rows, whose model says which features matter."""


@register("keywords", "fsreg.relevance.keywords:KeywordSource")
class KeywordsConfig(FileConfig):
    """Words or a description for each class, in the columns `label` and `text`. By default, the classes' names."""


@register("axis", "fsreg.side.axis:AxisSource")
class AxisConfig(TableConfig):
    """Wavelengths or times, from the features' names or from a table."""

    literal: ClassVar[tuple[str, ...]] = (*TableConfig.literal, "column")

    #: The table's column of positions, where it has several.
    column: str | None = None
    #: A step this many times as long as the steps around it is a gap, which no edge crosses.
    gap: float = 3.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("gap", self.gap > 1, "above 1")


@register("grid", "fsreg.side.grid:GridSource")
class GridConfig(SideConfig):
    """Pixel positions, from the features' names or their order."""

    #: As in `X.reshape(n, *shape)`. By default it comes from names such as `pixel_3_5`, or is square.
    shape: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("shape", all(size >= 1 for size in self.shape), "a list of sizes, such as [28,28]")


@register("correlation", "fsreg.side.correlation:CorrelationSource")
class CorrelationConfig(SideConfig):
    """How the features vary together in the training rows of each fold."""

    from_rows = True

    #: Correlations are exact up to this many rows. Above it, they come from a random projection of this size.
    dimensions: int = 512

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("dimensions", self.dimensions >= 2, "at least 2")


@register("encoder", "fsreg.side.encoder:EncoderSource")
class EncoderConfig(TableConfig):
    """A sentence-transformers model embeds the features' names, or their descriptions."""

    literal: ClassVar[tuple[str, ...]] = (*TableConfig.literal, "model", "column")

    #: A name on the Hugging Face hub, or a folder.
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    #: The column of descriptions in the table `path`, where it has several.
    column: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("model", bool(self.model.strip()), "a model's name or folder")
