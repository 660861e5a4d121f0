"""fsreg's defaults beside what users would otherwise pick, with and without knowledge of the features.

python benchmarks/wide.py p53 breast cirrhosis
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from corpora import data_file
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, RidgeClassifier
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from fsreg import FSRegClassifier

# The table, its scaling for both sides, the side-information that comes with it, and the repeats of 5 folds.
TASKS = {
    "p53": ("p53", np.log2, {"side": "sets", "side.path": "p53.pathways.gmt.gz"}, 10),
    "breast": (
        "tcga_breast_er",
        np.asarray,
        {"side": "sets", "side.path": "tcga_breast_er.kegg.gmt.gz"}
        | {"side.also": "graph", "side.also.path": "tcga_breast_er.edges.csv.gz"},
        2,
    ),
    "cirrhosis": (
        "cirrhosis",
        lambda percent: np.log(percent + 1e-4),
        {"side": "attributes", "side.path": "cirrhosis.taxonomy.csv.gz"},
        2,
    ),
}


def nested_choice() -> GridSearchCV:
    """Ridge, L1 logistic regression or a random forest, whichever has the best inner AUC."""
    sparse = LogisticRegression(l1_ratio=1, solver="liblinear", random_state=0)
    grid = [
        {"model": [RidgeClassifier()], "model__alpha": [10, 100, 1000, 10_000]},
        {"model": [sparse], "model__C": [0.03, 0.1, 0.3, 1, 10]},
        {"model": [RandomForestClassifier(200, random_state=0)]},
    ]
    steps = Pipeline([("scale", StandardScaler()), ("model", RidgeClassifier())])
    return GridSearchCV(steps, grid, scoring="roc_auc", cv=StratifiedKFold(5, shuffle=True, random_state=0))


def lasso() -> Pipeline:
    tuned = LogisticRegressionCV(
        Cs=np.logspace(-1, 1, 5), l1_ratios=(1,), solver="liblinear", scoring="roc_auc", random_state=0
    )
    return make_pipeline(StandardScaler(), tuned)


def classify(name: str, arms: list[str]) -> None:
    file, scaled, side, repeats = TASKS[name]
    table = pd.read_csv(data_file(f"wide/{file}.csv.gz"))
    y, X = table.pop("label").to_numpy(str), pd.DataFrame(scaled(table.to_numpy()), columns=table.columns)
    options = {
        key: data_file(f"wide/{value}") if key.endswith("path") else value for key, value in side.items()
    }
    models = {
        "lasso": lasso(),
        "choice": nested_choice(),
        "without": FSRegClassifier(random_state=0),
        "with": FSRegClassifier(options=options, random_state=0),
    }
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0)
    for arm in arms:
        start = time.process_time()
        areas = cross_val_score(models[arm], X, y, scoring="roc_auc", cv=folds, error_score="raise")
        seconds = (time.process_time() - start) / len(areas)
        print(f"{name}, {arm}: AUC {areas.mean():.3f}, {seconds:.1f} CPU s a fit", flush=True)


def main() -> None:
    arms = ["lasso", "choice", "without", "with"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    parser.add_argument("--arms", nargs="+", default=arms, choices=arms)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    warnings.simplefilter("ignore", FutureWarning)
    for name in arguments.tasks:
        classify(name, arguments.arms)


if __name__ == "__main__":
    main()
