"""The tasks of the LDKL benchmarks, and where their results are kept."""

import functools
import json
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from corpora import data_file
from recipes import settings_of

from fsreg.settings import Settings

RESULTS = Path(__file__).parents[1] / "outputs" / "benchmarks" / "ldkl"


@dataclass(frozen=True)
class Task:
    file: str
    recipe: str
    changes: tuple[str, ...] = ()

    @functools.cached_property
    def settings(self) -> Settings:
        path = data_file(f"kernel/{self.file}.csv.gz")
        return settings_of(f"experiment={self.recipe}", f"data.path={path}", *self.changes)

    @property
    def depth(self) -> int:
        return self.settings.model.depth

    def load(self) -> tuple[np.ndarray, ...]:
        """Unscaled float32 training rows and their labels, then the test rows and theirs."""
        # Reading mnist takes longer than fitting it.
        path = RESULTS / "rows" / f"{self.file}{'.all' * bool(self.changes)}.npz"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez(path, *self._read())
        return tuple(np.load(path).values())

    def _read(self) -> tuple[np.ndarray, ...]:
        data = self.settings.data.build(0)
        X, y, test = np.asarray(data.X, np.float32), np.unique(data.y, return_inverse=True)[1], data.is_test
        order = np.random.default_rng(0).permutation(np.flatnonzero(~test))
        return np.ascontiguousarray(X[order]), y[order], np.ascontiguousarray(X[test]), y[test]


EVERY_CLASS = "data.positive=[]"
TASKS = {
    **{
        name: Task(name, f"ldkl_{name}")
        for name in ("banana", "magic04", "ijcnn1", "usps", "letter", "mnist")
    },
    "covertype": Task("covertype_50k", "ldkl_covertype"),
    "usps10": Task("usps", "ldkl_usps", (EVERY_CLASS,)),
    "letter26": Task("letter", "ldkl_letter", (EVERY_CLASS, "model.depth=6")),
    "mnist10": Task("mnist", "ldkl_mnist", (EVERY_CLASS,)),
}


BINARY = list(TASKS)[:6]


def row_ns(predict: Callable[[np.ndarray], Any], X: np.ndarray) -> float:
    """The best of up to 50 calls, or of as many as a second allows."""
    times: list[float] = []
    while len(times) < 50 and sum(times) < 1:
        times += timeit.repeat(lambda: predict(X), number=1, repeat=1)
    return 1e9 * min(times) / len(X)


def record_mean(task: str, method: str, runs: list[dict[str, Any]]) -> None:
    means = {key: float(np.mean([run[key] for run in runs])) for key in runs[0]}
    record(task, method, **means, seeds=runs)


def record(task: str, method: str, **figures: Any) -> None:
    """Keep one result, so that the slow parts can run one at a time."""
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / f"{task}.{method}.json").write_text(json.dumps(figures))
    print(task, method, {key: value for key, value in figures.items() if key != "seeds"}, flush=True)


def recorded(task: str, method: str) -> dict[str, Any] | None:
    path = RESULTS / f"{task}.{method}.json"
    return json.loads(path.read_text()) if path.exists() else None
