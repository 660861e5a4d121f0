"""Features with identical side-information, such as the species of one genus.

Neighbours are searched among the distinct descriptions, sorted by their hashes. The graph therefore does
not depend on the order of the features, even through rounding or an approximate search.
"""

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from fsreg.priors.similarities.search import TIE, TIE_CAP, Pairs, indices_in_groups


def _hashes(contents: Iterable[Any]) -> np.ndarray:
    return np.frombuffer(b"".join(hashlib.sha256(content).digest()[:8] for content in contents), "<u8")


class Duplicates:
    """Groups of the `features` (positions in the data) whose `descriptions` are the same bytes."""

    def __init__(self, features: np.ndarray, descriptions: Iterable[Any], names: tuple[str, ...]) -> None:
        content = _hashes(descriptions)
        name = _hashes(ascii(names[i]).encode() for i in features) if names else features
        order = np.lexsort((name, content))
        _, self.starts, self.sizes = np.unique(content[order], return_index=True, return_counts=True)
        self.members = features[order]
        #: One feature of each group.
        self.firsts = self.members[self.starts]

    def graph(self, neighbours: Pairs, k: int, d: int) -> sparse.csr_array:
        """Link each feature to its k nearest features, given each group's nearest other groups."""
        pairs, wanted = self._quotas(neighbours, k)
        # One row for each neighbour that a group's members take, then one for each such member.
        which, nth = np.repeat(np.arange(len(wanted)), wanted), indices_in_groups(wanted)
        counts = self.sizes[pairs.rows[which]]
        which, nth, member = np.repeat(which, counts), np.repeat(nth, counts), indices_in_groups(counts)
        group, other, scores = pairs.take(which)

        # If only part of a group is needed, each member starts from its own index and steps on in
        # growing strides. No feature becomes a hub, and any two members are only a few edges apart.
        own = group == other
        spare = self.sizes[other] - own - wanted[which]
        stride = own + nth + (spare * (nth / wanted[which]) ** 3).astype(np.int64)
        partner = (member + stride + np.where(own, 0, self.starts[group])) % self.sizes[other]

        ends = self.members[self.starts[group] + member], self.members[self.starts[other] + partner]
        weights = np.minimum(scores, 1).astype(np.float32)
        graph = sparse.csr_array((weights, tuple(end.astype(np.int32) for end in ends)), shape=(d, d))
        return graph.maximum(graph.T).tocsr()

    def _quotas(self, neighbours: Pairs, k: int) -> tuple[Pairs, np.ndarray]:
        """Return pairs of groups, and how many members of the second each member of the first takes."""
        shared = np.flatnonzero(self.sizes > 1)
        pairs = Pairs.join([Pairs(shared, shared, np.ones(len(shared), np.float32)), neighbours]).best_first()
        offered = self.sizes[pairs.columns] - (pairs.rows == pairs.columns)
        before = np.cumsum(offered) - offered
        before -= before[np.searchsorted(pairs.rows, pairs.rows)]
        last, cutoffs = pairs.take((before < k) & (before + offered >= k)), np.zeros(len(self.sizes))
        cutoffs[last.rows] = last.scores - TIE
        return pairs, np.clip(TIE_CAP * k - before, 0, offered) * (pairs.scores >= cutoffs[pairs.rows])
