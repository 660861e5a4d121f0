"""The options of `compare`, and the names of the arms that it always runs."""

from dataclasses import dataclass, field
from typing import Any

from fsreg.registry import AUTO, Options

REAL, SHUFFLED, NONE = "real_prior", "shuffled_prior", "no_prior"
TITLES = {REAL: "real prior", SHUFFLED: "shuffled priors", NONE: "no prior"}
#: The arm that leaves one of several sources out.
WITHOUT = "without side={}"
#: The arm that has the side-information, and no unlabelled rows.
LABELLED_ONLY = "labelled rows only"


@dataclass
class CompareOptions(Options):
    key = "compare"

    #: Priors with permuted feature names, all run on every split. `auto` takes three on a single split,
    #: and otherwise a new one on each.
    shuffles: int | str = AUTO
    #: `auto` runs those that fit the task; otherwise one name or a list, which may be empty.
    baselines: Any = AUTO
    #: Baselines to leave out: one name or a list.
    skip: Any = None
    #: More baselines, as `{NAME: {class: sklearn.neighbors.KNeighborsClassifier, n_neighbors: [1, 5]}}`.
    estimators: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Two are the fewest that show how much they vary.
        is_count = isinstance(self.shuffles, int) and 2 <= self.shuffles <= 1000
        self.require("shuffles", is_count or self.shuffles == AUTO, "auto or a whole number from 2 to 1000")
