"""Laplacians of a feature graph S, as a matrix and as a sum over edges."""

from typing import NamedTuple

import numpy as np
from scipy import sparse


class Edges(NamedTuple):
    """w^T L w = sum of weight * (scale[i] w[i] - scale[j] w[j])^2, with each pair (i, j) once."""

    i: np.ndarray
    j: np.ndarray
    weight: np.ndarray
    scale: np.ndarray


def degrees(graph: sparse.csr_array) -> np.ndarray:
    return np.asarray(graph.sum(axis=1, dtype=np.float64))


def with_unit_degree(graph: sparse.csr_array) -> sparse.csr_array:
    """The graph, scaled so that the features with an edge have a mean degree of 1."""
    degree = degrees(graph)
    return graph / degree[degree > 0].mean() if degree.any() else graph


def _scale(graph: sparse.csr_array, normalised: bool) -> np.ndarray:
    degree = degrees(graph)
    return np.where(degree > 0, degree, 1.0) ** -0.5 if normalised else np.ones_like(degree)


def adjacency(graph: sparse.csr_array, normalised: bool = True) -> sparse.csr_array:
    """S, or D^-1/2 S D^-1/2."""
    scale = sparse.diags_array(_scale(graph, normalised))
    return sparse.csr_array(scale @ graph @ scale)


def laplacian(graph: sparse.csr_array, normalised: bool = False) -> sparse.csr_array:
    """D - S, or D^-1/2 (D - S) D^-1/2. An isolated feature's row is empty, so it goes unpenalised.

    >>> laplacian(sparse.csr_array([[0, 2, 0], [2, 0, 0], [0, 0, 0]])).toarray()[0]
    array([ 2., -2.,  0.])
    """
    diagonal = degrees(graph) * _scale(graph, normalised) ** 2
    return sparse.csr_array(sparse.diags_array(diagonal) - adjacency(graph, normalised))


def edges(graph: sparse.csr_array, normalised: bool = False) -> Edges:
    upper = sparse.triu(graph, k=1, format="coo")
    return Edges(upper.row, upper.col, upper.data, _scale(graph, normalised))
