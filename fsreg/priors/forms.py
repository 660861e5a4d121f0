"""The forms that knowledge about the features can take."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from fsreg.priors.covariances import Diagonal, Directions
from fsreg.priors.laplacian import with_unit_degree
from fsreg.store import digest


@dataclass(frozen=True, eq=False)
class Form:
    """One kind of knowledge about the features. A source passes it on under a name, in `SideInfo.other`.

    The methods suit an array or a sparse matrix with a row for each feature, where zeros mean that nothing is
    known. A subclass overrides those that do not suit its data.

    Parameters
    ----------
    values : ndarray or sparse array of shape (features,) or (features, columns)

    Examples
    --------
    >>> signs = Form(np.array([1.0, 0.0, -1.0]))
    >>> signs.described(), signs.permuted(np.array([2, 1, 0])).values
    (array([ True, False,  True]), array([-1.,  0.,  1.]))
    """

    values: Any

    def described(self) -> np.ndarray:
        """True for the features that it knows something about. The shuffled control permutes those."""
        return np.asarray(abs(self.values.reshape(self.values.shape[0], -1)).sum(axis=1)) > 0

    def permuted(self, order: np.ndarray) -> Self:
        """A copy in which feature i has what feature `order[i]` had."""
        return dataclasses.replace(self, values=self.values[order])

    def restricted(self, keep: np.ndarray) -> Self:
        """A copy that knows only about the features where `keep` is true."""
        return dataclasses.replace(self, values=_selector(keep) @ self.values)

    @classmethod
    def mixed(cls, forms: Sequence[Self], shares: Sequence[float]) -> Self:
        """The forms of several sources as one. The shares of all the sources, with this form or not, add up to 1."""
        values = sum(form.values * share for form, share in zip(forms, shares, strict=True))
        return dataclasses.replace(forms[0], values=values / sum(shares))

    def covariances(self) -> list[Diagonal | Directions]:
        """The terms that it adds to the prior of `reg=evidence`, which learns a weight for each."""
        return []

    def digest(self) -> str:
        """A hash of its content, by which cached fits and graphs are found."""
        return digest(self)


class Graph(Form):
    """A sparse, symmetric d x d similarity."""

    def permuted(self, order: np.ndarray) -> Self:
        return type(self)(self.values[order][:, order])

    def restricted(self, keep: np.ndarray) -> Self:
        return type(self)(_selector(keep) @ self.values @ _selector(keep))

    @classmethod
    def mixed(cls, forms: Sequence[Self], shares: Sequence[float]) -> Self:
        """The graphs are scaled to the same mean degree, and added."""
        graphs = [with_unit_degree(form.values) * share for form, share in zip(forms, shares, strict=True)]
        return cls(functools.reduce(sparse.csr_array.__add__, graphs))


class Vectors(Form):
    """Embeddings, centred, with rows of unit length or, for unknown features, of zeros."""

    @classmethod
    def mixed(cls, forms: Sequence[Self], shares: Sequence[float]) -> Self:
        return cls(np.hstack([form.values * share**0.5 for form, share in zip(forms, shares, strict=True)]))


@dataclass(frozen=True, eq=False)
class Sets(Form):
    """A sparse d x sets matrix, with 1 where the feature is a member."""

    names: tuple[str, ...] = ()

    @classmethod
    def mixed(cls, forms: Sequence[Self], shares: Sequence[float]) -> Self:
        names = tuple(name for form in forms for name in form.names)
        return cls(sparse.hstack([form.values for form in forms], format="csr"), names)


class Variances(Form):
    """How large each feature's weight is expected to be, as a variance relative to 1. One stands for unknown."""

    def described(self) -> np.ndarray:
        return self.values != 1

    def covariances(self) -> list[Diagonal | Directions]:
        return [Diagonal(self.values)]

    def restricted(self, keep: np.ndarray) -> Self:
        return type(self)(np.where(keep, self.values, 1).astype(self.values.dtype))


class Rarity(Form):
    """How rare each word is in the language at large, with a mean near 1."""

    def described(self) -> np.ndarray:
        # Every word has a rarity, so it moves with whatever else is known of the word.
        return np.zeros(len(self.values), dtype=bool)

    @classmethod
    def mixed(cls, forms: Sequence[Self], shares: Sequence[float]) -> Self:
        return forms[0]


def _selector(keep: np.ndarray) -> sparse.csr_array:
    return sparse.diags_array(keep, dtype=np.float32, format="csr")
