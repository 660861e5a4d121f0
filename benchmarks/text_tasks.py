"""fsreg's defaults beside tuned TF-IDF + LinearSVC, on the same documents of seven corpora.

    python benchmarks/text_tasks.py --labels 300 --sides vectors encoder
    python benchmarks/text_tasks.py --sides vectors          # every label

Test documents are only ever predicted: they give no word to the vocabulary.
"""

import argparse
import time

import pandas as pd
from corpora import CORPORA, corpus, drawn, percent_wrong, tuned_svm, word2vec

from fsreg.data.dataset import Dataset
from fsreg.search.knowledge import Knowledge
from fsreg.search.search import Outcome, search
from fsreg.search.workspace import Workspace
from fsreg.settings import Settings


def fitted(train: pd.DataFrame, side: str) -> Outcome:
    options = {"side": side, "side.path": word2vec()} if side == "vectors" else {"side": side}
    settings = Settings.from_options({"task": "classification", **options})
    data = Dataset(train["text"].to_numpy(object), train["label"].to_numpy(str))
    return search(Workspace(data, settings, Knowledge.of(settings, data)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int)
    parser.add_argument("--sides", nargs="*", default=["vectors"], choices=["none", "vectors", "encoder"])
    parser.add_argument("--corpora", nargs="+", default=CORPORA)
    arguments = parser.parse_args()
    rows = []
    for name in arguments.corpora:
        pool, test = corpus(name)
        for draw in range(3 if arguments.labels else 1):
            train = drawn(pool, arguments.labels or len(pool), draw)
            row = {"corpus": name, "SVM": percent_wrong(tuned_svm(train), test)}
            if arguments.labels:
                row["SVM, twice the labels"] = percent_wrong(
                    tuned_svm(drawn(pool, 2 * len(train), draw)), test
                )
            for side in arguments.sides:
                start = time.process_time()
                outcome = fitted(train, side)
                row[f"{side}, CPU s"] = time.process_time() - start
                row[side] = percent_wrong(outcome.model, test)
                print(
                    name,
                    draw,
                    side,
                    f"{row['SVM']:.2f} -> {row[side]:.2f}",
                    outcome.best.to_dict(),
                    flush=True,
                )
            rows.append(row)
    table = pd.DataFrame(rows).groupby("corpus", sort=False).mean()
    print(table.T.assign(mean=table.mean()).round(2).to_string())


if __name__ == "__main__":
    main()
