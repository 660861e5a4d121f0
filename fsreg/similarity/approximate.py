"""Approximate neighbours, for more vectors than an exact search gets through in seconds."""

import logging

import numpy as np

from fsreg.similarity.search import Pairs

log = logging.getLogger(__name__)


def approximate(vectors: np.ndarray, k: int) -> Pairs | None:
    """About the k nearest neighbours of each unit vector, or None where faiss is not installed."""
    n, c = vectors.shape
    try:
        import faiss
    except ImportError:
        log.info("Comparing all pairs of %s vectors. `pip install 'fsreg[ann]'` is quicker.", f"{n:,}")
        return None
    index = faiss.index_factory(c, f"IVF{max(n // 200, 1)},Flat", faiss.METRIC_INNER_PRODUCT)
    index.cp.seed = 0
    index.train(vectors)
    index.add(vectors)
    index.nprobe = 16
    scores, nearest = index.search(vectors, k + 1)
    pairs = Pairs(np.repeat(np.arange(n), k + 1), nearest.ravel(), scores.ravel())
    return pairs.take((pairs.columns >= 0) & (pairs.columns != pairs.rows))
