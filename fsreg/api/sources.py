"""Turns the argument `side` into the keys that name its sources."""

import numbers
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from fsreg.api.options import joined
from fsreg.data.dataset import Dataset
from fsreg.errors import FsregError
from fsreg.inference.model import SavedModel
from fsreg.registry import registered
from fsreg.side.configs import SideConfig
from fsreg.side.given import config_for_file, source_of
from fsreg.side.info import Source


def with_sources(options: dict[str, Any], side: Any, data: Dataset) -> tuple[dict[str, Any], dict[int, Any]]:
    """The options with `side` among them, and the vectors and graphs that stay in memory, by their place."""
    in_memory = {}
    for place, source in enumerate(side if _is_several(side) else [] if side is None else [side]):
        key = "side" + ".also" * place
        source = _as_frame(source, options.get(key), data)
        if isinstance(source, SideConfig) or (isinstance(source, str) and source in registered("side")):
            options = joined(options, **{key: source})
        elif reader := _reader(source, options.get(key)):
            path = os.fspath(source) if isinstance(source, os.PathLike) else source
            options = joined(options, **{f"{key}.path": path}) | {key: reader}
        else:
            options, in_memory[place] = joined(options, **{key: "own"}), source
    return options, in_memory


def sources_of(in_memory: Mapping[int, Any], data: Dataset) -> dict[int, Source]:
    return {place: source_of(_unless_unnamed(side, data)) for place, side in in_memory.items()}


def _is_several(side: Any) -> bool:
    """A list of numbers, or of rows of numbers, is one source of vectors."""
    if not isinstance(side, list | tuple) or not side:
        return False
    if isinstance(side[0], np.ndarray):
        return any(not isinstance(item, np.ndarray) or item.ndim > 1 for item in side)
    return not isinstance(side[0], numbers.Number | list | tuple)


def _as_frame(source: Any, named: Any, data: Dataset) -> Any:
    """Convert a dict of vectors, or an array for a source that matches by name. Anything else stays as it is."""
    import pandas as pd

    if isinstance(source, Mapping) and named in (None, "vectors"):
        first = np.asarray(next(iter(source.values()), None))
        return (
            pd.DataFrame.from_dict(dict(source), "index")
            if first.ndim and first.dtype.kind == "f"
            else source
        )
    if not isinstance(source, np.ndarray) or named in (None, "own"):
        return source
    if source.ndim not in (1, 2) or len(source) != len(data.names) or named in ("graph", "sets"):
        raise FsregError(
            f"side={named} cannot take an array of shape {source.shape}. Give a data frame that names the features."
        )
    return pd.DataFrame(source, pd.Index(data.names, name="feature")).add_prefix("column ")


def _reader(source: Any, named: Any) -> Any:
    """The source that reads this as its `path`. None for vectors or a graph that need no reading."""
    if isinstance(source, str | os.PathLike):
        return named or config_for_file(source)
    if isinstance(source, SavedModel | BaseEstimator):
        return named or "study"
    if isinstance(source, Mapping):
        return named or "sets"
    return named if hasattr(source, "iloc") and named != "own" else None


def _unless_unnamed(side: Any, data: Dataset) -> Any:
    """Treat a frame whose index is 0, 1, ... as an array, unless the columns of X have such names too."""
    counts = [str(i) for i in range(len(side))] if hasattr(side, "iloc") else None
    if counts and list(map(str, side.index)) == counts and data.names and set(counts).isdisjoint(data.names):
        return side.to_numpy()
    return side
