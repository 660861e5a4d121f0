"""What one source knows about the features of one data set."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Matrix


@dataclass(frozen=True)
class SideInfo:
    """Every array has one row for each feature, in the data's order. A source fills in what it has."""

    #: True for the features that the source describes. The others have empty rows below.
    known: np.ndarray
    #: d x c, float32.
    vectors: np.ndarray | None = None
    #: How `vectors` are compared: embeddings by angle, positions by distance.
    metric: Literal["cosine", "euclidean"] = "cosine"
    #: d x d, symmetric, non-negative, with an empty diagonal. A given graph is used as it is.
    graph: sparse.csr_array | None = None
    #: d x number of sets, 1 where the feature is a member.
    sets: sparse.csr_array | None = None
    set_names: tuple[str, ...] = ()
    #: Whether the mean vector is taken off before cosines, as embeddings need.
    centre: bool = True
    #: The features' names. They settle ties among features described alike, so that order does not.
    names: tuple[str, ...] = ()
    #: The source's name, for messages.
    source: str = ""
    #: Knowledge of any other type, such as `{"tree": ...}`, for a similarity that names the key in its `needs`.
    other: Mapping[str, Any] = field(default_factory=dict)

    @property
    def forms(self) -> frozenset[str]:
        """What a similarity could work from."""
        return frozenset(
            [*self.other, *(form for form in ("vectors", "sets") if getattr(self, form) is not None)]
        )


class Source:
    """A source of side-information. It reads its file at most once for the same names."""

    #: Set to False before the first call, and the source writes no files.
    use_cache = True

    def describe(self, names: tuple[str, ...], X: Matrix) -> SideInfo:
        """What is known about the named features. `X` holds their values in the training rows."""
        raise NotImplementedError

    def words(self, limit: int) -> list[str]:
        """At most `limit` words that the source knows, commonest first, to widen a text vocabulary."""
        return []
