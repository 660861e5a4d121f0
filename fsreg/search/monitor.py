"""A search's ties to the world outside: who is told of its progress, and where it can be resumed from."""

import dataclasses
import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from scipy import sparse

from fsreg.training.fit import fit
from fsreg.training.problem import Fitted, Problem, Spec

# The array of a kept file that holds its JSON.
NOTES = "/notes"


@dataclass(frozen=True)
class HeldOut:
    """What the search keeps of one fit."""

    outputs: np.ndarray
    stopped_at: float
    history: list[dict[str, float]]


@dataclass(frozen=True)
class Monitor:
    #: Told what is being done, and the share of the whole that is done.
    report: Callable[[str, float], None] = lambda doing, done: None
    #: Finished fits and the checkpoint of the current one are kept here. None writes no files.
    folder: Path | None = None

    def part(self, start: float, end: float, label: str = "") -> "Monitor":
        """The monitor of a piece of the work."""
        prefix = f"{label}: " if label else ""
        return dataclasses.replace(
            self, report=lambda doing, done: self.report(prefix + doing, start + done * (end - start))
        )

    def fit(self, spec: Spec, problem: Problem, doing: str) -> Fitted:
        """`fit(spec, problem)`, or what an interrupted run had already found."""
        file = self._file(spec, problem, "fit")
        if stored := _read(file):
            return Fitted(stored[0], *stored[1])
        fitted = self._fit(spec, problem, doing, file)
        _write(file, fitted.weights, [fitted.solver, fitted.stopped_at, fitted.history])
        return fitted

    def held_out(
        self, spec: Spec, problem: Problem, doing: str, score: Callable[[Fitted], HeldOut]
    ) -> HeldOut:
        """`score(fit(spec, problem))`, or what an interrupted run had already found."""
        file = self._file(spec, problem, "held out")
        if stored := _read(file):
            return HeldOut(stored[0]["outputs"], *stored[1])
        result = score(self._fit(spec, problem, doing, file))
        _write(file, {"outputs": result.outputs}, [result.stopped_at, result.history])
        return result

    def _fit(self, spec: Spec, problem: Problem, doing: str, file: Path | None) -> Fitted:
        return fit(spec, problem, lambda done: self.report(doing, done), file and file.with_suffix(".ckpt"))

    def _file(self, spec: Spec, problem: Problem, about: str) -> Path | None:
        """Named by all that the result depends on, so that changed rows or options never meet a stale one."""
        if self.folder is None:
            return None
        digest, prior = hashlib.sha256(repr((spec, problem.n_outputs, about)).encode()), problem.prior
        parts = [part for part in (problem.train, problem.validation) if part is not None]
        rows = [matrix for part in parts for matrix in (part.X, part.y, part.weights)]
        for matrix in (*rows, prior.free, prior.graph, prior.vectors, prior.sets):
            digest.update(repr(getattr(matrix, "shape", None)).encode())
            for array in _arrays(matrix):
                digest.update(np.ascontiguousarray(array).data)
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / digest.hexdigest()[:32]


def _arrays(matrix: Any) -> list[np.ndarray]:
    if sparse.issparse(matrix):
        rows = matrix.tocsr()
        return [rows.data, rows.indices, rows.indptr]
    return [] if matrix is None else [matrix]


def _read(file: Path | None) -> tuple[dict[str, np.ndarray], list[Any]] | None:
    """None where the file is absent or damaged, and the work has to be done."""
    if file is None or not file.exists():
        return None
    try:
        arrays = safetensors.numpy.load_file(file)
    except safetensors.SafetensorError:
        return None
    return arrays, json.loads(arrays.pop(NOTES).tobytes())


def _write(file: Path | None, arrays: dict[str, np.ndarray], notes: list[Any]) -> None:
    if file is None:
        return
    stored = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    stored[NOTES] = np.frombuffer(json.dumps(notes, default=float).encode(), np.uint8)
    draft = file.with_suffix(".draft")
    draft.write_bytes(safetensors.numpy.save(stored))
    draft.replace(file)
