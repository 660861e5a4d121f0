"""The Python export is imported, and must give fsreg's own predictions with NumPy alone."""

import ast
import dataclasses
import importlib.util
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fsreg import FSRegClassifier, FSRegSurvival
from fsreg.inference.export.python import to_python
from fsreg.models.configs import LinearConfig
from tests.inference.test_export import BLOCKS, CASES, FRAME, ODD, SPECTRA, model_of

QUICK = {"reg.strength": 0.1}
TABLE = pd.DataFrame(SPECTRA[:, :6].astype(float), columns=list("abcdef"))


def imported(model, folder):
    (folder / "exported.py").write_text(to_python(model), encoding="utf-8")
    spec = importlib.util.spec_from_file_location("exported", folder / "exported.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@pytest.mark.parametrize("case", CASES)
def test_it_gives_fsregs_predictions(case, tmp_path):
    model, X = CASES[case]
    python = imported(model.folded() if "mlp" in case else model, tmp_path)
    np.testing.assert_allclose(python.scores(X), model.scores(X), rtol=1e-5, atol=1e-5)
    assert python.scores(X[:0]).shape == (0, model.task.n_outputs)
    if model.task.classes:
        assert python.predict(X).tolist() == model.predict(X).tolist()
        np.testing.assert_allclose(python.predict_proba(X), model.predict_proba(X), atol=1e-5)


def test_it_needs_only_numpy_and_its_names_stay_text(tmp_path):
    model = CASES["linear text and columns"][0]
    nodes = list(ast.walk(ast.parse(to_python(model))))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert {name.partition(".")[0] for name in modules} - sys.stdlib_module_names == {"numpy"}
    assert imported(model, tmp_path).columns == ["note", *ODD, "site"]
    assert imported(CASES["linear odd names"][0], tmp_path).classes == sorted(ODD)
    code = "import exported, sys; exported.predict([[1] * 5 + ['a']]); print({'fsreg', 'scipy'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path, text=True) == "set()\n"


def test_a_table_may_come_in_any_form(tmp_path):
    model = CASES["linear odd names"][0]
    python, frame = imported(model, tmp_path), FRAME.copy()
    frame.iloc[::4, 0] = np.nan
    records = [
        {name: cell for name, cell in row.items() if pd.notna(cell)} for row in frame.to_dict("records")
    ]
    as_in_a_file = {name: ["NA" if pd.isna(cell) else str(cell) for cell in frame[name]] for name in frame}
    for rows in (
        frame.iloc[:, ::-1].assign(more=1),
        frame.convert_dtypes(),
        records,
        as_in_a_file,
        frame.to_numpy().tolist(),
    ):
        np.testing.assert_allclose(python.scores(rows), model.scores(frame), atol=1e-5)
    with pytest.warns(UserWarning, match="new categories, which count as empty: 'z'"):
        np.testing.assert_allclose(
            python.scores(frame.assign(site="z")), model.scores(frame.assign(site=None))
        )


@pytest.mark.parametrize(
    ("case", "rows", "message"),
    [
        ("linear odd names", FRAME.drop(columns="site"), "lack the columns 'site'"),
        ("linear odd names", FRAME.assign(**{"??/": "many"}), "'many' is not a number"),
        ("linear odd names", FRAME.iloc[0].to_dict(), "give a list of one dict"),
        ("linear", SPECTRA[0], "takes rows of 19 columns"),
        ("linear", SPECTRA * np.nan, "cannot fill it in"),
        ("linear", SPECTRA * np.inf, "infinite or too large"),
        ("linear text", "one text", "takes a list of documents"),
        ("linear text", [1], "Document 1 is of type int"),
    ],
)
def test_bad_rows_are_refused(case, rows, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        imported(CASES[case][0], tmp_path).predict(rows)


def test_a_whole_block_may_be_absent(tmp_path):
    model, absent = CASES["linear blocks"][0], ["b4", "b5", "b6", "b7"]
    wanted = model.scores(BLOCKS.assign(**dict.fromkeys(absent, np.nan)))
    np.testing.assert_allclose(
        imported(model, tmp_path).scores(BLOCKS.drop(columns=absent)), wanted, atol=1e-5
    )


def test_sparse_rows_and_a_threshold(tmp_path):
    model, X = model_of(LinearConfig(), X=sparse.csr_array(np.floor(4 * SPECTRA - 4)), log=True, tfidf=True)
    model = dataclasses.replace(
        model, task=model.task.with_threshold(np.quantile(model.predict_proba(X)[:, 1], 0.3))
    )
    python = imported(model, tmp_path)
    for rows in (X, X.toarray()):
        np.testing.assert_allclose(python.scores(rows), model.scores(X), atol=1e-5)
        assert python.predict(rows).tolist() == model.predict(X).tolist()


def test_known_and_new_batches_are_aligned(tmp_path):
    frame = TABLE.assign(site=["x"] * 20 + ["y"] * 20)
    model = (
        FSRegClassifier("linear", "l2", options=QUICK | {"data.batch": "site"})
        .fit(frame, frame.a > 1.5)
        .model_
    )
    python, new = imported(model, tmp_path), (TABLE * 2).assign(site=["x", "new"] * 20)
    for rows in (new, new.drop(columns="site")):
        np.testing.assert_allclose(python.scores(rows), model.scores(rows), atol=1e-4)


def test_several_labels_and_a_signature(tmp_path):
    options = QUICK | {"max_features": 2, "threshold": 0.4}
    model = FSRegClassifier("linear", "l2", options=options).fit(TABLE, (TABLE[["b", "e"]] > 1.5) * 1).model_
    python = imported(model, tmp_path)
    assert (python.columns, python.targets) == (["b", "e"], ["b", "e"])
    np.testing.assert_allclose(python.predict_proba(TABLE.to_numpy()), model.predict_proba(TABLE), atol=1e-5)
    assert python.predict(TABLE).tolist() == model.predict(TABLE).tolist()


def test_survival_curves_by_stratum(tmp_path):
    y = np.zeros(40, [("event", bool), ("time", float), ("stratum", "U1")])
    y["event"], y["time"], y["stratum"] = np.arange(40) % 3 > 0, 10 * TABLE.a + TABLE.b, ["u", "v"] * 20
    model = FSRegSurvival("linear", "l2", options=QUICK).fit(TABLE, y).model_
    python, at = imported(model, tmp_path), ([0, 14, 18], y["stratum"])
    np.testing.assert_allclose(python.predict(TABLE), model.predict(TABLE), atol=1e-4)
    np.testing.assert_allclose(
        python.predict_survival(TABLE, *at), model.predict_survival(TABLE, *at), atol=1e-4
    )
    with pytest.raises(ValueError, match="Pass each row's in strata"):
        python.predict_survival(TABLE, [1])
