"""The sets with several labels under $FSREG_DATA, and tuned one-against-rest logistic regression."""

import numpy as np
import pandas as pd
from corpora import data_file
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

FEW_LABELS, DRAWS = 300, 3
#: Each set's file, and what is done to its features: audio measures, word counts or documents.
SETS = {
    "emotions": ("emotions", StandardScaler()),
    "slashdot": ("slashdot", TfidfTransformer(sublinear_tf=True)),
    "reuters": ("reuters_top10", TfidfVectorizer(sublinear_tf=True)),
    "reuters300": ("reuters_top10", TfidfVectorizer(sublinear_tf=True)),
}


def labelled_set(
    name: str,
) -> tuple[pd.DataFrame | pd.Series, pd.DataFrame, list[tuple[np.ndarray, np.ndarray]]]:
    """Features, labels and splits: five folds, or for Reuters its own test set."""
    table = pd.read_csv(
        data_file(f"multilabel/{SETS[name][0]}.csv.gz"), index_col="id", keep_default_na=False
    )
    Y = table.filter(regex="^label_")
    if "split" not in table:
        return table.drop(columns=Y.columns), Y, list(KFold(5, shuffle=True, random_state=0).split(Y))
    train, test = (np.flatnonzero(table["split"] == part) for part in ("train", "test"))
    if name == "reuters":
        return table["text"], Y, [(train, test)]
    draws = [np.random.default_rng(draw).choice(train, FEW_LABELS, replace=False) for draw in range(DRAWS)]
    return table["text"], Y, [(draw, test) for draw in draws]


def mean_average_precision(Y: np.ndarray, scores: np.ndarray) -> float:
    """Over the labels that occur."""
    present = np.asarray(Y).any(axis=0)
    return average_precision_score(np.asarray(Y)[:, present], scores[:, present])


def one_against_rest(
    name: str, X: pd.DataFrame | pd.Series, Y: pd.DataFrame, new: pd.DataFrame | pd.Series
) -> np.ndarray:
    """Probabilities, with C and the class weights chosen by the mean average precision of inner folds."""
    search = GridSearchCV(
        OneVsRestClassifier(LogisticRegression(solver="liblinear", random_state=0)),
        {"estimator__C": np.logspace(-2, 3, 11), "estimator__class_weight": [None, "balanced"]},
        scoring=lambda model, rows, labels: mean_average_precision(labels, model.predict_proba(rows)),
        cv=KFold(5 if len(Y) <= 1000 else 3, shuffle=True, random_state=0),
    )
    return make_pipeline(SETS[name][1], search).fit(X, Y.to_numpy()).predict_proba(new)
