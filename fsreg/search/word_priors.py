"""The graph and embeddings of a large vocabulary, shared by all the folds whose known words are the same."""

import dataclasses
from collections.abc import Callable

import numpy as np
from scipy import sparse

from fsreg.priors.prior import Prior
from fsreg.priors.similarities.graph import CACHE_FROM
from fsreg.side.info import SideInfo


def is_shareable(info: SideInfo) -> bool:
    """Whether it has only a vector for each of many named words."""
    return info.forms == {"vectors"} and bool(info.names) and info.known.sum() >= CACHE_FROM


def shared_prior(
    info: SideInfo, free: np.ndarray, build: Callable[[SideInfo], Prior], kept: dict[tuple[str, ...], Prior]
) -> Prior:
    """Build the prior on the known words alone, in alphabetical order, and put it in the vocabulary's order.

    Each fold has its own vocabulary, but a widened one mostly holds the same known words. `kept` has the last prior.
    """
    assert info.vectors is not None
    order = np.array(sorted(np.flatnonzero(info.known).tolist(), key=info.names.__getitem__))
    words = tuple(info.names[i] for i in order)
    if words not in kept:
        kept.clear()
        known = np.ones(len(order), bool)
        kept[words] = build(dataclasses.replace(info, known=known, vectors=info.vectors[order], names=words))
    prior = kept[words]
    place = sparse.csr_array(
        (np.ones(len(order), np.float32), (order, np.arange(len(order)))), (len(free), len(order))
    )
    graph = None if prior.graph is None else sparse.csr_array(place @ prior.graph @ place.T)
    return Prior(free, graph, None if prior.vectors is None else place @ prior.vectors)
