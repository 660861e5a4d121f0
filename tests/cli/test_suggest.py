import csv
import dataclasses
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.datasets import dump_svmlight_file

from fsreg import FSRegClassifier, FSRegRegressor, registry
from fsreg.cli.commands import training_words
from fsreg.errors import FsregError, FsregWarning
from fsreg.evaluation.run import outer_splits
from fsreg.settings import Settings
from fsreg.tasks.labelled import labelled

QUICK = "model=linear", "reg=l2", "search.folds=2", "evaluation.folds=0"
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(120, 3)).round(4) / 3, columns=["a", "=b", "850.0"]).assign(
    kind=RNG.choice(["x", "@z"], 120), patient=[f"p{i // 2}" for i in range(120)]
)
SIGN = np.where(TABLE.a > 0, "true", "007")
WORDS = {"true": ["good", "fine", "film", "café"], "007": ["bad", "poor", "film", "plot"]}
TEXTS = pd.DataFrame({"text": [f'={" ".join(RNG.choice(WORDS[y], 3))},\n"n{i}"' for i, y in enumerate(SIGN)]})


@pytest.fixture(autouse=True)
def without_report(monkeypatch):
    monkeypatch.setattr("fsreg.reports.html.training_page", lambda result: "")


def suggested(fsreg, run, pool, out, count=10):
    """The suggestions as text, and the printed command without its first word."""
    said = fsreg("suggest", f"run={run}", f"data.path={pool}", f"count={count}", f"out={out}")
    assert said.code == 0, said.err
    table = pd.read_csv(f"{out}/suggestions.csv", dtype=str, keep_default_na=False)
    return table, shlex.split(said.out.splitlines()[-1])[1:]


def rows_of(table):
    return table.row.astype(int).to_numpy()


def training_rows(run):
    config = yaml.safe_load(Path(run, "config.yaml").read_bytes())
    return labelled(registry.create("data", config["data"]).build(0))


@pytest.fixture
def first_round(fsreg):
    TEXTS[:20].assign(label=SIGN[:20]).to_csv("train.csv", index=False)
    TEXTS.to_csv("pool.csv", index=False)
    assert fsreg("data=text", "data.path=train.csv", *QUICK, "out=run").code == 0
    return suggested(fsreg, "run", "pool.csv", "one")


def test_two_rounds_of_partly_filled_and_saved_files(fsreg, first_round):
    one, command = first_round
    assert (len(set(one.row)), set(one.label)) == (10, {""})
    assert rows_of(one).min() >= 20
    assert one.text.tolist() == ("'" + TEXTS.text[rows_of(one)]).tolist()
    # As a spreadsheet would: sorted, with other spellings, semicolons and a local encoding.
    typed = np.where(SIGN[rows_of(one)] == "true", "TRUE", "7")
    filled = one.assign(label=[*typed[:6], *[""] * 4], text="#NAME?").sort_values("row")
    filled.to_csv("one/suggestions.csv", sep=";", index=False, encoding="cp1252", quoting=csv.QUOTE_ALL)
    assert fsreg(*command).code == 0
    two, command = suggested(fsreg, "run-round2", "pool.csv", "two", 94)
    assert set(rows_of(two)) == set(range(20, 120)) - set(rows_of(one)[:6])
    two.assign(label=SIGN[rows_of(two)])[:5].to_excel("two/filled.xlsx", index=False)
    assert fsreg(*(word.replace("two/suggestions.csv", "two/filled.xlsx") for word in command)).code == 0
    data, known = training_rows("run-round3"), [*range(20), *rows_of(one)[:6], *rows_of(two)[:5]]
    assert dict(zip(data.X, data.y, strict=True)) == dict(zip(TEXTS.text[known], SIGN[known], strict=True))
    assert set(data.unlabelled) == set(TEXTS.text.drop(known))


def test_suggested_rows_are_trained_on_and_never_tested(fsreg, first_round):
    one, command = first_round
    one.assign(label=SIGN[rows_of(one)]).to_csv("one/suggestions.csv", index=False)
    assert "estimated on the 20 rows" in fsreg(*command, "evaluation.folds=2").out
    assert sorted(pd.read_csv("run-round2/held_out.csv").row) == list(range(20))
    data = dataclasses.replace(training_rows("run-round2"), groups=np.arange(30) % 25)
    for train, held in outer_splits(data, Settings.from_options({"task": "classification"}))[1]:
        assert set(train) == {row for row in range(30) if row % 25 not in held}


def test_in_python_suggested_rows_are_left_out_of_the_intervals():
    X = RNG.normal(size=(200, 1))
    y = X[:, 0] + RNG.normal(size=200) * np.repeat([0.1, 2], [150, 50])
    fitted = FSRegRegressor("linear", "l2", options={"data.suggestions": range(150, 200)}).fit(X, y)
    assert np.diff(fitted.predict_interval(X[:1])) < 1
    assert np.diff(fitted.recalibrate(X[150:], y[150:]).predict_interval(X[:1])) > 4
    with pytest.raises(FsregError, match="from 0 to 99"):
        fitted.fit(X[:100], y[:100])


def test_a_pool_that_was_sorted_still_fits_and_another_is_refused(fsreg, first_round):
    one, command = first_round
    one.assign(label=SIGN[rows_of(one)]).to_csv("one/suggestions.csv", index=False)
    TEXTS[::-1].to_csv("pool.csv", index=False)
    assert fsreg(*command).code == 0
    data = training_rows("run-round2")
    assert data.y[20:].tolist() == pd.Series(SIGN, TEXTS.text)[data.X[20:]].tolist()
    (TEXTS + " more").to_csv("pool.csv", index=False)
    assert "suggestions.csv, row 2 fits no unlabelled row" in fsreg(*command, "out=other").error


def test_mistakes_in_the_filled_file_are_named_and_it_is_never_overwritten(fsreg, first_round):
    one, command = first_round
    assert "has no label in the column 'label'" in fsreg(*command, "out=empty").err
    one.assign(label="ture").to_csv("one/suggestions.csv", index=False)
    assert "new class 'ture'. Did you mean 'true'?" in fsreg(*command, "out=typo").err
    again = fsreg("suggest", "run=run", "data.path=pool.csv", "out=one", "overwrite=true")
    assert "has been filled in" in again.error
    one.assign(label="true", row="x").to_csv("one/suggestions.csv", index=False)
    assert "'x' is no row number" in fsreg(*command).error
    one.drop(columns="label").to_csv("one/suggestions.csv", index=False)
    assert "lacks the column 'label'" in fsreg(*command).error
    assert "Every row" in fsreg("suggest", "run=run", "data.path=train.csv").error


TARGETS = {
    "classes": ({"label": SIGN}, []),
    "few features": ({"label": SIGN}, ["max_features=2"]),
    "positive": ({"label": SIGN}, ["data.positive=true"]),
    "values": ({"y": TABLE.a + 1}, []),
    "tags": ({"tags": np.where(TABLE.a > 0, "u|v", "w")}, ["task=multilabel", "data.target=tags"]),
    "survival": ({"t": np.exp(TABLE.a), "e": np.arange(120) % 3 > 0}, ["data.time=t", "data.event=e"]),
}


@pytest.mark.parametrize(
    ("kind", "pool"),
    [*((kind, "pool.csv") for kind in TARGETS), ("classes", "train.csv"), ("values", "train.csv")],
)
def test_a_table_trains_as_if_the_labels_had_been_in_its_file(fsreg, kind, pool):
    targets, keys = TARGETS[kind]
    whole, keys = TABLE.assign(**targets), ["data=table", "data.group=patient", *QUICK, *keys]
    pd.concat([whole[:30], TABLE[30:][: 90 * (pool == "train.csv")]]).to_csv("train.csv", index=False)
    TABLE.iloc[:, ::-1].to_csv("pool.csv", index=False)
    assert fsreg(*keys, "data.path=train.csv", "out=run").code == 0
    table, command = suggested(fsreg, "run", pool, "one")
    rows = rows_of(table)
    table.assign(**{name: np.asarray(its)[rows] for name, its in targets.items()}).to_csv(
        "one/suggestions.csv", index=False
    )
    said = fsreg(*command)
    assert said.code == 0, said.err
    whole.iloc[[*range(30), *sorted(rows)]].to_csv("all.csv", index=False)
    assert fsreg(*keys, "data.path=all.csv", "out=all").code == 0
    found, wanted = training_rows("run-round2"), training_rows("all")
    assert (found.y.tolist(), found.groups.tolist()) == (wanted.y.tolist(), wanted.groups.tolist())
    assert found.X.to_numpy().tolist() == wanted.X.to_numpy().tolist()
    assert found.n_unlabelled == 80


@pytest.mark.parametrize(
    "keys", [["data.text=text"], ["data.ignore=text", "data.batch=kind", "evaluation.by=kind"]]
)
def test_documents_beside_columns_and_cohorts(fsreg, keys):
    rows = TABLE.drop(columns="patient").assign(text=TEXTS.text)
    rows[:30].assign(label=SIGN[:30]).to_csv("train.csv", index=False)
    rows.to_csv("pool.csv", index=False)
    assert fsreg("data=table", "data.path=train.csv", *QUICK, *keys, "out=run").code == 0
    table, command = suggested(fsreg, "run", "pool.csv", "one")
    table.assign(label=SIGN[rows_of(table)]).to_csv("one/suggestions.csv", index=False)
    said = fsreg(*command)
    assert said.code == 0, said.err
    data, at = training_rows("run-round2"), [*range(30), *sorted(rows_of(table))]
    assert (data.y.tolist(), data.X.a.tolist()) == (SIGN[at].tolist(), pytest.approx(rows.a[at].tolist()))
    assert data.cohorts is None or data.cohorts.tolist() == rows.kind[at].tolist()


def test_sparse_rows_from_a_new_file_in_each_round(fsreg):
    X, y = np.where(RNG.random((90, 40)) < 0.2, RNG.random((90, 40)), 0), np.arange(90) % 2
    X[:, -1] = 1 + y
    for i, name in enumerate(("train", "one", "two")):
        dump_svmlight_file(X[30 * i :][:30], y[:30] if i == 0 else np.full(30, -9), f"{name}.svm")
    assert fsreg("data=libsvm", "data.path=train.svm", "data.no_label=-9", *QUICK, "out=run").code == 0
    for run, pool in (("run", "one"), ("run-round2", "two")):
        table, command = suggested(fsreg, run, f"{pool}.svm", pool, 5)
        table.assign(label=y[rows_of(table)]).to_csv(f"{pool}/suggestions.csv", index=False)
        assert fsreg(*command).code == 0
    data = training_rows("run-round3")
    assert (len(data), data.n_unlabelled) == (40, 50)
    assert (data.X[:, -1].toarray().ravel() == 1 + data.y).all()


def test_the_rows_are_unsure_and_of_different_kinds():
    # Five kinds of row, far apart, each on both sides of the boundary. The first is the least sure.
    kinds = np.repeat(np.eye(5), 100, axis=0)
    side = np.tile(np.linspace(-1, 1, 100), 5) * np.repeat([0.5, 1, 1, 1, 1], 100)
    pool = np.column_stack([side, kinds])
    X = np.array([[end, *kind] for end in (-1.5, -1.2, 1.2, 1.5) for kind in np.eye(5)])
    chosen = FSRegClassifier("linear", "l2").fit(X, X[:, 0] > 0).suggest(pool, 5)
    assert sorted(chosen // 100) == [0, 1, 2, 3, 4]
    assert np.abs(side[chosen]).max() < 0.15


def test_without_probabilities_the_rows_are_far_from_the_labelled_ones():
    X = np.concatenate([RNG.normal(size=(400, 2)), RNG.normal(8, size=(40, 2))])
    fitted = FSRegRegressor("linear", "l2").fit(X[:100], X[:100].sum(axis=1))
    assert fitted.suggest(X, 4)[0] >= 400
    assert fitted.suggest(X, 4, labelled=X[400:430]).max() < 400


def test_python_passes_over_training_rows_copies_and_empty_documents():
    fitted = FSRegClassifier("linear", "l2").fit(TEXTS.text[:20], SIGN[:20])
    pool = [*TEXTS.text[:20], "good plot", "", "good  plot", "bad café café"]
    with pytest.warns(FsregWarning, match="Only 2 rows"):
        assert sorted(fitted.suggest(pool, 3)) == [20, 23]
    assert fitted.suggest(pool, 1, labelled=pool[:21]).tolist() == [23]


def test_the_printed_command_has_the_keys_of_the_run(fsreg, monkeypatch):
    seen = []
    monkeypatch.setattr("fsreg.cli.train.run", lambda config, out: seen.append(config))
    words = [
        *(
            "data=table",
            "data.path=my rows (2).csv",
            "data.target='[Ca2+]'",
            'data.ignore=[age (y),"a,b",007]',
        ),
        *("model=mlp", "model.hidden=[4,2]", "reg=l2", "reg.strength=1e-5", "+reg@reg.also=dropout"),
        *(
            "side=sets",
            "side.path=a.gmt",
            "+side@side.also=graph",
            "side.also.path=b.csv",
            "trainer.max_epochs=3",
        ),
        *(
            "class_weight={'a b': 3, 1: 1}",
            "preprocess.blocks.rna.log=true",
            r"preprocess.token_pattern=[a-z]\w+",
        ),
    ]

    def settings(words):
        assert fsreg(*words).code == 0
        return Settings.from_dict(
            {k: v for k, v in seen[-1].items() if k not in ("overwrite", "n_jobs", "scheduler")}
        )

    first = settings(words).to_dict()
    assert settings(training_words(first)).to_dict() == first
