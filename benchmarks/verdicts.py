"""Does `compare` give the verdicts that it should, through its defaults?

    python benchmarks/verdicts.py a1          helps on the synthetic set A1
    python benchmarks/verdicts.py 20news      helps with 300 labels, judged on the test set
    python benchmarks/verdicts.py bbcsport    does not help with 300 labels, judged on repeated folds
    python benchmarks/verdicts.py null        helps in at most 8% of small trials with an unrelated prior
    python benchmarks/verdicts.py null-table  the same with a shuffled table of p-values and effects
    python benchmarks/verdicts.py wide        200 x 15,000 with a network, in 10 minutes and 2 GB

The corpora and the word2vec file are read from FSREG_DATA. Everything runs on one thread, and time is
CPU time, so the machine may be doing other work. Exits non-zero on a miss.
"""

import argparse
import dataclasses
import os
import resource
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse, special
from threadpoolctl import threadpool_limits

import fsreg
from fsreg.api.comparison import DEFAULTS, Comparison
from fsreg.data.configs import SyntheticConfig
from fsreg.data.targets.splits import holdout
from fsreg.evaluation.comparison import compare
from fsreg.evaluation.configs import CompareOptions
from fsreg.reports.comparison import show_comparison
from fsreg.search.knowledge import Knowledge
from fsreg.settings import Settings

LABELS = 300
MOST_FALSE_ALARMS = 0.08
MOST_SECONDS, MOST_MEGABYTES = 600, 2000


def shown(result, arguments):
    show_comparison(result)
    print("Seconds:", ", ".join(f"{arm['title']} {arm['seconds']:.0f}" for arm in result["arms"].values()))
    if arguments.out:
        Comparison(result).save(arguments.out, overwrite=True)
    return result["verdict"]


def a1(arguments):
    data = SyntheticConfig().build(arguments.seed)
    result = fsreg.compare(data.X, data.y, data.side, test=data.is_test, random_state=arguments.seed)
    return shown(result, arguments) == "helps"


def few_labels(corpus, arguments):
    """A stratified draw from the training documents, with the corpus's test set if it has one."""
    if "FSREG_DATA" not in os.environ:
        sys.exit("Set FSREG_DATA to the folder that holds text/ and vectors/.")
    folder = Path(os.environ["FSREG_DATA"])
    files = {
        "data": "text",
        "data.path": str(folder / "text" / f"{corpus}.tsv.gz"),
        "data.split" if corpus == "20news" else "data.ignore": "split",
        "side": "vectors",
        "side.path": str(folder / "vectors" / "word2vec-googlenews-300d.bin.gz"),
    }
    settings = Settings.from_options(DEFAULTS | files | {"seed": arguments.seed})
    data = settings.data.build(settings.seed)
    is_kept = np.zeros(len(data), dtype=bool) if data.is_test is None else data.is_test.copy()
    pool = np.flatnonzero(~is_kept)
    is_kept[pool[holdout(data.y[pool], None, LABELS / len(pool), settings.seed)[1]]] = True
    if arguments.rest and data.is_test is None:
        data = dataclasses.replace(data, is_test=~is_kept)
    else:
        data = data.take(is_kept)
    return shown(compare(data, settings, Knowledge.of(settings, data), CompareOptions()), arguments)


def network(rng, modules, size, degree):
    """Random edges within modules of equal size."""
    first = rng.integers(modules * size, size=modules * size * degree // 2)
    second = first // size * size + rng.integers(size, size=len(first))
    return sparse.csr_array((np.ones(len(first)), (first, second)), (modules * size,) * 2).sign()


def null_trial(seed):
    """In turn: classes or values; few or all features matter; a graph or vectors. The prior is drawn apart."""
    rng, n, d = np.random.default_rng(seed), 200, 100
    X = rng.standard_normal((n, d)) + 0.5 * rng.standard_normal((n, 1))
    weights = rng.standard_normal(d) * (rng.permutation(d) < (5 if seed & 2 else d))
    signal = X @ weights / np.linalg.norm(weights) + 0.5 * rng.standard_normal(n)
    y = signal if seed & 1 else signal > np.median(signal)
    side = rng.standard_normal((d, 8)) if seed & 4 else network(rng, d // 5, 5, 4)
    # Baselines do not enter the verdict.
    return fsreg.compare(X, y, side, options={"compare.baselines": []}, random_state=seed).verdict


def shuffled_table_trial(seed):
    """In turn: classes or values; p-values alone or with effects. An earlier study's table is on the wrong features."""
    rng, n, d = np.random.default_rng(seed), 50, 200
    X, weights = rng.standard_normal((n, d)), rng.standard_normal(d) * (rng.permutation(d) < 20)
    signal = X @ weights / np.linalg.norm(weights) + 0.5 * rng.standard_normal(n)
    y = signal if seed & 1 else signal > np.median(signal)
    z, names = rng.permutation(3 * weights + rng.standard_normal(d)), [f"gene{i}" for i in range(d)]
    table = pd.DataFrame({"p": special.erfc(np.abs(z) / 2**0.5), "z": z}, index=names)
    options = {"side": "relevance", "compare.baselines": []}
    options |= {"side.effects": ["z"]} if seed & 2 else {"side.columns": ["p"]}
    return fsreg.compare(pd.DataFrame(X, columns=names), y, table, options=options, random_state=seed).verdict


def null(arguments, trial=null_trial):
    verdicts = Counter()
    for seed in range(arguments.seed, arguments.seed + arguments.trials):
        verdicts[trial(seed)] += 1
        print(f"{verdicts.total()} trials: {dict(verdicts)}", flush=True)
    return verdicts["helps"] <= MOST_FALSE_ALARMS * arguments.trials


def wide(arguments):
    """Like an expression study: modules of 50 correlated genes, five of which bear on the class."""
    rng, n, modules, size = np.random.default_rng(arguments.seed), 200, 300, 50
    activity = rng.standard_normal((n, modules))
    X = 0.4 * np.repeat(activity, size, axis=1) + rng.standard_normal((n, modules * size))
    y = activity[:, :5].sum(axis=1) + rng.standard_normal(n) > 0
    shown(fsreg.compare(X, y, network(rng, modules, size, 20), random_state=arguments.seed), arguments)
    return time.process_time() <= MOST_SECONDS and megabytes() <= MOST_MEGABYTES


def megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


PARTS = {
    "a1": a1,
    "20news": lambda arguments: few_labels("20news", arguments) == "helps",
    "bbcsport": lambda arguments: few_labels("bbcsport", arguments) != "helps",
    "null": null,
    "null-table": lambda arguments: null(arguments, shuffled_table_trial),
    "wide": wide,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--trials", type=int, default=100, help="for null and null-table")
    parser.add_argument("--rest", action="store_true", help="for bbcsport: test on the other documents")
    parser.add_argument("--out", help="a folder for result.json and report.html")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        is_met = PARTS[arguments.part](arguments)
    print(
        f"{'Met' if is_met else 'MISSED'}: {time.process_time():.0f} CPU seconds, {megabytes():,.0f} MB at most."
    )
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
