"""How far a set's features stand out from a random set of the same size."""

import numpy as np
from scipy import sparse, special

# The tilts at which the tail bound is tried, for scores with a standard deviation of 1.
TILTS = np.concatenate([[0], np.geomspace(1e-3, 100, 300)])


def enrichment(members: sparse.csr_array, importance: np.ndarray) -> np.ndarray:
    """For each set (a row of `members`) and each output, a z-score of its features' importance against chance.

    Features are scored by their rank, so that one dominant feature cannot carry every small set that it is in.
    The z-score comes from Chernoff's bound on the mean of so many random features. Unlike a normal
    approximation, that also holds for tiny sets, and for sparse models in which most features tie at zero.
    """
    from scipy.stats import rankdata

    sizes = np.diff(members.indptr)
    z = np.zeros((len(sizes), importance.shape[1]))
    for j, column in enumerate(importance.T):
        scores = special.ndtri(rankdata(column) / (len(column) + 1))
        if not scores.std():
            continue
        # Rounding leaves few distinct values, which makes the bound quick.
        scores = ((scores - scores.mean()) / scores.std()).round(2)
        scores -= scores.mean()
        totals = members @ scores
        values, counts = np.unique(scores, return_counts=True)
        for sign in (1, -1):
            cumulants = special.logsumexp(sign * TILTS[:, None] * values, axis=1, b=counts / len(scores))
            rates = (sign * totals[:, None] * TILTS - sizes[:, None] * cumulants).max(axis=1)
            z[:, j] += sign * np.sqrt(2 * rates.clip(0))
    return z
