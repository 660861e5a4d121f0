import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fsreg import FSRegClassifier, FsregError, FSRegRegressor, FSRegSurvival, LDKLRegressor, load
from fsreg.inference.conformal import Conformal
from fsreg.tasks.base import task_named

RELEASED = Path(__file__).parents[1] / "compatibility/releases/0.1.0/models/linear-table"
LINEAR = ("linear", "l2")


def rows(count, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(count, 3)), columns=["a", "b", "c"])
    noisy = 2 * X + rng.normal(size=X.shape)
    return X, noisy.set_axis(["=u", "v", "w"], axis=1)


(X, NOISY), (NEW, NEW_NOISY) = rows(500, 0), rows(3000, 1)


def predicted(fsreg, table, *words):
    table.to_csv("new.csv", index=False)
    said = fsreg("predict", "run=run", "data.path=new.csv", "out=to", "report=false", *words)
    assert said.code == 0, said.err
    return pd.read_csv("to/predictions.csv", keep_default_na=False)


def test_sets_cover_as_asked_from_python_and_from_a_file(fsreg):
    fitted, labels = FSRegClassifier(*LINEAR).fit(X, NOISY.idxmax(axis=1)), NEW_NOISY.idxmax(axis=1)
    fitted.save("run")
    table, sets = predicted(fsreg, NEW.assign(label=labels), "coverage=0.9"), fitted.predict_set(NEW)
    assert table["set"].str.lstrip("'").tolist() == ["|".join(fitted.classes_[row]) for row in sets]
    assert "=u" not in table["set"].tolist()
    reached = sets[labels.to_numpy(str)[:, None] == fitted.classes_].mean()
    assert reached == pytest.approx(0.9, abs=0.035)
    figures = json.loads(Path("to/scores.json").read_bytes())["coverage"]
    assert figures == pytest.approx({"asked": 0.9, "reached": reached, "mean_size": sets.sum(axis=1).mean()})
    assert (fitted.predict_set(NEW, 0.99) >= sets).all()


def test_a_set_of_several_labels_holds_them_all():
    sets = FSRegClassifier(*LINEAR).fit(X, (NOISY > 0).astype(int)).predict_set(NEW)
    assert (sets >= (NEW_NOISY > 0)).all(axis=1).mean() == pytest.approx(0.9, abs=0.035)


def test_each_target_has_an_interval_from_the_rows_that_have_it(fsreg):
    y = pd.DataFrame({"v": NOISY.v, "w": 10 * NOISY.w.where(X.a > 0)})
    FSRegRegressor(*LINEAR).fit(X, y).save("run")
    table = predicted(fsreg, NEW, "coverage=0.9")
    assert (table.upper_v - table.prediction_v).to_numpy() == pytest.approx(1.645, rel=0.12)
    assert (table.prediction_w - table.lower_w).to_numpy() == pytest.approx(16.45, rel=0.12)


def test_training_takes_the_outer_folds_and_never_the_test_set(fsreg, quick):
    X.assign(label=NOISY.v).to_csv("rows.csv", index=False)
    assert fsreg(*quick, "evaluation.folds=3", "out=run").code == 0
    held = pd.read_csv("run/held_out.csv")
    table = predicted(fsreg, NEW, "coverage=0.8")
    wanted = np.quantile((held.observed - held.prediction).abs(), 0.8, method="weibull")
    assert (table.upper - table.lower).to_numpy() == pytest.approx(2 * wanted, rel=1e-4)
    NEW.assign(label=NEW_NOISY.v + 100)[:50].to_csv("test.csv", index=False)
    assert fsreg(*quick, "data.test_path=test.csv", "out=tested").code == 0
    assert load("tested").limits(0.9) < 2


@pytest.mark.parametrize("change", ["max_features", "recalibrate", "prune", "prune by new rows"])
def test_a_changed_model_has_its_own_intervals(change):
    y, new_y = NOISY.v + NOISY.w, NEW_NOISY.v + NEW_NOISY.w
    if change == "max_features":
        fitted = FSRegRegressor(*LINEAR, options={"max_features": 1}).fit(X, y)
    elif change == "recalibrate":
        new_y = new_y + 5 + 3 * np.random.default_rng(2).normal(size=len(NEW))
        fitted = FSRegRegressor(*LINEAR).fit(X, y).recalibrate(NEW[:500], new_y[:500])
    else:
        y, new_y = y.abs(), new_y.abs()
        fitted = LDKLRegressor(depth=2, options={"search.folds": 1}).fit(X, y)
        given = {"held_out": (NEW[:500], new_y[:500])} if change != "prune" else {}
        fitted = fitted.prune(X, y, tolerance=0.9, **given)
    lower, upper = fitted.predict_interval(NEW).T
    assert new_y.between(lower, upper).mean() == pytest.approx(0.9, abs=0.06)


def test_repeated_folds_count_each_row_once():
    task, y = task_named("regression").fit(np.arange(3.0)), np.tile(np.arange(1.0, 9.0), 3)
    conformal = Conformal.of([(task, np.zeros((24, 1)), y)], 8)
    with pytest.raises(FsregError, match=r"needs 9 held-out predictions, and the model keeps 8. .* 0.8888"):
        conformal.limits(0.9)
    assert conformal.limits(0.5) == pytest.approx(4.5)


def test_what_cannot_be_covered_is_refused(fsreg):
    words = "predict", f"run={RELEASED}", f"data.path={RELEASED / 'rows.csv'}"
    assert "Train it again" in fsreg(*words, "coverage=0.9").error
    assert "such as 0.9" in fsreg(*words, "coverage=90").error
    y = np.rec.fromarrays([NOISY.v > -2, np.exp(NOISY.w)], names="event,time")
    FSRegSurvival(*LINEAR).fit(X, y).save("run")
    assert "survival model gives no sets" in fsreg("predict", "run=run", words[2], "coverage=0.9").error


def test_the_report_lists_flipped_labels_and_the_error_of_the_rows_kept(fsreg):
    words = np.random.default_rng(0).choice(list("abcdefgh"), 60)
    texts = [f"=<b>{'good fine' if i % 2 else 'bad poor'} film {word * 2}" for i, word in enumerate(words)]
    labels = np.array(["no", "yes"] * 30, dtype=object)
    labels[[2, 11, 40]] = "", "no", "yes"
    pd.DataFrame({"text": texts, "label": labels}).to_csv("rows.csv", index=False)
    assert fsreg("data=text", "data.path=rows.csv", "evaluation.folds=2", "out=run").code == 0
    listed = pd.read_csv("run/suspect_labels.csv").sort_values("row")
    assert listed[["row", "observed", "prediction"]].to_numpy().tolist() == [
        [11, "no", "yes"],
        [40, "yes", "no"],
    ]
    assert listed.text.tolist() == [f"'{texts[11]}", f"'{texts[40]}"]
    page = Path("run/report.html").read_text(encoding="utf-8")
    assert "Error against the share of rows kept" in page
    assert "=&lt;b&gt;good fine" in page
    held = pd.read_csv("run/held_out.csv")
    sureness = held[["p_no", "p_yes"]].max(axis=1)
    for point in json.loads(Path("run/result.json").read_bytes())["error_by_share_kept"]:
        kept = held[sureness >= point["least_probability"] - 1e-8]
        assert point["error"] == pytest.approx((kept.observed != kept.prediction).mean())


def test_a_value_in_the_wrong_unit_is_listed_first():
    y = NOISY.v.to_numpy() * np.where(np.arange(len(X)) == NOISY.v.argmax(), 10, 1)
    found = (
        FSRegRegressor(*LINEAR)
        .fit(X, y)
        .report(X, y, held_out=(NEW[:20], NEW_NOISY.v[:20]))["suspect_labels"]
    )
    assert (found["checked"], found["rows"][0]["row"]) == (500, NOISY.v.argmax())
    assert len(found["rows"]) < 8
