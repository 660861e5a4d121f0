"""Find each row's most similar rows without building the matrix of all similarities."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# Similarities lie in [0, 1] and are float32, so closer ones than this count as tied.
TIE = 2e-6
# Ties are kept up to this many times k.
TIE_CAP = 3
TILE = 1024


class Pairs(NamedTuple):
    """Row `rows[i]` has the neighbour `columns[i]`, with the similarity `scores[i]`."""

    rows: np.ndarray
    columns: np.ndarray
    scores: np.ndarray

    def take(self, which: np.ndarray) -> "Pairs":
        return Pairs(*(part[which] for part in self))

    @staticmethod
    def join(pieces: list["Pairs"]) -> "Pairs":
        return Pairs(*(np.concatenate(parts) for parts in zip(*pieces, strict=True)))

    def best_first(self) -> "Pairs":
        """Sorted by row, then by falling score. One integer key sorts far quicker than two keys."""
        # The bits of non-negative floats are in the floats' order.
        bits = self.scores.astype(np.float32).view(np.int32)
        return self.take(np.argsort((self.rows.astype(np.int64) << 32) - bits, kind="stable"))


def indices_in_groups(sizes: np.ndarray) -> np.ndarray:
    """Return each item's index within its group, for consecutive groups of these sizes.

    >>> indices_in_groups(np.array([2, 0, 3])).tolist()
    [0, 1, 0, 1, 2]
    """
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)


def exact(similarities: Callable[[slice, slice], np.ndarray], n: int, k: int, floor: float) -> Pairs:
    """Find each row's k best pairs that reach `floor`, and those tied with the last, up to TIE_CAP * k.

    `similarities` returns one tile of a symmetric n x n matrix. Each tile is computed once and used for
    both its rows and its columns. A row's cutoff is the k-th best score seen so far, and only the few
    entries above a cutoff are sorted. scikit-learn's search would break ties by the order of the features.
    """
    cutoffs = np.full(n, floor, dtype=np.float32)
    blocks = [slice(start, min(start + TILE, n)) for start in range(0, n, TILE)]
    found: list[Pairs] = []
    pending = 0
    # Diagonal by diagonal, so that all the cutoffs rise together.
    for offset in range(len(blocks)):
        for down, across in zip(blocks, blocks[offset:], strict=False):
            tile = similarities(down, across)
            if offset == 0:
                np.fill_diagonal(tile, -1)
                if len(tile) > k:
                    cutoffs[down] = np.maximum(np.partition(tile, -k, axis=1)[:, -k] - TIE, floor)
            passes = tile >= cutoffs[down, None]
            if offset > 0:
                passes |= tile >= cutoffs[across]
            at = np.flatnonzero(passes)
            # This order decides which ties are dropped. It is scrambled, so that the first columns do not become hubs.
            at = at[np.argsort(at.astype(np.uint32) * np.uint32(2654435761))]
            rows, columns = np.divmod(at.astype(np.int32), tile.shape[1])
            pairs = Pairs(rows + down.start, columns + across.start, tile.ravel()[at])
            for side in [pairs, Pairs(pairs.columns, pairs.rows, pairs.scores)] if offset else [pairs]:
                found.append(side.take(side.scores >= cutoffs[side.rows]))
                pending += len(found[-1].rows)
            if pending > max(2 * k * n, TILE**2 // 4):
                found, pending = [_raise_cutoffs(Pairs.join(found), cutoffs, k)], 0
    return _raise_cutoffs(Pairs.join(found), cutoffs, k)


def _raise_cutoffs(pairs: Pairs, cutoffs: np.ndarray, k: int) -> Pairs:
    """Update `cutoffs` in place, and drop the pairs that are now below them."""
    pairs = pairs.best_first()
    rank = indices_in_groups(np.bincount(pairs.rows, minlength=len(cutoffs)))
    last, lowest = pairs.take(rank == k - 1), np.zeros_like(cutoffs)
    lowest[last.rows] = last.scores - TIE
    kept = pairs.take((pairs.scores >= lowest[pairs.rows]) & (rank < TIE_CAP * k))
    np.maximum(cutoffs, lowest, out=cutoffs)
    # A row that has reached the cap takes no more ties.
    full = pairs.take(rank == TIE_CAP * k - 1)
    cutoffs[full.rows] = np.maximum(cutoffs[full.rows], np.nextafter(full.scores, np.float32(2)))
    return kept
