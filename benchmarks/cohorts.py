"""Validation on other cohorts, through the command line at its defaults.

signature  Each breast cohort predicts oestrogen-receptor status in the other two, with all genes and with 20.
studies    Each colorectal study is predicted from the other four, beside a tuned random forest.
"""

import argparse
import contextlib
import io
import json
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from printing import show
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from fsreg import load
from fsreg.cli.main import main

DATA = Path(os.environ["FSREG_DATA"]).absolute()


def fsreg(*words: str) -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as errors:
        code = main([*words, "overwrite=true"])
    if code:
        raise SystemExit(errors.getvalue())


def read(path: str) -> dict:
    return json.loads(Path(path).read_text())


def breast_cohorts() -> dict[str, pd.DataFrame]:
    """Each cohort's shared genes, with the status as `y`."""
    genes = pd.read_csv(DATA / "relevance/breast_er.features.csv.gz").iloc[:, 0].tolist()
    cohorts = {}
    for study, labels in pd.read_csv(DATA / "relevance/breast_er.labels.csv.gz").groupby("study"):
        table = pd.read_csv(DATA / f"survival/{study}.csv.gz", index_col="id", low_memory=False).loc[
            labels["row_id"], genes
        ]
        cohorts[str(study)] = pd.concat([table, labels.set_index("row_id")["y"]], axis=1)
    return cohorts


def signature(seeds: int, more: list[str]) -> None:
    cohorts, rows, notes = breast_cohorts(), [], []
    for name, table in cohorts.items():
        table.to_csv(f"{name}.csv", index=False)
    for name, seed, size in ((n, s, k) for n in cohorts for s in range(seeds) for k in ("null", "20")):
        words = [f"data.path={name}.csv", "evaluation.folds=0", f"max_features={size}", f"seed={seed}"]
        fsreg("data=table", *words, *more, "out=run")
        genes = list(load("run").featuriser.columns)
        for other in [other for other in cohorts if other != name]:
            cohorts[other][[*genes, "y"]].to_csv("new.csv", index=False)
            for restandardise in ("false", "true"):
                fsreg(
                    "predict",
                    "run=run",
                    "data.path=new.csv",
                    f"restandardise={restandardise}",
                    "report=false",
                    "out=new",
                )
                measures = read("new/scores.json")["metrics"]
                rows.append(
                    {"train": name, "size": size, "restandardise": restandardise, "genes": len(genes)}
                    | measures
                )
        if not seed:
            fsreg(
                "explain",
                "run=run",
                "refits=0",
                "side=sets",
                f"side.path={DATA}/genes/hallmark.gmt.gz",
                "out=why",
            )
            sets = pd.read_csv("why/sets.csv")
            notes.append(
                [
                    name,
                    f"{len(genes):,}",
                    str(sets["rank"][sets["set"].str.contains("ESTROGEN", case=False)].min()),
                ]
            )
    table = pd.DataFrame(rows)
    for keys in (["train", "size", "restandardise"], ["size", "restandardise"]):
        means = table.groupby(keys)[["genes", "auc", "error"]].mean()
        lines = (
            [*key, f"{its.genes:,.0f}", f"{its.auc:.3f}", f"{its.error:.1%}"] for key, its in means.iterrows()
        )
        show([*keys, "genes", "AUC", "error"], lines)
    show(["cohort", "genes", "best rank of an oestrogen set in Hallmark"], notes)


def studies(seeds: int, more: list[str]) -> None:
    path = DATA / "relevance/crc_microbiome.csv.gz"
    table = pd.read_csv(path, index_col="id")
    study, y = table.pop("study"), table.pop("y")
    found = {}
    for title, words in (("fsreg", []), ("fsreg, data.batch=study", ["data.batch=study"])):
        fsreg("data=table", f"data.path={path}", "evaluation.by=study", *words, *more, "out=run")
        found[title] = {its["name"]: its["metrics"]["auc"] for its in read("run/result.json")["cohorts"]}
    grid = {"max_features": ["sqrt", 0.15], "min_samples_leaf": [1, 5]}
    found["random forest"] = {}
    for name in study.unique():
        X, labels, folds = (
            table[study != name],
            y[study != name],
            StratifiedKFold(3, shuffle=True, random_state=0),
        )
        search = GridSearchCV(
            RandomForestClassifier(100, random_state=0), grid, scoring="roc_auc", cv=folds, refit=False
        )
        forest = RandomForestClassifier(500, random_state=0, **search.fit(X, labels).best_params_).fit(
            X, labels
        )
        found["random forest"][name] = roc_auc_score(
            y[study == name], forest.predict_proba(table[study == name])[:, 1]
        )
    names = sorted(study.unique())
    lines = (
        [title, *(f"{its[n]:.3f}" for n in names), f"{np.mean(list(its.values())):.3f}"]
        for title, its in found.items()
    )
    show(["AUC", *names, "mean"], lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("benchmark", choices=["signature", "studies"])
    parser.add_argument("keys", nargs="*", help="more keys for training, such as preprocess.clr=true")
    parser.add_argument("--seeds", type=int, default=1, help="for the signature's inner folds")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        {"signature": signature, "studies": studies}[arguments.benchmark](arguments.seeds, arguments.keys)
