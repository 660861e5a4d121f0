"""Coefficients, importances, the explanation and the report of a fitted estimator."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.metrics import r2_score

from fsreg import FSRegClassifier, FsregError, FSRegRegressor, LDKLClassifier, load
from fsreg.cli.main import main
from tests.api.problems import FIXED, QUICK, grouped

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 5)) * [1, 100, 1, 1, 0.01] + [0, 500, 0, 0, 0]
SIGNAL = 3 * X[:, 0] + X[:, 1] / 100 - 5
SETS = {f"group {j}": [f"gene {i}" for i in range(j, 48, 4)] for j in range(4)}


@pytest.mark.parametrize(
    ("kind", "y", "shape"),
    [
        (FSRegRegressor, SIGNAL, (5,)),
        (FSRegRegressor, np.c_[SIGNAL, X[:, 2]], (2, 5)),
        (FSRegClassifier, SIGNAL > 0, (1, 5)),
        (FSRegClassifier, np.digitize(SIGNAL, [-1, 1]), (3, 5)),
    ],
)
def test_the_coefficients_give_the_scores_of_the_raw_rows(kind, y, shape):
    model = kind("linear", "l2", options=QUICK).fit(X, y)
    scores = getattr(model, "decision_function", model.predict)(X)
    assert (model.coef_.shape, np.shape(model.intercept_)) == (shape, shape[:-1])
    np.testing.assert_allclose(
        (X @ model.coef_.T + model.intercept_).reshape(scores.shape), scores, atol=1e-3
    )


@pytest.mark.parametrize("model", ["linear", "mlp", "ldkl"])
def test_importances_ignore_units_and_add_up_to_one(model):
    fitted = FSRegRegressor(model, "l2", options={"search.folds": 1, "reg.strength": 0.01}).fit(X, SIGNAL)
    np.testing.assert_allclose(fitted.feature_importances_, [0.75, 0.25, 0, 0, 0], atol=0.08)
    assert fitted.feature_importances_.sum() == pytest.approx(1)
    assert hasattr(fitted, "coef_") == (model == "linear")


def test_a_second_fit_leaves_no_coefficients_of_the_first():
    model = FSRegRegressor("linear", "l2", options=FIXED).fit(X, SIGNAL)
    assert not hasattr(model.set_params(model="mlp").fit(X, SIGNAL), "coef_")


def test_scikit_learns_selectors_take_the_estimator():
    model, rows = FSRegRegressor("linear", "l2", options=FIXED), X / X.std(axis=0)
    for selector in (RFE(model, n_features_to_select=2), SelectFromModel(model, threshold=0.5)):
        assert selector.fit(rows, SIGNAL).get_support(indices=True).tolist() == [0, 1]


def test_features_names_the_coefficients_of_categories_words_and_a_signature():
    frame = pd.DataFrame({"site": ["a", "b"] * 40, "noise": X[:, 2], "x": X[:, 0]})
    model = FSRegRegressor("linear", "l2", options=QUICK).fit(frame, X[:, 0])
    assert model.features_.tolist() == ["site=a", "site=b", "noise", "x"]
    model.set_params(options__max_features=1).fit(frame, X[:, 0])
    np.testing.assert_allclose(model.coef_, [0, 0, 0, 1], atol=0.01)
    words = FSRegClassifier("linear", "l2").fit(["good film", "bad film"] * 5, [1, 0] * 5)
    assert words.features_[words.coef_[0].argsort()].tolist() == ["bad", "film", "good"]


def test_a_loaded_classifier_has_its_classes(tmp_path):
    labels = np.array(["low", "middle", "high"])[np.digitize(SIGNAL, [-1, 1])]
    loaded = load(FSRegClassifier("linear", "l2", options=FIXED).fit(X, labels).save(tmp_path / "classes"))
    np.testing.assert_array_equal(loaded.classes_[loaded.predict_proba(X).argmax(axis=1)], loaded.predict(X))
    regressor = FSRegRegressor("linear", "l2", options=FIXED).fit(X, SIGNAL)
    assert not hasattr(load(regressor.save(tmp_path / "values")), "classes_")


@pytest.fixture
def command_line_run(tmp_path, monkeypatch):
    """A run of the command line, and an estimator that was fitted on the same rows and sets."""
    monkeypatch.chdir(tmp_path)
    rows, y, _ = grouped()
    rows.assign(y=y).to_csv("rows.csv", index=False)
    (tmp_path / "sets.gmt").write_text(
        "".join("\t".join([name, "-", *genes]) + "\n" for name, genes in SETS.items())
    )
    options = FIXED | {"evaluation.folds": 2}
    words = [
        "data=table",
        "data.path=rows.csv",
        "side=sets",
        "side.path=sets.gmt",
        "model=linear",
        "reg=diffusion",
    ]
    assert main([*words, *(f"{key}={value}" for key, value in options.items()), "out=run"]) == 0
    return FSRegRegressor("linear", "diffusion", side=SETS, options=options).fit(rows, y.rename("y")), rows, y


def test_the_explanation_and_the_report_are_the_command_lines(command_line_run, tmp_path):
    model, rows, y = command_line_run
    assert main(["explain", "run=run", "refits=3", "top=2", "out=why"]) == 0
    explanation = pickle.loads(pickle.dumps(model)).explain(rows, y, refits=3, top=2)
    explanation.save("python")
    for name, table in (("features", explanation.features), ("sets", explanation.sets)):
        for folder in ("why", "python"):
            pd.testing.assert_frame_equal(
                table, pd.read_csv(f"{folder}/{name}.csv"), check_dtype=False, atol=1e-4
            )
    assert "group 0" in repr(explanation)

    report, wanted = model.report(rows, y), json.loads((tmp_path / "run/result.json").read_text())
    assert report.keys() == wanted.keys()
    assert report["metrics"]["test"] == pytest.approx(wanted["metrics"]["test"], rel=1e-4)
    assert report["side"] == wanted["side"] != []
    assert "cross-validation" in repr(report)
    assert "<svg" in (report.save("python") / "report.html").read_text(encoding="utf-8")
    assert "&lt;svg" in report._repr_html_()
    with pytest.raises(FsregError, match="overwrite=True"):
        report.save("python")


def test_refits_use_the_vectors_in_memory_and_need_labels():
    rows, y, side = grouped()
    model = FSRegRegressor("linear", "diffusion", side=side, options=FIXED)
    model.fit(rows.to_numpy(), y, feature_names=rows.columns)
    assert "stability" in model.explain(rows.to_numpy(), y, refits=2).features
    assert "stability" not in model.explain(rows.to_numpy()[:9]).features


def test_a_report_on_new_rows_tests_this_model_without_another_search(monkeypatch):
    (rows, y, side), (new, y_new, _) = grouped(), grouped(1, 30)
    by_row = {"groups": np.arange(40) // 2, "sample_weight": np.arange(40) % 3 + 1}
    model = FSRegRegressor("linear", side=side, options=QUICK, random_state=np.random.RandomState(0))
    model.fit(rows, y, **by_row)
    model.set_params(side=None, reg="l2")
    monkeypatch.setattr("fsreg.api.inspection.search", None)
    report = model.report(rows, y, held_out=(new.iloc[:, ::-1].assign(extra=1), y_new), **by_row)
    assert report["metrics"]["test"]["r2"] == pytest.approx(r2_score(y_new, model.predict(new)))
    assert (report["estimate"], report["rows"]) == ("test set", {"train": 40, "test": 30})
    with pytest.raises(FsregError, match=r"held_out=\(X_test, y_test\)"):
        model.report(new, y_new)
    with pytest.raises(FsregError, match="must be a pair"):
        model.report(rows, y, held_out=new)


def test_a_pruned_tree_is_reported_on_new_rows_only():
    y = SIGNAL > 0
    whole = LDKLClassifier(2, options={"search.folds": 1, "model.steps": 50}).fit(X[:50], y[:50])
    pruned = whole.prune(X[:50], y[:50], tolerance=0.2, held_out=(X[50:], y[50:]))
    assert not np.array_equal(pruned.feature_importances_, whole.feature_importances_)
    report = pruned.report(X[:50], y[:50], held_out=(X[50:], y[50:]))
    assert report["metrics"]["test"]["error"] == pytest.approx(1 - pruned.score(X[50:], y[50:]))
    with pytest.raises(FsregError, match="Add held_out="):
        pruned.report(X[:50], y[:50])
