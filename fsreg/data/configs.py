"""The options of each kind of data, and of preprocessing."""

import codecs
import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from fsreg.errors import FsregError
from fsreg.registry import AUTO, Component, Options, register

if TYPE_CHECKING:
    from fsreg.data.dataset import Dataset

# The size limit of any dense matrix that is made from a file or from options: 8 GB in float32.
MAX_DENSE_CELLS = 2_000_000_000
MAX_FEATURES = 10_000_000
MAX_NGRAM = 10


def listed(value: Any) -> list[str]:
    """Turn an option that takes one name or several into a list of names.

    >>> listed(None), listed(2024), listed(["fat", "water"])
    ([], ['2024'], ['fat', 'water'])
    """
    if value is None:
        return []
    return [str(name).strip() for name in ([value] if isinstance(value, str | int | float) else value)]


@dataclass
class DataConfig(Component):
    """Base class for the options of a kind of data, which `data=NAME` selects.

    A subclass declares its options as fields. It is registered with the path of a function
    `(config, seed) -> Dataset`, which `build(seed)` calls.

    Attributes
    ----------
    literal : tuple of str
        The options that stay text on the command line, even if they look like numbers: paths and column names.
    paths : tuple of str
        The options that name files.

    Examples
    --------
    >>> SyntheticConfig(n_rows=10, n_features=8).build(0).X.shape
    (10, 8)
    """

    key: ClassVar[str] = "data"
    literal: ClassVar[tuple[str, ...]] = ()
    paths: ClassVar[tuple[str, ...]] = ()

    def for_prediction(self, data: "Dataset") -> "DataConfig":
        """Return the options with which a model trained on `data` reads new files. The default is tables."""
        return TableConfig(**data.target_keys).for_prediction(data)


@register("synthetic", "fsreg.data.builtin:synthetic")
class SyntheticConfig(DataConfig):
    """The sets A1, A2 and A3 of Mollaysa et al. (2017), with the graph of their feature clusters."""

    variant: str = "A1"
    n_rows: int = 5000
    n_features: int = 3000
    n_classes: int = 5

    def __post_init__(self) -> None:
        self.require_one_of("variant", "A1", "A2", "A3")
        self.require("n_rows", self.n_rows >= 5, "at least 5")
        self.require("n_features", self.n_features >= 8, "at least 8")
        self.require("n_classes", 2 <= self.n_classes <= self.n_rows, "between 2 and data.n_rows")
        most = MAX_DENSE_CELLS // max(self.n_features, self.n_classes)
        self.require("n_rows", self.n_rows <= most, f"at most {most:,} at this width")


@register("digits", "fsreg.data.builtin:digits")
class DigitsConfig(DataConfig):
    """scikit-learn's 8 x 8 handwritten digits, with the positions of their pixels."""


@dataclass
class FileConfig(DataConfig):
    """Data that come from a file, and that a saved model can read again in batches."""

    literal: ClassVar[tuple[str, ...]] = ("path", "test_path", "unlabelled", "suggestions", "no_label")
    paths: ClassVar[tuple[str, ...]] = ("path", "test_path", "unlabelled", "suggestions")
    #: The path of a function `(config, featuriser, rows)` that yields batches of a file for prediction.
    streamer: ClassVar[str]
    #: Options that describe only the training files. They are reset to their defaults for prediction.
    training_only: ClassVar[tuple[str, ...]] = (
        "test_path",
        "unlabelled",
        "suggestions",
        "shared_features",
        "restandardise",
    )

    path: str | None = None
    test_path: str | None = None
    #: A file of more rows, without labels, to learn from; or several.
    unlabelled: Any = None
    #: The files of `fsreg suggest` in which some unlabelled rows have been given their labels.
    suggestions: Any = None
    #: Whether labels are `text`, kept as written; a `number`; a `list` with at most one class in it; or several `tags`.
    label_type: str = AUTO
    #: Labels that mean "not labelled", besides an empty cell.
    no_label: Any = None
    #: Train only on the features that the file in `test_path` has too.
    shared_features: bool = False
    #: Give each feature of the file in `test_path` the mean and spread that it has in training.
    restandardise: bool = False

    def __post_init__(self) -> None:
        self.require_one_of("label_type", AUTO, "text", "number", "list", "tags")
        for option in ("shared_features", "restandardise"):
            self.require(
                option, not getattr(self, option) or bool(self.test_path), "given with data.test_path"
            )

    @property
    def file(self) -> str:
        if not self.path:
            raise FsregError(f"data={self.name} needs a file: set data.path=FILE.")
        return self.path

    def for_prediction(self, data: "Dataset") -> "DataConfig":
        from fsreg.data.targets.labels import settled_labels

        defaults = {f.name: f.default for f in dataclasses.fields(self) if f.name in self.training_only}
        settled: dict[str, Any] = {**settled_labels(data.y, self), **data.settled, **defaults}
        return dataclasses.replace(self, **settled)


@dataclass
class ColumnsConfig(FileConfig):
    """Data whose rows have named columns, some of which are not features: target, id, group, weight and split."""

    literal: ClassVar[tuple[str, ...]] = (
        *FileConfig.literal,
        *("target", "id", "group", "cohort", "weight", "split", "labels_path", "positive"),
        *("time", "event", "strata", "tags", "tag_separator"),
    )
    paths: ClassVar[tuple[str, ...]] = (*FileConfig.paths, "labels_path")
    training_only: ClassVar[tuple[str, ...]] = (*FileConfig.training_only, "labels_path")

    #: One column or, for regression, several. By default the one called label, target, class or y.
    target: Any = None
    id: str | None = None
    #: Rows with the same value here are never split between training and testing.
    group: str | None = None
    #: The study or site of each row. `evaluation.by` sets it.
    cohort: str | None = None
    weight: str | None = None
    #: A column of `train` and `test`.
    split: str | None = None
    #: A second table with the target, and maybe group, weight and split, joined by id.
    labels_path: str | None = None
    #: These labels become the class `positive`, and all the others `negative`. For survival, they are the events.
    positive: Any = None
    #: For survival: the length of follow-up, and whether it ended in the event or was censored.
    time: str | None = None
    event: str | None = None
    #: For survival: a column whose values each get their own baseline hazard.
    strata: str | None = None
    #: For a column of tags: those to learn, by default all; and the mark between them, by default `|`, `;` or `,`.
    tags: Any = None
    tag_separator: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.split and self.test_path:
            raise FsregError("data.split and data.test_path both name the test rows. Set only one.")
        if self.time or self.event or self.strata:
            if not (self.time and self.event):
                raise FsregError(
                    "Survival needs both data.time=COLUMN and data.event=COLUMN. Add the missing key."
                )
            if self.target:
                raise FsregError("data.time and data.event take the place of data.target. Leave that out.")
            self.require("event", self.event != self.time, "another column than data.time")
        self.require("positive", not listed(self.positive) or len(listed(self.target)) < 2, "for one target")


@dataclass
class TabularConfig(ColumnsConfig):
    """Data in a table. The options state what cannot always be guessed from the file."""

    literal: ClassVar[tuple[str, ...]] = (*ColumnsConfig.literal, "ignore", "separator", "decimal", "sheet")
    training_only: ClassVar[tuple[str, ...]] = (
        *ColumnsConfig.training_only,
        *("separator", "decimal", "encoding", "sheet"),
    )

    ignore: Any = None
    #: One character, or `tab`, `comma`, `semicolon` or `space`.
    separator: str | None = None
    #: `point` or `comma`.
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    #: Without a header the columns are called x0, x1 and so on.
    header: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\n\r'):
            self.require_one_of("separator", "tab", "comma", "semicolon", "space")
        if self.decimal not in (None, ".", ","):
            self.require_one_of("decimal", "point", "comma")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            self.require("encoding", False, "the name of an encoding, such as cp1251 or shift_jis")


@register("table", "fsreg.data.reading.tabular:read")
class TableConfig(TabularConfig):
    """A table of numbers and categories: CSV, TSV, xlsx, Parquet or JSON Lines."""

    literal: ClassVar[tuple[str, ...]] = (
        *TabularConfig.literal,
        "covariates",
        "categorical",
        "names",
        "missing",
        "blocks",
        "block_paths",
        "batch",
        "text",
    )
    paths: ClassVar[tuple[str, ...]] = (*TabularConfig.paths, "block_paths")
    training_only: ClassVar[tuple[str, ...]] = (*TabularConfig.training_only, "block_paths")
    streamer: ClassVar[str] = "fsreg.data.reading.tabular:batches"

    #: Features that get no prior and no penalty.
    covariates: Any = None
    #: Columns that are categories, whatever their cells look like.
    categorical: Any = None
    #: The file has a row for each feature and a column for each sample.
    features_in_rows: bool = False
    #: One pattern for each block's columns, such as `*_rnaseq`. Each block has its own preprocessing and variance.
    blocks: Any = None
    #: One file for each block, joined by id. Its columns get the file's name as a suffix.
    block_paths: Any = None
    #: The column that names each row's batch or study. The batches are put on one scale.
    batch: str | None = None
    #: With features in rows, the column that names them. By default the first.
    names: str | None = None
    #: `sum` or `mean` merges features of the same name. By default they are refused.
    repeats: str | None = None
    #: More cells that mean "no value", such as `[Not Available]` or -999.
    missing: Any = None
    #: A column of documents, or several to be joined. Their words are features beside the other columns.
    text: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for option in ("blocks", "block_paths", "batch", "features_in_rows") if listed(self.text) else ():
            if getattr(self, option):
                raise FsregError(f"data.{option} cannot be used with data.text. Leave one out.")
        self.require("repeats", self.repeats in (None, "sum", "mean"), "sum or mean")


@register("text", "fsreg.data.reading.text:read")
class TextConfig(TabularConfig):
    """Documents in a column of a table or of JSON Lines, or in a folder for each class."""

    literal: ClassVar[tuple[str, ...]] = (*TabularConfig.literal, "text")
    streamer: ClassVar[str] = "fsreg.data.reading.text:batches"

    #: One column, or several to be joined. By default the one called text, or the only one left.
    text: Any = None


@register("libsvm", "fsreg.data.reading.libsvm:read")
class LibsvmConfig(FileConfig):
    """Sparse rows in LIBSVM (svmlight) format. Features are named by their indices."""

    streamer: ClassVar[str] = "fsreg.data.reading.libsvm:batches"

    #: The first feature's index. By default 0 if the training file uses it, else 1.
    base: int | None = None
    n_features: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("base", self.base in (None, 0, 1), "0 or 1")
        fits = self.n_features is None or 1 <= self.n_features <= MAX_FEATURES
        self.require("n_features", fits, f"between 1 and {MAX_FEATURES:,}")


@register("anndata", "fsreg.data.reading.h5ad:read")
class AnnDataConfig(ColumnsConfig):
    """An .h5ad file, with the target and the other named columns in its `obs`."""

    literal: ClassVar[tuple[str, ...]] = (
        *ColumnsConfig.literal,
        "layer",
        "names",
        "ignore",
        "covariates",
        "blocks",
        "batch",
    )
    streamer: ClassVar[str] = "fsreg.data.reading.h5ad:batches"

    #: `X`, `raw` or the name of a layer. `raw.X` and `layers.NAME` are never ambiguous.
    layer: str = "X"
    #: The column of `var` that names the features. By default its index.
    names: str | None = None
    #: Features to leave out, and features that get no prior and no penalty. Covariates may be in `obs`.
    ignore: Any = None
    covariates: Any = None
    #: As for a table: one pattern for each block's features, and the column of `obs` that names the batch.
    blocks: Any = None
    batch: str | None = None
    #: `sum` or `mean` merges features of the same name. By default they are refused.
    repeats: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("repeats", self.repeats in (None, "sum", "mean"), "sum or mean")


@dataclass
class PreprocessConfig(Options):
    """What is done to the features before the model sees them, in this order."""

    key: ClassVar[str] = "preprocess"
    literal: ClassVar[tuple[str, ...]] = ("stop_words", "token_pattern")
    paths: ClassVar[tuple[str, ...]] = ("stop_words",)

    log: bool | str = AUTO
    tfidf: bool | str = AUTO
    #: Scatter correction of spectra: `none`, `snv` or `msc`.
    scatter: str = AUTO
    #: The order of a Savitzky-Golay derivative, and the odd number of columns that it spans.
    derivative: int | str = AUTO
    window: int | str = AUTO
    #: `standard`, `shared` (each column centred, one scale for all) or `none`.
    scale: str = AUTO

    #: Training words that occur less often are dropped.
    min_count: int = 1
    #: Words that training never saw are added until the vocabulary has this size.
    max_words: int = 50_000
    #: An unknown word counts as a known one that shares at least this many first characters. 0 turns that off.
    prefix: int | str = AUTO
    #: A file of words to drop.
    stop_words: str | None = None
    token_pattern: str = r"(?u)\b\w\w+\b"
    lower_case: bool = True

    #: Each value becomes its rank within its row. It comes first, in place of the logarithm.
    rank: bool = False
    #: The centred log-ratio, for compositions. It comes first too.
    clr: bool = False
    #: Steps for single blocks, as in `preprocess.blocks.rnaseq.log=true`. The keys above hold for all blocks.
    blocks: dict[str, Any] = dataclasses.field(default_factory=dict)

    #: Each two neighbouring words are a feature too. `auto` does that for Chinese and Japanese.
    word_pairs: bool | str = AUTO
    #: Runs of characters within words are features too: one length, or the least and the most. True is [3, 5].
    char_ngrams: Any = None

    def __post_init__(self) -> None:
        if sum(getattr(self, option) is True for option in ("log", "rank", "clr")) > 1:
            raise FsregError("Set only one of preprocess.log, preprocess.rank and preprocess.clr to true.")
        for name, own in self.blocks.items():
            if not isinstance(own, Mapping) or own.keys() - self.steps().keys():
                raise FsregError(
                    f"Write preprocess.blocks.{name}.KEY=VALUE, with KEY one of {', '.join(self.steps())}."
                )
            self.of_block(name)
        for option in ("log", "tfidf", "word_pairs"):
            self.require(option, getattr(self, option) in (AUTO, True, False), "true, false or auto")
        self.require_one_of("scatter", AUTO, "none", "snv", "msc")
        self.require("derivative", self.derivative in (AUTO, 0, 1, 2), "0, 1, 2 or auto")
        odd = isinstance(self.window, int) and self.window >= 3 and self.window % 2 == 1
        self.require("window", self.window == AUTO or odd, "an odd number from 3 up, or auto")
        self.require_one_of("scale", AUTO, "standard", "shared", "none")
        is_length = isinstance(self.prefix, int) and self.prefix >= 0
        self.require("prefix", self.prefix == AUTO or is_length, "auto or a whole number from 0 up")
        self.require("min_count", self.min_count >= 1, "at least 1")
        self.require("max_words", 0 <= self.max_words <= MAX_FEATURES, f"between 0 and {MAX_FEATURES:,}")
        try:
            groups = re.compile(self.token_pattern).groups
        except re.error as error:
            self.require("token_pattern", False, f"a regular expression ({error})")
        self.require("token_pattern", groups <= 1, "a pattern with at most one capturing group")
        ends = self._ngram_ends
        are_lengths = len(ends) <= 2 and all(type(n) is int and 1 <= n <= MAX_NGRAM for n in ends)
        self.require(
            "char_ngrams",
            are_lengths and ends == sorted(ends),
            f"a length from 1 to {MAX_NGRAM}, or the least and the most, as in 'preprocess.char_ngrams=[3,5]'",
        )

    @property
    def _ngram_ends(self) -> list[Any]:
        given = self.char_ngrams
        if given is None or isinstance(given, bool):
            return [3, 5] if given else []
        return list(given) if isinstance(given, list | tuple) else [given]

    @property
    def ngram_lengths(self) -> tuple[int, ...]:
        """The lengths that `char_ngrams` stands for.

        >>> PreprocessConfig(char_ngrams=[2, 4]).ngram_lengths, PreprocessConfig(char_ngrams=4).ngram_lengths
        ((2, 3, 4), (4,))
        """
        ends = self._ngram_ends
        return tuple(range(ends[0], ends[-1] + 1)) if ends else ()

    def steps(self) -> dict[str, Any]:
        """The options that choose the steps, which each block may set for itself."""
        options = ("rank", "clr", "log", "tfidf", "scatter", "derivative", "window", "scale")
        return {option: getattr(self, option) for option in options}

    @property
    def is_settled(self) -> bool:
        """Whether no step is left to `auto`."""
        return AUTO not in self.steps().values() and all(
            self.of_block(name).is_settled for name in self.blocks
        )

    def of_block(self, name: str) -> "PreprocessConfig":
        """The options that hold for one block."""
        return dataclasses.replace(self, blocks={}, **self.blocks.get(name, {}))

    def describe(self) -> str:
        """Name the steps in a few words.

        >>> PreprocessConfig(log=True, derivative=2, scale="standard").describe()
        'log, derivative 2, standard scale'
        """
        if self.blocks:
            each = {name: self.of_block(name).describe() for name in self.blocks}
            if len(set(each.values())) == 1:
                return each.popitem()[1]
            return "; ".join(f"{name}: {steps}" for name, steps in each.items())
        steps = {
            "ranks within rows": self.rank,
            "centred log-ratio": self.clr,
            "log": self.log is True,
            "tf-idf": self.tfidf is True,
            self.scatter: self.scatter in ("snv", "msc"),
            f"derivative {self.derivative}": self.derivative in (1, 2),
            f"{self.scale} scale": self.scale in ("standard", "shared"),
        }
        return ", ".join(step for step, used in steps.items() if used) or "none"
