"""What an earlier study's table is worth on 12 small cohorts, through fsreg's defaults.

    python benchmarks/relevance.py                  with the table, without it, with it shuffled, and a tuned lasso
    python benchmarks/relevance.py --arms glmnet    R's glmnet with penalty factors; needs Rscript and glmnet
    python benchmarks/relevance.py --genes          STRING, Reactome and Hallmark on the breast cohorts

Each figure is the mean AUC over 3 x 5 folds.
"""

import argparse
import functools
import subprocess
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from corpora import data_file
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fsreg import FSRegClassifier

GENES = {
    "STRING": ("graph", "string.csv.gz"),
    "Reactome": ("sets", "reactome.gmt.gz"),
    "Hallmark": ("sets", "hallmark.gmt.gz"),
}


@dataclass(frozen=True)
class Cohort:
    name: str
    X: pd.DataFrame
    y: np.ndarray
    #: A row for each column of X, and its columns that are signed effects.
    known: pd.DataFrame
    effects: tuple[str, ...] = ()


def read(name: str) -> pd.DataFrame:
    return pd.read_csv(data_file(f"{name}.csv.gz"), index_col=0, low_memory=False)


def cohorts(seed: int) -> Iterator[Cohort]:
    for name in ("verlaat", "platelet", "lymphoma", "cervical_mirna"):
        table, known = read(f"relevance/{name}"), read(f"relevance/{name}.features")
        effects = ("diffmean_farkas",) if name == "verlaat" else ()
        yield Cohort(name, table[known.index], table["y"].to_numpy(), known, effects)
    known = read("relevance/crc_microbiome.features")
    for study, rows in read("relevance/crc_microbiome").groupby("study"):
        own = f"z_without_{study}"
        yield Cohort(study, np.log10(rows[known.index] + 1e-5), rows["y"].to_numpy(), known[[own]], (own,))
    yield from breast_cohorts(seed)


def breast_cohorts(seed: int) -> Iterator[Cohort]:
    known = read("relevance/breast_er.features")
    for study, labels in read("relevance/breast_er.labels").groupby("study"):
        drawn = train_test_split(labels, train_size=50, stratify=labels["y"], random_state=seed)[0]
        X, own = read(f"survival/{study}").loc[drawn["row_id"], known.index], f"z_without_{study}"
        yield Cohort(study, X, drawn["y"].to_numpy(), known[[own]], (own,))


def fsreg_scores(options: dict, cohort: Cohort, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    model = FSRegClassifier(options=options, random_state=0).fit(cohort.X.iloc[train], cohort.y[train])
    return model.decision_function(cohort.X.iloc[test])


def with_table(cohort: Cohort, train: np.ndarray, test: np.ndarray, shuffled: bool = False) -> np.ndarray:
    """Each fold has a shuffle of its own."""
    known = cohort.known
    if shuffled:
        known = known.set_axis(np.random.default_rng(test).permutation(known.index))
    with tempfile.TemporaryDirectory() as folder:
        known.to_csv(path := Path(folder, "known.csv"), index_label="feature")
        options = {"side": "relevance", "side.path": str(path), "side.effects": list(cohort.effects)}
        return fsreg_scores(options, cohort, train, test)


def for_peers(cohort: Cohort, train: np.ndarray) -> np.ndarray:
    """Gaps get the training mean. The platelet counts are logged, as fsreg and any user would do."""
    X = cohort.X.fillna(cohort.X.iloc[train].mean()).to_numpy(float)
    return np.log1p(X) if cohort.name == "platelet" else X


def lasso(cohort: Cohort, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    tuned = LogisticRegressionCV(
        Cs=np.logspace(-1, 1, 5), l1_ratios=(1,), solver="liblinear", scoring="roc_auc", random_state=0
    )
    X = for_peers(cohort, train)
    return make_pipeline(StandardScaler(), tuned).fit(X[train], cohort.y[train]).decision_function(X[test])


def importance(cohort: Cohort) -> np.ndarray:
    """From 0 to 1, as a user who knows the direction of each column would rank the features."""
    known = cohort.known
    if "conservation" in known:
        return known["conservation"].map({"NotCons": 0.1, "Mammals": 0.5, "Broadly": 1.0}).to_numpy()
    numbers = known.select_dtypes("number")
    turned = {
        name: column.abs() if name in cohort.effects else -column if name.startswith("pval") else column
        for name, column in numbers.items()
    }
    return pd.DataFrame(turned).rank().mean(axis=1).rank(pct=True).to_numpy()


def glmnet(cohort: Cohort, folds: list[tuple[np.ndarray, np.ndarray]]) -> list[np.ndarray]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for i, (train, test) in enumerate(folds):
            for_peers(cohort, train)[np.concatenate([train, test])].tofile(folder / f"X{i}")
            np.savetxt(folder / f"y{i}", cohort.y[train])
        np.savetxt(folder / "importance", importance(cohort))
        script = Path(__file__).with_name("relevance_glmnet.R")
        subprocess.run(["Rscript", script, folder, str(len(folds))], check=True)
        return [np.loadtxt(folder / f"scores{i}") for i in range(len(folds))]


def each_fold(scores):
    return lambda cohort, folds: [scores(cohort, *fold) for fold in folds]


def gene_options(names: list[str]) -> dict:
    options, key = {}, "side"
    for name in names:
        options |= {key: GENES[name][0], f"{key}.path": data_file(f"genes/{GENES[name][1]}")}
        key += ".also"
    return options


ARMS = {
    "table": each_fold(with_table),
    "none": each_fold(functools.partial(fsreg_scores, {})),
    "shuffled": each_fold(functools.partial(with_table, shuffled=True)),
    "lasso": each_fold(lasso),
    "glmnet": glmnet,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--arms", nargs="+", default=["table", "none", "shuffled", "lasso"], choices=ARMS)
    parser.add_argument("--genes", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    arms = {name: ARMS[name] for name in arguments.arms}
    if arguments.genes:
        choices = {"none": [], **{name: [name] for name in GENES}, "all three": list(GENES)}
        arms = {
            name: each_fold(functools.partial(fsreg_scores, gene_options(its)))
            for name, its in choices.items()
        }
    splitter = RepeatedStratifiedKFold(n_splits=5, n_repeats=arguments.repeats, random_state=arguments.seed)
    rows = {}
    for cohort in (breast_cohorts if arguments.genes else cohorts)(arguments.seed):
        folds = list(splitter.split(cohort.X, cohort.y))
        truths = [cohort.y[test] for _, test in folds]
        rows[cohort.name] = {
            name: 100 * np.mean(list(map(roc_auc_score, truths, arm(cohort, folds))))
            for name, arm in arms.items()
        }
        print(
            cohort.name, {name: round(float(auc), 1) for name, auc in rows[cohort.name].items()}, flush=True
        )
    table = pd.DataFrame(rows).T
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(1).to_string())


if __name__ == "__main__":
    main()
