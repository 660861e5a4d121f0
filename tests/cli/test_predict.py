import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fsreg import FSRegClassifier, FSRegRegressor, load

QUICK = {"model": "linear", "reg": "l2", "options": {"search.folds": 2}}


@pytest.fixture
def predict(fsreg):
    """Predict from a frame with the model in `run`: what was said, and the predictions as text."""

    def predict(rows, *words):
        rows.to_csv("new.csv", index=False)
        said = fsreg("predict", "run=run", "data.path=new.csv", "out=to", "overwrite=true", *words)
        return said, None if said.code else pd.read_csv(
            "to/predictions.csv", dtype=str, keep_default_na=False
        )

    return predict


@pytest.fixture
def model(fsreg, frame):
    return load(FSRegClassifier(**QUICK).fit(frame.drop(columns="label"), frame.label).save("run"))


def test_columns_are_matched_by_name_and_ids_are_carried(predict, model, frame):
    ids = ["007", "NA", "1e3", "é, x", *map(str, range(26))]
    _, table = predict(frame.iloc[:, ::-1].assign(extra=1, sample=ids), "data.id=sample")
    assert table.columns.tolist() == ["sample", "prediction", "p_no", "p_yes"]
    assert table["sample"].tolist() == ids
    assert table.prediction.tolist() == model.predict(frame).tolist()
    np.testing.assert_allclose(table[["p_no", "p_yes"]].astype(float), model.predict_proba(frame), atol=1e-6)


def test_it_scores_the_rows_that_have_labels(predict, model, frame):
    assert (model.predict(frame) == frame.label).all()
    said, table = predict(frame.assign(label=["maybe", *[""] * 10, *frame.label[11:]]))
    scores = json.loads(Path("to/scores.json").read_bytes())
    assert (len(table), scores["labelled_rows"], scores["metrics"]["error"]) == (30, 20, 1 / 20)
    assert "'maybe'" in said.err
    predict(frame.drop(columns="label"))
    assert not Path("to/scores.json").exists()


def test_missing_columns_are_refused_unless_allowed(predict, model, frame):
    message = predict(frame.drop(columns="g3"))[0].error
    assert all(part in message for part in ("new.csv", "'g3'", "allow_missing=true"))
    assert not Path("to").exists()
    said, table = predict(frame.drop(columns="g3"), "allow_missing=true")
    assert "'g3'" in said.err
    np.testing.assert_allclose(
        table.p_yes.astype(float), model.predict_proba(frame.assign(g3=np.nan))[:, 1], atol=1e-6
    )


def test_a_cohort_on_another_scale_is_named_and_can_be_brought_back(predict, model, frame):
    clean, wanted = predict(frame)
    shifted = frame.assign(g0=frame.g0 * 3 + 100)
    assert not clean.err
    assert "'g0'" in predict(shifted)[0].err
    said, table = predict(shifted, "restandardise=true")
    assert not said.err
    np.testing.assert_allclose(table.p_yes.astype(float), wanted.p_yes.astype(float), atol=1e-4)


def test_a_long_file_sorted_by_class_has_not_drifted(fsreg, predict):
    rows = pd.DataFrame({"a": np.repeat([0, 9], 9000), "label": np.repeat(["no", "yes"], 9000)})
    FSRegClassifier(**QUICK, random_state=0).fit(rows[::30][["a"]], rows.label[::30]).save("run")
    said, table = predict(rows)
    assert not said.err
    assert table.prediction.tolist() == rows.label.tolist()


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (("-1", "+1"), ("-1", "+1")),
        (("007", "1.50"), ("007", "1.50")),
        (("FALSE", "TRUE"), ("FALSE", "TRUE")),
        (("=1+1", "[red]"), ("'=1+1", "[red]")),
    ],
)
def test_labels_come_back_as_written_and_stay_text(fsreg, predict, quick, frame, written, read):
    rows = frame.assign(label=np.where(frame.label == "yes", *written), name=[f"@{i}x" for i in range(30)])
    rows.to_csv("rows.csv", index=False)
    assert fsreg(*quick, "data.id=name", "out=run").code == 0
    _, table = predict(rows)
    assert table.prediction.tolist() == np.where(frame.label == "yes", *read).tolist()
    assert table.name[0] == "'@0x"
    assert json.loads(Path("to/scores.json").read_bytes())["metrics"]["error"] == 0


def test_pythons_booleans_are_scored_from_a_file(fsreg, predict, frame):
    rows = frame.assign(label=frame.label == "yes")
    FSRegClassifier(**QUICK).fit(rows.drop(columns="label"), rows.label).save("run")
    assert not predict(rows)[0].err
    assert json.loads(Path("to/scores.json").read_bytes())["metrics"]["error"] == 0


def test_several_targets_have_a_column_each(fsreg, predict, frame):
    X, y = frame.iloc[:, 2:-1], frame[["g0", "g1"]]
    fitted = FSRegRegressor(**QUICK).fit(X, y)
    fitted.save("run")
    _, table = predict(frame)
    assert table.columns.tolist() == ["prediction_g0", "prediction_g1"]
    np.testing.assert_allclose(table.astype(float), fitted.predict(X), atol=1e-6)
    rmse = json.loads(Path("to/scores.json").read_bytes())["metrics"]["rmse"]
    assert rmse == pytest.approx(np.sqrt(np.mean((fitted.predict(X) - y.to_numpy()) ** 2)), rel=1e-5)
    each = json.loads(Path("to/scores.json").read_bytes())["by_target"]
    wanted = np.sqrt(((fitted.predict(X) - y) ** 2).mean()).to_dict()
    assert {name: its["rmse"] for name, its in each.items()} == pytest.approx(wanted, rel=1e-5)


def test_a_fault_far_down_names_its_row_and_leaves_no_predictions(fsreg, predict, frame):
    X = frame.iloc[:, :2].to_numpy()
    FSRegClassifier(**QUICK).fit(X, frame.label).save("run")
    rows = pd.DataFrame(np.ones((9000, 2)), columns=["x0", "x1"])
    rows.loc[8999, "x1"] = np.nan
    assert "row 9000, column 'x1'" in predict(rows)[0].error
    assert not Path("to").exists()


def test_the_file_is_never_held_whole(fsreg, monkeypatch):
    monkeypatch.setattr("fsreg.evaluation.stream.SAMPLED_CELLS", 1000)
    FSRegRegressor(**QUICK).fit(np.arange(10.0)[:, None], np.arange(10.0)).save("run")
    monkeypatch.setattr("fsreg.data.reading.records.BLOCK_CELLS", 500)
    rows = Path("new.csv")
    rows.write_text("id,x0\n" + "".join(f"{i:01000},{i % 10}\n" for i in range(20_000)))
    words = ["predict", "run=run", "data.path=new.csv", "data.id=id"]
    # Once untraced, so that imports do not count.
    assert "20,000 predictions" in fsreg(*words).out
    tracemalloc.start()
    said, peak = fsreg(*words), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert said.code == 0
    assert peak < rows.stat().st_size / 3


def test_built_in_models_predict_without_torch(tmp_path):
    kept = Path(__file__).parents[1] / "compatibility" / "releases"
    commands = [
        ["predict", f"run={run}", f"data.path={run / 'rows.csv'}", f"out={tmp_path / run.name}"]
        for run in sorted(kept.glob("*/models/*-*"))
    ]
    code = (
        f"import sys; from fsreg.cli.main import main; assert not any(map(main, {commands})); "
        "sys.exit(' '.join({'torch', 'pytorch_lightning', 'sklearn'} & set(sys.modules)) or None)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(list(tmp_path.glob("*/predictions.csv"))) == len(commands) > 0
