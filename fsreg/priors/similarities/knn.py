"""Graphs that link each feature to its nearest neighbours: by angle, by distance or by shared sets."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from fsreg.priors.similarities.approximate import approximate
from fsreg.priors.similarities.configs import KnnConfig, NeighboursConfig
from fsreg.priors.similarities.duplicates import Duplicates
from fsreg.priors.similarities.search import TIE, TIE_CAP, Pairs, exact
from fsreg.side.info import SideInfo

# Distances from a position are divided by the distance to this neighbour. In a grid, that is one pixel.
UNIT_NEIGHBOUR = 4
# From this many embeddings on, as in a vocabulary, take more neighbours and weight the nearest ones more.
MANY_VECTORS = 10_000


def knn(config: KnnConfig, info: SideInfo) -> sparse.csr_array:
    """Build the nearest-neighbour graph. For a source with both vectors and sets, average the two graphs."""
    graphs = []
    if info.vectors is not None:
        graphs.append(_vector_graph(config, info, info.vectors))
    if info.sets is not None:
        graphs.append(_set_graph(config, info, lambda both, a, b: both / np.sqrt(a * b)))
        graphs[-1].data **= config.exponent()
    return graphs[0] if len(graphs) == 1 else (graphs[0] + graphs[1]) / 2


def jaccard(config: NeighboursConfig, info: SideInfo) -> sparse.csr_array:
    return _set_graph(config, info, lambda both, a, b: both / (a + b - both))


def _floor(config: NeighboursConfig) -> float:
    """Return the least score to keep. Rounding must not drop a pair at the threshold or link orthogonal ones."""
    return max(config.threshold - TIE, TIE)


def _vector_graph(config: KnnConfig, info: SideInfo, vectors: np.ndarray) -> sparse.csr_array:
    features = np.flatnonzero(info.known)
    # Adding zero turns -0.0 into 0.0.
    groups = Duplicates(features, (vectors[i] + 0 for i in features), info.names)
    distinct = vectors[groups.firsts].astype(np.float32, copy=False)
    are_many = info.metric == "cosine" and len(distinct) >= MANY_VECTORS
    k, power = (
        (config.neighbours(20), config.exponent(3)) if are_many else (config.neighbours(), config.exponent())
    )
    if info.metric == "euclidean":
        pairs = _by_distance(distinct, k)
    else:
        if info.centre:
            distinct -= distinct.mean(axis=0, dtype=np.float64).astype(np.float32)
        pairs = _by_angle(distinct, k, config)
    graph = groups.graph(pairs.take(pairs.scores >= _floor(config)), k, len(vectors))
    graph.data **= power
    return graph


def _by_angle(vectors: np.ndarray, k: int, config: KnnConfig) -> Pairs:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    vectors /= np.where(lengths > 0, lengths, 1).astype(np.float32)[:, None]
    if len(vectors) > config.exact_up_to and (pairs := approximate(vectors, k)) is not None:
        return pairs
    return exact(lambda a, b: vectors[a] @ vectors[b].T, len(vectors), k, _floor(config))


def _by_distance(positions: np.ndarray, k: int) -> Pairs:
    """Score neighbours by a Gaussian of their distance, scaled for each position as UNIT_NEIGHBOUR says."""
    from sklearn.neighbors import NearestNeighbors

    n = len(positions)
    if n < 2:
        return Pairs(np.empty(0, int), np.empty(0, int), np.empty(0, np.float32))
    count = min(max(TIE_CAP * k, UNIT_NEIGHBOUR), n - 1)
    centred = positions - positions.mean(axis=0, dtype=np.float64)
    distances, nearest = NearestNeighbors(n_neighbors=count).fit(centred).kneighbors()
    units = np.maximum(distances[:, [min(UNIT_NEIGHBOUR, count) - 1]], np.finfo(np.float32).tiny)
    scores = np.exp(-0.5 * (distances / units) ** 2).astype(np.float32)
    return Pairs(np.repeat(np.arange(n), count), nearest.ravel(), scores.ravel())


def _set_graph(
    config: NeighboursConfig, info: SideInfo, score: Callable[..., np.ndarray]
) -> sparse.csr_array:
    """Link features by their sets. `score` takes how many sets two features share, and how many each is in."""
    sets = sparse.csr_array(info.sets != 0, dtype=np.float32).sorted_indices()
    d = sets.shape[0]
    features = np.flatnonzero(info.known & (np.diff(sets.indptr) > 0))
    if not len(features):
        return sparse.csr_array((d, d), dtype=np.float32)
    memberships = sets.indices.astype(np.int64)
    groups = Duplicates(
        features, (memberships[sets.indptr[i] : sets.indptr[i + 1]] for i in features), info.names
    )
    distinct = sets[groups.firsts]
    counts = np.diff(distinct.indptr).astype(np.float32)

    def tile(a: slice, b: slice) -> np.ndarray:
        return score((distinct[a] @ distinct[b].T).toarray(), counts[a, None], counts[b])

    return groups.graph(exact(tile, len(counts), config.neighbours(), _floor(config)), config.neighbours(), d)
