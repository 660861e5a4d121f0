"""Approximate nearest neighbours, for when an exact search would be slow."""

import importlib.util
import logging
import sys

import numpy as np
from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import threadpool_limits

from fsreg.priors.similarities.search import TILE, Pairs

log = logging.getLogger(__name__)

# Each vector is compared with about CELL * PROBES others, so the cost is linear in their number.
CELL = 200
PROBES = 16


def approximate(vectors: np.ndarray, k: int) -> Pairs | None:
    """Find roughly the k nearest neighbours of each unit vector. Return None if faiss is not installed."""
    if not importlib.util.find_spec("faiss"):
        log.info(
            "Comparing all pairs of %s vectors. `pip install 'fsreg[ann]'` is quicker.", f"{len(vectors):,}"
        )
        return None
    arguments = vectors, k, max(len(vectors) // CELL, 1)
    if sys.platform != "darwin":
        return _search(*arguments)
    # On macOS, faiss and PyTorch each bring an OpenMP library, and a process that loads both can abort.
    with ProcessPoolExecutor(1) as process:
        return process.submit(_search, *arguments).result()


def _search(vectors: np.ndarray, k: int, count: int) -> Pairs:
    """Search an inverted-file index of `count` cells.

    faiss's own index scans a cell once for each query. Here all queries are known in advance, so one matrix
    product handles all those that probe a cell, which is faster.
    """
    import faiss

    n, c = vectors.shape
    probes = min(PROBES, count)
    # faiss prints a warning if a cell has fewer points than min_points_per_centroid.
    cells = faiss.Kmeans(
        c, count, niter=6, spherical=True, seed=0, min_points_per_centroid=1, max_points_per_centroid=64
    )
    cells.train(vectors)
    nearest_cells = cells.index.search(vectors, probes)[1]
    by_cell = np.argsort(nearest_cells, axis=None, kind="stable")
    bounds = np.cumsum(np.bincount(nearest_cells.ravel(), minlength=count))[:-1]

    best = faiss.ResultHeap(n, k + 1, keep_max=True)
    # Idle faiss threads busy-wait, and would slow down NumPy's BLAS threads.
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
