"""fsreg's defaults beside tuned TF-IDF + LinearSVC, on the same documents of seven corpora.

    python benchmarks/text_tasks.py --labels 300 --sides vectors encoder
    python benchmarks/text_tasks.py --sides vectors          # every label

Test documents are only ever predicted: they give no word to the vocabulary.
"""

import argparse
import time

import pandas as pd
from corpora import CORPORA, corpus, drawn, percent_wrong, tuned_svm, word2vec
from matplotlib.figure import Figure

from fsreg.data.dataset import Dataset
from fsreg.search.knowledge import Knowledge
from fsreg.search.search import Outcome, search
from fsreg.search.workspace import Workspace
from fsreg.settings import Settings

BARS = {
    "SVM": ("SVM", "#8c8c8c"),
    "SVM, twice the labels": ("SVM, twice the labels", "#d0d0d0"),
    "none": ("fsreg, no word vectors", "#e8c590"),
    "vectors": ("fsreg, word2vec", "#7fb2dc"),
    "encoder": ("fsreg, encoder", "#1b5c96"),
}


def fitted(train: pd.DataFrame, side: str) -> Outcome:
    options = {"side": side, "side.path": word2vec()} if side == "vectors" else {"side": side}
    settings = Settings.from_options({"task": "classification", **options})
    data = Dataset(train["text"].to_numpy(object), train["label"].to_numpy(str))
    return search(Workspace(data, settings, Knowledge.of(settings, data)))


def plot(table: pd.DataFrame, labels: int, path: str, bars: dict[str, tuple[str, str]] = BARS) -> None:
    """`table` has a row for each corpus, and `bars` a title and a colour for each column to show."""
    figure = Figure(figsize=(8, 2.7), dpi=110, layout="constrained")
    axes, table = figure.subplots(), pd.concat([table, table.mean().to_frame("mean").T])
    shown = [column for column in bars if column in table]
    table[shown].rename(columns=lambda column: bars[column][0]).plot.bar(
        ax=axes, rot=0, width=0.8, color=[bars[column][1] for column in shown]
    )
    axes.set(xlabel="", ylabel="% test error", title=f"{labels} labelled documents")
    axes.legend(frameon=False, loc="upper left", ncols=2, fontsize=9)
    axes.set_ylim(0, 1.35 * table[shown].max(axis=None))
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int)
    parser.add_argument("--sides", nargs="*", default=["vectors"], choices=["none", "vectors", "encoder"])
    parser.add_argument("--corpora", nargs="+", default=CORPORA)
    parser.add_argument("--plot", help="a picture to write, with --labels")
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
    if arguments.plot:
        plot(table, arguments.labels, arguments.plot)


if __name__ == "__main__":
    main()
