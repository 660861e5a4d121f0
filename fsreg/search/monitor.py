"""A search's ties to the world outside: who hears of its progress, who works for it, and where it keeps files."""

import dataclasses
import hashlib
import json
import numbers
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from scipy import sparse

from fsreg.errors import FsregError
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


def unreported(doing: str, done: float) -> None:
    """Nobody is told."""


@dataclass(frozen=True)
class Monitor:
    #: Told what is being done, and the share of the whole that is done.
    report: Callable[[str, float], None] = unreported
    #: Finished fits and the checkpoint of the current one are kept here. None writes no files.
    folder: Path | None = None
    #: Worker processes, as joblib counts them. None leaves it to `joblib.parallel_config`.
    n_jobs: int | None = None
    #: Where `trainer.logger` writes, unless `trainer.default_root_dir` says otherwise.
    logs: Path | None = None
    #: The labels of the parts that lead to this one, which name its logs' folder.
    labels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        count = self.n_jobs
        if count is not None and (
            not isinstance(count, numbers.Integral) or isinstance(count, bool) or not count
        ):
            raise FsregError(f"n_jobs={count} must be a number of processes, or -1 for one on each core.")

    def part(self, start: float, end: float, label: str = "") -> "Monitor":
        """The monitor of a piece of the work."""
        prefix = f"{label}: " if label else ""
        return dataclasses.replace(
            self,
            report=lambda doing, done: self.report(prefix + doing, start + done * (end - start)),
            labels=(*self.labels, label) if label else self.labels,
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
        spec = self._logged(spec, problem, doing)
        return fit(spec, problem, lambda done: self.report(doing, done), file and file.with_suffix(".ckpt"))

    def _logged(self, spec: Spec, problem: Problem, doing: str) -> Spec:
        """With a folder of this fit's own for Lightning's logger."""
        trainer = spec.training.trainer
        root = trainer.get("default_root_dir") or self.logs
        if not (root and trainer.get("logger")):
            return spec
        name = f"{doing}, {spec.reg.strength}"[:100] if spec.reg.is_active else doing[:100]
        names = [*self.labels, f"{name}, {_digest(spec, problem, 'log')[:6]}"]
        folder = Path(root, *(re.sub(r"[^\w.=]+", "-", name) for name in names))
        trainer = trainer | {"default_root_dir": str(folder)}
        return dataclasses.replace(spec, training=dataclasses.replace(spec.training, trainer=trainer))

    def _file(self, spec: Spec, problem: Problem, about: str) -> Path | None:
        if self.folder is None:
            return None
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / _digest(spec, problem, about)


def _digest(spec: Spec, problem: Problem, about: str) -> str:
    """Of all that a fit depends on, so that changed rows or options never meet a stale result."""
    digest, prior = hashlib.sha256(repr((spec, problem.n_outputs, about)).encode()), problem.prior
    parts = [part for part in (problem.train, problem.validation) if part is not None]
    rows = [matrix for part in parts for matrix in (part.X, part.y, part.weights)]
    for matrix in (*rows, prior.free, prior.graph, prior.vectors, prior.sets, prior.rarity):
        digest.update(repr(getattr(matrix, "shape", None)).encode())
        for array in _arrays(matrix):
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:32]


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
    # Two workers may be given the same fit.
    draft = file.with_suffix(f".draft-{os.getpid()}")
    draft.write_bytes(safetensors.numpy.save(stored))
    draft.replace(file)
