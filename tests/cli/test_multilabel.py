import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

DATA = ["data=table", "data.path=rows.csv"]
LABELS = [*DATA, "task=multilabel", "data.target=[a,b,c]"]


@pytest.fixture
def rows(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((150, 5)).round(3)
    Y = (X[:, :3] + 0.3 * rng.standard_normal((150, 3)) > [0, 0.5, 1]).astype(int)
    frame = pd.DataFrame(X).add_prefix("x").assign(**dict(zip("abc", Y.T, strict=True)))
    frame.to_csv(tmp_path / "rows.csv", index=False)
    return frame


def with_gaps(rows):
    rows.assign(a=rows["a"].mask(rows.index % 2 == 0), b=rows["b"].mask(rows.index % 2 == 1)).to_csv(
        "rows.csv", index=False
    )


def read_json(path):
    return json.loads(Path(path).read_text(), parse_constant=pytest.fail)


def test_columns_and_tags_give_the_same_model(fsreg, rows):
    tags = [";".join(label for label in "abc" if row[label]) for _, row in rows.iterrows()]
    rows.drop(columns=list("abc")).assign(label=tags).to_csv("tags.csv", index=False)
    quick = ["model=linear", "reg=l2", "search.folds=2", "evaluation.folds=2"]
    fsreg(*LABELS, *quick, "out=columns")
    fsreg("data=table", "data.path=tags.csv", "task=multilabel", *quick, "out=tags")
    figures = read_json("columns/result.json")["metrics"]
    assert figures == read_json("tags/result.json")["metrics"]
    assert min(figures["test"][name] for name in ("average_precision", "micro_f1", "macro_f1")) > 0.75
    assert "precision" in Path("tags/report.html").read_text()
    fsreg("predict", "run=tags", "data.path=tags.csv", "out=p")
    table = pd.read_csv("p/predictions.csv", keep_default_na=False)
    assert list(table) == ["prediction", "p_a", "p_b", "p_c"]
    assert (table["prediction"].str.contains("b") == (table["p_b"] > 0.5)).all()
    np.testing.assert_allclose(table.iloc[:, 1:].mean(), rows[list("abc")].mean(), atol=0.04)
    assert read_json("p/scores.json")["metrics"]["average_precision"] > 0.85
    assert fsreg("explain", "run=tags", "refits=2", "out=why").code == 0
    assert fsreg("export", "run=tags", "format=c", "out=c").code == 0


@pytest.mark.parametrize(("none", "written"), [("", ";".join), ("[]", str)])
def test_the_advice_on_rows_without_tags_works(fsreg, rows, none, written, monkeypatch):
    monkeypatch.setattr("fsreg.reports.html.training_page", lambda result: "")
    tags = [[label for label in "abc" if row[label]] for _, row in rows.iterrows()]
    rows.drop(columns=list("abc")).assign(label=list(map(written, tags))).to_csv("rows.csv", index=False)
    words = [*DATA, "task=multilabel", "model=linear", "reg=l2", "search.folds=1", "evaluation.folds=0"]
    said, advice = fsreg(*words, "out=all"), f"data.no_label='{none}'"
    assert advice in said.out + said.err
    fsreg(*words, advice, "out=tagged")
    counts = [read_json(f"{run}/result.json")["rows"]["train"] for run in ("all", "tagged")]
    assert counts == [150, sum(map(bool, tags))]


@pytest.mark.parametrize("task", ["multilabel", "regression"])
def test_with_gaps_no_row_is_lost_in_any_verb(fsreg, rows, task):
    with_gaps(rows)
    data, quick = [*DATA, f"task={task}", "data.target=[a,b,c]"], ["search.folds=2", "evaluation.folds=2"]
    assert fsreg(*data, *quick, "model=linear", "out=run").code == 0
    result = read_json("run/result.json")
    assert result["rows"] == {"train": 150, "test": 150}
    measure, least = ("r2", 0.25) if task == "regression" else ("average_precision", 0.75)
    assert min(its[measure] for its in result["metrics"]["test_by_target"].values()) > least
    fsreg("predict", "run=run", "data.path=rows.csv", "out=p")
    assert read_json("p/scores.json")["labelled_rows"] == 150
    assert fsreg("explain", "run=run", "refits=2", "out=why").code == 0
    assert (
        fsreg(
            "compare",
            *data,
            *quick,
            "evaluation.repeats=1",
            "side=correlation",
            "compare.skip=random_forest",
            "out=c",
        ).code
        == 0
    )
    arms = read_json("c/result.json")["arms"]
    assert arms["ridge" if task == "regression" else "logistic"]["metrics"][measure] > least


@pytest.mark.parametrize("has_gaps", [False, True])
def test_a_tree_is_distilled_and_pruned(fsreg, rows, has_gaps):
    if has_gaps:
        with_gaps(rows)
    keys = [*LABELS, "model.depth=2", "search.folds=1", "evaluation.folds=0"]
    assert fsreg("distil", *keys, "points=500", "out=tree").code == 0
    assert read_json("tree/result.json")["held_out"]["distilled"]["error"] > 0.75
    assert fsreg("prune", "run=tree", "tolerance=0.05", "out=small").code == 0
    fsreg("predict", "run=small", "data.path=rows.csv", "report=false", "out=p")
    assert read_json("p/scores.json")["metrics"]["average_precision"] > 0.75
