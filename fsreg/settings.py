"""Everything that a training run can be told, as typed objects."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from fsreg import registry
from fsreg.data.configs import ColumnsConfig, PreprocessConfig
from fsreg.errors import FsregError
from fsreg.registry import AUTO, Options


def _of_any_task(declaration: str) -> list[str]:
    tasks = registry.registered("task").values()
    return list(dict.fromkeys(name for task in tasks for name in getattr(task, declaration)))


def _auto_or_positive(value: float | str) -> bool:
    return value == AUTO if isinstance(value, str) else value > 0


@dataclass
class Optimiser(Options):
    key = "optimiser"

    #: `auto` takes an exact or cheaper solver where there is one, and Adam elsewhere.
    name: str = AUTO
    #: `auto` scales the input layer's rate by the length of a row; a number is used as it is.
    lr: int | float | str = AUTO
    schedule: str = "cosine"
    #: With sparse rows, update only the rows of W that a step touches.
    row_wise: bool = True

    def __post_init__(self) -> None:
        self.require_one_of("name", AUTO, "adam", "sgd", "lbfgs")
        self.require("lr", _auto_or_positive(self.lr), "auto or a positive number")
        self.require_one_of("schedule", "cosine", "constant", "inverse_sqrt")


@dataclass
class Validation(Options):
    key = "validation"

    #: The share of the training rows held out where one split stands in for folds.
    share: float = 0.2
    #: Steps between checks; `auto` makes 50 checks in a full schedule.
    interval: int | str = AUTO
    #: Checks without a new best, after which training stops.
    patience: int = 10
    #: What minibatch training of a classifier stops by: its `brier` score or its `error` rate.
    watch: str = "brier"
    #: `stall` stops as `patience` says. `rise` stops once more checks than that have each been worse than the last.
    stop: str = "stall"

    def __post_init__(self) -> None:
        self.require_one_of("watch", "brier", "error")
        self.require_one_of("stop", "stall", "rise")
        self.require("share", 0 < self.share < 1, "between 0 and 1")
        self.require("interval", _auto_or_positive(self.interval), "auto or a positive whole number")
        self.require("patience", self.patience > 0, "positive")


@dataclass
class Search(Options):
    key = "search"

    #: Seconds after which no further candidate is started.
    budget: float | None = None
    #: Inner folds; 1 is a single validation split, and `auto` takes more where rows are few.
    folds: int | str = AUTO
    #: Fit the chosen candidate on all training rows. False keeps `validation.share` of them to stop early on.
    refit: bool = True
    #: What `reg.strength=auto` stands for in a named regulariser: every one of these, on all the inner folds.
    strengths: list[float] | None = None

    def __post_init__(self) -> None:
        usable = self.strengths is None or all(isinstance(s, int | float) and s >= 0 for s in self.strengths)
        self.require("strengths", usable and self.strengths != [], "a list of numbers from 0 up")
        self.require("budget", self.budget is None or self.budget > 0, "a positive number of seconds")
        self.require("folds", _auto_or_positive(self.folds), "auto or a positive whole number")


@dataclass
class Signature(Options):
    """How the small model of `max_features` is made."""

    key = "signature"

    #: `importance` takes the features that matter most in the full model. `forward` adds, one at a time, the
    #: feature that best reproduces what the others miss of the full model's outputs.
    ranking: str = AUTO
    #: Of the small model's weight decay.
    strength: int | float | str = AUTO

    def __post_init__(self) -> None:
        self.require_one_of("ranking", AUTO, "importance", "forward")
        self.require("strength", _auto_or_positive(self.strength), "auto or a positive number")


@dataclass
class Unlabelled(Options):
    """How rows without labels are learned from."""

    key = "unlabelled"

    #: At most so many of their leading directions join the prior.
    directions: int = 200
    #: How much a pseudo-labelled row counts in the student. 0 makes no pseudo-labels.
    weight: int | float = 1.0
    #: The student's share of the saved model. The rest is the model of the labelled rows.
    share: int | float | str = AUTO
    #: With more unlabelled rows, a random sample of this size is used.
    max_rows: int = 50_000

    def __post_init__(self) -> None:
        self.require("directions", self.directions >= 0, "a whole number from 0 up")
        self.require("max_rows", self.max_rows >= 0, "a whole number from 0 up")
        self.require("weight", 0 <= self.weight < math.inf, "a number from 0 up")
        is_share = self.share == AUTO if isinstance(self.share, str) else 0 <= self.share <= 1
        self.require("share", is_share, "auto or between 0 and 1")


@dataclass
class Evaluation(Options):
    key = "evaluation"
    literal = ("by",)

    #: Outer folds where no test set is given; 1 is a single held-out split, and 0 makes no estimate.
    folds: int | str = AUTO
    repeats: int = 1
    #: A column, such as the study or the site. Each of its values is held out in turn, in place of the folds.
    by: str | None = None
    #: For survival, the time at which the model is measured. By default, when most events have happened.
    horizon: float | None = None

    def __post_init__(self) -> None:
        self.require(
            "folds", self.folds == 0 or _auto_or_positive(self.folds), "auto or a whole number from 0 up"
        )
        self.require("repeats", self.repeats > 0, "positive")
        self.require("horizon", self.horizon is None or 0 <= self.horizon < math.inf, "a time from 0 up")


@dataclass
class Training(Options):
    """How one candidate is fitted."""

    seed: int = 0
    batch_size: int | str = AUTO
    early_stopping: bool = True
    loss: str = AUTO
    #: `auto` takes the cheapest solver that accepts the candidate.
    solver: str = AUTO
    optimiser: Optimiser = field(default_factory=Optimiser)
    validation: Validation = field(default_factory=Validation)
    #: Arguments for Lightning's Trainer. Any key here means that Lightning is the solver.
    trainer: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.require("seed", 0 <= self.seed < 2**32, "between 0 and 2^32 - 1")
        self.require("batch_size", _auto_or_positive(self.batch_size), "auto or a positive whole number")
        self.require_one_of("loss", AUTO, *_of_any_task("losses"))
        self.require_one_of("solver", AUTO, *registry.registered("solver"))
        if self.optimiser.name == "lbfgs" and self.trainer:
            raise FsregError("optimiser.name=lbfgs runs outside Lightning, and takes no trainer.* keys.")

    @property
    def leaves_solver_open(self) -> bool:
        """True unless some key asks for minibatch training."""
        return not self.trainer and self.batch_size == AUTO and self.optimiser == Optimiser()


_SECTIONS: tuple[type[Options], ...] = (
    Optimiser,
    Validation,
    Search,
    Signature,
    Unlabelled,
    Evaluation,
    PreprocessConfig,
)
# Not for a later fit: they are this machine's, or Python objects of which a record has only the text.
_NOT_KEPT = ("devices", "strategy", "logger", "default_root_dir", "callbacks", "plugins", "profiler")
# The components that a run has unless it names others.
DEFAULT_COMPONENTS = {"data": "synthetic", "side": "own", "similarity": "knn", "model": AUTO, "reg": AUTO}


@dataclass
class Settings(Training):
    """A whole run. Build it with `from_dict` or `from_options`; `model` and `reg` are None for `auto`."""

    task: str = AUTO
    metric: str = AUTO
    #: `balanced` gives every class the same total weight; a mapping gives each label its weight.
    class_weight: Any = None
    #: With two classes, the probability above which the second is predicted. It is saved with the model.
    threshold: float | None = None
    #: The saved model reads at most so many columns or words, covariates aside.
    max_features: int | None = None
    data: Any = None
    side: Any = None
    similarity: Any = None
    model: Any = None
    reg: Any = None
    preprocess: PreprocessConfig = field(default_factory=PreprocessConfig)
    search: Search = field(default_factory=Search)
    signature: Signature = field(default_factory=Signature)
    evaluation: Evaluation = field(default_factory=Evaluation)
    unlabelled: Unlabelled = field(default_factory=Unlabelled)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_one_of("task", AUTO, *registry.registered("task"))
        self.require_one_of("metric", AUTO, *_of_any_task("selection_metrics"))
        self.require("max_features", self.max_features is None or self.max_features > 0, "positive")
        self.require("threshold", self.threshold is None or 0 < self.threshold < 1, "between 0 and 1")
        if self.task != AUTO and isinstance(self.data, ColumnsConfig):
            self.data = registry.registered("task")[self.task].reading(self.data)
        weights = self.class_weight
        mapping = isinstance(weights, dict) and all(
            isinstance(w, int | float) and 0 <= w < math.inf for w in weights.values()
        )
        self.require(
            "class_weight", mapping or weights in (None, "balanced"), "balanced or {label: weight, ...}"
        )

    @property
    def model_needs_prior(self) -> bool:
        return self.model is not None and self.model.needs is not None

    @property
    def listed_strengths(self) -> list[float]:
        """Those of `search.strengths`, strongest first. Empty where the search chooses its own."""
        applies = self.reg is not None and self.reg.strength == AUTO and self.reg.is_active
        return sorted(set(self.search.strengths or ()), reverse=True) if applies else []

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        plain = dict(values)
        parts: dict[str, Any] = {kind: _component(kind, _section(plain, kind)) for kind in DEFAULT_COMPONENTS}
        parts |= {section.key: section.from_dict(_section(plain, section.key)) for section in _SECTIONS}
        parts |= {"trainer": _section(plain, "trainer"), "class_weight": plain.pop("class_weight", None)}
        for key in plain.keys() - cls.__dataclass_fields__:
            if owners := [
                part for part in parts.values() if key in getattr(part, "__dataclass_fields__", ())
            ]:
                raise FsregError(f"Unknown key {key}. Did you mean {owners[0].path_of(key)}?")
        if parts["evaluation"].by and hasattr(parts["data"], "cohort"):
            parts["data"] = dataclasses.replace(parts["data"], cohort=parts["evaluation"].by)
        for strength in parts["search"].strengths or ():
            if parts["reg"] is None:
                raise FsregError("search.strengths cannot be set while reg=auto. Name one, as in reg=l2.")
            # For its check of the range, before any training.
            parts["reg"].at(strength)
        return dataclasses.replace(super().from_dict(plain), **parts)

    @classmethod
    def from_record(cls, values: Mapping[str, Any]) -> Self:
        """A saved model's settings, for fitting again on whatever this machine has, and without logs."""
        # A plugin's solver may have been uninstalled since, and any solver fits the same model.
        settings = cls.from_dict({key: value for key, value in values.items() if key != "solver"})
        if not settings.trainer:
            return settings
        trainer = {key: value for key, value in settings.trainer.items() if key not in _NOT_KEPT}
        accelerator = "cpu" if settings.trainer.get("accelerator", "cpu") == "cpu" else "auto"
        return dataclasses.replace(settings, trainer=trainer | {"accelerator": accelerator})

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        """From the command line's keys. A component is given by its name or its configuration object.

        >>> Settings.from_options({"model": "mlp", "model.hidden": [50], "reg": "l2", "reg.also": "dropout"}).model
        MLPConfig(hidden=[50], activation='tanh', init='scaled')
        """
        tree: dict[str, Any] = {}
        for key in sorted(options, key=lambda key: key.count(".")):
            *parents, last = key.split(".")
            value, branch = options[key], tree
            for parent in parents:
                if branch.get(parent) is None:
                    branch[parent] = {}
                branch = branch[parent]
                if not isinstance(branch, dict):
                    raise FsregError(f"Unknown key {key}: {parent} has no keys of its own.")
            names_component = isinstance(value, str) and (key in DEFAULT_COMPONENTS or last == "also")
            branch[last] = {"name": value} if names_component else _plain(value)
        return cls.from_dict(tree)

    def to_dict(self) -> dict[str, Any]:
        values = super().to_dict()
        return values | {kind: {"name": AUTO} for kind in DEFAULT_COMPONENTS if values[kind] is None}


def _plain(value: Any) -> Any:
    """Python's own types in place of NumPy's, which parameter grids are full of."""
    if isinstance(value, Options):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _section(values: dict[str, Any], key: str) -> dict[str, Any]:
    section = values.pop(key, None) or {}
    if not isinstance(section, Mapping):
        raise FsregError(f"{key} takes keys of its own, as in {key}.KEY=VALUE, not the value {section!r}.")
    return dict(section)


def _component(kind: str, values: dict[str, Any]) -> Any:
    name = values.setdefault("name", DEFAULT_COMPONENTS[kind])
    if name != AUTO or DEFAULT_COMPONENTS[kind] != AUTO:
        return registry.create(kind, values)
    for option, value in values.items():
        if option != "name" and (option, value) != ("strength", AUTO):
            raise key_under_auto(kind, option)
    return None


def key_under_auto(kind: str, option: str) -> FsregError:
    owners = [
        name for name, config in registry.registered(kind).items() if option in config.__dataclass_fields__
    ]
    if not owners:
        return FsregError(
            f"Unknown key {kind}.{option}: no {kind} has it. `fsreg {kind}=NAME --cfg job` shows the keys."
        )
    return FsregError(f"{kind}.{option} cannot be set while {kind}=auto. Add {kind}={' or '.join(owners)}.")
