"""Nearest neighbours under the Word Mover's Distance (Kusner, Sun, Kolkin and Weinberger 2015)."""

import bisect
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from fsreg.data.dataset import Matrix
from fsreg.evaluation.learners import Outputs
from fsreg.tasks.classification.scores import logits_of_votes
from fsreg.training.problem import Problem

# Each vote counts this much less than the one before, so that the nearer neighbours settle a tie.
TIE_BREAK = 1e-6


def histograms(X: Matrix, vectors: np.ndarray) -> sparse.csr_array:
    """Each document's words that have a vector, with weights that add up to 1."""
    counts = sparse.csr_array(X, dtype=np.float64) @ sparse.diags_array(vectors.any(axis=1), dtype=np.float64)
    counts.eliminate_zeros()
    return sparse.csr_array(normalize(counts, "l1"))


class Documents:
    """Histograms, none of them empty, among which to find a query's nearest."""

    def __init__(self, rows: sparse.csr_array, vectors: np.ndarray) -> None:
        self.rows, self.vectors, self.centroids = rows, vectors, rows @ vectors
        used, self.positions = np.unique(rows.indices, return_inverse=True)
        self.used = vectors[used].astype(np.float64)
        self.squares = np.square(self.used).sum(axis=1, keepdims=True)

    def costs(self, words: np.ndarray) -> np.ndarray:
        """The distance from each word of each document, one document after another, to each of `words`."""
        own = self.vectors[words].astype(np.float64)
        squares = self.squares + np.square(own).sum(axis=1) - 2 * self.used @ own.T
        return np.sqrt(squares.clip(0))[self.positions]

    def lower_bounds(self, costs: np.ndarray, words: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each document, the greatest of the centroids' distance and the two relaxed distances.

        In a relaxed distance every word of one side moves to its nearest on the other. Each word of the other side
        then adds the least that reaching it would cost on top, which is still feasible in the dual problem.
        """
        starts, mass = self.rows.indptr[:-1], self.rows.data
        outward = costs.min(axis=1)
        on_top = np.minimum.reduceat(costs - outward[:, None], starts)
        first = np.add.reduceat(mass * outward, starts) + on_top @ weights
        inward = np.minimum.reduceat(costs, starts)
        on_top = (costs - inward.repeat(np.diff(self.rows.indptr), axis=0)).min(axis=1)
        second = inward @ weights + np.add.reduceat(mass * on_top, starts)
        centroid = np.linalg.norm(self.centroids - weights @ self.vectors[words], axis=1)
        return np.max([centroid, first, second], axis=0)

    def nearest(self, words: np.ndarray, weights: np.ndarray, k: int) -> list[tuple[float, int]]:
        """The exact distances and positions of the k nearest. Those that a bound rules out are never solved."""
        import ot

        costs, found = self.costs(words), list[tuple[float, int]]()
        bounds = self.lower_bounds(costs, words, weights)
        for i in np.argsort(bounds, kind="stable").tolist():
            if len(found) >= k and bounds[i] >= found[k - 1][0]:
                break
            at = slice(*self.rows.indptr[i : i + 2])
            plan = ot.emd(self.rows.data[at], weights, costs[at], center_dual=False, check_marginals=False)
            bisect.insort(found, (float(np.vdot(plan, costs[at])), i))
        return found[:k]


def word_movers(problem: Problem, X: Matrix, grid: Sequence[int], vectors: np.ndarray) -> Outputs:
    """The setting is the number of neighbours. A document with no known word gets the classes' frequencies."""
    train, rows, queries = problem.train, histograms(problem.train.X, vectors), histograms(X, vectors)
    ballots = train.weights[:, None] * np.eye(max(problem.n_outputs, 2))[train.y]
    usable = np.flatnonzero((np.diff(rows.indptr) > 0) & (train.weights > 0))
    documents, most = Documents(rows[usable], vectors), max(grid)
    votes = np.zeros((X.shape[0], most, ballots.shape[1]))
    for i in range(X.shape[0]):
        at = slice(*queries.indptr[i : i + 2])
        if at.start == at.stop or not len(usable):
            votes[i] = ballots.mean(axis=0)
            continue
        near = [position for _, position in documents.nearest(queries.indices[at], queries.data[at], most)]
        votes[i, : len(near)] = ballots[usable[near]]
    totals = np.cumsum(votes * (1 - TIE_BREAK * np.arange(most))[:, None], axis=1)
    return (logits_of_votes(normalize(totals[:, k - 1], "l1")) for k in grid)
