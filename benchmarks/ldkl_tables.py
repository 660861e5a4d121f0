"""The recorded results as tables, and accuracy against cost as a plot: python benchmarks/ldkl_tables.py"""

from collections.abc import Callable
from typing import Any

from ldkl_tasks import RESULTS, TASKS, recorded
from matplotlib.figure import Figure
from printing import show

from fsreg.ldkl.plots import plot_costs

METHODS = {
    "ldkl": "LDKL",
    "ldkl_distil": "LDKL, `distil`",
    "rbf_svm": "RBF-SVM",
    "lightgbm": "LightGBM",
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


def plot() -> None:
    figure = Figure((12, 7), layout="constrained")
    for task, axes in zip(TASKS, figure.subplots(2, 3).flat, strict=False):
        results = {name: [result] for method, name in METHODS.items() if (result := recorded(task, method))}
        results.pop(METHODS["ldkl_distil"], None)
        if by_depth := recorded(task, "ldkl_depths"):
            results["LDKL"] = sorted(by_depth["depths"] + results["LDKL"], key=lambda result: result["nodes"])
        series = {
            name: [(point["row_ns"], point["accuracy"]) for point in points]
            for name, points in results.items()
        }
        plot_costs(series, "ns a row", "test accuracy, %", axes)
        axes.set_title(task)
    figure.savefig(RESULTS / "accuracy-against-cost.png", dpi=90)


if __name__ == "__main__":
    table("Test accuracy, % (ns a row)", accuracy_and_cost)
    table("Fit, CPU seconds", lambda result: f"{result['fit_s']:,.1f}")
    plot()
