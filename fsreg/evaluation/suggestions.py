"""Which rows to label next: those that the model is unsure of, spread over the different kinds of row."""

import numbers
from typing import Any

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Matrix
from fsreg.data.fingerprints import MAX_ROWS, row_hashes
from fsreg.data.preprocessing.featurisers.words import documents_in
from fsreg.errors import FsregError, warn
from fsreg.inference.model import SavedModel

# For each row that is asked for, so many of the least sure rows are candidates,
CANDIDATES = 30
# and a candidate's weight falls by a factor of e over so many places in their order.
DECAY = 5
# Rows are compared along so many leading directions, which are found on a sample of at most so many rows.
DIRECTIONS, SAMPLED_ROWS = 100, 5000
# A standardised value counts as at most this, so that outliers do not get the clusters.
FARTHEST = 3.0


def suggestions(model: SavedModel, X: Any, count: int, labelled: Any = None) -> np.ndarray:
    """The positions of at most `count` rows of `X`, the least sure first.

    As in Zhdanov (2019), k-means clusters the rows with more weight on the less sure, and each cluster gives the row
    nearest to its centre. A model without probabilities is taken to be least sure far from the labelled rows.
    `labelled` has all the rows that are labelled. Without it, the training rows are known by their fingerprints.
    """
    if not (isinstance(count, numbers.Integral) and count > 0):
        raise FsregError(f"count={count} must be a positive whole number.")
    features, batches = model.reader.transform(X), model.featuriser.batches(X)
    known = None if labelled is None else model.reader.transform(labelled)
    is_labelled, is_open = _open_rows(model, X, features, labelled, known)
    rows = np.flatnonzero(is_open)
    if len(rows) < count:
        warn(f"Only {len(rows):,} rows are left to suggest. The others are labelled, empty or copies.")
    if not len(rows):
        return rows
    inputs = model.preprocessing.transform(features, batches)
    margins = model.task.margins(model.task.scores(model.predictor(inputs)))
    place = _Directions(inputs)
    if margins is None:
        near = (
            inputs[is_labelled]
            if known is None
            else model.preprocessing.transform(known, model.featuriser.batches(labelled))
        )
        margins = -_distances(place, inputs, near)
    # Shuffled first, so that ties do not favour the top of the file.
    rows = np.random.default_rng(0).permutation(rows)
    rows = rows[np.argsort(margins[rows], kind="stable")[: CANDIDATES * count]]
    if len(rows) <= count:
        return rows
    weights = np.exp(-np.arange(len(rows)) / (DECAY * count))
    return rows[np.sort(_representatives(place(inputs[rows]), weights, count))]


def _open_rows(
    model: SavedModel, X: Any, features: Matrix, labelled: Any, known: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Mark the rows that are labelled, and those that are neither labelled nor empty nor a copy of an earlier row."""
    keys = _keys(model, X, features)
    if labelled is not None:
        seen = set(_keys(model, labelled, known))
        is_labelled = np.array([key in seen for key in keys], dtype=bool)
    else:
        is_labelled = _trained_on(model, features)
    is_first = np.zeros(len(keys), dtype=bool)
    is_first[list({key: i for i, key in reversed(list(enumerate(keys)))}.values())] = True
    is_empty = np.array([not key for key in keys]) if model.featuriser.is_text else model.is_blank(features)
    return is_labelled, is_first & ~is_labelled & ~is_empty


def _keys(model: SavedModel, X: Any, features: Matrix) -> list[Any]:
    """Equal for rows that are copies. A vocabulary may be too small to tell documents apart."""
    if model.featuriser.is_text:
        return [" ".join(text.split()) for text in documents_in(X)]
    return row_hashes(features).tolist()


def _trained_on(model: SavedModel, features: Matrix) -> np.ndarray:
    prints, present = model.fingerprints, np.ones(features.shape[1], dtype=bool)
    if isinstance(features, np.ndarray):
        present = model.is_used | ~np.isnan(features).all(axis=0)
    found = None if prints is None else prints.matches(features, present)
    if prints is None or found is None or prints.values.shape[1] >= MAX_ROWS:
        warn(
            "The model cannot recognise all its training rows, so make sure that they are not among these rows."
        )
    return np.zeros(features.shape[0], dtype=bool) if found is None else found


class _Directions:
    """Places preprocessed rows along their leading directions. Sparse rows, such as documents, get unit length."""

    def __init__(self, inputs: Matrix) -> None:
        from sklearn.utils.extmath import randomized_svd

        sample = inputs[:: -(-inputs.shape[0] // SAMPLED_ROWS)]
        # A saved model may hold its scaling in its weights.
        if isinstance(sample, np.ndarray):
            spread = sample.std(axis=0, dtype=np.float64)
            self.mean, self.scale = sample.mean(axis=0, dtype=np.float64), np.where(spread > 0, spread, 1)
        else:
            self.scale = np.maximum(abs(sample).max(axis=0).toarray().ravel(), 1)
        scaled = self._scaled(sample)
        self.axes = randomized_svd(scaled, min(DIRECTIONS, *scaled.shape), n_iter=3, random_state=0)[2].T
        self.centre = (scaled @ self.axes).mean(axis=0)

    def _scaled(self, rows: Matrix) -> Matrix:
        if isinstance(rows, np.ndarray):
            return ((rows - self.mean) / self.scale).clip(-FARTHEST, FARTHEST).astype(np.float32)
        return rows @ sparse.diags_array(1 / self.scale)

    def __call__(self, rows: Matrix) -> np.ndarray:
        points = self._scaled(rows) @ self.axes - self.centre
        if isinstance(rows, np.ndarray):
            return points
        return points / np.linalg.norm(points, axis=1, keepdims=True).clip(1e-12)


def _distances(place: _Directions, rows: Matrix, labelled: Matrix) -> np.ndarray:
    """From each row to the nearest labelled one. Zero if there is none."""
    from sklearn.metrics import pairwise_distances_argmin_min

    if not labelled.shape[0]:
        return np.zeros(rows.shape[0])
    return pairwise_distances_argmin_min(place(rows), place(labelled))[1]


def _representatives(points: np.ndarray, weights: np.ndarray, count: int) -> list[int]:
    """For each cluster of k-means, the point nearest to its centre that no other cluster has taken."""
    from sklearn.cluster import KMeans

    clusters = min(count, len(np.unique(points, axis=0)))
    means = KMeans(clusters, n_init=1, max_iter=15, random_state=0).fit(points, sample_weight=weights)
    squares, chosen = np.square(points).sum(axis=1), []
    for centre in np.resize(means.cluster_centers_, (count, points.shape[1])):
        chosen.append(int(np.argmin(squares - 2 * points @ centre)))
        squares[chosen[-1]] = np.inf
    return chosen
