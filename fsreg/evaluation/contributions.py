"""What each feature adds to each row's score."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Matrix
from fsreg.evaluation.attribution import seam
from fsreg.inference.model import SavedModel, without_words


class Contributions(NamedTuple):
    #: The output that is explained: the only one, or the one with the highest score where the row gets one class.
    output: int
    score: float
    #: The positions of the leading features, and what each adds.
    features: np.ndarray
    amounts: np.ndarray
    #: The score of a row with every feature at its mean or, in sparse rows, at zero.
    baseline: float


def contributions(
    model: SavedModel, features: Matrix, batches: np.ndarray | None, top: int
) -> Iterator[list[Contributions]]:
    """For each row, how much its score falls when one feature is set to its training mean, or to zero if sparse.

    For a linear model the baseline and all the contributions add up to the score.
    """
    X, task = model.preprocessing.transform(features, batches), model.task
    centre = _centre(model, X)
    inputs, moves, head = seam(model, X)
    usual = task.scores(model.predictor(centre[None]))[0]
    for i in range(X.shape[0]):
        row = X[i] - centre if isinstance(X, np.ndarray) else X[[i]].toarray()[0]
        at = np.flatnonzero(row * model.is_used)
        lone = sparse.csr_array((row[at], at, np.arange(len(at) + 1)), (len(at), len(row)))
        outputs = head(inputs[[i]])
        changes = (outputs - head(inputs[[i] * len(at)] - lone @ moves)) * task.scale
        scores, baseline = task.scores(outputs)[0], usual
        if model.empty_scores is not None and without_words(features[[i]])[0]:
            scores = baseline = model.empty_scores
        found = []
        for j in [int(scores.argmax())] if task.classes else range(len(scores)):
            order = np.argsort(-np.abs(changes[:, j]), kind="stable")[:top]
            found.append(Contributions(j, float(scores[j]), at[order], changes[order, j], float(baseline[j])))
        yield found


def _centre(model: SavedModel, X: Matrix) -> np.ndarray:
    """The mean training row, preprocessed. It does not depend on the rows that are explained, which may be one."""
    if not isinstance(X, np.ndarray):
        return np.zeros(X.shape[1], np.float32)
    if model.reference is None or model.featuriser.batch:
        # Aligned batches all have the training mean.
        return X.mean(axis=0, dtype=np.float64).astype(np.float32)
    return np.asarray(model.preprocessing.transform(model.reference.mean[None]))[0]
