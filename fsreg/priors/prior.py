"""All that is known about the features, as a set of named forms."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from fsreg.priors.forms import Form, Graph, Rarity, Sets, Vectors
from fsreg.priors.names import FROM_THE_DATA
from fsreg.store import digest

T = TypeVar("T")
# The forms that are also attributes of a prior.
_ATTRIBUTES: dict[str, type[Form]] = {"graph": Graph, "vectors": Vectors, "sets": Sets, "rarity": Rarity}


@dataclass(frozen=True, eq=False)
class Prior:
    """What a model or a regulariser is told about the d features.

    Parameters
    ----------
    free : ndarray of bool, shape (d,)
        True for covariates, which no regulariser touches.
    graph : sparse array of shape (d, d), optional
    vectors : ndarray of shape (d, dimensions), optional
        Centred, with rows of unit length or, for unknown features, of zeros.
    sets : sparse array of shape (d, sets), optional
    set_names : tuple of str
    rarity : ndarray of shape (d,), optional
        How rare each word is in the language at large.
    other : mapping of str to Form
        Any other forms, such as `variances` or a plugin's own.
    sources : mapping of str to Prior
        What each source contributed, by its name, where that is known.

    Examples
    --------
    >>> prior = Prior(np.zeros(2, bool), vectors=np.eye(2), other={"signs": Form(np.array([1, -1]))})
    >>> sorted(prior.knows), prior.forms["signs"].values
    (['signs', 'vectors'], array([ 1, -1]))
    """

    free: np.ndarray
    graph: sparse.csr_array | None = None
    vectors: np.ndarray | None = None
    sets: sparse.csr_array | None = None
    set_names: tuple[str, ...] = ()
    rarity: np.ndarray | None = None
    other: Mapping[str, Form] = field(default_factory=dict)
    sources: Mapping[str, "Prior"] = field(default_factory=dict, kw_only=True)
    _derived: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, free: np.ndarray, forms: Mapping[str, Form]) -> "Prior":
        """The inverse of `forms`."""
        attributes = {name: form.values for name, form in forms.items() if name in _ATTRIBUTES}
        other = {name: form for name, form in forms.items() if name not in _ATTRIBUTES}
        return cls(free, **attributes, set_names=getattr(forms.get("sets"), "names", ()), other=other)

    @property
    def forms(self) -> dict[str, Form]:
        """Everything that is known, by name."""
        forms = {name: kind(getattr(self, name)) for name, kind in _ATTRIBUTES.items()}
        forms["sets"] = Sets(self.sets, self.set_names)
        return {name: form for name, form in forms.items() if form.values is not None} | dict(self.other)

    @property
    def knows(self) -> frozenset[str]:
        return frozenset(self.forms)

    def by_source(self) -> Mapping[str, "Prior"]:
        """`sources`, or else all the side-information as one source."""
        return self.sources or ({"side": self} if self.knows - FROM_THE_DATA else {})

    def derive(self, key: Hashable, make: Callable[[], T]) -> T:
        """`make()`, computed once for all the candidates and folds that share this prior."""
        if key not in self._derived:
            self._derived[key] = make()
        return self._derived[key]

    def shuffled(self, rng: np.random.Generator) -> "Prior":
        """The same knowledge attached to the wrong features. Features that it did not describe stay unknown."""
        forms, order = self.forms, np.arange(len(self.free))
        described = np.any([np.zeros_like(self.free), *(form.described() for form in forms.values())], axis=0)
        order[described] = rng.permutation(order[described])
        return self._permuted(order, {})

    def _permuted(self, order: np.ndarray, done: dict[int, Form]) -> "Prior":
        """`done` holds the permuted forms by the identity of their values, which a source shares with the whole."""
        for form in self.forms.values():
            if id(form.values) not in done:
                done[id(form.values)] = form.permuted(order)
        whole = Prior.of(self.free, {name: done[id(form.values)] for name, form in self.forms.items()})
        return replace(
            whole, sources={name: own._permuted(order, done) for name, own in self.sources.items()}
        )

    def digest(self) -> str:
        return digest(self.free, {name: form.digest() for name, form in sorted(self.forms.items())})


def mixture(priors: Sequence[Prior], weights: Sequence[float]) -> Prior:
    """The priors of several sources as one."""
    used = [
        (prior, weight / sum(weights)) for prior, weight in zip(priors, weights, strict=True) if weight > 0
    ]
    if len(used) == 1:
        return used[0][0]
    mixed = {}
    for name in dict.fromkeys(name for prior, _ in used for name in prior.forms):
        forms, shares = zip(
            *((prior.forms[name], share) for prior, share in used if name in prior.knows), strict=True
        )
        mixed[name] = forms[0].mixed(forms, shares)
    return Prior.of(priors[0].free, mixed)
