"""What the classes' names are worth as `side=keywords`, with two labelled documents of each class.

    python benchmarks/keywords.py

The corpora are those whose classes are named in words. All the fits but the SVM's have word2vec.
"""

import warnings

import numpy as np
import pandas as pd
from corpora import corpus, percent_wrong, unlabelled_for, word2vec
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from fsreg.data.dataset import Dataset
from fsreg.search.knowledge import Knowledge
from fsreg.search.search import search
from fsreg.search.workspace import Workspace
from fsreg.settings import Settings

CORPORA, ROWS_A_CLASS = ("bbcsport", "amazon", "20news"), 2


def main() -> None:
    warnings.simplefilter("ignore")
    vectors = {"task": "classification", "side": "vectors", "side.path": word2vec()}
    ways = {"no keywords": vectors, "keywords": vectors | {"side.also": "keywords"}}
    rows = []
    for name in CORPORA:
        pool, test = corpus(name)
        knowledge: dict[str, Knowledge] = {}
        for draw in range(3):
            train = pool.groupby("label").sample(ROWS_A_CLASS, random_state=draw)
            # Two rows of each class are too few to tune it.
            svm = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC()).fit(
                train["text"], train["label"]
            )
            row = {"corpus": name, "SVM": percent_wrong(svm, test)}
            for way, options in ways.items():
                settings = Settings.from_options(options)
                for more in ((), unlabelled_for(pool, train)):
                    data = Dataset(
                        train["text"].to_numpy(object), np.array(train["label"], str), unlabelled=more
                    )
                    knowledge[way] = knowledge.get(way) or Knowledge.of(settings, data)
                    model = search(Workspace(data, settings, knowledge[way])).model
                    row[way + ", unlabelled" * bool(more)] = percent_wrong(model, test)
            rows.append(row)
    table = pd.DataFrame(rows).groupby("corpus", sort=False).mean()
    print(table.T.assign(mean=table.mean()).round(1).to_string())


if __name__ == "__main__":
    main()
