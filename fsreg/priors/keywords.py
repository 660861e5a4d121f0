"""The words that the user gave for each class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fsreg.priors.covariances import Diagonal, Directions
from fsreg.priors.forms import Form


@dataclass(frozen=True, eq=False)
class Keywords(Form):
    """`values` has a row for each feature and a column for each of `labels`, with 1 for that class's words."""

    labels: tuple[str, ...]
    #: What the user wrote for each class.
    texts: tuple[str, ...]

    def covariances(self) -> list[Diagonal | Directions]:
        return [Diagonal(self.values.max(axis=1)), Directions(self.values)]

    @classmethod
    def mixed(cls, forms: Sequence[Self], shares: Sequence[float]) -> Self:
        labels, texts = (
            tuple(its for form in forms for its in getattr(form, key)) for key in ("labels", "texts")
        )
        return cls(np.hstack([form.values for form in forms]), labels, texts)
