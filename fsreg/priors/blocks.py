"""The form that says which block, such as an assay, each feature belongs to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fsreg.priors.forms import Form


@dataclass(frozen=True, eq=False)
class Blocks(Form):
    """Blocks belong to the data. So every prior has them, and the shuffled control leaves them as they are.

    Parameters
    ----------
    values : int ndarray of shape (features,)
        The position of each feature's block in `names`, or -1 for a covariate. It is also called `index`.
    names : tuple of str

    Examples
    --------
    >>> blocks = Blocks.of({"rna": np.array([1, 2]), "cnv": np.array([3])}, 4)
    >>> blocks.index, blocks.names
    (array([-1,  0,  0,  1]), ('rna', 'cnv'))
    """

    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, positions: Mapping[str, np.ndarray], n_features: int) -> Self:
        """Build the form from the positions of each block's features."""
        index = np.full(n_features, -1)
        for i, at in enumerate(positions.values()):
            index[at] = i
        return cls(index, tuple(positions))

    @property
    def index(self) -> np.ndarray:
        return self.values

    def described(self) -> np.ndarray:
        return np.zeros(len(self.index), dtype=bool)

    def permuted(self, order: np.ndarray) -> Self:
        return self

    def restricted(self, keep: np.ndarray) -> Self:
        return type(self)(np.where(keep, self.index, -1), self.names)

    @classmethod
    def mixed(cls, forms: Sequence[Self], shares: Sequence[float]) -> Self:
        return forms[0]
