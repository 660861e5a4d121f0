"""A search's ties to the world outside: who is told of its progress, and where it can be resumed from."""

import dataclasses
import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy

from fsreg.training.fit import fit
from fsreg.training.problem import Fitted, Problem, Spec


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

    def _file(self, spec: Spec, problem: Problem, about: str) -> Path | None:
        """Named by all that the result depends on, so that changed rows or options never meet a stale one."""
        if self.folder is None:
            return None
        digest, prior = hashlib.sha256(repr((spec, about)).encode()), problem.prior
        rows = [part for part in (problem.train, problem.validation) if part is not None]
        for array in (
            *(a for part in rows for a in (part.X, part.y, part.weights)),
            prior.graph,
            prior.vectors,
            prior.sets,
        ):
            for piece in (
                ()
                if array is None
                else (array,)
                if isinstance(array, np.ndarray)
                else (array.data, array.indices)
            ):
                digest.update(np.ascontiguousarray(piece))
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / digest.hexdigest()[:32]

    def fit(self, spec: Spec, problem: Problem, doing: str) -> Fitted:
        file = self._file(spec, problem, "fit")
        return fit(spec, problem, lambda done: self.report(doing, done), file and file.with_suffix(".ckpt"))

    def held_out(
        self, spec: Spec, problem: Problem, doing: str, score: Callable[[Fitted], HeldOut]
    ) -> HeldOut:
        """`score(fit(spec, problem))`, or what an interrupted run had already found."""
        file = self._file(spec, problem, "held out")
        if file and file.exists():
            stored = safetensors.numpy.load_file(file)
            return HeldOut(stored["outputs"], *json.loads(stored["notes"].tobytes()))
        result = score(self.fit(spec, problem, doing))
        if file:
            notes = np.frombuffer(json.dumps([result.stopped_at, result.history]).encode(), np.uint8)
            draft = file.with_suffix(".draft")
            draft.write_bytes(
                safetensors.numpy.save({"outputs": np.ascontiguousarray(result.outputs), "notes": notes})
            )
            draft.replace(file)
        return result
