import json
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import make_circles

from fsreg import LDKLClassifier, load
from fsreg.ldkl.plots import size_of

X, y = make_circles(900, noise=0.1, factor=0.5, random_state=0)
QUICK = {"search.folds": 1, "model.steps": 300, "model.noise": 0.05}
WORDS = [
    "data=table",
    "data.path=rows.csv",
    "data.split=split",
    "model=ldkl",
    *(f"{k}={v}" for k, v in QUICK.items()),
]


@pytest.fixture(autouse=True)
def files(tmp_path):
    frame = pd.DataFrame(X, columns=["$x_{", "<b>"]).assign(label=[("_out", "$in^{$")[k] for k in y])
    frame[:600].assign(split=["train", "train", "test"] * 200).to_csv(tmp_path / "rows.csv", index=False)
    frame[600:].to_csv(tmp_path / "new.csv", index=False)


def result(folder):
    return json.loads(Path(folder, "result.json").read_text())


def test_distil_keeps_the_better_tree(fsreg):
    assert fsreg("distil", *WORDS, "points=1000", "out=a").code == 0
    found = result("a")
    assert found["kept"] == min(found["held_out"], key=lambda name: found["held_out"][name]["loss"])
    assert found["metrics"]["test"]["error"] < 0.05
    assert found["nodes"] == len(load("a").weights["nodes"])


@pytest.mark.parametrize(("key", "label"), [("bytes", "bytes"), ("multiplications", "multiplications a row")])
def test_a_budget_is_kept_and_the_report_plots_accuracy_against_cost(fsreg, key, label):
    assert fsreg(*WORDS[:5], "model.noise=0.05", f"model.max_{key}=150", "out=a").code == 0
    assert 40 < size_of(load("a"))[key] <= 150
    assert result("a")["metrics"]["test"]["error"] < 0.06
    page = Path("a/report.html").read_text()
    assert all(f"{words}</text>" in page for words in (label, "held-out accuracy, %", "budget", ", chosen"))


def test_train_prune_export_and_predict(fsreg):
    assert fsreg(*WORDS, "model.depth=5", "out=a").code == 0
    found = result("a")
    assert fsreg("prune", "run=a", "tolerance=0.03", "out=b").code == 0
    pruned = result("b")
    assert pruned["nodes"] == len(load("b").weights["nodes"]) < pruned["before"]["nodes"] == 63
    assert pruned["before"]["metrics"] == {"test": found["metrics"]["test"]}
    assert {path.name for path in Path("b").glob("*.png")} == {"tree.png", "boundaries.png", "pruning.png"}
    assert fsreg("predict", "run=b", "data.path=new.csv", "out=c").code == 0
    assert json.loads(Path("c/scores.json").read_text())["metrics"]["error"] < 0.08

    assert fsreg("export", "run=b", "format=c", "prefix=ring", "out=b").code == 0
    assert "int ring_predict(const float *x);" in Path("b/model.h").read_text()
    assert "already holds model." in fsreg("export", "run=b", "out=b").error
    assert "one of c, onnx" in fsreg("export", "run=b", "format=rust").error


def test_rows_that_the_run_has_used_do_not_pass_for_unseen_ones(fsreg, monkeypatch):
    monkeypatch.setattr("fsreg.cli.prune.save_plots", lambda *_: None)
    monkeypatch.setattr("fsreg.cli.prune._plot_steps", lambda *_: None)
    monkeypatch.setattr("fsreg.reports.html.model_plots", lambda *_: {})
    monkeypatch.setattr("fsreg.reports.html.training_page", lambda _: "")
    frame = pd.read_csv("new.csv")
    for name, rows in (("train", frame[:200]), ("copy", frame[:200]), ("test", frame[200:])):
        rows.to_csv(f"{name}.csv", index=False)
    assert (
        fsreg("data=table", "data.path=train.csv", "data.test_path=test.csv", *WORDS[3:], "out=a").code == 0
    )
    for out, words in (("own", []), ("copy", ["data.path=copy.csv"]), ("test", ["data.path=test.csv"])):
        assert fsreg("prune", "run=a", *words, f"out={out}").code == 0
    assert result("copy")["steps"] == result("own")["steps"]
    assert (list(result("own")["metrics"]), result("test")["metrics"]) == (["test"], {})
    Path("train.csv").rename("moved.csv")
    assert fsreg("prune", "run=a", "data.path=moved.csv", "data.test_path=test.csv", "out=moved").code == 0
    assert result("moved")["steps"] == result("own")["steps"]


def test_unseen_rows_need_no_column_that_only_training_reads(fsreg, monkeypatch):
    monkeypatch.setattr("fsreg.cli.prune.save_plots", lambda *_: None)
    monkeypatch.setattr("fsreg.cli.prune._plot_steps", lambda *_: None)
    pd.read_csv("rows.csv").assign(note=1, site=range(600), weight=2).to_csv("rows.csv", index=False)
    pd.read_csv("new.csv").assign(split="test").to_csv("marked.csv", index=False)
    assert fsreg(*WORDS, "data.ignore=note", "data.group=site", "data.weight=weight", "out=a").code == 0
    assert fsreg("prune", "run=a", "out=own").code == 0
    for name in ("new", "marked"):
        assert fsreg("prune", "run=a", f"data.path={name}.csv", f"out={name}").code == 0
    assert result("new")["steps"] == result("marked")["steps"] != result("own")["steps"]
    Path("rows.csv").rename("moved.csv")
    assert fsreg("prune", "run=a", "data.path=moved.csv", "out=moved").code == 0
    assert result("moved")["steps"] == result("own")["steps"]


def test_a_model_from_python_is_pruned_by_new_rows_alone(fsreg):
    frame = pd.read_csv("rows.csv")
    LDKLClassifier(5, options=QUICK).fit(frame.iloc[:, :2], frame["label"]).save("a")
    assert "data.path=FILE" in fsreg("prune", "run=a").error
    assert fsreg("prune", "run=a", "data.path=new.csv", "tolerance=0.02", "out=b").code == 0
    assert result("b")["nodes"] < 63
    assert not any(step["is_refitted"] for step in result("b")["steps"])


def test_other_models_are_refused(fsreg, quick):
    assert fsreg(*quick, "out=a").code == 0
    assert "Train with model=ldkl" in fsreg("prune", "run=a").error
    assert "Set model=ldkl" in fsreg("distil", *quick).err
