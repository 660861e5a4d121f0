"""The groups of a group lasso, in the latent form of Jacob, Obozinski and Vert (2009).

Each group has its own copy of its members' weights, and a feature's weight is the sum of its copies. So
one group can be switched off without silencing the features that it shares with another.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fsreg.priors.prior import Prior


@dataclass(frozen=True)
class Groups:
    #: The feature of each copy, group after group.
    features: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, prior: Prior, over_sets: bool) -> "Groups":
        """The prior's sets, if asked for, then each other feature on its own. Covariates are in no group."""
        sets = sparse.csc_array(prior.sets if over_sets else (len(prior.free), 0))
        alone = np.setdiff1d(np.flatnonzero(~prior.free), sets.indices)
        sizes = np.diff(sets.indptr)
        return cls(
            np.concatenate([sets.indices, alone]), np.concatenate([sizes[sizes > 0], np.ones_like(alone)])
        )

    @property
    def weights(self) -> np.ndarray:
        """The root of each size, without which large groups would always enter first."""
        return np.sqrt(self.sizes)

    @property
    def group_of_each_copy(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each group, the sum of its features' values."""
        return np.bincount(self.group_of_each_copy, values[self.features], len(self.sizes))

    def pull(self, gradient: np.ndarray) -> np.ndarray:
        """For each group, the penalty below which this gradient (features, units) moves it away from zero."""
        return np.sqrt(self.sums(np.einsum("ij,ij->i", gradient, gradient))) / self.weights
