"""Batches sliced from memory. A DataLoader would cost as much as a small model's whole step."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fsreg.models.input_layer import Rows, SparseRows, as_rows
from fsreg.training.problem import Examples


class Batch(NamedTuple):
    x: Rows
    y: Tensor
    weights: Tensor

    @classmethod
    def of(cls, examples: Examples, dtype: torch.dtype, device: torch.device) -> "Batch":
        exact = torch.promote_types(dtype, torch.float32) if examples.y.dtype.kind == "f" else torch.int64
        y = torch.tensor(examples.y, dtype=exact, device=device)
        return cls(
            as_rows(examples.X, dtype, device), y, torch.tensor(examples.weights, dtype=dtype, device=device)
        )

    def slice(self, start: int, stop: int) -> "Batch":
        x: Rows
        if isinstance(self.x, Tensor):
            x = self.x[start:stop]
        else:
            offsets = self.x.offsets[start : stop + 1]
            first, last = int(offsets[0]), int(offsets[-1])
            x = SparseRows(
                self.x.columns[first:last], offsets - first, self.x.values[first:last], self.x.width
            )
        return Batch(x, self.y[start:stop], self.weights[start:stop])


class Batches:
    """Each epoch's order follows from the seed and the epoch's number, so a resumed fit sees the same batches."""

    # Values gathered from the shuffled rows at a time: few enough to stay in the processor's cache.
    BLOCK = 200_000

    def __init__(self, examples: Examples, size: int, seed: int) -> None:
        self.examples, self.size, self.seed = examples, size, seed
        self.per_block = max(self.BLOCK * len(examples) // max(size * examples.X.size, 1), 1)
        #: This process's rank, and the number of those that divide each batch among them.
        self.share = 0, 1
        self._order: tuple[int, np.ndarray] | None = None
        self._block: tuple[tuple[int, int], Batch] | None = None

    def __len__(self) -> int:
        return -(-len(self.examples) // self.size)

    def order(self, epoch: int) -> np.ndarray:
        if self._order is None or self._order[0] != epoch:
            self._order = epoch, np.random.default_rng([self.seed, epoch]).permutation(len(self.examples))
        return self._order[1]

    def get(self, epoch: int, index: int, dtype: torch.dtype, device: torch.device) -> Batch:
        block, within = divmod(index, self.per_block)
        if self._block is None or self._block[0] != (epoch, block):
            rows = self.order(epoch)[block * self.per_block * self.size :][: self.per_block * self.size]
            if self.share[1] > 1:
                batches = (rows[start : start + self.size] for start in range(0, len(rows), self.size))
                rows = np.concatenate([batch[self._own(len(batch))] for batch in batches])
            self._block = (epoch, block), Batch.of(self.examples.take(rows), dtype, device)
        size = self.size if self.share[1] == 1 else len(self._own(self.size))
        return self._block[1].slice(within * size, (within + 1) * size)

    def weight(self, index: int) -> float:
        """The factor that makes the mean over ranks of their mean losses the mean loss of the whole batch."""
        (rank, count), size = self.share, min(self.size, len(self.examples) - index * self.size)
        return len(range(rank, size, count)) * count / size

    def _own(self, size: int) -> list[int]:
        """Return this rank's indices in a batch. A rank left without a row takes one, with a weight of zero."""
        return list(range(self.share[0], size, self.share[1])) or [0]
