"""Side-information that is already in memory: a data set's own, or an estimator's argument."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Dataset, Matrix
from fsreg.data.patterns import stems
from fsreg.data.reading.cells import clean, require_distinct
from fsreg.data.reading.files import kind_of
from fsreg.errors import FsregError
from fsreg.side.configs import FileConfig, GraphConfig, SetsConfig, SideConfig, VectorsConfig
from fsreg.side.coverage import Coverage
from fsreg.side.info import SideInfo, Source
from fsreg.side.vectors import vector_info
from fsreg.side.word2vec import layout_of

_BY_SUFFIX: dict[str, type[FileConfig]] = {
    **dict.fromkeys((".bin", ".vec", ".w2v", ".emb"), VectorsConfig),
    **dict.fromkeys((".edges", ".edgelist", ".sif"), GraphConfig),
    ".gmt": SetsConfig,
}


def source_of(side: Any) -> Source:
    """Make a source from a d x c array, a data frame indexed by feature name, or a d x d sparse graph."""
    if sparse.issparse(side):
        return InOrder(_graph_info(side))
    return ByName(side) if hasattr(side, "iloc") else InOrder(_vectors_info(side))


def config_for_file(path: str | os.PathLike[str]) -> SideConfig:
    """Choose a source from the file's suffix or its first lines. Raise if they are ambiguous."""
    path = os.fspath(path)
    if config := _BY_SUFFIX.get(kind_of(path)):
        return config(path=path)
    # An edge list of numeric ids looks like short vectors.
    if (layout := layout_of(path)) and (layout.count or layout.width > 3) and kind_of(path) == ".txt":
        return VectorsConfig(path=path)
    raise FsregError(
        f"{Path(path).name} could hold vectors, edges or attributes. "
        'Say which, as in options={"side": "vectors"}, or "graph" or "attributes".'
    )


class NoSource(Source):
    def describe(self, names: tuple[str, ...], X: Matrix) -> SideInfo:
        return SideInfo(np.zeros(len(names), dtype=bool))


def own_source(config: SideConfig, own: Matrix | None) -> Source:
    if own is None:
        return NoSource()
    info = _graph_info(own) if sparse.issparse(own) else _vectors_info(own, "euclidean")
    return InOrder(dataclasses.replace(info, source=config.name))


class InOrder(Source):
    """Side-information with one row for each feature, in the order of the data's columns."""

    def __init__(self, info: SideInfo) -> None:
        self.info = info
        self.coverage = Coverage("side")

    def describe(self, names: tuple[str, ...], X: Matrix) -> SideInfo:
        rows = len(self.info.known)
        if rows != len(names):
            raise FsregError(
                f"side has {rows:,} rows, but the data has {len(names):,} features. Give one row for each, "
                "in the order of the columns, or a data frame indexed by feature name."
            )
        self.coverage.summarise(self.info.known)
        return dataclasses.replace(self.info, names=tuple(names))


class ByName(Source):
    """The vectors in a data frame, whose index holds the names."""

    def __init__(self, frame: Any) -> None:
        self.labels = [clean(str(label)) for label in frame.index]
        require_distinct(self.labels, "row named", "side")
        self.vectors = _numbers(frame)
        self.coverage = Coverage("side")

    def attach(self, data: Dataset) -> None:
        self.coverage.matcher.stems = stems(data.blocks, data.names)

    def describe(self, names: tuple[str, ...], X: Matrix) -> SideInfo:
        info = vector_info(self.coverage.matcher.links(names, self.labels), self.vectors)
        self.coverage.report(names, info.known, self.labels)
        return dataclasses.replace(info, names=tuple(names))


def _numbers(side: Any) -> np.ndarray:
    try:
        with np.errstate(over="ignore"):
            vectors = (
                side.to_numpy(np.float32, na_value=np.nan)
                if hasattr(side, "iloc")
                else np.asarray(side, np.float32)
            )
    except (TypeError, ValueError) as error:
        raise FsregError(
            f"side must hold only numbers ({error}). Put names in a data frame's index. "
            'For another kind of table, add options={"side": "attributes"}, or "graph", "sets" or "relevance".'
        ) from None
    if vectors.ndim not in (1, 2) or not vectors.size:
        raise FsregError(
            f"side must have one row of numbers for each feature, not the shape {vectors.shape}."
        )
    vectors = vectors.reshape(len(vectors), -1)
    for row in np.flatnonzero(~np.isfinite(vectors).all(axis=1) & ~np.isnan(vectors).all(axis=1))[:1]:
        raise FsregError(
            f"Row {row} of side has NaN or infinity. For an unknown feature make the whole row NaN."
        )
    return vectors


def _vectors_info(side: Any, metric: str = "auto") -> SideInfo:
    vectors = _numbers(side)
    info = vector_info(sparse.eye_array(len(vectors), dtype=np.float32, format="csr"), vectors, metric)
    if not info.known.any():
        raise FsregError("side describes no feature: every row is zeros or NaN.")
    return info


def _graph_info(side: Any) -> SideInfo:
    """Make the graph symmetric: each edge gets the greater of its weights in the two directions."""
    if side.ndim != 2 or side.shape[0] != side.shape[1]:
        raise FsregError(f"A sparse side is a d x d graph, not {side.shape}. Give vectors as a dense array.")
    graph = sparse.csr_array(side, dtype=np.float32, copy=True)
    if not (np.isfinite(graph.data) & (graph.data >= 0)).all():
        raise FsregError(
            "The graph in side has negative or missing weights. Drop those edges, or use abs(side)."
        )
    upper = sparse.triu(graph.maximum(graph.T), k=1, format="csr")
    graph = upper + upper.T
    return SideInfo(np.diff(graph.indptr) > 0, graph=graph)
