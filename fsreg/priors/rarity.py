"""How rare words are, from their place in a source's list.

A few hundred documents cannot tell a common word that they happen to lack from a technical term. A vector file or an
encoder lists its words from the commonest down, and by Zipf's law the logarithm of that rank is an inverse document
frequency, measured on billions of words.
"""

from collections.abc import Sequence

import numpy as np

from fsreg.data.dataset import Matrix

#: Words further down count as equally rare.
LISTED = 30_000
FEWEST_LISTED = 1000
# Keeps the very first words from vanishing.
OFFSET = 10
LEAST_CORRELATION = 0.1


def rarity(words: Sequence[str], listed: Sequence[str], X: Matrix) -> np.ndarray | None:
    """None unless the rows of X bear out that the list runs from common to rare; an alphabetical one does not."""
    rank_of = {word.casefold(): rank for rank, word in reversed(list(enumerate(listed)))}
    ranks = np.array([rank_of.get(word.casefold(), len(listed)) for word in words])
    rare, is_listed = np.log(ranks + OFFSET), ranks < len(listed)
    if is_listed.sum() < FEWEST_LISTED:
        return None
    met = np.log1p((X != 0).sum(axis=0))[is_listed]
    # By the rank itself, on which the few words at the top of an alphabet (a, and, as) have no leverage.
    if not met.std() or np.corrcoef(ranks[is_listed], met)[0, 1] > -LEAST_CORRELATION:
        return None
    return (rare / rare.mean()).astype(np.float32)
