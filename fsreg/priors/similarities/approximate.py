"""Approximate neighbours, for more vectors than an exact search gets through in seconds."""

import logging

import numpy as np
from threadpoolctl import threadpool_limits

from fsreg.priors.similarities.search import TILE, Pairs

log = logging.getLogger(__name__)

# Each vector meets about CELL * PROBES others, however many there are, so the cost grows in proportion.
CELL = 200
PROBES = 16


def approximate(vectors: np.ndarray, k: int) -> Pairs | None:
    """About the k nearest neighbours of each unit vector, or None where faiss is not installed.

    An inverted file from faiss's parts. Its own index scans a cell once for each query; here the
    queries are known beforehand, so one matrix product serves all that probe a cell.
    """
    n, c = vectors.shape
    try:
        import faiss
    except ImportError:
        log.info("Comparing all pairs of %s vectors. `pip install 'fsreg[ann]'` is quicker.", f"{n:,}")
        return None
    count = max(n // CELL, 1)
    probes = min(PROBES, count)
    # Below its least number of points to a centroid, faiss prints a warning.
    cells = faiss.Kmeans(
        c, count, niter=6, spherical=True, seed=0, min_points_per_centroid=1, max_points_per_centroid=64
    )
    cells.train(vectors)
    nearest_cells = cells.index.search(vectors, probes)[1]
    by_cell = np.argsort(nearest_cells, axis=None, kind="stable")
    bounds = np.cumsum(np.bincount(nearest_cells.ravel(), minlength=count))[:-1]

    best = faiss.ResultHeap(n, k + 1, keep_max=True)
    # Between their turns, faiss's idle threads would spin against those of NumPy's BLAS.
    with threadpool_limits(1, "openmp"):
        for cell, queries in enumerate(np.split(by_cell // probes, bounds)):
            members = queries[nearest_cells[queries, 0] == cell]
            inside = vectors[members].T
            for start in range(0, len(queries) if len(members) else 0, TILE):
                some = queries[start : start + TILE]
                best.add_result_subset(some, vectors[some] @ inside, members)
    best.finalize()
    pairs = Pairs(np.repeat(np.arange(n), k + 1), best.I.ravel(), best.D.ravel())
    return pairs.take((pairs.columns >= 0) & (pairs.columns != pairs.rows))
