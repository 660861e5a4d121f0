"""LDKL's integer export: python benchmarks/ldkl_integer.py [TASK ...] [--parts agreement budgets ...]

It prints the tables of docs/microcontrollers.md from all the results that have been kept. It needs the tools that
.ci/devices installs, and ends with an error if the emulator and the host ever differ.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import devices
import numpy as np
from ldkl_tasks import BINARY, TASKS, record, record_mean, recorded
from lightgbm import LGBMClassifier
from printing import show
from small_boosting import best_within

from fsreg import LDKLClassifier
from fsreg.inference.export.integer.model import IntegerModel, quantised
from fsreg.inference.export.integer.source import Footprint

BITS, BUDGETS = (8, 16), (2048, 16384)
EMULATED_ROWS = 2000
# The part `columns` keeps this many of a wider task's columns, and pays 2 bytes for the number of each.
COLUMNS = 64


def measured(model: IntegerModel, X: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """The labels are those of the compiled C on this machine. The first rows also go through the emulator."""
    readings, stated = model.readings(X), Footprint.of(model)
    with tempfile.TemporaryDirectory() as folder:
        host = devices.on_host(model, readings, Path(folder))
        device = devices.on_cortex_m0(model, readings[:EMULATED_ROWS], Path(folder))
    if (device.results != host[:EMULATED_ROWS]).any():
        raise SystemExit("The emulator and the host differ.")
    tables, code = device.sections[".tables"], device.sections[".code"]
    if tables != stated.tables or code > stated.code or device.stack > stated.stack:
        raise SystemExit(
            f"The export states {stated}, but takes {device.sections} and {device.stack} of stack."
        )
    labels, floats = host[:, -1], model.saved.predict(X)
    return {
        "accuracy": 100 * np.mean(labels == y),
        "float": 100 * np.mean(floats == y),
        "changed": 100 * np.mean(labels != floats),
        "bytes": tables,
        "code": code,
        "stack": device.stack,
    }


def within(
    budget: int, seed: int, X: np.ndarray, y: np.ndarray, X_test: np.ndarray, y_test: np.ndarray
) -> dict[str, float]:
    model = LDKLClassifier(max_bytes=budget, bits=8, random_state=seed).fit(X, y)
    figures = measured(quantised(model.model_, X, 8), X_test, y_test)
    if figures["bytes"] > budget:
        raise SystemExit(f"{figures['bytes']} bytes are over the budget of {budget}.")
    return figures | {"depth": model.tree_.depth, "trees": len(model.tree_.roots)}


def best_columns(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Those with the most gain in a few boosted trees."""
    shape = {"n_estimators": 50, "num_leaves": 16, "learning_rate": 0.5, "max_bin": 16}
    model = LGBMClassifier(**shape, importance_type="gain", n_jobs=1, verbose=-1).fit(X[:15_000], y[:15_000])
    return np.sort(np.argsort(-model.feature_importances_)[:COLUMNS])


def run(task: str, parts: list[str], seeds: int) -> None:
    X, y, X_test, y_test = TASKS[task].load()
    if "agreement" in parts:
        models = [LDKLClassifier(TASKS[task].depth, random_state=seed).fit(X, y) for seed in range(seeds)]
        for bits in BITS:
            runs = [measured(quantised(model.model_, X, bits), X_test, y_test) for model in models]
            record_mean(task, f"integer_{bits}", runs)
    for budget in BUDGETS if "budgets" in parts else ():
        runs = [within(budget, seed, X, y, X_test, y_test) for seed in range(seeds)]
        record_mean(task, f"integer_within_{budget}", runs)
    if "columns" in parts and X.shape[1] > COLUMNS:
        kept, budget = best_columns(X, y), BUDGETS[0] - 2 * COLUMNS
        runs = [within(budget, seed, X[:, kept], y, X_test[:, kept], y_test) for seed in range(seeds)]
        record_mean(task, "integer_columns", [run | {"bytes": run["bytes"] + 2 * COLUMNS} for run in runs])
    for budget in BUDGETS if "boosting" in parts else ():
        record(task, f"boosted_{budget}", **best_within(budget, X, y, X_test, y_test))


def runs_of(task: str, method: str) -> list[dict[str, Any]]:
    result = recorded(task, method)
    return result.get("seeds", [result]) if result else []


def mean(runs: list[dict[str, Any]], key: str) -> float:
    return float(np.mean([run[key] for run in runs]))


def with_size(runs: list[dict[str, Any]]) -> str:
    return f"{mean(runs, 'accuracy'):.2f} ({max(run['bytes'] for run in runs):,})" if runs else "-"


def show_tables() -> None:
    rows = []
    for task in BINARY:
        narrow, wide = (runs_of(task, f"integer_{bits}") for bits in BITS)
        if narrow and wide:
            worst = max(abs(run["accuracy"] - run["float"]) for run in narrow + wide)
            changed = " and ".join(f"{mean(runs, 'changed'):.2f}" for runs in (narrow, wide))
            rows.append(
                [
                    task,
                    f"{mean(narrow, 'float'):.2f}",
                    with_size(narrow),
                    with_size(wide),
                    changed,
                    f"{worst:.2f}",
                ]
            )
    show(
        ["Accuracy, % (bytes)", "float", "8 bits", "16 bits", "Labels changed, %", "Largest gap of a seed"],
        rows,
    )
    methods = {"LDKL": "integer_within", "boosted trees": "boosted"}
    columns = {
        f"{name}, {b // 1024} kB": f"{method}_{b}" for b in BUDGETS for name, method in methods.items()
    }
    rows = [[task, *(with_size(runs_of(task, method)) for method in columns.values())] for task in BINARY]
    show(["Accuracy, % (bytes)", *columns], rows)
    rows = [[task, with_size(runs)] for task in BINARY if (runs := runs_of(task, "integer_columns"))]
    show(["Accuracy, % (bytes)", f"LDKL on {COLUMNS} columns, 2 kB"], rows)


if __name__ == "__main__":
    parser, known = (
        argparse.ArgumentParser(description=__doc__),
        ["agreement", "budgets", "columns", "boosting"],
    )
    parser.add_argument("tasks", nargs="*", default=BINARY)
    parser.add_argument("--parts", nargs="*", default=known, choices=known)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.tasks if arguments.parts else ():
        run(name, arguments.parts, arguments.seeds)
    show_tables()
