from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fsreg import FSRegClassifier, FSRegRegressor, load

TEXTS = ["good fine film"] * 12 + ["bad poor film"] * 6 + ["odd"] * 6
LABELS = ["up"] * 12 + ["down"] * 6 + ["other"] * 6
NEW = ["", "good film", "zzz qqq", "  "]
RELEASED = Path(__file__).parents[1] / "compatibility/releases/0.1.0/models/linear-text"


def predicted(fsreg, run):
    pd.DataFrame({"number": range(4), "text": NEW}).to_csv("new.csv", index=False)
    said = fsreg("predict", f"run={run}", "data.path=new.csv", "data.text=text", "out=to")
    return said, pd.read_csv("to/predictions.csv", keep_default_na=False)


@pytest.mark.parametrize("model", ["linear", "ldkl"])
def test_they_are_flagged_and_get_the_class_shares(fsreg, model):
    fitted = FSRegClassifier(model, "l2" if model == "linear" else "none").fit(TEXTS, LABELS)
    said, table = predicted(fsreg, fitted.save("run"))
    assert table.flag.tolist() == ["empty", "", "no known word", "empty"]
    assert "3 of 4 documents" in said.err
    for found in (table.filter(like="p_"), fitted.predict_proba(NEW), load("run").predict_proba(NEW)):
        np.testing.assert_allclose(np.asarray(found)[[0, 2, 3]], [[0.25, 0.25, 0.5]] * 3, atol=1e-7)
        assert np.asarray(found)[1, 2] > 0.7


@pytest.mark.parametrize(
    ("y", "weights", "shares"),
    [
        ([1] * 18 + [0] * 6, None, [0.25, 0.75]),
        ([1] * 18 + [0] * 6, [1] * 18 + [12] * 6, [0.8, 0.2]),
        ([[1, 0]] * 12 + [[1, 1]] * 6 + [[0, 0]] * 6, None, [0.75, 0.25]),
    ],
)
def test_the_shares_of_two_classes_and_of_several_labels(y, weights, shares):
    fitted = FSRegClassifier("linear", "l2").fit(TEXTS, np.array(y), weights)
    np.testing.assert_allclose(fitted.predict_proba([""]), [shares], atol=1e-7)


def test_regression_gives_the_mean_and_recalibrating_moves_it():
    y = np.repeat([10.0, 2.0, 6.0], [12, 6, 6])
    fitted = FSRegRegressor("linear", "l2").fit(TEXTS, y)
    assert fitted.predict([""]) == pytest.approx(7)
    assert fitted.recalibrate(TEXTS, y + 100).predict([""]) == pytest.approx(107, abs=0.1)


def test_a_model_of_few_words_keeps_what_their_absence_means():
    y = ["up"] * 15 + ["down"] * 9
    texts = ["good film"] * 15 + [f"film word{i}" for i in range(9)]
    fitted = FSRegClassifier("linear", "l2", options={"max_features": 1}).fit(texts, y)
    assert fitted.predict(["film"]).tolist() == ["down"]


def test_a_released_model_flags_them_too(fsreg):
    said, table = predicted(fsreg, RELEASED)
    assert table.flag[[0, 2]].tolist() == ["empty", "no known word"]
    assert "training labels" not in said.err


def test_a_row_of_empty_cells_is_named(fsreg, frame):
    FSRegClassifier("linear", "l2").fit(frame.drop(columns="label"), frame.label).save("run")
    frame.iloc[2, :-1] = np.nan
    frame.to_csv("new.csv", index=False)
    said = fsreg("predict", "run=run", "data.path=new.csv", "report=false")
    assert "1 of 30 rows every cell is empty, first in data row 3" in said.err
