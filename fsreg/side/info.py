"""What one source knows about the features of one data set."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Dataset, Matrix


@dataclass(frozen=True)
class SideInfo:
    """What one source knows about d features, in the data's order. A source fills in what it has.

    Parameters
    ----------
    known : ndarray of bool, shape (d,)
        True for the features that the source describes. The others have empty rows below.
    vectors : ndarray of float32, shape (d, dimensions), optional
    metric : {"cosine", "euclidean"}
        How `vectors` are compared: embeddings by angle, positions by distance.
    graph : sparse array of shape (d, d), optional
        Symmetric and non-negative, with an empty diagonal. It is used as it is.
    sets : sparse array of shape (d, sets), optional
        1 where the feature is a member.
    set_names : tuple of str
    centre : bool
        Whether the mean vector is subtracted before cosines are taken, as embeddings need.
    names : tuple of str
        The features' names. They settle ties between features that are described alike.
    source : str
        The source's name, for messages.
    other : mapping
        Any other knowledge, by name. A `Form` becomes part of the prior. Any other value is for a similarity
        that lists the name in its `needs`.

    Examples
    --------
    >>> SideInfo(np.array([True, False]), vectors=np.array([[1.0], [0.0]], np.float32)).forms
    frozenset({'vectors'})
    """

    known: np.ndarray
    vectors: np.ndarray | None = None
    metric: Literal["cosine", "euclidean"] = "cosine"
    graph: sparse.csr_array | None = None
    sets: sparse.csr_array | None = None
    set_names: tuple[str, ...] = ()
    centre: bool = True
    names: tuple[str, ...] = ()
    source: str = ""
    other: Mapping[str, Any] = field(default_factory=dict)

    @property
    def forms(self) -> frozenset[str]:
        """What a similarity could work from."""
        return frozenset(
            [*self.other, *(form for form in ("vectors", "sets") if getattr(self, form) is not None)]
        )


class Source:
    """A source of side-information. A subclass defines `describe`, and may offer `words`.

    Parameters
    ----------
    config : SideConfig
        The source's options, kept as `self.config`.
    own : ndarray or sparse array, optional
        The data set's own side-information, if it has any.

    Examples
    --------
    >>> class NameLength(Source):
    ...     def describe(self, names, X):
    ...         lengths = np.array([[len(name)] for name in names], np.float32)
    ...         return SideInfo(np.ones(len(names), bool), lengths, metric="euclidean")
    >>> NameLength().describe(("a", "abc"), np.zeros((1, 2))).vectors.ravel().tolist()
    [1.0, 3.0]
    """

    #: Set to False before the first call, and the source writes no files.
    use_cache = True

    def __init__(self, config: Any = None, own: Matrix | None = None) -> None:
        self.config = config

    def attach(self, data: Dataset) -> None:
        """Take note of the data's layout, such as its blocks. It is called once, before `describe`.

        `data` includes the test rows, so nothing in its values or labels may shape what `describe` returns.
        """

    def describe(self, names: tuple[str, ...], X: Matrix) -> SideInfo:
        """What is known about the named features. `X` holds their values in the training rows."""
        raise NotImplementedError

    def words(self, limit: int) -> list[str]:
        """At most `limit` words that the source knows, commonest first, to widen a text vocabulary."""
        return []
