"""From the values of a table's rows to one value for each feature, which may match several rows.

Each function takes the features x rows matches, and values with NaN for gaps. A feature without a value gets NaN.
"""

import numpy as np
from scipy import sparse

from fsreg.side.matching import indicator


def mean_effect(links: sparse.csr_array, values: np.ndarray, signs: np.ndarray | float = 1.0) -> np.ndarray:
    """Average the rows' values. `signs` has a factor for each stored link."""
    features, rows = links.tocoo().coords
    terms = values[rows] * signs
    given = ~np.isnan(terms)
    counts = np.bincount(features[given], minlength=links.shape[0])
    totals = np.bincount(features[given], terms[given], minlength=links.shape[0])
    return np.where(counts > 0, totals / np.maximum(counts, 1), np.nan)


def middle_score(links: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """Take the value at the rows' mean rank. Unlike the mean, it orders the features alike for p and for log p.

    >>> middle_score(sparse.csr_array([[1, 0, 1], [0, 0, 1]]), np.array([1e-9, 0.01, 0.9]))
    array([0.01, 0.9 ])
    """
    distinct = np.unique(values[~np.isnan(values)])
    if not len(distinct):
        return np.full(links.shape[0], np.nan)
    ranks = mean_effect(links, np.where(np.isnan(values), np.nan, np.searchsorted(distinct, values)))
    return np.where(np.isnan(ranks), np.nan, np.interp(ranks, np.arange(len(distinct)), distinct))


def commonest_class(links: sparse.csr_array, codes: np.ndarray) -> np.ndarray:
    """Take the class of most of the rows. A tie is a gap."""
    rows = np.flatnonzero(~np.isnan(codes))
    if not len(rows):
        return np.full(links.shape[0], np.nan)
    votes = (links @ indicator(rows, codes[rows], (len(codes), int(codes[rows].max()) + 1))).tocoo()
    most = np.zeros(links.shape[0])
    np.maximum.at(most, votes.row, votes.data)
    wins = votes.data == most[votes.row]
    winners = np.full(links.shape[0], np.nan)
    winners[votes.row[wins]] = votes.col[wins]
    return np.where(np.bincount(votes.row[wins], minlength=links.shape[0]) == 1, winners, np.nan)
