"""fsreg's defaults for survival, beside tuned Cox models on the same five folds.

    python benchmarks/survival.py cohorts     C and CPU time on six TCGA and two lymphoma cohorts
    python benchmarks/survival.py studies     the gain from an earlier study, with 60 patients
    python benchmarks/survival.py null        how often compare says that an unrelated prior helps

`--cache FOLDER` keeps the peers' results, whose times are then those of an earlier run.
"""

import argparse
import tempfile
import time
import warnings
from collections import Counter

import numpy as np
import pandas as pd
from joblib import Memory
from printing import show
from sklearn.model_selection import train_test_split
from survival_peers import BREAST, COVARIATES, LYMPHOMA, PEERS, TCGA, cohort, concordance, folds, standardised
from threadpoolctl import threadpool_limits
from verdicts import network

import fsreg

PATIENTS = 60


def peer(name: str, cohort_name: str) -> list[dict[str, float]]:
    table, y = cohort(cohort_name)
    figures = []
    for train, test in folds(y):
        started, (X, free) = time.process_time(), standardised(table, train)
        scores = PEERS[name](X[train], free, y[train], X[test])
        seconds = {f"{name}, CPU s": time.process_time() - started}
        figures.append({arm: concordance(y[test], its) for arm, its in scores.items()} | seconds)
    return figures


def own(cohort_name: str, model: str) -> list[dict[str, float]]:
    table, y = cohort(cohort_name)
    options = {"data.covariates": [name for name in COVARIATES if name in table]}
    figures = []
    for train, test in folds(y):
        started = time.process_time()
        fitted = fsreg.FSRegSurvival(model, options=options).fit(table.iloc[train], y[train])
        seconds = {"fsreg, CPU s": time.process_time() - started}
        figures.append({"fsreg": concordance(y[test], fitted.predict(table.iloc[test]))} | seconds)
    return figures


def cohorts(arguments: argparse.Namespace) -> None:
    cached, columns = Memory(arguments.cache, verbose=0).cache(peer), {}
    for name in arguments.cohorts or [*TCGA, *LYMPHOMA]:
        arms = [*(cached(arm, name) for arm in arguments.peers), own(name, arguments.model)]
        columns[name] = pd.concat(pd.DataFrame(by_fold).mean() for by_fold in arms)
        print(name, columns[name].round(3).to_dict(), flush=True)
    table = pd.DataFrame(columns).assign(mean=lambda figures: figures.mean(axis=1))
    show(["", *table], ([arm, *(f"{value:.3f}" for value in row)] for arm, row in table.iterrows()))


def studies(arguments: argparse.Namespace) -> None:
    """Each cohort in turn is the earlier study of each other one of its disease. Only genes are features."""
    rows = []
    for family in (LYMPHOMA, BREAST):
        data = {name: cohort(name) for name in family}
        genes = {
            name: table.loc[:, ~table.columns.str.startswith("clin_")] for name, (table, _) in data.items()
        }
        with tempfile.TemporaryDirectory() as folder:
            earlier = {
                name: fsreg.FSRegSurvival().fit(genes[name], data[name][1]).save(f"{folder}/{name}")
                for name in family
            }
            for name, (_, y) in data.items():
                draws = [
                    train_test_split(
                        np.arange(len(y)), train_size=PATIENTS, stratify=y["event"], random_state=draw
                    )
                    for draw in range(arguments.draws)
                ]
                alone = _tested(genes[name], y, draws, {})
                for other in sorted(earlier.keys() - {name}):
                    informed = _tested(
                        genes[name], y, draws, {"side": "study", "side.path": str(earlier[other])}
                    )
                    gain = informed - alone
                    error = gain.std(ddof=1) / len(gain) ** 0.5
                    rows.append(
                        [
                            name,
                            other,
                            f"{alone.mean():.3f}",
                            f"{informed.mean():.3f}",
                            f"{gain.mean():+.3f}",
                            f"{error:.3f}",
                        ]
                    )
                    print(*rows[-1], flush=True)
    show(
        ["cohort", "earlier study", "C alone", "C with it", "gain", "its standard error over the draws"], rows
    )


def _tested(X: pd.DataFrame, y: np.ndarray, draws: list, options: dict) -> np.ndarray:
    model = fsreg.FSRegSurvival(options=options)
    return np.array(
        [model.fit(X.iloc[train], y[train]).score(X.iloc[test], y[test]) for train, test in draws]
    )


def null_trial(seed: int, inner_folds: int | None = None) -> str:
    """In turn: few or all features matter; a graph or vectors; little or much censoring. The prior is drawn apart."""
    rng, n, d = np.random.default_rng(seed), 50, 60
    X = rng.standard_normal((n, d)) + 0.5 * rng.standard_normal((n, 1))
    weights = rng.standard_normal(d) * (rng.permutation(d) < (5 if seed & 1 else d))
    event_time = rng.exponential(np.exp(-1.5 * X @ weights / np.linalg.norm(weights)))
    end = rng.exponential(1 if seed & 4 else 5, n)
    y = np.rec.fromarrays([event_time < end, np.minimum(event_time, end).round(2)], names=["event", "time"])
    side = rng.standard_normal((d, 8)) if seed & 2 else network(rng, d // 5, 5, 4)
    # Baselines do not enter the verdict.
    options = {"compare.baselines": [], "search.folds": inner_folds or "auto"}
    return fsreg.compare(X, y, side, options=options, random_state=seed).verdict


def null(arguments: argparse.Namespace) -> None:
    verdicts = Counter()
    for seed in range(arguments.first, arguments.first + arguments.trials):
        verdicts[null_trial(seed, arguments.inner_folds)] += 1
        print(f"{verdicts.total()} trials: {dict(verdicts)}", flush=True)


def main() -> None:
    parts = {"cohorts": cohorts, "studies": studies, "null": null}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--cohorts", nargs="+")
    parser.add_argument("--peers", nargs="*", default=list(PEERS), choices=PEERS)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--cache")
    parser.add_argument("--draws", type=int, default=5, help="for studies")
    parser.add_argument("--trials", type=int, default=100, help="for null")
    parser.add_argument("--first", type=int, default=0, help="for null: the first trial's seed")
    parser.add_argument("--inner-folds", type=int, help="for null: fewer than the default, for speed")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", fsreg.FsregWarning)
    with threadpool_limits(1):
        parts[arguments.part](arguments)


if __name__ == "__main__":
    main()
