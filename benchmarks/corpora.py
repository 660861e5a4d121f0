"""The text corpora under $FSREG_DATA, and the baseline that fsreg must beat on them."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, StratifiedKFold, train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC

CORPORA = ("bbcsport", "twitter", "classic", "amazon", "r8", "ohsumed", "20news")
#: Corpora of NLTK's, with their files. No default was tuned on them.
UNSEEN = {
    "qc": ("train.txt", "test.txt"),
    "subjectivity": ("plot.tok.gt9.5000", "quote.tok.gt9.5000"),
    "sentence_polarity": ("rt-polarity.neg", "rt-polarity.pos"),
}


def data_file(name: str) -> str:
    if not os.environ.get("FSREG_DATA"):
        raise SystemExit("Set FSREG_DATA to the data folder that docs/benchmarks.md describes.")
    return str(Path(os.environ["FSREG_DATA"], name))


def word2vec() -> str:
    return data_file("vectors/word2vec-googlenews-300d.bin.gz")


def corpus(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Training and test documents: the standard split where there is one, else a fixed fifth held out."""
    table = (
        _from_nltk(name)
        if name in UNSEEN
        else pd.read_csv(data_file(f"text/{name}.tsv.gz"), sep="\t", keep_default_na=False, dtype=str)
    )
    if (table["split"] != "").any():
        return table[table["split"] == "train"], table[table["split"] == "test"]
    return train_test_split(table, test_size=0.2, random_state=0, stratify=table["label"])


def _from_nltk(name: str) -> pd.DataFrame:
    if not os.environ.get("NLTK_DATA"):
        raise SystemExit(f"Set NLTK_DATA to a folder with NLTK's corpus {name}, unpacked.")
    folder, rows = Path(os.environ["NLTK_DATA"], "corpora", name), []
    for file in UNSEEN[name]:
        for line in (folder / file).read_text(encoding="latin-1").splitlines():
            if name == "qc":
                rows.append((line.partition(":")[0], line.partition(" ")[2], Path(file).stem))
            else:
                rows.append((file, line, ""))
    return pd.DataFrame(rows, columns=["label", "text", "split"])


def drawn(train: pd.DataFrame, n_rows: int, draw: int) -> pd.DataFrame:
    if n_rows >= len(train):
        return train
    return train_test_split(train, train_size=n_rows, random_state=draw, stratify=train["label"])[0]


def unlabelled_for(pool: pd.DataFrame, train: pd.DataFrame, most: int = 5000) -> tuple[str, ...]:
    """Other training documents. The draws share most of them, so that an encoder embeds each only once."""
    return tuple(pool.sample(frac=1, random_state=0).drop(train.index)["text"][:most])


def tuned_svm(train: pd.DataFrame) -> Pipeline:
    """Sublinear TF-IDF and LinearSVC, with C chosen by cross-validation."""
    folds = StratifiedKFold(5 if len(train) <= 1000 else 3, shuffle=True, random_state=0)
    search = GridSearchCV(LinearSVC(random_state=0), {"C": [0.1, 0.25, 0.5, 1, 3, 10]}, cv=folds)
    return make_pipeline(TfidfVectorizer(sublinear_tf=True), search).fit(train["text"], train["label"])


def percent_wrong(model, test: pd.DataFrame) -> float:
    return 100 * float(np.mean(model.predict(list(test["text"])) != test["label"].to_numpy()))
