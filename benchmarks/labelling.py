"""Labelling by `suggest` beside random labelling, and fsreg's conformal sets beside MAPIE's, on seven corpora.

    python benchmarks/labelling.py

Each draw has a pool of up to 5,000 training documents, of which 100 random ones are labelled. Both ways then label 200
more, and the rest are `data.unlabelled`. The fits use word2vec and the defaults. Test documents are only predicted.

MAPIE's split method calibrates the same fitted model on 300 more labels (at most half of the test documents), which
fsreg does without. Both are measured on the other test documents, over 20 such splits. Its CV+ has fsreg's
own labels, and refits fsreg in 5 folds.
"""

import argparse
import functools
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from corpora import CORPORA, corpus, drawn, percent_wrong, word2vec
from mapie.classification import CrossConformalClassifier, SplitConformalClassifier
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import KFold

from fsreg.data.dataset import Dataset
from fsreg.evaluation.suggestions import suggestions
from fsreg.inference.model import SavedModel
from fsreg.search.knowledge import Knowledge
from fsreg.search.search import search
from fsreg.search.workspace import Workspace
from fsreg.settings import Settings
from fsreg.tasks.labelled import labelled

POOL, FIRST, LAST = 5000, 100, 300
COVERAGE, CALIBRATION_ROWS, SPLITS = 0.9, 300, 20


def settings() -> Settings:
    return Settings.from_options({"task": "classification", "side": "vectors", "side.path": word2vec()})


class Predicted(ClassifierMixin, BaseEstimator):
    """Gives MAPIE a model's probabilities by the row's number, so that each document is predicted only once."""

    def fit(self, probabilities: np.ndarray, y: None = None) -> "Predicted":
        self.probabilities_, self.classes_ = probabilities, np.arange(probabilities.shape[1])
        self.n_features_in_ = 1
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.probabilities_[X[:, 0].astype(int)]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predict_proba(X).argmax(axis=1)


class Refitted(Predicted):
    """Lets MAPIE choose the labelled rows. `learn` takes their numbers, and returns every row's probabilities."""

    def __init__(self, learn: Callable[[tuple[int, ...]], np.ndarray]) -> None:
        self.learn = learn

    def fit(self, X: np.ndarray, y: None = None) -> "Predicted":
        return super().fit(self.learn(tuple(sorted(X[:, 0].astype(int).tolist()))))


def fitted(
    pool: pd.DataFrame, known: np.ndarray, knowledge: Knowledge, are_suggested: bool = False
) -> SavedModel:
    """`are_suggested` says that the labels after the first ones came back in `data.suggestions`."""
    data = Dataset(
        pool["text"][known].to_numpy(object),
        pool["label"][known].to_numpy(str),
        unlabelled=tuple(pool["text"].drop(known)),
        labelled_in=np.where(are_suggested & (np.arange(len(known)) >= FIRST), "suggestions.csv", ""),
    )
    return search(Workspace(labelled(data), settings(), knowledge)).model


def by_suggest(pool: pd.DataFrame, known: np.ndarray, knowledge: Knowledge, count: int) -> SavedModel:
    model = fitted(pool, known, knowledge)
    while len(known) < LAST:
        known = np.append(known, suggestions(model, pool["text"], min(count, LAST - len(known))))
        model = fitted(pool, known, knowledge, are_suggested=True)
    return model


def sets(model: SavedModel, test: pd.DataFrame, way: str) -> dict[str, float]:
    """The percentage of sets that hold the label, and their mean size."""
    # MAPIE cannot take a label that the model lacks.
    test = test[test["label"].isin(model.classes_)]
    texts, y = list(test["text"]), np.searchsorted(model.classes_, test["label"].to_numpy(str))
    own, predicted = model.predict_set(texts, COVERAGE), Predicted().fit(model.predict_proba(texts))
    figures = []
    for seed in range(SPLITS):
        order = np.random.default_rng(seed).permutation(len(y))
        extra, new = np.split(order, [min(CALIBRATION_ROWS, len(y) // 2)])
        peer = SplitConformalClassifier(predicted, COVERAGE, prefit=True).conformalize(
            extra[:, None], y[extra]
        )
        both = own[new], peer.predict_set(new[:, None])[1][..., 0]
        figures.append(
            [[100 * its[np.arange(len(new)), y[new]].mean(), its.sum(axis=1).mean()] for its in both]
        )
    names = (f"{way}: {who}, {what}" for who in ("fsreg", "MAPIE") for what in ("% covered", "size"))
    return dict(zip(names, np.mean(figures, axis=0).ravel(), strict=True))


def cross_sets(
    model: SavedModel, pool: pd.DataFrame, known: np.ndarray, test: pd.DataFrame, knowledge: Knowledge
) -> dict[str, float]:
    """The figures of `sets` for MAPIE's CV+. `model` is that of all the `known` rows."""
    rows = pd.concat([pool.loc[known], test[test["label"].isin(model.classes_)]])
    y, numbers = np.searchsorted(model.classes_, rows["label"].to_numpy(str)), np.arange(len(rows))[:, None]

    @functools.cache
    def learn(some: tuple[int, ...]) -> np.ndarray:
        # Among the unlabelled documents, the held-out ones would be trained on.
        held = np.delete(known, some)
        its = fitted(pool.drop(held), known[list(some)], knowledge) if len(held) else model
        found = pd.DataFrame(its.predict_proba(list(rows["text"])), columns=its.classes_)
        return found.reindex(columns=model.classes_, fill_value=0.0).to_numpy()

    old, new = np.split(numbers, [len(known)])
    peer = CrossConformalClassifier(Refitted(learn), COVERAGE, cv=KFold(5, shuffle=True, random_state=0))
    peer.fit_conformalize(old, y[old[:, 0]])
    found = peer.predict_set(new, agg_scores="crossval")[1][..., 0]
    covered = 100 * found[np.arange(len(new)), y[new[:, 0]]].mean()
    return {"random: CV+, % covered": covered, "random: CV+, size": found.sum(axis=1).mean()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", nargs="+", default=CORPORA)
    parser.add_argument("--count", type=int, default=50, help="rows in a round")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = []
    for name in arguments.corpora:
        train, test = corpus(name)
        # One for all the fits, so that the vectors are read and their graph is built once.
        knowledge = Knowledge.of(settings(), Dataset(train["text"].to_numpy(object)))
        for draw in range(3):
            pool = drawn(train, POOL, draw).reset_index(drop=True)
            first = drawn(pool, FIRST, draw).index.to_numpy()
            more = pool.drop(first).sample(LAST - FIRST, random_state=draw).index
            models = {
                "random": fitted(pool, np.append(first, more), knowledge),
                "suggest": by_suggest(pool, first, knowledge, arguments.count),
            }
            row = {f"{way}: % error": percent_wrong(model, test) for way, model in models.items()}
            for way, model in models.items():
                row |= sets(model, test, way)
            row |= cross_sets(models["random"], pool, np.append(first, more), test, knowledge)
            print(name, draw, np.round(list(row.values()), 3).tolist(), flush=True)
            rows.append({"corpus": name} | row)
    table = pd.DataFrame(rows).groupby("corpus", sort=False).mean()
    print(table.T.assign(mean=table.mean()).round(2).to_string())


if __name__ == "__main__":
    main()
