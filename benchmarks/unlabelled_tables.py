"""What unlabelled rows add to a few labelled rows of a table, at the defaults.

    python benchmarks/unlabelled_tables.py

Each of three draws takes a third of the rows as the test set (at most 2,000), then the labelled rows, and then up to
3,000 more whose labels are hidden. The peer is scikit-learn's self-training around logistic regression, or ridge
regression on the principal components of all the training rows, with its settings chosen by cross-validation.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from corpora import data_file
from printing import show
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import SelfTrainingClassifier

from fsreg import FSRegClassifier, FSRegRegressor

# The file, the target, the columns that are no features, and the number of labelled rows.
TASKS = {
    "usps": ("kernel/usps", "label", ["split"], 100),
    "letter": ("kernel/letter", "label", ["split"], 300),
    "magic04": ("kernel/magic04", "label", ["split"], 100),
    "breast cancer": ("wide/tcga_breast_er", "label", [], 30),
    "soil nitrogen": ("spectra/nirsoil", "Nt", ["id", "Ciso", "CEC", "split"], 40),
}
MOST_TEST_ROWS, MOST_UNLABELLED = 2000, 3000


def peer(X: np.ndarray, y: np.ndarray, more: np.ndarray, new: np.ndarray) -> np.ndarray:
    scaler = StandardScaler().fit(np.vstack([X, more]))
    X, more, new = map(scaler.transform, (X, more, new))
    if y.dtype.kind == "f":
        components = PCA(min(50, X.shape[1])).fit(np.vstack([X, more])).transform
        return RidgeCV(np.logspace(-4, 4, 17)).fit(components(X), y).predict(components(new))
    tuned = GridSearchCV(LogisticRegression(max_iter=300), {"C": np.logspace(-3, 2, 6)}, cv=3).fit(X, y)
    labels = np.concatenate([y, np.full(len(more), -1)])
    return SelfTrainingClassifier(tuned.best_estimator_).fit(np.vstack([X, more]), labels).predict(new)


def errors(name: str) -> np.ndarray:
    """The percentage of test rows that are wrong, or the RMSE, of the peer and of fsreg without and with the rows."""
    file, target, others, n_labelled = TASKS[name]
    table = pd.read_csv(data_file(f"{file}.csv.gz")).dropna(subset=target)
    X, y = table.drop(columns=[target, *others]).to_numpy(float), table[target].to_numpy()
    is_amount = y.dtype.kind == "f"
    y = y if is_amount else np.unique(y, return_inverse=True)[1]
    found = []
    for draw in range(3):
        test, rest = np.split(
            np.random.default_rng(draw).permutation(len(y)), [min(len(y) // 3, MOST_TEST_ROWS)]
        )
        train, rest = train_test_split(
            rest, train_size=n_labelled, random_state=draw, stratify=None if is_amount else y[rest]
        )
        more, estimator = X[rest[:MOST_UNLABELLED]], FSRegRegressor if is_amount else FSRegClassifier
        models = (estimator(options={"data.unlabelled": rows}).fit(X[train], y[train]) for rows in ([], more))
        predictions = np.array(
            [peer(X[train], y[train], more, X[test]), *(model.predict(X[test]) for model in models)]
        )
        found.append(
            np.mean((predictions - y[test]) ** 2, axis=1) ** 0.5
            if is_amount
            else 100 * np.mean(predictions != y[test], axis=1)
        )
    return np.mean(found, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=TASKS)
    warnings.simplefilter("ignore")
    rows = (
        [name, str(TASKS[name][3]), *(f"{error:.3g}" for error in errors(name))]
        for name in parser.parse_args().tasks
    )
    show(["", "Labelled rows", "Peer", "fsreg without unlabelled rows", "With them"], rows)


if __name__ == "__main__":
    main()
