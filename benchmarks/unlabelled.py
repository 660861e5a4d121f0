"""What unlabelled documents add to a few labels, beside a tuned SVM and logistic regression on sentence embeddings.

    python benchmarks/unlabelled.py --labels 300 --sides vectors encoder --plot docs/unlabelled.png
    python benchmarks/unlabelled.py --labels 100 --sides encoder --brief
    python benchmarks/unlabelled.py --corpora qc subjectivity sentence_polarity    # text that no tuning has seen

The unlabelled documents are training documents whose labels are hidden. Test documents are only ever predicted.
"""

import argparse
import functools

import numpy as np
import pandas as pd
from corpora import CORPORA, corpus, drawn, percent_wrong, tuned_svm, unlabelled_for, word2vec
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from text_tasks import plot

from fsreg.data.dataset import Dataset
from fsreg.search.knowledge import Knowledge
from fsreg.search.search import search
from fsreg.search.workspace import Workspace
from fsreg.settings import Settings
from fsreg.tasks.labelled import labelled

BARS = {
    "SVM": ("SVM", "#8c8c8c"),
    "SVM, 4 x the labels": ("SVM, four times the labels", "#d0d0d0"),
    "logistic on embeddings": ("logistic regression on embeddings", "#e8c590"),
    "vectors + unlabelled": ("fsreg, word2vec and unlabelled documents", "#7fb2dc"),
    "encoder + unlabelled": ("fsreg, encoder and unlabelled documents", "#1b5c96"),
}


@functools.cache
def sources(side: str) -> tuple[Settings, Knowledge]:
    """One reading of the vector file, or one encoder, serves all the fits."""
    options = {"side": side, "side.path": word2vec()} if side == "vectors" else {"side": side}
    settings = Settings.from_options({"task": "classification", **options})
    return settings, Knowledge.of(settings, Dataset(np.array(["a document"], object)))


def fitted(train: pd.DataFrame, side: str, unlabelled: tuple[str, ...] = ()):
    data = Dataset(train["text"].to_numpy(object), train["label"].to_numpy(str), unlabelled=unlabelled)
    return search(Workspace(labelled(data), *sources(side)))


def logistic_error(train: pd.DataFrame, test: pd.DataFrame) -> float:
    """Logistic regression on the encoder's document embeddings, with C chosen by cross-validation."""
    embed = sources("encoder")[1].encoders()[0].documents
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    model = GridSearchCV(LogisticRegression(max_iter=500), {"C": [1, 3, 10, 30, 100, 1000]}, cv=folds)
    model.fit(embed(list(train["text"])), train["label"])
    return 100 * (1 - model.score(embed(list(test["text"])), test["label"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int, default=300)
    parser.add_argument("--sides", nargs="*", default=["vectors"], choices=["none", "vectors", "encoder"])
    parser.add_argument("--corpora", nargs="+", default=CORPORA)
    parser.add_argument(
        "--brief", action="store_true", help="leave out the fits without unlabelled documents"
    )
    parser.add_argument("--plot", help="a picture to write")
    arguments = parser.parse_args()
    rows = []
    for name in arguments.corpora:
        pool, test = corpus(name)
        for draw in range(3):
            train = drawn(pool, arguments.labels, draw)
            more = unlabelled_for(pool, train)
            row = {"corpus": name, "SVM": percent_wrong(tuned_svm(train), test)}
            if not arguments.brief:
                row["SVM, 4 x the labels"] = percent_wrong(tuned_svm(drawn(pool, 4 * len(train), draw)), test)
            if "encoder" in arguments.sides:
                row["logistic on embeddings"] = logistic_error(train, test)
            for side in arguments.sides:
                if not arguments.brief:
                    row[side] = percent_wrong(fitted(train, side).model, test)
                outcome = fitted(train, side, more)
                row[f"{side} + unlabelled"] = percent_wrong(outcome.model, test)
                row[f"{side}, student's share"] = outcome.model.settings["unlabelled"]["share"]
            print(
                {key: round(value, 2) if key != "corpus" else value for key, value in row.items()}, flush=True
            )
            rows.append(row)
    table = pd.DataFrame(rows).groupby("corpus", sort=False).mean()
    print(table.T.assign(mean=table.mean()).round(2).to_string())
    if arguments.plot:
        plot(table, arguments.labels, arguments.plot, BARS)


if __name__ == "__main__":
    main()
