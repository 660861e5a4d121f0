"""The options of `compare`."""

from dataclasses import dataclass, field
from typing import Any

from fsreg.registry import AUTO, Options


@dataclass
class CompareOptions(Options):
    key = "compare"

    #: Priors with permuted feature names. Two are the fewest that show how much they vary.
    shuffles: int = 3
    #: `auto` runs those that fit the task; otherwise one name or a list, which may be empty.
    baselines: Any = AUTO
    #: Baselines to leave out: one name or a list.
    skip: Any = None
    #: More baselines, as `{NAME: {class: sklearn.neighbors.KNeighborsClassifier, n_neighbors: [1, 5]}}`.
    estimators: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.require("shuffles", 2 <= self.shuffles <= 1000, "between 2 and 1000")
