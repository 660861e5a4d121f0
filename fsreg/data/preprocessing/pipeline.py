"""Preprocessing, fitted on the training rows of one fold."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fsreg.data.configs import PreprocessConfig
from fsreg.data.dataset import Matrix
from fsreg.data.preprocessing.alignment import UNNAMED, Align
from fsreg.data.preprocessing.featurisers.columns import sum_of_squares
from fsreg.data.preprocessing.fitting import fit_blocks, fit_steps, fit_text_blocks, with_alignment
from fsreg.data.preprocessing.moments import row_blocks
from fsreg.data.preprocessing.running import batch_moments, dense_chunks, sparse_values, with_centred_cells
from fsreg.data.preprocessing.steps import (
    Clr,
    Derivative,
    Impute,
    Log,
    Msc,
    Rank,
    Scale,
    Snv,
    Step,
    TfIdf,
)
from fsreg.data.preprocessing.variants import TextBlocks, variants
from fsreg.errors import warn

# After `fold_into`, float32 subtracts numbers up to this many times their difference, and loses 4 of its 24 bits.
MAX_FOLDED_OFFSET = 16
# A new batch of fewer rows than this gets a warning.
MIN_BATCH = 5
STEPS: dict[str, type[Step]] = {
    step.kind(): step for step in (Rank, Clr, Impute, Log, TfIdf, Snv, Msc, Derivative, Align, Scale)
}
_FIRST_FORMAT = {"impute", "log", "tfidf", "snv", "msc", "derivative", "scale"}


@dataclass(frozen=True)
class Preprocessing:
    steps: tuple[Step, ...] = ()

    @classmethod
    def fit(
        cls,
        X: Matrix,
        config: PreprocessConfig,
        free: np.ndarray | None = None,
        impute: bool = False,
        blocks: Mapping[str, np.ndarray] | None = None,
        batches: np.ndarray | None = None,
    ) -> "Preprocessing":
        """Fit the steps that `config` names to the training rows `X`.

        `free` marks the covariates, which are only filled in and scaled. `impute` is `Featuriser.imputes`.
        `blocks` holds the positions of each block's features, and `batches` the code of each row's batch.
        """
        free = np.zeros(X.shape[1], dtype=bool) if free is None else free
        if not config.is_settled or (blocks and not config.blocks):
            config = variants(config, X, False, free, blocks)[0]
        impute = isinstance(X, np.ndarray) and bool(impute or np.isnan(sum_of_squares(X)))
        if isinstance(blocks, TextBlocks):
            return cls(fit_text_blocks(X, config, blocks, free))
        if blocks:
            steps = fit_blocks(X, config, blocks, free, impute)
            configs = [(at, config.of_block(name)) for name, at in blocks.items()]
        else:
            steps = fit_steps(X, config, np.flatnonzero(~free), impute)
            configs = [(np.flatnonzero(~free), config)]
        return cls(steps if batches is None else with_alignment(steps, X, batches, configs))

    def adapted(self, parts: Iterable[tuple[np.ndarray, np.ndarray]]) -> "Preprocessing":
        """Return steps that also know the new batches in `parts`. Each part is some rows and their codes."""
        at = next(i for i, step in enumerate(self.steps) if isinstance(step, Align))
        align: Any = self.steps[at]
        new_rows = ((X[new], codes[new]) for X, codes in parts for new in [~np.isin(codes, align.codes)])
        new = batch_moments(self.steps[:at], new_rows)
        if UNNAMED in new and (count := int(new[UNNAMED].count.max())) < MIN_BATCH:
            warn(
                f"The rows that name no batch count as one new batch, and {count} are too few to align it well. "
                "Predict the whole batch at once or, if they belong to a training batch, add its column."
            )
        steps = (*self.steps[:at], align.including(new), *self.steps[at + 1 :]) if new else self.steps
        return Preprocessing(steps)

    @property
    def named_steps(self) -> dict[str, Step]:
        """The steps by their kinds. A kind that comes again, for another block, is numbered: `log`, `log_2`."""
        kinds = [step.kind() for step in self.steps]
        counts = [kinds[: i + 1].count(kind) for i, kind in enumerate(kinds)]
        return {
            step.kind() if count == 1 else f"{step.kind()}_{count}": step
            for step, count in zip(self.steps, counts, strict=True)
        }

    @property
    def format_version(self) -> int:
        """The oldest format of saved model that holds these steps."""
        return 1 if self.named_steps.keys() <= _FIRST_FORMAT else 2

    def depends_on_scale(self, width: int) -> np.ndarray:
        """Mark the columns that matter as they are. The others matter only relative to the rest of their row."""
        mask = np.ones(width, dtype=bool)
        for step in self.steps:
            if isinstance(step, Rank | Clr):
                mask[step.columns] = False
        return mask

    @property
    def is_identity(self) -> bool:
        """Whether rows without empty cells come out as they went in."""
        return all(isinstance(step, Impute) for step in self.steps)

    def transform(self, X: Matrix, batches: np.ndarray | None = None) -> Matrix:
        """Return preprocessed rows in float32. `X` is never changed, but may itself be the result.

        `batches` is `Featuriser.batches` of the same rows. A new batch is aligned by its rows in `X`.
        """
        if not isinstance(X, np.ndarray):
            if not self.steps:
                return X.astype(np.float32, copy=False)
            X = with_centred_cells(self.steps, X)
            values = sparse_values(self.steps, X).astype(np.float32)
            return sparse.csr_array((values, X.indices.copy(), X.indptr.copy()), X.shape)
        if not self.steps or (self.is_identity and not np.isnan(sum_of_squares(X))):
            return np.require(X, np.float32, ["C", "W"])
        result = np.empty(X.shape, np.float32)
        fitted = self if batches is None else self.adapted([(X, batches)])
        for rows, chunk in zip(row_blocks(X), dense_chunks(fitted.steps, X, batches), strict=True):
            result[rows] = chunk
        return result

    def fold_into(
        self, weight: np.ndarray, bias: np.ndarray
    ) -> tuple["Preprocessing", np.ndarray, np.ndarray]:
        """Move a final `Scale` into the layer x @ weight + bias, unless that costs float32 precision."""
        last = self.steps[-1] if self.steps else None
        if not isinstance(last, Scale):
            return self, weight, bias
        offsets = last.centre / last.scale
        if np.abs(offsets).max() > MAX_FOLDED_OFFSET or np.abs(np.log10(last.scale)).max() > 15:
            return self, weight, bias
        folded = (weight / last.scale[:, None]).astype(weight.dtype)
        return Preprocessing(self.steps[:-1]), folded, (bias - offsets @ weight).astype(bias.dtype)

    def to_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        steps = self.named_steps
        tensors = {f"{name}.{key}": array for name in steps for key, array in vars(steps[name]).items()}
        return {"steps": list(steps)}, tensors

    @classmethod
    def from_state(cls, values: dict[str, Any], tensors: dict[str, np.ndarray]) -> "Preprocessing":
        def step(name: str) -> Step:
            kind: Any = STEPS[name.partition("_")[0]]
            return kind(*(tensors[f"{name}.{field.name}"] for field in dataclasses.fields(kind)))

        return cls(tuple(map(step, values["steps"])))
