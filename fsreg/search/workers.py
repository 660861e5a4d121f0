"""Independent pieces of work on joblib's workers, with the results, notes and errors of a loop in this process."""

import contextlib
import dataclasses
import logging
import pickle
import threading
import traceback
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
import joblib
import numpy as np
from joblib.parallel import get_active_backend

from fsreg.errors import FsregError
from fsreg.registry import registered
from fsreg.search.monitor import Monitor, unreported

Shared = TypeVar("Shared")
Piece = TypeVar("Piece")
Result = TypeVar("Result")

# A fit seeds PyTorch's global generator, so the threads of one Dask worker must take turns.
_turn = threading.Lock()
# A worker keeps the shared object between pieces, and with it all that the object has cached.
_unpacked: dict[str, Any] = {}


def has_workers(monitor: Monitor) -> bool:
    """Whether there are worker processes. Threads do not count, since their fits would share PyTorch's random state."""
    if monitor.n_jobs == 1 or getattr(get_active_backend()[0], "uses_threads", False):
        return False
    return joblib.effective_n_jobs(monitor.n_jobs) > 1


def spread(
    work: Callable[[Shared, Piece, Monitor], Result],
    shared: Shared,
    pieces: Sequence[Piece],
    monitor: Monitor,
    labels: Sequence[str] = (),
) -> list[Result]:
    """`work(shared, piece, its monitor)` for each piece. On a worker, a piece does not spread its own work."""
    count = len(pieces)
    parts = [monitor.part(i / count, (i + 1) / count, labels[i] if labels else "") for i in range(count)]
    if count < 2 or not has_workers(monitor):
        return [work(shared, piece, part) for piece, part in zip(pieces, parts, strict=True)]
    caller = _Caller(uuid.uuid4().hex, Path.cwd(), logging.getLogger("fsreg").getEffectiveLevel(), _choices())
    common = _packed((work, shared))
    calls = (
        joblib.delayed(_on_worker)(caller, common, _packed((piece, dataclasses.replace(part, **_ALONE))))
        for piece, part in zip(pieces, parts, strict=True)
    )
    results, said = list[Result](), set[tuple[Any, ...]]()
    monitor.report(f"0 of {count} parts done", 0)
    with _running(calls, monitor.n_jobs) as answers:
        for answer in answers:
            results.append(answer.relayed(said))
            monitor.report(f"{len(results)} of {count} parts done", len(results) / count)
    return results


_ALONE: dict[str, Any] = {"report": unreported, "n_jobs": 1}


@dataclass(frozen=True)
class _Caller:
    token: str
    folder: Path
    log_level: int
    choices: frozenset[str]


@dataclass
class _Answer:
    result: Any = None
    error: Exception | None = None
    #: The arguments of `Logger.log` after the logger's name, and those of `warnings.warn_explicit`.
    notes: list[tuple[Any, ...]] = field(default_factory=list)
    warned: list[tuple[Any, ...]] = field(default_factory=list)

    def relayed(self, said: set[tuple[Any, ...]]) -> Any:
        for name, *note in (note for note in dict.fromkeys(self.notes) if note not in said):
            logging.getLogger(name).log(*note)
        for warning in (warning for warning in dict.fromkeys(self.warned) if warning not in said):
            warnings.warn_explicit(*warning)
        said.update(self.notes, self.warned)
        if self.error:
            raise self.error
        return self.result


def _choices() -> frozenset[str]:
    """What `auto` chooses among, which must be the same everywhere."""
    return frozenset(f"{kind}={name}" for kind in ("model", "reg") for name in registered(kind))


def _packed(value: Any) -> np.ndarray:
    """As one array, which joblib sends to each worker once. The value's own arrays would arrive read-only."""
    return np.frombuffer(cloudpickle.dumps(value), np.uint8)


@contextlib.contextmanager
def _running(calls: Any, n_jobs: int | None) -> Iterator[Iterator[_Answer]]:
    in_turn = get_active_backend()[0].supports_return_generator
    try:
        answers = joblib.Parallel(n_jobs, batch_size=1, return_as="generator" if in_turn else "list")(calls)
        try:
            yield answers
        finally:
            if in_turn:
                with warnings.catch_warnings():
                    # That the pieces after a failed one were cancelled.
                    warnings.filterwarnings("ignore", module="joblib")
                    answers.close()
    except BrokenExecutor as error:
        raise FsregError(
            "A worker process died, most often for lack of memory. Lower n_jobs, and give the same command again."
        ) from error


def _on_worker(caller: _Caller, common: np.ndarray, own: np.ndarray) -> _Answer:
    answer = _Answer()
    # Another machine may have neither the caller's working folder nor the run's.
    place = contextlib.chdir(caller.folder if caller.folder.is_dir() else ".")
    with _turn, place, joblib.parallel_config("sequential"), _recording(answer, caller.log_level):
        try:
            if odd := sorted(caller.choices ^ _choices()):
                raise FsregError(
                    f"{odd[0]} is not known both here and on the workers. Install the same plugins on all."
                )
            if caller.token not in _unpacked:
                _unpacked.clear()
                _unpacked[caller.token] = pickle.loads(common.data)
            (work, shared), (piece, monitor) = _unpacked[caller.token], pickle.loads(own.data)
            if monitor.folder and not monitor.folder.is_dir():
                monitor = dataclasses.replace(monitor, folder=None)
            answer.result = work(shared, piece, monitor)
        except Exception as error:
            if not isinstance(error, FsregError):
                error.add_note(f"On the worker:\n{traceback.format_exc()}")
            answer.error = error
    return answer


@contextlib.contextmanager
def _recording(answer: _Answer, level: int) -> Iterator[None]:
    class Recorder(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            answer.notes.append((record.name, record.levelno, record.getMessage()))

    logger = logging.getLogger("fsreg")
    before = logger.level, logger.propagate, logger.handlers
    logger.setLevel(level)
    logger.propagate, logger.handlers = False, [Recorder()]
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            yield
    finally:
        logger.setLevel(before[0])
        logger.propagate, logger.handlers = before[1:]
    answer.warned = [(str(its.message), its.category, its.filename, its.lineno) for its in caught]
