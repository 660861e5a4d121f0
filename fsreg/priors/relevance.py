"""The form of knowledge that says which features matter, and in which direction."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from fsreg.priors.forms import Form


@dataclass(frozen=True, eq=False)
class Column:
    """One thing that is known about the features.

    Parameters
    ----------
    name : str
    kind : {"score", "class", "effect"}
        Only the order of a score counts, and its direction is learned. An effect is signed: it is positive where
        the feature rises with the second class, the target or the hazard.
    values : ndarray of shape (features,)
        NaN where nothing is known. For a class, the position of its name in `levels`.
    levels : tuple of str
        The names of the classes.
    """

    name: str
    kind: Literal["score", "class", "effect"]
    values: np.ndarray
    levels: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Relevance(Form):
    """Scores, classes and signed effects, as `side=relevance` and `side=study` give them.

    Parameters
    ----------
    values : tuple of Column
        At least one. They are also called `columns`.

    Examples
    --------
    >>> form = Relevance((Column("p", "score", np.array([0.01, np.nan, 0.5])),))
    >>> form.described(), form.permuted(np.array([2, 1, 0])).columns[0].values
    (array([ True, False,  True]), array([0.5 ,  nan, 0.01]))
    """

    values: tuple[Column, ...]

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.values

    def described(self) -> np.ndarray:
        return np.any([~np.isnan(column.values) for column in self.columns], axis=0)

    def permuted(self, order: np.ndarray) -> Self:
        return self._with([column.values[order] for column in self.columns])

    def restricted(self, keep: np.ndarray) -> Self:
        return self._with([np.where(keep, column.values, np.nan) for column in self.columns])

    def _with(self, values: list[np.ndarray]) -> Self:
        pairs = zip(self.columns, values, strict=True)
        return type(self)(tuple(dataclasses.replace(column, values=new) for column, new in pairs))

    @classmethod
    def mixed(cls, forms: Sequence[Self], shares: Sequence[float]) -> Self:
        """All the columns side by side, since their weights are learned. A repeated name gets a number."""
        columns = [column for form in forms for column in form.columns]
        names = [column.name for column in columns]
        return cls(
            tuple(
                dataclasses.replace(column, name=f"{column.name} ({names[: i + 1].count(column.name)})")
                if names.count(column.name) > 1
                else column
                for i, column in enumerate(columns)
            )
        )
