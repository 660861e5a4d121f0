"""fsreg's defaults beside what users would otherwise pick, on gene expression, a microbiome and spectra.

python benchmarks/wide.py p53 breast cirrhosis tecator
"""

import argparse
import time
import warnings
from collections import Counter

import numpy as np
import pandas as pd
from corpora import data_file
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import get_scorer, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import GridSearchCV, KFold, RepeatedStratifiedKFold, StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from fsreg import FSRegClassifier, FSRegRegressor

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


def classify(name: str, arms: list[str]) -> None:
    file, scaled, side, repeats = TASKS[name]
    table = pd.read_csv(data_file(f"wide/{file}.csv.gz"))
    y, X = table.pop("label").to_numpy(str), pd.DataFrame(scaled(table.to_numpy()), columns=table.columns)
    options = {
        key: data_file(f"wide/{value}") if key.endswith("path") else value for key, value in side.items()
    }
    for arm in arms:
        areas, chosen, start = [], Counter(), time.process_time()
        for train, test in RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0).split(X, y):
            if arm == "baseline":
                model = nested_choice().fit(X.to_numpy()[train], y[train])
                chosen[type(model.best_params_["model"]).__name__] += 1
                areas.append(get_scorer("roc_auc")(model, X.to_numpy()[test], y[test]))
            else:
                model = FSRegClassifier(options=options, random_state=0).fit(X.iloc[train], y[train])
                chosen[model.chosen_["reg"]["name"], model.chosen_["uses_prior"]] += 1
                areas.append(roc_auc_score(y[test], model.decision_function(X.iloc[test])))
        seconds = (time.process_time() - start) / len(areas)
        print(
            f"{name}, {arm}: AUC {np.mean(areas):.3f}, {seconds:.1f} CPU s a fit, {dict(chosen)}", flush=True
        )


def tecator() -> None:
    table = pd.read_csv(data_file("wide/tecator.csv.gz"))
    X, y = table.filter(like="nm"), table["fat"]
    folds = KFold(5, shuffle=True, random_state=0)
    pls = GridSearchCV(
        PLSRegression(), {"n_components": range(1, 26)}, scoring="neg_mean_squared_error", cv=folds
    )
    for name, model in (("PLS", pls), ("fsreg", FSRegRegressor(options={"side": "axis"}, random_state=0))):
        start = time.process_time()
        error = root_mean_squared_error(y[172:], model.fit(X[:172], y[:172]).predict(X[172:]))
        chosen = model.best_params_ if model is pls else model.chosen_
        print(
            f"tecator, {name}: RMSE {error:.2f}, {time.process_time() - start:.1f} CPU s, {chosen}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=[*TASKS, "tecator"])
    parser.add_argument("--arms", nargs="+", default=["baseline", "fsreg"], choices=["baseline", "fsreg"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    for name in arguments.tasks:
        if name == "tecator":
            tecator()
        else:
            classify(name, arguments.arms)


if __name__ == "__main__":
    main()
