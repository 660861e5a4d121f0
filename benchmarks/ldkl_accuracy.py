"""LDKL's accuracy and cost: python benchmarks/ldkl_accuracy.py [TASK ...] [--parts direct ...]

Every task gets its recipe: LDKL's defaults at the authors' depth, on unscaled rows. Fit times are CPU seconds
of one thread, and take in every choice that the fit makes.
"""

import argparse
import time
import timeit
from typing import Any

import numba
import numpy as np
from ldkl_tasks import TASKS, record
from threadpoolctl import threadpool_limits

from fsreg import LDKLClassifier


def measured(model: LDKLClassifier, X: np.ndarray, y: np.ndarray) -> dict[str, float]:
    seconds = min(timeit.repeat(lambda: model.decision_function(X), number=1, repeat=20))
    return {"accuracy": 100 * model.score(X, y), "row_ns": 1e9 * seconds / len(X), "nodes": len(model.tree_)}


def record_mean(task: str, method: str, runs: list[dict[str, Any]]) -> None:
    means = {key: float(np.mean([run[key] for run in runs])) for key in runs[0]}
    record(task, method, **means, seeds=runs)


def run(task: str, parts: list[str], seeds: int) -> None:
    X, y, X_test, y_test = TASKS[task].load()
    runs: dict[str, list[dict[str, Any]]] = {"ldkl": [], "ldkl_pruned": [], "ldkl_distil": []}
    # So that no fit pays for compiling.
    LDKLClassifier(1).fit(X[:200], y[:200] == y[0])
    for seed in range(seeds):
        model, start = LDKLClassifier(TASKS[task].depth, random_state=seed), time.process_time()
        if "direct" in parts or "prune" in parts:
            model.fit(X, y)
            runs["ldkl"].append({"fit_s": time.process_time() - start} | measured(model, X_test, y_test))
        if "prune" in parts:
            start, pruned = time.process_time(), model.prune(X, y)
            runs["ldkl_pruned"].append(
                {"fit_s": time.process_time() - start} | measured(pruned, X_test, y_test)
            )
        if "distil" in parts:
            start, model = time.process_time(), model.distil(X, y)
            spent = {"fit_s": time.process_time() - start, "kept": model.distillation_["kept"] == "distilled"}
            runs["ldkl_distil"].append(spent | measured(model, X_test, y_test))
    for method, results in runs.items():
        if results:
            record_mean(task, method, results)
    if "depths" in parts:
        models = [
            LDKLClassifier(depth, random_state=0).fit(X, y) for depth in range(0, TASKS[task].depth + 1, 2)
        ]
        record(task, "ldkl_depths", depths=[measured(model, X_test, y_test) for model in models])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    parser.add_argument(
        "--parts", nargs="+", default=["direct"], choices=["direct", "prune", "distil", "depths"]
    )
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    numba.set_num_threads(1)
    with threadpool_limits(1):
        for name in arguments.tasks:
            run(name, arguments.parts, arguments.seeds)
