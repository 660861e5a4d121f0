"""What rows without labels say about the features: the directions along which the rows vary most."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Matrix
from fsreg.priors.covariances import Directions
from fsreg.priors.forms import Form

#: The name under which reports show its share of the prior.
TITLE = "unlabelled rows"
# The directions are found from at most so many rows.
MOST_ROWS = 20_000
# The first few directions get a term of their own, and the first half describe the features.
FIRST_SHARE, DESCRIBING_SHARE = 0.15, 0.5
# A word that fewer rows have than the first says nothing of the company that it keeps. From the second on, it says all.
FEWEST_ROWS, ENOUGH_ROWS = 3, 20
# Words also get this share of as many directions again, in which the commonest words count for less.
TOPICS_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class LeadingDirections(Form):
    """`values` has a column for each direction, the leading one first."""

    #: A row for each feature. Features that occur together have similar rows.
    cooccurrences: np.ndarray
    #: For sparse rows, the directions after each column is divided by the root of its sum, as in spectral clustering.
    topics: np.ndarray | None = None

    @classmethod
    def of(cls, rows: Matrix, free: np.ndarray, most: int) -> Self | None:
        """From preprocessed rows, by a truncated SVD. For documents that is latent semantic analysis.

        >>> rows = np.outer(np.arange(8.0), [3, 0, 4])
        >>> np.abs(LeadingDirections.of(rows, np.zeros(3, bool), 200).values).round(2).ravel().tolist()
        [0.6, 0.0, 0.8]
        """
        rows = rows[:MOST_ROWS]
        count = min(most, rows.shape[0] // 4, int((~free).sum()) // 2)
        if not count:
            return None
        is_sparse = sparse.issparse(rows)
        rows = rows if is_sparse else rows - rows.mean(axis=0)
        present = np.asarray((rows != 0).sum(axis=0)) * ~free
        # Most words of a vocabulary are in one row or none. They would cost most of the time, and tell nothing.
        used = np.flatnonzero(present > 1)
        if not len(used):
            return None
        vectors, sizes = _leading(rows, used, count)
        if not is_sparse:
            return cls(vectors, vectors * sizes)
        # The first direction of sparse rows is their mean, which only says how common each word is.
        profiles = vectors[:, 1 : max(round(DESCRIBING_SHARE * len(sizes)), 2)]
        lengths = (present >= FEWEST_ROWS) * np.minimum(np.log1p(present) / np.log(ENOUGH_ROWS), 1)
        profiles = profiles * (lengths / np.linalg.norm(profiles, axis=1).clip(1e-12))[:, None].astype(
            rows.dtype
        )
        sums = abs(rows).sum(axis=0)
        scale = (sums + sums[used].mean()) ** -0.5
        topics = _leading(rows @ sparse.diags_array(scale), used, max(round(TOPICS_SHARE * count), 1))[0]
        return cls(vectors, profiles, topics * scale[:, None])

    def terms(self) -> list[Directions]:
        """Its covariances. They come from the data, so they are no side-information."""
        first = self.values[:, : max(round(FIRST_SHARE * self.values.shape[1]), 1)]
        each = np.ascontiguousarray(first), self.values, self.cooccurrences, self.topics
        return [Directions(vectors) for vectors in each if vectors is not None]


def _leading(rows: Matrix, used: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading directions among the columns `used`, with a row for every column, and their singular values."""
    from sklearn.utils.extmath import randomized_svd

    _, sizes, found = randomized_svd(
        rows[:, used], min(count, len(used)), n_iter=5, power_iteration_normalizer="LU", random_state=0
    )
    vectors = np.zeros((rows.shape[1], len(sizes)), rows.dtype)
    vectors[used] = found.T
    return vectors, sizes
