"""Finding each row's most similar rows, without the matrix of all similarities."""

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


def places(sizes: np.ndarray) -> np.ndarray:
    """Each item's place in its run, for runs of these sizes.

    >>> places(np.array([2, 0, 3])).tolist()
    [0, 1, 0, 1, 2]
    """
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)


def exact(similarities: Callable[[slice, slice], np.ndarray], n: int, k: int, floor: float) -> Pairs:
    """At least each row's k best pairs that reach `floor`, and those tied with the last, up to the cap.

    `similarities` gives one tile of a symmetric n x n matrix. Each tile is computed once and serves
    both its rows and its columns. Every row has a bar, the k-th best score that it has seen, so
    a tile costs two comparisons and only the few entries that clear a bar are ever sorted.
    """
    bars = np.full(n, floor, dtype=np.float32)
    blocks = [slice(start, min(start + TILE, n)) for start in range(0, n, TILE)]
    found: list[Pairs] = []
    pending = 0
    # Diagonal by diagonal, so that all the bars rise together.
    for offset in range(len(blocks)):
        for down, across in zip(blocks, blocks[offset:], strict=False):
            tile = similarities(down, across)
            if offset == 0:
                np.fill_diagonal(tile, -1)
                if len(tile) > k:
                    bars[down] = np.maximum(np.partition(tile, -k, axis=1)[:, -k] - TIE, floor)
            clears = tile >= bars[down, None]
            if offset > 0:
                clears |= tile >= bars[across]
            at = np.flatnonzero(clears)
            # Ties beyond the cap go by this order. Scrambled, it makes no hubs of the first columns.
            at = at[np.argsort(at.astype(np.uint32) * np.uint32(2654435761))]
            rows, columns = np.divmod(at.astype(np.int32), tile.shape[1])
            pairs = Pairs(rows + down.start, columns + across.start, tile.ravel()[at])
            for side in [pairs, Pairs(pairs.columns, pairs.rows, pairs.scores)] if offset else [pairs]:
                found.append(side.take(side.scores >= bars[side.rows]))
                pending += len(found[-1].rows)
            if pending > max(2 * k * n, TILE**2 // 4):
                found, pending = [_raise_bars(Pairs.join(found), bars, k)], 0
    return _raise_bars(Pairs.join(found), bars, k)


def _raise_bars(pairs: Pairs, bars: np.ndarray, k: int) -> Pairs:
    """Update `bars` in place, and drop the pairs that no longer clear them."""
    pairs = pairs.best_first()
    rank = places(np.bincount(pairs.rows, minlength=len(bars)))
    last, lowest = pairs.take(rank == k - 1), np.zeros_like(bars)
    lowest[last.rows] = last.scores - TIE
    kept = pairs.take((pairs.scores >= lowest[pairs.rows]) & (rank < TIE_CAP * k))
    np.maximum(bars, lowest, out=bars)
    # A row that is full of ties has no use for more of them.
    full = pairs.take(rank == TIE_CAP * k - 1)
    bars[full.rows] = np.maximum(bars[full.rows], np.nextafter(full.scores, np.float32(2)))
    return kept
