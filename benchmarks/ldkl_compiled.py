"""LightGBM at LDKL's accuracy, compiled by lleaves: python benchmarks/ldkl_compiled.py PYTHON [TASK ...]

PYTHON is that of an environment with `lleaves` and `llvmlite<0.45`. A fifth of the training rows are held out from
both methods. Of all the settings and numbers of rounds, the booster with the fewest comparisons a row that is as
accurate there as LDKL is refitted on all the rows. If none is, the bar drops to a tenth of a point below the best
booster. Chosen and compiled boosters are kept, so a second run only times them.
"""

import argparse
import functools
import json
import subprocess
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
from ldkl_tasks import BINARY, RESULTS, TASKS, record, row_ns

from fsreg import LDKLClassifier

# Leaves and learning rates.
SETTINGS = ((8, 0.3), (32, 0.3), (32, 0.1), (128, 0.2))
MOST_ROUNDS, PATIENCE, SLACK = 400, 80, 0.001


def parameters(leaves: int, rate: float, n_features: int) -> dict[str, Any]:
    wide = {"feature_fraction": 0.2, "max_bin": 31} if n_features > 100 else {}
    fixed = {"objective": "binary", "metric": "binary_error", "num_threads": 1, "verbose": -1}
    return fixed | wide | {"num_leaves": leaves, "learning_rate": rate}


def comparisons(node: dict[str, Any]) -> int:
    """Those that the training rows make from this node down."""
    if "internal_count" not in node:
        return 0
    return node["internal_count"] + comparisons(node["left_child"]) + comparisons(node["right_child"])


def tuned(X: np.ndarray, y: np.ndarray, depth: int) -> tuple[dict[str, Any], int, bool]:
    """The parameters, the rounds, and whether they reach LDKL's held-out error."""
    cut, boosters = len(y) * 4 // 5, []
    wanted = 1 - LDKLClassifier(depth, random_state=0).fit(X[:cut], y[:cut]).score(X[cut:], y[cut:])
    for setting in SETTINGS:
        given, log = parameters(*setting, X.shape[1]), {}
        train = lightgbm.Dataset(X[:cut], y[:cut])
        calls = [lightgbm.record_evaluation(log), lightgbm.early_stopping(PATIENCE, verbose=False)]
        booster = lightgbm.train(
            given, train, MOST_ROUNDS, [train.create_valid(X[cut:], y[cut:])], callbacks=calls
        )
        costs = np.cumsum([comparisons(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]])
        errors = log["valid_0"]["binary_error"]
        boosters += [(cost, errors[i], i + 1, given) for i, cost in enumerate(costs)]
    least = min(error for _, error, *_ in boosters)
    bar = wanted + 1e-9 if least <= wanted + 1e-9 else least + SLACK
    *_, rounds, given = min((its for its in boosters if its[1] <= bar), key=lambda its: its[0])
    return given, rounds, bool(least <= wanted + 1e-9)


def run(task: str, python: str) -> None:
    X, y, X_test, y_test = TASKS[task].load()
    model, notes, rows = (RESULTS / "boosters" / f"{task}.{ending}" for ending in ("txt", "json", "npy"))
    if not notes.exists():
        model.parent.mkdir(parents=True, exist_ok=True)
        model.with_suffix(".o").unlink(missing_ok=True)
        given, rounds, is_matched = tuned(X, y, TASKS[task].depth)
        lightgbm.train(given, lightgbm.Dataset(X, y), rounds).save_model(model)
        notes.write_text(
            json.dumps({"leaves": given["num_leaves"], "rounds": rounds, "is_matched": is_matched})
        )
    np.save(rows, X_test)
    command = [python, Path(__file__).with_name("ldkl_lleaves.py"), model, rows]
    timed = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    accuracy = 100 * np.mean(timed["labels"] == y_test)
    plain = functools.partial(lightgbm.Booster(model_file=model).predict, num_threads=1)
    record(task, "lightgbm_matched", accuracy=accuracy, row_ns=row_ns(plain, X_test[:20_000]))
    record(task, "lleaves", accuracy=accuracy, row_ns=timed["row_ns"], **json.loads(notes.read_text()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("tasks", nargs="*", default=BINARY)
    arguments = parser.parse_args()
    for name in arguments.tasks:
        run(name, arguments.python)
