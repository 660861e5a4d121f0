"""What pruning saves and costs: python benchmarks/ldkl_pruning.py [TASK ...] [--parts one_tree sum]

`prune` gets no rows but the training set's. The models are kept, so a second run only times them.
"""

import argparse

import numba
import numpy as np
from ldkl_accuracy import PARTS
from ldkl_tasks import RESULTS, TASKS, record_mean, row_ns

from fsreg import LDKLClassifier, load
from fsreg.ldkl.plots import size_of

TOLERANCES = {"one_tree": (0.002,), "sum": (0.002, 0.01)}


def run(task: str, part: str, seeds: int) -> None:
    X, y, X_test, y_test = TASKS[task].load()
    runs: dict[float, list[dict[str, float]]] = {tolerance: [] for tolerance in TOLERANCES[part]}
    for seed in range(seeds):
        folder = RESULTS / "pruned" / f"{task}.{part}.{seed}"
        if not (folder / "whole").exists():
            model = LDKLClassifier(TASKS[task].depth, **PARTS[part], random_state=seed).fit(X, y)
            for tolerance in runs:
                model.prune(X, y, tolerance).save(folder / str(tolerance), overwrite=True)
            model.save(folder / "whole")
        whole = load(folder / "whole")
        for tolerance, found in runs.items():
            pruned = load(folder / str(tolerance))
            accuracies = [100 * np.mean(its.predict(X_test) == y_test) for its in (whole, pruned)]
            times = np.min(
                [[row_ns(its.scores, X_test) for its in (whole, pruned)] for _ in range(2)], axis=0
            )
            changes = {"change": accuracies[1] - accuracies[0], "time_share": times[1] / times[0]}
            found.append(size_of(pruned) | {"nodes_before": size_of(whole)["nodes"]} | changes)
    for tolerance, found in runs.items():
        record_mean(task, f"ldkl_{part}_pruned_{tolerance}", found)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS)[:7])
    parser.add_argument("--parts", nargs="+", default=list(TOLERANCES), choices=TOLERANCES)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    numba.set_num_threads(1)
    for name in arguments.tasks:
        for its_part in arguments.parts:
            run(name, its_part, arguments.seeds)
