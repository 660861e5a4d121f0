"""The recorded results as tables, and accuracy against cost as a plot: python benchmarks/ldkl_tables.py"""

from collections.abc import Callable
from typing import Any

import numpy as np
from ldkl_tasks import BINARY, RESULTS, TASKS, recorded
from matplotlib.figure import Figure
from printing import show

from fsreg.ldkl.plots import plot_costs

METHODS = {
    "ldkl_sum": "LDKL",
    "ldkl_one_tree": "LDKL, one tree",
    "rbf_svm": "RBF-SVM",
    "lightgbm": "LightGBM",
    "lightgbm_matched": "LightGBM, tuned",
    "lleaves": "LightGBM, tuned and compiled",
    "linear_svm": "linear SVM",
    "decision_tree": "decision tree",
    "perceptron_tree": "perceptron tree",
}


def table(title: str, cell: Callable[[dict[str, Any]], str]) -> None:
    rows = ([task, *(cell(its) if (its := recorded(task, m)) else "-" for m in METHODS)] for task in TASKS)
    show([title, *METHODS.values()], rows)


def accuracy_and_cost(result: dict[str, Any]) -> str:
    rounded = float(f"{result['row_ns']:.2g}")
    return f"{result['accuracy']:.2f} ({rounded:,.0f})"


def summary() -> None:
    """Over the six binary tasks: each method's mean accuracy, and the geometric mean of its time over LDKL's."""
    found = {name: [recorded(task, method) for task in BINARY] for method, name in METHODS.items()}
    found = {name: results for name, results in found.items() if all(results)}
    if "LDKL" in found:
        times = {name: np.exp(np.mean(np.log([its["row_ns"] for its in found[name]]))) for name in found}
        accuracies = {name: np.mean([its["accuracy"] for its in found[name]]) for name in found}
        rows = ([name, f"{accuracies[name]:.2f}", f"{times[name] / times['LDKL']:,.1f}"] for name in found)
        show(["Six binary tasks", "Mean accuracy, %", "Time a row over LDKL's"], rows)


def plot() -> None:
    figure = Figure((12, 7), layout="constrained")
    for task, axes in zip(TASKS, figure.subplots(2, 3).flat, strict=False):
        results = {name: [result] for method, name in METHODS.items() if (result := recorded(task, method))}
        series = {
            name: [(point["row_ns"], point["accuracy"]) for point in points]
            for name, points in results.items()
        }
        plot_costs(series, "ns a row", "test accuracy, %", axes)
        axes.set_title(task)
    figure.savefig(RESULTS / "accuracy-against-cost.png", dpi=90)


if __name__ == "__main__":
    table("Test accuracy, % (ns a row)", accuracy_and_cost)
    table("Fit, CPU seconds", lambda result: f"{result['fit_s']:,.2f}" if "fit_s" in result else "-")
    summary()
    plot()
