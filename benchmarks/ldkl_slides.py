"""A table of the LDKL slides, beside the published one: python benchmarks/ldkl_slides.py pruning [TASK ...]

What outputs/benchmarks/ldkl does not hold yet is measured first. The RBF-SVM takes half an hour on mnist.
"""

import argparse
from functools import partial
from typing import Any, NamedTuple

import ldkl_accuracy
import ldkl_peers
import ldkl_pruning
import ldkl_speed
import numba
import numpy as np
from ldkl_tasks import recorded
from printing import show
from threadpoolctl import threadpool_limits

SEEDS = 3
# The slides have one tree.
OURS, PRUNED = "ldkl_one_tree", "ldkl_one_tree_pruned_0.002"


class Published(NamedTuple):
    #: Each pair is for the whole tree and the pruned one.
    accuracy: tuple[float, float]
    milliseconds: tuple[float, float]
    nodes: tuple[int, int]
    #: Of training a linear SVM, an RBF-SVM and LDKL.
    minutes: tuple[float, float, float]


# From the slides' tables of pruning and training time.
PUBLISHED = {
    "banana": Published((89.53, 89.50), (1.08, 1.07), (15, 12), (1.48e-5, 0.006, 0.01)),
    "magic04": Published((85.93, 86.01), (1.49, 1.28), (15, 9), (1.74e-3, 0.17, 0.047)),
    "ijcnn1": Published((98.20, 98.20), (43.2, 38.38), (15, 9), (3.93e-2, 0.45, 0.09)),
    "usps": Published((95.51, 95.46), (6.95, 6.58), (15, 13), (5.97e-3, 0.75, 0.096)),
    "letter": Published((95.94, 95.83), (6.68, 4.82), (1023, 115), (5.75e-4, 0.43, 2.2)),
    "mnist": Published((97.27, 97.26), (128.43, 123.48), (31, 24), (0.286, 39.12, 1.376)),
    "covertype": Published((90.22, 90.26), (104.38, 96.9), (255, 230), (2.35, 1369.96, 7.99)),
}


def result(task: str, method: str) -> dict[str, Any]:
    if not recorded(task, method):
        if method in ldkl_peers.PEERS:
            ldkl_peers.run(task, [method])
        elif method == PRUNED:
            ldkl_pruning.run(task, "one_tree", SEEDS)
        else:
            ldkl_accuracy.run(task, ["one_tree"], SEEDS)
    return recorded(task, method)


def ratio(value: float) -> str:
    return f"{float(f'{value:.2g}'):,g}"


def accuracy(task: str) -> dict[str, str]:
    ours, theirs = result(task, OURS)["accuracy"], PUBLISHED[task].accuracy[0]
    return {
        "Accuracy in the slides, %": f"{theirs:.2f}",
        "Ours less theirs": f"{ours - theirs:+.2f}",
        "Ours less the RBF-SVM's": f"{ours - result(task, 'rbf_svm')['accuracy']:+.2f}",
        "Ours less the linear SVM's": f"{ours - result(task, 'linear_svm')['accuracy']:+.2f}",
    }


def cost(task: str) -> dict[str, str]:
    model, X, _, rows = ldkl_speed.trained(task)
    ours, linear = ldkl_speed.best(partial(model.decision_function, rows), partial(np.matmul, rows, X[0]))
    return {
        "LDKL over `X @ w`": f"{ours / linear:.1f}",
        "RBF-SVM over LDKL": ratio(result(task, "rbf_svm")["row_ns"] / result(task, OURS)["row_ns"]),
    }


def training(task: str) -> dict[str, str]:
    linear, rbf, ours = (result(task, method)["fit_s"] for method in ("linear_svm", "rbf_svm", OURS))
    their_linear, their_rbf, theirs = PUBLISHED[task].minutes
    return {
        "LDKL in the slides, seconds": f"{60 * theirs:.1f}",
        "Ours over theirs": ratio(ours / 60 / theirs),
        "RBF-SVM over LDKL (slides)": f"{ratio(rbf / ours)} ({ratio(their_rbf / theirs)})",
        "LDKL over linear SVM (slides)": f"{ratio(ours / linear)} ({ratio(theirs / their_linear)})",
    }


def pruning(task: str) -> dict[str, str]:
    after, slides = result(task, PRUNED), PUBLISHED[task]
    change, their_change = after["change"], slides.accuracy[1] - slides.accuracy[0]
    share, their_share = after["time_share"], slides.milliseconds[1] / slides.milliseconds[0]
    return {
        "Nodes": f"{after['nodes_before']:,.0f}",
        "Nodes left (slides)": f"{after['nodes']:.0f} ({slides.nodes[1]})",
        "Change in accuracy (slides)": f"{change:+.2f} ({their_change:+.2f})",
        "Share of the prediction time (slides)": f"{share:.1f} ({their_share:.2f})",
    }


if __name__ == "__main__":
    tables = {table.__name__: table for table in (accuracy, cost, training, pruning)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("tasks", nargs="*", default=list(PUBLISHED), help=", ".join(PUBLISHED))
    arguments = parser.parse_args()
    numba.set_num_threads(1)
    with threadpool_limits(1):
        rows = [{"Task": task} | tables[arguments.table](task) for task in arguments.tasks]
    show(rows[0], (row.values() for row in rows))
