"""One tree of depth 3, trained directly and by `distil`: python benchmarks/ldkl_distil.py [TASK ...] [--rows N]

Each seed takes its own rows of the training set. Two more figures show how much there is to gain: the accuracy of the
default sum of trees, which is like one of the teachers, and the direct tree's accuracy on its own training rows.
"""

import argparse

import numpy as np
from ldkl_tasks import TASKS, record_mean
from sklearn.metrics import log_loss

from fsreg import LDKLClassifier


def run(task: str, rows: int | None, seeds: int) -> None:
    X, y, X_test, y_test = TASKS[task].load()
    runs = []
    for seed in range(seeds):
        some, figures = np.random.default_rng(seed).permutation(len(y))[:rows], {}
        model = LDKLClassifier(trees=1, random_state=seed)
        for name, method in (("direct", model.fit), ("distil", model.distil)):
            method(X[some], y[some])
            figures[f"{name}_train"] = 100 * model.score(X[some], y[some])
            figures[name] = 100 * model.score(X_test, y_test)
            figures[f"{name}_loss"] = log_loss(y_test, model.predict_proba(X_test))
        figures["sum"] = 100 * LDKLClassifier(random_state=seed).fit(X[some], y[some]).score(X_test, y_test)
        runs.append(figures | {"kept": model.distillation_["kept"] == "distilled"})
    record_mean(task, f"ldkl_distil_{rows or 'all'}", runs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=["magic04", "ijcnn1", "usps", "letter"])
    parser.add_argument("--rows", type=int)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    for its_task in arguments.tasks:
        run(its_task, arguments.rows, arguments.seeds)
