"""All that is known about the features, in the forms that regularisers use."""

import functools
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from fsreg.priors.laplacian import with_unit_degree

T = TypeVar("T")
FORMS = ("graph", "vectors", "sets", "rarity")


@dataclass(frozen=True, eq=False)
class Prior:
    #: True for covariates, which no regulariser touches. Its length is the number of features.
    free: np.ndarray
    graph: sparse.csr_array | None = None
    #: Embeddings, centred, with rows of unit length or, for unknown features, of zeros.
    vectors: np.ndarray | None = None
    sets: sparse.csr_array | None = None
    set_names: tuple[str, ...] = ()
    #: For words, how rare each is in the language at large, with a mean near 1.
    rarity: np.ndarray | None = None
    _derived: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @property
    def knows(self) -> frozenset[str]:
        return frozenset(form for form in FORMS if getattr(self, form) is not None)

    def derive(self, key: Hashable, make: Callable[[], T]) -> T:
        """`make()`, computed once for all the candidates and folds that share this prior."""
        if key not in self._derived:
            self._derived[key] = make()
        return self._derived[key]

    def shuffled(self, rng: np.random.Generator) -> "Prior":
        """The same knowledge under permuted feature names. Features that it did not describe stay so."""
        described = np.zeros(len(self.free), dtype=bool)
        for form in self.knows - {"rarity"}:
            described |= np.asarray(abs(getattr(self, form)).sum(axis=1)) > 0
        order = np.arange(len(described))
        order[described] = rng.permutation(order[described])
        return Prior(
            self.free,
            None if self.graph is None else self.graph[order][:, order],
            None if self.vectors is None else self.vectors[order],
            None if self.sets is None else self.sets[order],
            self.set_names,
            None if self.rarity is None else self.rarity[order],
        )


def unit_rows(vectors: np.ndarray, known: np.ndarray, centre: bool = True) -> np.ndarray:
    """Vectors centred over the known features and scaled to length 1; the others are zero."""
    centred = np.where(known[:, None], vectors - centre * vectors[known].mean(axis=0), 0).astype(np.float32)
    length = np.linalg.norm(centred, axis=1, keepdims=True)
    return centred / np.where(length > 0, length, 1)


def whitened(vectors: np.ndarray) -> np.ndarray:
    """Rows of unit length whose directions have about equal variance. Rows of zeros stay so.

    A few directions, such as frequency, dominate word vectors, and would take up most of a prior.
    """
    variances, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    rotated = vectors @ (axes / np.sqrt(variances.clip(0) + 0.01 * variances.mean() + 1e-30)).astype(
        np.float32
    )
    return unit_rows(rotated, np.linalg.norm(vectors, axis=1) > 0, centre=False)


def mixture(priors: Sequence[Prior], weights: Sequence[float]) -> Prior:
    """Several sources as one: graphs of equal mean degree are added, and vectors and sets stand side by side."""
    used = [
        (prior, weight / sum(weights)) for prior, weight in zip(priors, weights, strict=True) if weight > 0
    ]
    if len(used) == 1:
        return used[0][0]
    graphs = [with_unit_degree(prior.graph) * share for prior, share in used if prior.graph is not None]
    vectors = [prior.vectors * share**0.5 for prior, share in used if prior.vectors is not None]
    sets = [prior.sets for prior, _ in used if prior.sets is not None]
    return Prior(
        priors[0].free,
        functools.reduce(sparse.csr_array.__add__, graphs) if graphs else None,
        np.hstack(vectors) if vectors else None,
        sparse.hstack(sets, format="csr") if sets else None,
        tuple(name for prior, _ in used for name in prior.set_names),
        next((prior.rarity for prior, _ in used if prior.rarity is not None), None),
    )
