"""LDKL's accuracy and cost: python benchmarks/ldkl_accuracy.py [TASK ...] [--parts sum one_tree ...]

Every task gets LDKL's defaults on unscaled rows: at the authors' depth, or in the part `plain` at the default one.
Fit times are CPU seconds of one thread, and take in every choice that the fit makes.
"""

import argparse
import time
from typing import Any

import numba
import numpy as np
from ldkl_tasks import TASKS, record, record_mean, row_ns
from threadpoolctl import threadpool_limits

from fsreg import LDKLClassifier

PARTS: dict[str, dict[str, Any]] = {"sum": {}, "one_tree": {"trees": 1}, "plain": {"depth": 3}}


def measured(model: LDKLClassifier, X: np.ndarray, y: np.ndarray) -> dict[str, float]:
    figures = {"accuracy": 100 * model.score(X, y), "row_ns": row_ns(model.decision_function, X)}
    return figures | {"nodes": len(model.tree_), "trees": len(model.tree_.roots)}


def warm_up(X: np.ndarray, y: np.ndarray) -> None:
    """So that no fit pays for compiling."""
    LDKLClassifier(1, options={"model.steps": 2}).fit(X[:1000], y[:1000])
    LDKLClassifier(5, options={"model.steps": 2}).fit(X[:1000], y[:1000])


def run(task: str, parts: list[str], seeds: int) -> None:
    X, y, X_test, y_test = TASKS[task].load()
    warm_up(X, y)
    depth = TASKS[task].depth
    for part in (part for part in PARTS if part in parts and (part != "plain" or depth != 3)):
        runs = []
        for seed in range(seeds):
            model, start = (
                LDKLClassifier(**{"depth": depth} | PARTS[part], random_state=seed),
                time.process_time(),
            )
            model.fit(X, y)
            runs.append({"fit_s": time.process_time() - start} | measured(model, X_test, y_test))
        record_mean(task, f"ldkl_{part}", runs)
    if "threads" in parts:
        for part in ("one_tree", "sum"):
            model = LDKLClassifier(depth, **PARTS[part], random_state=0)
            one, two = np.min(
                [[wall_seconds(model, X, y, count) for count in (1, 2)] for _ in range(2)], axis=0
            )
            record(task, f"ldkl_{part}_threads", one_s=one, two_s=two, ratio=one / two)


def wall_seconds(model: LDKLClassifier, X: np.ndarray, y: np.ndarray, threads: int) -> float:
    numba.set_num_threads(threads)
    with threadpool_limits(threads, "blas"):
        start = time.perf_counter()
        model.fit(X, y)
    numba.set_num_threads(1)
    return time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    parser.add_argument("--parts", nargs="+", default=list(PARTS), choices=[*PARTS, "threads"])
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    numba.set_num_threads(1)
    with threadpool_limits(1, "blas"):
        for name in arguments.tasks:
            run(name, arguments.parts, arguments.seeds)
