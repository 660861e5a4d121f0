"""The example plugins beside their peers without a prior, on the same folds of the wide data.

pip install plugins/tree plugins/omics
python benchmarks/plugins.py p53 breast cirrhosis
python benchmarks/plugins.py cirrhosis --arms ridge tree table
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from corpora import data_file
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold
from wide import TASKS

from fsreg import FSRegClassifier

# Every network is trained alike, and more briefly than by default.
TRAINING = {"trainer.max_steps": 200, "search.folds": 3}
MLP = TRAINING | {"model": "mlp", "model.hidden": [16]}
# The options of each arm, and the side-information that it gets.
ARMS = {
    "mlp": (MLP | {"reg": "l2"}, None),
    "attribution": (MLP | {"reg": "attribution"}, "own"),
    "diet": (TRAINING | {"model": "diet", "reg": "l2"}, "own"),
    "ridge": ({"model": "linear", "reg": "l2"}, None),
    "tree": ({"model": "linear", "reg": "diffusion"}, "tree"),
    "table": ({"model": "linear", "reg": "diffusion"}, "own"),
}


def newick(taxonomy: pd.DataFrame) -> str:
    """From a table with a row for each species and a column for each rank, the highest first."""
    if taxonomy.columns.empty:
        return f"({','.join(taxonomy.index)})"
    return f"({','.join(newick(clade.iloc[:, 1:]) for _, clade in taxonomy.groupby(taxonomy.columns[0]))})"


def run(name: str, arms: list[str], repeats: int, folder: Path) -> None:
    file, scaled, side, _ = TASKS[name]
    table = pd.read_csv(data_file(f"wide/{file}.csv.gz"))
    y, X = table.pop("label").to_numpy(str), pd.DataFrame(scaled(table.to_numpy()), columns=table.columns)
    own = {key: data_file(f"wide/{value}") if key.endswith("path") else value for key, value in side.items()}
    # Several sources count alike, so that no arm has more candidates than another.
    sides = {None: {}, "own": own | ({"side.weight": 1, "side.also.weight": 1} if "side.also" in own else {})}
    if side["side"] == "attributes":
        (folder / "tree.nwk").write_text(newick(pd.read_csv(own["side.path"], index_col=0)) + ";")
        sides["tree"] = {"side": "tree", "side.path": str(folder / "tree.nwk")}
    folds = list(RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0).split(X, y))
    for arm in (arm for arm in arms if ARMS[arm][1] in sides):
        options, areas, used, start = ARMS[arm][0] | sides[ARMS[arm][1]], [], 0, time.process_time()
        for train, test in folds:
            model = FSRegClassifier(options=options, random_state=0).fit(X.iloc[train], y[train])
            areas.append(roc_auc_score(y[test], model.decision_function(X.iloc[test])))
            used += model.chosen_["uses_prior"]
        print(
            f"{name}, {arm}: AUC {np.mean(areas):.3f} (sd {np.std(areas, ddof=1):.3f} over folds), prior used in "
            f"{used} of {len(folds)}, {(time.process_time() - start) / len(folds):.1f} CPU s a fit",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    parser.add_argument("--arms", nargs="+", default=["mlp", "attribution", "diet"], choices=ARMS)
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.tasks:
            run(name, arguments.arms, arguments.repeats, Path(folder))


if __name__ == "__main__":
    main()
