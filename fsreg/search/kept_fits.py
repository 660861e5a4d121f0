"""Fits that are kept in the run's folder, so that an interrupted run does not make them again."""

import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fsreg.inference.model import predictor_of
from fsreg.search.monitor import Monitor
from fsreg.store import ArrayStore, digest
from fsreg.training.fit import fit
from fsreg.training.problem import Fitted, Problem, Spec


@dataclass(frozen=True)
class HeldOut:
    """What the search keeps of one fit: its outputs for the held-out rows, and the rest of `Fitted`."""

    outputs: np.ndarray
    stopped_at: float = 1.0
    history: list[dict[str, float]] = dataclasses.field(default_factory=list)
    converged: bool = True
    settled: dict[str, float] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, spec: Spec, problem: Problem, fitted: Fitted) -> "HeldOut":
        assert problem.validation is not None
        X = problem.validation.X
        outputs = predictor_of(spec.model, fitted.weights, X.shape[1], problem.n_outputs)(X)
        return cls(outputs, fitted.stopped_at, fitted.history, fitted.converged, fitted.settled)


def kept_fit(spec: Spec, problem: Problem, doing: str, monitor: Monitor) -> Fitted:
    if monitor.folder is None:
        return _fit(spec, problem, doing, monitor, None)
    store, name = ArrayStore(monitor.folder), _name(spec, problem, "fit")
    if entry := store.load(name):
        return Fitted(entry.arrays, *entry.notes)
    fitted = _fit(spec, problem, doing, monitor, monitor.folder / f"{name}.ckpt")
    notes = [fitted.solver, fitted.stopped_at, fitted.history, fitted.converged, fitted.settled]
    store.save(name, fitted.weights, notes)
    return fitted


def kept_held_out(spec: Spec, problem: Problem, doing: str, monitor: Monitor) -> HeldOut:
    """As `kept_fit`, but without the weights, which would soon fill the disk."""
    if monitor.folder is None:
        return HeldOut.of(spec, problem, _fit(spec, problem, doing, monitor, None))
    store, name = ArrayStore(monitor.folder), _name(spec, problem, "held out")
    if entry := store.load(name):
        return HeldOut(entry.arrays["outputs"], *entry.notes)
    result = HeldOut.of(spec, problem, _fit(spec, problem, doing, monitor, monitor.folder / f"{name}.ckpt"))
    notes = [result.stopped_at, result.history, result.converged, result.settled]
    store.save(name, {"outputs": result.outputs}, notes)
    return result


def _fit(spec: Spec, problem: Problem, doing: str, monitor: Monitor, checkpoint: Path | None) -> Fitted:
    if checkpoint:
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
    spec = _with_log_folder(spec, problem, doing, monitor)
    return fit(spec, problem, lambda done: monitor.report(doing, done), checkpoint)


def _with_log_folder(spec: Spec, problem: Problem, doing: str, monitor: Monitor) -> Spec:
    """Give Lightning's logger a folder for this fit alone."""
    trainer = spec.training.trainer
    root = trainer.get("default_root_dir") or monitor.logs
    if not (root and trainer.get("logger")):
        return spec
    # Short, since a whole path on Windows has at most 260 characters.
    name = f"{doing[:40]}, {spec.reg.strength}" if spec.reg.is_active else doing[:40]
    names = [*monitor.labels, f"{name}, {_name(spec, problem, 'log')[:6]}"]
    folder = Path(root, *(re.sub(r"[^\w.=]+", "-", name) for name in names))
    trainer = trainer | {"default_root_dir": str(folder)}
    return dataclasses.replace(spec, training=dataclasses.replace(spec.training, trainer=trainer))


def _name(spec: Spec, problem: Problem, purpose: str) -> str:
    """A hash of all that a fit depends on, so that changed rows or options never meet a stale result."""
    return digest(
        repr(spec), purpose, problem.train, problem.validation, problem.task, problem.prior.digest()
    )
