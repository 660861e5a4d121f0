"""Features that are alike for rows in the same cluster, whatever its shape: an anchor graph (Liu, He, Chang 2010)."""

import numpy as np
from scipy import sparse

MOST_ANCHORS, ROWS_AN_ANCHOR, NEAREST = 500, 5, 4
# The steps of the random walk between rows and anchors, and the number of its slowest directions that are kept.
STEPS, WIDTH = 10, 100


def cluster_features(points: np.ndarray) -> np.ndarray:
    """A row for each point. Each is linked to a few anchors, so the time grows in proportion to their number.

    >>> points = np.random.default_rng(0).normal(size=(100, 2)) + np.repeat([0, 50], 50)[:, None]
    >>> likeness = cluster_features(points) @ cluster_features(points)[0]
    >>> bool(likeness[:50].min() > likeness[50:].max())
    True
    """
    from sklearn.neighbors import NearestNeighbors

    n = len(points)
    anchors = points[np.random.default_rng(0).permutation(n)[: min(MOST_ANCHORS, n // ROWS_AN_ANCHOR)]]
    distances, nearest = (
        NearestNeighbors(n_neighbors=NEAREST, algorithm="brute").fit(anchors).kneighbors(points)
    )
    squares = np.square(distances)
    closeness = np.exp(4 * (squares[:, :1] - squares) / squares.mean(axis=1, keepdims=True).clip(1e-30))
    cells = (
        (closeness / closeness.sum(axis=1, keepdims=True)).ravel(),
        nearest.ravel(),
        np.arange(n + 1) * NEAREST,
    )
    links = sparse.csr_array(cells, (n, len(anchors)))
    links = links @ sparse.diags_array(links.sum(axis=0).clip(1e-9) ** -0.5)
    sizes, directions = np.linalg.eigh((links.T @ links).toarray())
    return (links @ (directions * sizes.clip(0) ** (STEPS / 2))[:, -WIDTH:]).astype(np.float32)
