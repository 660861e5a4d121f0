"""Several labels: fsreg's defaults beside tuned one-against-rest logistic regression, on the same rows.

    python benchmarks/multilabel.py emotions slashdot reuters reuters300

reuters300 has three draws of 300 labelled stories, and fsreg runs on it with and without word vectors.
"""

import argparse
import time
import warnings

import numpy as np
from corpora import word2vec
from multilabel_peers import SETS, labelled_set, mean_average_precision, one_against_rest
from printing import show
from threadpoolctl import threadpool_limits

from fsreg.api.rows import dataset
from fsreg.search.knowledge import Knowledge
from fsreg.search.search import search
from fsreg.search.workspace import Workspace
from fsreg.settings import Settings

ARMS = ("logistic", "fsreg", "vectors")


def probabilities(arm: str, name: str, X, Y, new) -> np.ndarray:
    if arm == "logistic":
        return one_against_rest(name, X, Y, new)
    side = {"side": "vectors", "side.path": word2vec()} if arm == "vectors" else {}
    settings, data = Settings.from_options({"task": "multilabel", **side}), dataset(X, Y, {})
    outcome = search(Workspace(data, settings, Knowledge.of(settings, data)))
    print(outcome.best.to_dict(), flush=True)
    return outcome.model.predict_proba(list(new) if data.is_text else new)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+", choices=SETS)
    parser.add_argument("--arms", nargs="+", default=ARMS, choices=ARMS)
    arguments, rows = parser.parse_args(), []
    warnings.filterwarnings("ignore", "Label not .* is present in all training examples")
    for name in arguments.sets:
        X, Y, splits = labelled_set(name)
        for arm in (arm for arm in arguments.arms if arm != "vectors" or name == "reuters300"):
            started = time.process_time()
            precisions = [
                mean_average_precision(
                    Y.iloc[test], probabilities(arm, name, X.iloc[train], Y.iloc[train], X.iloc[test])
                )
                for train, test in splits
            ]
            rows.append(
                [
                    name,
                    arm,
                    f"{np.mean(precisions):.3f}",
                    f"{(time.process_time() - started) / len(splits):.1f}",
                ]
            )
            print(*rows[-1], flush=True)
    show(["set", "model", "mean average precision", "CPU s a fit"], rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
