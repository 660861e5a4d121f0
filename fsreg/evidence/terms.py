"""From the forms of a prior to the terms of cov(W) = sum over k of theta_k C_k."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Matrix
from fsreg.priors.covariances import Diagonal, Directions
from fsreg.priors.diffusion import Diffusion
from fsreg.priors.names import UNLABELLED
from fsreg.priors.prior import Prior
from fsreg.priors.relevance import Column
from fsreg.priors.unlabelled import LeadingDirections

# A score gives variance to these shares of the features at each of its ends, and most to the outermost.
SCORE_TAILS = (0.5, 0.08)
# An effect gives variance, and a direction, to this share of its largest values.
EFFECT_TAIL = 0.08
# With more classes than this, a column's classes are treated as sets.
MOST_CLASSES = 12
# If this share of the features have no value, that may itself say something.
LEAST_GAPS = 0.05
# How much weight passes along a graph at each step, and the number of steps. Each step on sparse rows is costly.
DENSE_DIFFUSION, SPARSE_DIFFUSION = (2.0, 3), (1.0, 2)


@dataclass(frozen=True, eq=False)
class Smooth:
    """Linked features have similar weights."""

    diffusion: Diffusion

    @property
    def variances(self) -> np.ndarray:
        """Roughly. The exact diagonal would cost a product with the graph for each feature."""
        sizes = self.diffusion.sizes
        return self.diffusion.scale * (1 if sizes is None else sizes[:, 0] ** 2)

    def project(self, X: Matrix) -> np.ndarray:
        return self.diffusion.transposed_times(X.T).T

    def expand(self, U: np.ndarray) -> np.ndarray:
        return self.diffusion.times(U)


Covariance = Diagonal | Directions | Smooth


@dataclass(frozen=True)
class Term:
    covariance: Covariance
    #: The source's name, or None for a term that needs no side-information.
    source: str | None = None
    #: The column of a relevance table, or the block, that it comes from.
    column: str | None = None

    @property
    def is_from_unlabelled(self) -> bool:
        return self.source is None and isinstance(self.covariance, Directions)


@dataclass(frozen=True)
class SetTerms:
    """A diagonal term for each of many sets. They are too many to have a kernel each."""

    #: features x sets, with 1 where the feature is a member.
    members: sparse.csr_array
    names: tuple[str, ...]
    sources: tuple[str, ...]


def terms_of(prior: Prior, is_sparse: bool) -> list[Term]:
    """The terms without side-information come first: one for each block or a single one, then the unlabelled rows'."""
    blocks: Any = prior.other.get("blocks")
    masks = {None: ~prior.free}
    if blocks is not None:
        masks = {name: ~prior.free & (blocks.index == i) for i, name in enumerate(blocks.names)}
    terms = [Term(Diagonal(mask.astype(np.float32)), None, name) for name, mask in masks.items()]
    if isinstance(leading := prior.other.get(UNLABELLED), LeadingDirections):
        terms += [Term(covariance) for covariance in leading.terms()]
    for source, own in prior.by_source().items():
        terms += [
            Term(part, source, column)
            for covariance, column in _covariances(own, is_sparse)
            for part in _split(covariance, list(masks.values()))
        ]
    return terms


def set_terms_of(prior: Prior) -> SetTerms | None:
    found: list[tuple[Any, tuple[str, ...], str]] = []
    for source, own in prior.by_source().items():
        if own.sets is not None:
            names = own.set_names or tuple(f"set {i + 1}" for i in range(own.sets.shape[1]))
            found.append((own.sets != 0, names, source))
        for column in relevance_columns(own):
            if column.kind == "class" and len(column.levels) > MOST_CLASSES:
                known = np.flatnonzero(~np.isnan(column.values))
                cells = np.ones(len(known), bool), (known, column.values[known].astype(int))
                members = sparse.csr_array(cells, (len(column.values), len(column.levels)))
                found.append((members, tuple(f"{column.name}={level}" for level in column.levels), source))
    if not found:
        return None
    return SetTerms(
        sparse.csr_array(sparse.hstack([members for members, _, _ in found]), dtype=np.float32),
        tuple(name for _, names, _ in found for name in names),
        tuple(source for _, names, source in found for _ in names),
    )


def gives_terms(prior: Prior) -> bool:
    """Whether there is side-information that `reg=evidence` can use."""
    is_built_in = prior.knows & {"graph", "vectors", "sets", "relevance"}
    return bool(is_built_in) or any(form.covariances() for form in prior.other.values())


def relevance_columns(prior: Prior) -> tuple[Column, ...]:
    return getattr(prior.other.get("relevance"), "columns", ())


def _covariances(prior: Prior, is_sparse: bool) -> Iterator[tuple[Covariance, str | None]]:
    if prior.graph is not None:
        alpha, steps = SPARSE_DIFFUSION if is_sparse else DENSE_DIFFUSION
        yield Smooth(Diffusion.over(prior, alpha, steps, with_vectors=False, rarity=1.0)), None
    if prior.vectors is not None:
        yield (
            Directions(prior.vectors if prior.rarity is None else prior.vectors * prior.rarity[:, None]),
            None,
        )
    for column in relevance_columns(prior):
        yield from ((covariance, column.name) for covariance in _of_column(column))
    for form in prior.other.values():
        yield from ((covariance, None) for covariance in form.covariances())


def _of_column(column: Column) -> Iterator[Covariance]:
    values = column.values
    gaps = np.isnan(values)
    if gaps.all():
        return
    if gaps.mean() >= LEAST_GAPS:
        yield Diagonal(1.0 * ~gaps)
    if column.kind == "class":
        levels = range(len(column.levels)) if 1 < len(column.levels) <= MOST_CLASSES else ()
        yield from (Diagonal(1.0 * (values == level)) for level in levels)
    elif column.kind == "score":
        # Both ends get the same terms, so any monotone function of the score gives the same model.
        for from_end in (places(values), places(-values)):
            yield from (Diagonal(_ramp(from_end, tail)) for tail in SCORE_TAILS)
    else:
        top, effects = _ramp(places(-np.abs(values)), EFFECT_TAIL), np.nan_to_num(values, posinf=0, neginf=0)
        effects = effects / (np.abs(effects).max() or 1.0)
        yield Diagonal(top)
        # The cube leaves out the small effects, which are mostly noise. The ranks are safe from outliers.
        yield from (Directions(each[:, None]) for each in (effects, effects**3, np.sign(effects) * top))


def places(values: np.ndarray) -> np.ndarray:
    """Each value's rank among the known ones, between 0 and 1. Ties share their mean rank, and gaps get 1.

    >>> places(np.array([5.0, np.nan, 1.0, 5.0, 7.0]))
    array([0.5  , 1.   , 0.125, 0.5  , 0.875])
    """
    known = np.sort(values[~np.isnan(values)])
    return (np.searchsorted(known, values, "left") + np.searchsorted(known, values, "right")) / (
        2 * len(known)
    )


def _ramp(from_end: np.ndarray, tail: float) -> np.ndarray:
    return np.maximum(1 - from_end / tail, 0)


def _split(covariance: Covariance, masks: list[np.ndarray]) -> list[Covariance]:
    """A part for each block, since what is known of a gene may hold for one assay only. Covariates are in none."""
    if isinstance(covariance, Smooth) or masks[0].all():
        return [covariance]
    if isinstance(covariance, Diagonal):
        return [Diagonal(covariance.variances * mask) for mask in masks]
    return [Directions(covariance.vectors * mask[:, None]) for mask in masks]
