"""The predictor of the Python export. It is bundled with the parts of fsreg that it imports, and may use only NumPy."""

import base64
import io
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from fsreg.data.preprocessing.featurisers.vocabulary import Vocabulary
from fsreg.data.preprocessing.pipeline import Preprocessing
from fsreg.data.preprocessing.running import dense_chunks
from fsreg.errors import FsregError, warn
from fsreg.inference.export.numpy_rows import Columns, SparseRows, as_documents, counted
from fsreg.inference.ldkl.tree import THETA, V, W
from fsreg.tasks.survival.curves import BaselineHazard

# Rows are scored this many at a time, which bounds the memory of a wide input layer.
PART = 256


def _sigmoid(a: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -a))


ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda a: np.maximum(a, 0),
    "tanh": np.tanh,
    "sigmoid": _sigmoid,
    "softplus": lambda a: np.logaddexp(a, 0),
    "gelu": lambda a: a * np.vectorize(math.erfc, otypes=[float])(-a / math.sqrt(2)) / 2,
    "silu": lambda a: a * _sigmoid(a),
    "elu": lambda a: np.where(a > 0, a, np.expm1(np.minimum(a, 0))),
    "identity": lambda a: a,
}


class Model:
    """A model's description, and its arrays as an .npz file in base64."""

    def __init__(self, about: dict[str, Any], packed: str) -> None:
        with np.load(io.BytesIO(base64.b64decode(packed)), allow_pickle=False) as stored:
            self.about, self.arrays = about, dict(stored)
        self.vocabulary = about["vocabulary"] and Vocabulary(**about["vocabulary"])
        self.table = about["table"] and Columns(**about["table"])
        self.preprocessing = Preprocessing.from_state(about, self.arrays)
        self.weight = self.arrays["weight"].astype(np.float64)

    def scores(self, rows: Any) -> np.ndarray:
        """Calibrated logits, or values in the targets' units, of shape (rows, outputs)."""
        parts = [np.empty((0, len(self.arrays["scale"])))]
        for features in self._preprocessed(rows):
            scores = self._head(self._input_layer(features)) * self.arrays["scale"] + self.arrays["offset"]
            if isinstance(features, SparseRows) and "empty_scores" in self.arrays:
                scores[np.diff(features.indptr) == 0] = self.arrays["empty_scores"]
            parts.append(scores)
        return np.concatenate(parts)

    def predict(self, rows: Any) -> np.ndarray:
        """Each row's label, its 0 or 1 for each of several labels, its values, or its risk score."""
        scores, task = self.scores(rows), self.about["task"]
        if task == "multilabel":
            return (scores > self.about["cut"]).astype(np.int64)
        if task == "classification":
            is_binary = scores.shape[1] == 1
            best = (scores[:, 0] > self.about["cut"]).astype(np.intp) if is_binary else scores.argmax(axis=1)
            return np.array(self.about["classes"])[best]
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_proba(self, rows: Any) -> np.ndarray:
        """One column for each of `classes` or, with several labels a row, of `targets`."""
        if self.about["task"] == "multilabel":
            return _sigmoid(self.scores(rows))
        if self.about["task"] != "classification":
            raise FsregError(f"A {self.about['task']} model has no probabilities. Use predict.")
        scores = self.scores(rows)
        logits = np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores
        return np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))

    def predict_survival(self, rows: Any, times: Sequence[float], strata: Any = None) -> np.ndarray:
        """Each row's chance of being free of the event at each time. NaN for a stratum that training never saw."""
        if self.about["task"] != "survival":
            raise FsregError(f"A {self.about['task']} model has no survival curves. Use predict.")
        scores, names = self.scores(rows)[:, 0], self.about["strata"]
        if names and np.shape(strata) != scores.shape:
            raise FsregError("This model has a baseline hazard for each stratum. Pass each row's in strata.")
        index = {name: i for i, name in enumerate(names)}
        at = np.array([index.get(str(name), -1) for name in strata]) if names else np.zeros(len(scores))
        baseline = BaselineHazard.from_lists(self.about["baseline"])
        if np.any(np.ravel(times) > baseline.end):
            warn(
                f"The training rows were followed up to {baseline.end:g}, so survival after that is too high."
            )
        return baseline.survival(scores, at, np.ravel(times).astype(np.float64))

    def is_blank(self, rows: Any) -> np.ndarray:
        """True for the rows that have no known word, and no cell that is not empty."""
        documents, X, _ = self._read(rows)
        is_blank = np.isnan(X).all(axis=1)
        if self.vocabulary:
            is_blank &= np.array([not found for found in self.vocabulary.indices(documents)], dtype=bool)
        return is_blank

    def _read(self, rows: Any) -> tuple[list[str], np.ndarray, np.ndarray | None]:
        if not self.table:
            documents = as_documents(rows)
            return documents, np.empty((len(documents), 0)), None
        documents, X, batches = self.table.read(rows.toarray() if hasattr(rows, "toarray") else rows)
        self._require_finite(X)
        return documents, X, batches

    def _require_finite(self, values: np.ndarray) -> None:
        if (np.abs(values) > np.finfo(np.float32).max).any():
            raise FsregError("A value is infinite or too large. Give it a finite value.")
        if not self.table.imputes and np.isnan(values).any():
            raise FsregError("A cell is empty, and this model cannot fill it in. Give it a value.")

    def _preprocessed(self, rows: Any) -> Iterator[np.ndarray | SparseRows]:
        if self.about["is_sparse"] and hasattr(rows, "tocsr"):
            matrix = self.table.shaped(rows.tocsr()).astype(np.float64)
            matrix.sum_duplicates()
            self._require_finite(matrix.data)
            yield self._through_steps(SparseRows(matrix.data, matrix.indices, matrix.indptr, matrix.shape))
            return
        documents, X, batches = self._read(rows)
        if self.vocabulary:
            indices, n_words = self.vocabulary.indices(documents), len(self.weight) - X.shape[1]
            for start in range(0, len(X), PART):
                found = list(itertools.islice(indices, PART))
                yield self._through_steps(counted(found, n_words, X[start : start + PART]))
            return
        fitted = self.preprocessing if batches is None else self.preprocessing.adapted([(X, batches)])
        for chunk in dense_chunks(fitted.steps, X, batches):
            yield from np.split(chunk, range(PART, len(chunk), PART))

    def _through_steps(self, features: Any) -> SparseRows:
        for step in self.preprocessing.steps:
            step.sparse(features)
        return features

    def _input_layer(self, features: np.ndarray | SparseRows) -> np.ndarray:
        # fsreg rounds the preprocessed features to float32.
        if isinstance(features, np.ndarray):
            return features.astype(np.float32) @ self.weight + self.arrays["bias"]
        values, spans = features.data.astype(np.float32), itertools.pairwise(features.indptr)
        sums = [values[a:b] @ self.weight[features.indices[a:b]] for a, b in spans]
        return np.reshape(sums, (len(sums), self.weight.shape[1])) + self.arrays["bias"]

    def _head(self, a: np.ndarray) -> np.ndarray:
        if "children" in self.arrays:
            return self._trees(a.reshape(len(a), len(self.arrays["children"]), -1))
        for i in range(self.about["hidden_layers"]):
            hidden = ACTIVATIONS[self.about["activation"]](a)
            a = hidden @ self.arrays[f"layers.{i}.weight"].T + self.arrays[f"layers.{i}.bias"]
        return a

    def _trees(self, units: np.ndarray) -> np.ndarray:
        """LDKL: the sum of tanh(v.x) (w.x) along each row's path in each tree. `units` is (rows, nodes, units)."""
        children, outputs = self.arrays["children"], np.zeros(units[:, 0, W:].shape)
        for root in self.arrays["roots"]:
            rows, nodes = np.arange(len(units)), np.full(len(units), root)
            while len(rows):
                here = units[rows, nodes]
                outputs[rows] += np.tanh(here[:, [V]]) * here[:, W:]
                nodes = children[nodes, (here[:, THETA] > 0).astype(np.intp)]
                rows, nodes = rows[nodes < len(children)], nodes[nodes < len(children)]
        return outputs
