"""How often sets and intervals that are asked to cover 90% do so on wide tables, and how large they are.

    python benchmarks/table_sets.py

`inner` is an estimator's `fit`, which has only the inner folds. `outer` is `fsreg train` without a test set. `MAPIE`
is its cross-conformal method around the same estimator, with 5 folds. Each figure pools the test rows of 5 folds.
"""

import argparse
import dataclasses
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from corpora import data_file
from mapie.classification import CrossConformalClassifier
from mapie.regression import CrossConformalRegressor
from printing import show
from relevance import cohorts, read
from sklearn.base import is_classifier
from sklearn.model_selection import KFold

from fsreg import FSRegClassifier, FSRegRegressor
from fsreg.data.dataset import Dataset, default_names
from fsreg.evaluation.run import train
from fsreg.settings import Settings

COVERAGE = 0.9


@dataclasses.dataclass
class Table:
    name: str
    X: np.ndarray
    y: np.ndarray
    estimator: Any


def tables() -> Iterator[Table]:
    for cohort in cohorts(0):
        yield Table(
            cohort.name, cohort.X.fillna(cohort.X.mean()).to_numpy(float), cohort.y, FSRegClassifier()
        )
    for name in ("p53", "cirrhosis"):
        rows = pd.read_csv(data_file(f"wide/{name}.csv.gz"))
        yield Table(
            name, rows.drop(columns="label").to_numpy(float), rows["label"].to_numpy(str), FSRegClassifier()
        )
    for name, target in (("gasoline", "octane"), ("corn", "oil"), ("corn", "starch")):
        rows = read(f"spectra/{name}")
        yield Table(target, rows.filter(regex=r"^\d").to_numpy(), rows[target].to_numpy(), FSRegRegressor())


def covering(model: Any, table: Table, rows: np.ndarray) -> np.ndarray:
    return (model.predict_set if is_classifier(table.estimator) else model.predict_interval)(
        table.X[rows], COVERAGE
    )


def inner(table: Table, known: np.ndarray, new: np.ndarray) -> np.ndarray:
    return covering(table.estimator.fit(table.X[known], table.y[known]), table, new)


def outer(table: Table, known: np.ndarray, new: np.ndarray) -> np.ndarray:
    task = "classification" if is_classifier(table.estimator) else "regression"
    data = Dataset(table.X[known], table.y[known], names=default_names(table.X.shape[1]))
    return covering(train(data, Settings.from_options({"task": task})).outcome.model, table, new)


def mapie(table: Table, known: np.ndarray, new: np.ndarray) -> np.ndarray:
    kind = CrossConformalClassifier if is_classifier(table.estimator) else CrossConformalRegressor
    fitted = kind(table.estimator, confidence_level=COVERAGE, cv=KFold(5, shuffle=True, random_state=0))
    fitted.fit_conformalize(table.X[known], table.y[known])
    predict = fitted.predict_set if is_classifier(table.estimator) else fitted.predict_interval
    return predict(table.X[new])[1][..., 0]


def measured(table: Table, arm: Any) -> tuple[float, float]:
    """The percentage covered, and the mean size of a set or the mean width in standard deviations of the target."""
    folds = list(KFold(5, shuffle=True, random_state=1).split(table.X))
    found, y = (
        np.concatenate([arm(table, *fold) for fold in folds]),
        table.y[np.concatenate([f[1] for f in folds])],
    )
    if found.dtype == bool:
        return 100 * found[y[:, None] == np.unique(y)].mean(), found.sum(axis=1).mean()
    return 100 * np.mean((found[:, 0] <= y) & (y <= found[:, 1])), np.diff(found).mean() / y.std()


def main() -> None:
    arms = {"inner": inner, "outer": outer, "MAPIE": mapie}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arms", nargs="+", default=list(arms), choices=arms)
    names = parser.parse_args().arms
    warnings.simplefilter("ignore")
    figures: dict[str, list[Any]] = {"sets": [], "intervals": []}
    for table in tables():
        row = [measured(table, arms[name]) for name in names]
        print(table.name, table.X.shape, np.round(row, 2).tolist(), flush=True)
        figures["sets" if is_classifier(table.estimator) else "intervals"].append(row)
    means = (
        [
            f"{kind}, {len(rows)} tables",
            *(f"{share:.1f}% ({size:.2f})" for share, size in np.mean(rows, axis=0)),
        ]
        for kind, rows in figures.items()
    )
    show(["covered (size)", *names], means)


if __name__ == "__main__":
    main()
