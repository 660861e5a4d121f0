"""`side=grid`: each feature is a pixel or a voxel."""

import math
import re

import numpy as np

from fsreg.data.dataset import Matrix
from fsreg.errors import FsregError
from fsreg.side.axis import numbers_in
from fsreg.side.configs import GridConfig
from fsreg.side.coverage import Coverage
from fsreg.side.info import SideInfo, Source

INTEGER = re.compile(r"\d{1,7}")


class GridSource(Source):
    def __init__(self, config: GridConfig, own: Matrix | None = None) -> None:
        self.config = config
        self.coverage = Coverage("side=grid")

    def describe(self, names: tuple[str, ...], X: Matrix) -> SideInfo:
        """A name such as `pixel_3_5` gives coordinates, and `pixel29` gives an index into the flattened image."""
        known, numbers = numbers_in(names, INTEGER)
        if 2 * known.sum() <= len(names) or math.prod(self.config.shape) == len(names) > known.sum():
            known, numbers = np.ones(len(names), dtype=bool), np.arange(len(names))[:, None]
        if numbers.shape[1] == 1:
            numbers = self._unflatten(numbers[:, 0].astype(np.int64))
        positions = np.zeros((len(names), numbers.shape[1]), dtype=np.float32)
        positions[known] = numbers
        extent = " x ".join(f"{size:.0f}" for size in np.ptp(numbers, axis=0) + 1)
        self.coverage.note(f"a grid of {extent}.")
        self.coverage.report_others(names, known, "are not on the grid")
        return SideInfo(known, positions, "euclidean", names=tuple(names), source=self.config.name)

    def _unflatten(self, indices: np.ndarray) -> np.ndarray:
        if not self.config.shape and np.ptp(indices) + 1 != len(indices):
            raise FsregError("side=grid finds gaps in the pixels' numbers. Set side.shape=[ROWS,COLUMNS].")
        shape = self.config.shape or [math.isqrt(len(indices))] * 2
        if math.prod(shape) != len(indices):
            fault = (
                f"side.shape={shape} holds {math.prod(shape):,}"
                if self.config.shape
                else "that is not a square number"
            )
            raise FsregError(
                f"side=grid has {len(indices):,} pixels, but {fault}. Set side.shape=[ROWS,COLUMNS]."
            )
        return np.column_stack(np.unravel_index(indices.argsort(kind="stable").argsort(), shape))
