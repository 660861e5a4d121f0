"""The tasks of the LDKL benchmarks, and where their results are kept."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

RESULTS = Path(__file__).parents[1] / "outputs" / "benchmarks" / "ldkl"


@dataclass(frozen=True)
class Task:
    file: str
    #: The authors' depth.
    depth: int
    #: The labels of one side of a binary task; None keeps the classes as they are.
    positive: tuple[Any, ...] | None = None
    #: The authors' best accuracy, in per cent.
    published: float | None = None

    def load(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Unscaled float32 training rows and their labels, then the test rows and theirs."""
        import pandas as pd

        if "FSREG_DATA" not in os.environ:
            raise SystemExit("Set FSREG_DATA to the folder that holds kernel/.")
        table = pd.read_csv(Path(os.environ["FSREG_DATA"], "kernel", f"{self.file}.csv.gz"))
        test, labels = (table.pop("split") == "test").to_numpy(), table.pop("label")
        y = labels.isin(self.positive).to_numpy(int) if self.positive else pd.factorize(labels, sort=True)[0]
        X = table.to_numpy(np.float32)
        order = np.random.default_rng(0).permutation(np.flatnonzero(~test))
        return np.ascontiguousarray(X[order]), y[order], np.ascontiguousarray(X[test]), y[test]


TASKS = {
    "banana": Task("banana", 3, published=89.53),
    "magic04": Task("magic04", 3, published=86.19),
    "ijcnn1": Task("ijcnn1", 3, published=98.31),
    "usps": Task("usps", 3, tuple(range(5)), 95.71),
    "letter": Task("letter", 9, tuple("ABCDEFGHIJKLM"), 96.30),
    "mnist": Task("mnist", 4, tuple(range(5)), 97.28),
    "covertype": Task("covertype_50k", 7, (2,)),
    "usps10": Task("usps", 3),
    "letter26": Task("letter", 6),
    "mnist10": Task("mnist", 4),
}


def record(task: str, method: str, **figures: Any) -> None:
    """Keep one result, so that the slow parts can run one at a time."""
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / f"{task}.{method}.json").write_text(json.dumps(figures))
    print(task, method, figures, flush=True)


def recorded(task: str, method: str) -> dict[str, Any] | None:
    path = RESULTS / f"{task}.{method}.json"
    return json.loads(path.read_text()) if path.exists() else None
