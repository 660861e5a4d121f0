"""Whatever the command line can learn from files, an estimator learns from objects in memory."""

import tempfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from fsreg import FSRegClassifier, FsregError, FSRegRegressor, FSRegSurvival, FsregWarning, compare, load
from fsreg.cli.main import main
from tests.api.problems import FIXED, grouped

X, Y, VECTORS = grouped()
GENES = list(X.columns)
EDGES = pd.DataFrame({"source": GENES[:44], "target": GENES[4:], "weight": np.linspace(0.5, 1, 44)})
SETS = {f"group {j}": GENES[j::4] for j in range(4)}
TEXTS, TOPICS = ["good film", "bad film", "good plot", "bad plot"] * 3, ["yes", "no"] * 6
WORDS = pd.DataFrame(np.eye(4)[[0, 0, 1, 1, 2, 3]], ["good", "great", "bad", "awful", "film", "plot"])


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fsreg.reports.html.training_page", lambda result: "")


def from_command_line(rows, *words, reg="diffusion"):
    rows.assign(y=Y).to_csv("rows.csv", index=False)
    fixed = [f"{key}={value}" for key, value in FIXED.items()]
    given = ["data=table", "data.path=rows.csv", "model=linear", f"reg={reg}", "evaluation.folds=0", *fixed]
    assert main([*given, *words, "out=run"]) == 0
    return load("run").predict(rows)


def fitted(side=None, options=(), rows=X, y=Y, reg="diffusion"):
    return FSRegRegressor("linear", reg, side=side, options=FIXED | dict(options)).fit(rows, y)


def test_covariates_blocks_batches_and_ignored_columns():
    rng = np.random.default_rng(0)
    rows = X.rename(columns=lambda name: name + ("_rna" if name < "gene 3" else "_cnv")).assign(
        clin_age=Y + rng.normal(size=40), clin_stage=np.arange(40) % 3, plate=np.arange(40) // 20, copy_of_y=Y
    )
    options = {
        "data.covariates": "clin_*",
        "data.categorical": "clin_stage",
        "data.ignore": "copy_*",
        "data.batch": "plate",
        "data.blocks": ["*_rna", "*_cnv"],
    }
    wanted = from_command_line(rows, *(f"{key}={value}" for key, value in options.items()), reg="l2")
    model = fitted(None, options, rows, reg="l2")
    np.testing.assert_allclose(model.predict(rows), wanted, atol=1e-4)
    assert model.features_[48:].tolist() == ["clin_age", "clin_stage=0", "clin_stage=1", "clin_stage=2"]
    assert model.report(rows, Y, held_out=(rows[:9], Y[:9]))["rows"]["test"] == 9
    assert "stability" in model.explain(rows, Y, refits=2).features
    model.save("saved")
    assert main(["predict", "run=saved", "data.path=rows.csv", "out=new"]) == 0
    np.testing.assert_allclose(pd.read_csv("new/predictions.csv").prediction, wanted, atol=1e-4)


def test_each_cohort_of_a_column_is_held_out_in_turn():
    rows = X.assign(site=["north", "south"] * 20)
    model = fitted(None, {"evaluation.by": "site"}, rows, reg="l2")
    assert model.features_.tolist() == GENES
    report = model.report(rows, Y)
    assert report["estimate"] == "held-out cohorts"
    assert [cohort["name"] for cohort in report["cohorts"]] == ["north", "south"]


def test_a_covariate_of_an_array_is_not_penalised():
    options = {"data.covariates": "x0", "reg.strength": 1e6}
    model = fitted(None, options, X.to_numpy(), X["gene 0"] + X["gene 1"], reg="l2")
    np.testing.assert_allclose(model.coef_[:2], [1, 0], atol=0.3)


def test_several_sources_in_memory_give_what_their_files_give(tmp_path):
    EDGES.to_csv("edges.csv", index=False)
    VECTORS.add_prefix("v").to_csv("vectors.csv")
    (tmp_path / "sets.gmt").write_text(
        "".join("\t".join([name, "-", *genes]) + "\n" for name, genes in SETS.items())
    )
    weights = {"side.weight": 1, "side.also.weight": 2, "side.also.also.weight": 3}
    wanted = from_command_line(
        X,
        *("side=sets", "side.path=sets.gmt", "+side@side.also=graph", "side.also.path=edges.csv"),
        *("+side@side.also.also=vectors", "side.also.also.path=vectors.csv"),
        *(f"{key}={value}" for key, value in weights.items()),
    )
    pairs = pd.Series(SETS).explode().reset_index()
    for side, options in (
        ([SETS, EDGES, VECTORS], {"side.also": "graph"}),
        (["sets.gmt", "graph", VECTORS.to_numpy()], {"side.also.path": EDGES}),
        ([pairs, "edges.csv", VECTORS], {"side": "sets", "side.also": "graph", "side.also.also": "vectors"}),
    ):
        model = fitted(side, options | weights)
        assert len(model.coverage_) == 3
        np.testing.assert_allclose(model.predict(X), wanted, atol=1e-3)


def test_lists_of_numbers_are_still_one_source_of_vectors():
    wanted = fitted(VECTORS.to_numpy()).predict(X)
    for side in (VECTORS.to_numpy().tolist(), list(VECTORS.to_numpy())):
        np.testing.assert_array_equal(fitted(side).predict(X), wanted)


def test_a_frame_stands_for_a_table_of_features_and_for_a_mapping():
    table = pd.DataFrame({"probe": [f"p{i}" for i in range(48)], "kind": list("abcd") * 12})
    mapping = pd.DataFrame({"gene": GENES, "probe": table.probe})
    table.to_csv("table.csv", index=False)
    mapping.to_csv("mapping.csv", index=False)
    wanted = from_command_line(X, "side=attributes", "side.path=table.csv", "side.mapping=mapping.csv")
    for side, pairs in (
        (table[::-1], mapping),
        (table.set_index("probe"), dict(zip(GENES, table.probe, strict=True))),
        (pd.Series(table.kind.to_numpy(), table.probe.to_numpy()), mapping.set_index("gene").probe),
    ):
        model = fitted(side, {"side": "attributes", "side.mapping": pairs})
        np.testing.assert_allclose(model.predict(X), wanted, atol=1e-4)


ODD = ["NA", "007", "1e3", "a,b", 'q"x', "é β", "#h", "a;b", "x y", "TRUE", "=1", *GENES[11:]]


@pytest.mark.parametrize("names", [ODD, list(range(100, 148))], ids=["odd", "integers"])
@pytest.mark.parametrize(
    ("source", "make"),
    [
        ("sets", lambda names: {f'#{j}, "x"': names[j::4] for j in range(4)}),
        ("graph", lambda names: pd.DataFrame({"source": names[:44], "target": names[4:]})[::-1]),
        ("graph", lambda names: pd.DataFrame(zip(names[:44], names[4:], strict=True))),
        ("attributes", lambda names: pd.DataFrame({"kind": list("abcd") * 12}, names)),
        ("attributes", lambda names: pd.DataFrame({"kind": list("abcd") * 12, "name": names})[::-1]),
        ("attributes", lambda names: VECTORS.to_numpy()),
        ("vectors", lambda names: VECTORS.set_axis(names)),
        (None, lambda names: dict(zip(names, VECTORS.to_numpy(), strict=True))),
    ],
)
def test_any_names_survive_the_temporary_file(source, make, names):
    options, rows = {"side": source} if source else {}, X.set_axis(names, axis=1)
    model, wanted = fitted(make(names), options, rows), fitted(make(GENES), options)
    assert model.coverage_[0]["described"] == 48
    np.testing.assert_allclose(model.coef_, wanted.coef_, atol=1e-3)


def test_temporary_files_go_and_are_named_nowhere(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert str(tmp_path) not in str(fitted(EDGES, {"side": "graph"}).model_.settings)
    with pytest.raises(FsregError, match=r"^<the side\.path given in Python>, line 2"):
        fitted(EDGES.assign(weight=-1), {"side": "graph"})
    assert not list(tmp_path.iterdir())


def test_an_earlier_model_and_a_frame_of_scores_are_side_information():
    rows, y, _ = grouped(1, 300)
    earlier = fitted(None, (), rows, y, reg="l2")
    scores = pd.DataFrame({"effect": earlier.coef_}, GENES)
    new, y_new, _ = grouped(2, 200)
    alone = FSRegRegressor("linear").fit(X[:20], Y[:20]).score(new, y_new)
    for side, options in (
        (earlier, None),
        (earlier.model_, None),
        (scores, {"side": "relevance", "side.effects": ["effect"]}),
    ):
        model = FSRegRegressor("linear", side=side, options=options).fit(X[:20], Y[:20])
        assert model.score(new, y_new) > alone + 0.1
    with pytest.raises(FsregError, match=r"Pass earlier\.model_"):
        clone(FSRegRegressor(side=earlier)).fit(X, Y)


def test_unlabelled_documents_widen_the_vocabulary_however_they_are_given(tmp_path):
    more = ["a great cast", "so awful"]
    (tmp_path / "more.txt").write_text("\n".join(more))
    model = FSRegClassifier(
        "linear", "diffusion", side=WORDS, options=FIXED | {"preprocess.stop_words": {"cast"}}
    )
    models = [
        clone(model).fit(TEXTS + more, [*TOPICS, None, np.nan]),
        *(
            clone(model).set_params(data__unlabelled=given).fit(TEXTS, TOPICS)
            for given in (more, pd.Series(more), pd.DataFrame({"text": more}), tmp_path / "more.txt")
        ),
    ]
    for each in models:
        assert set(each.features_) == {*WORDS.index, "so"}
        assert each.predict(["great", "awful"]).tolist() == each.classes_[::-1].tolist() == ["yes", "no"]
    assert "stability" in models[0].explain(TEXTS + more, [*TOPICS, None, None], refits=2).features


@pytest.mark.parametrize("dtype", [object, "string", "category", "Int64", "boolean", float])
def test_rows_without_a_label_are_left_out_with_a_warning(dtype):
    y = (Y > 0).map({True: "yes", False: "no"}) if dtype in (object, "string", "category") else Y > 0
    y, known = y.astype(dtype), np.arange(40) % 5 > 0
    model = FSRegClassifier("linear", "l2", options=FIXED)
    wanted = clone(model).fit(X[known], y[known])
    with pytest.warns(FsregWarning, match="8 of 40 rows have no label"):
        model.fit(X, y.where(known))
    np.testing.assert_array_equal(model.predict_proba(X), wanted.predict_proba(X))
    assert model.classes_.tolist() == wanted.classes_.tolist()


LABELS = pd.DataFrame({"high": Y > 2, "first": X["gene 0"] > 0, "second": X["gene 1"] > 0})


def test_several_labels_a_row_give_the_command_lines_model():
    pd.concat([X, LABELS.astype(int)], axis=1).to_csv("rows.csv", index=False)
    words = ["data=table", "data.path=rows.csv", "data.target=[high,first,second]", "task=multilabel"]
    assert main([*words, "model=linear", "reg=l2", "search.folds=2", "evaluation.folds=0", "out=run"]) == 0
    model = FSRegClassifier("linear", "l2", options={"search.folds": 2})
    for y in (sparse.csr_array(LABELS.to_numpy()), LABELS.astype("Int64"), LABELS):
        np.testing.assert_allclose(model.fit(X, y).predict_proba(X), load("run").predict_proba(X), atol=1e-4)
    np.testing.assert_array_equal(model.predict(X), model.predict_proba(X) > 0.5, strict=True)
    assert model.coef_.shape == (3, 48)
    assert model.explain(X, LABELS, refits=2).features.label.unique().tolist() == list(LABELS)
    assert list(model.report(X, LABELS, (X, LABELS))["metrics"]["test_by_target"]) == list(LABELS)


def test_several_labels_may_have_gaps():
    with_gaps = LABELS.astype("boolean").mask(np.eye(40, 3, dtype=bool))
    model = FSRegClassifier("linear", "l2", options=FIXED).fit(X, with_gaps)
    assert (model.predict(X) == LABELS).to_numpy().mean() > 0.8


def test_survival_has_the_explanation_the_report_and_compare():
    time = np.exp(-Y.to_numpy() / 3)
    y = np.rec.fromarrays([time < 4, time.clip(max=4)], names=["event", "time"])
    options = {"search.folds": 2, "reg.strength": 1, "data.covariates": "gene 3"}
    model = FSRegSurvival("linear", "diffusion", side=SETS, options=options).fit(X[:30], y[:30])
    np.testing.assert_allclose(np.ptp(X @ model.coef_ - model.predict(X)), 0, atol=1e-4)
    assert model.explain(X[:30], y[:30], refits=2).sets.set[0] in ("group 0", "group 1")
    report = model.report(X[:30], y[:30], held_out=(X[30:], y[30:]))
    assert report["metrics"]["test"]["c_index"] == pytest.approx(model.score(X[30:], y[30:]))
    result = compare(
        X, y, SETS, reg="diffusion", test=range(30, 40), options=options | {"compare.baselines": "none"}
    )
    assert result["task"] == "survival"


def test_compare_takes_the_same_inputs():
    options = FIXED | {"compare.baselines": "none", "data.covariates": "gene 3", "side.also": "graph"}
    with pytest.warns(FsregWarning, match="1 of 40 rows have no label"):
        result = compare(
            X, Y.where(X.index > 0), [SETS, EDGES], reg="diffusion", test=range(30, 40), options=options
        )
    assert result["rows"] == {"all": 39, "test": 10}
    assert [(source["name"], source["described"]) for source in result["side"]] == [
        ("sets", 47),
        ("graph", 47),
    ]


def test_the_advice_on_names_after_a_vectorizer_works():
    model, vectorizer, texts, y = FSRegClassifier(side=WORDS), TfidfVectorizer(), TEXTS, TOPICS
    with pytest.raises(FsregError, match="have no names") as caught:
        make_pipeline(vectorizer, model).fit(texts, y)
    exec(str(caught.value).split("`")[1], {"model": model, "vectorizer": vectorizer, "texts": texts, "y": y})
    assert model.coverage_[0]["described"] == 4


@pytest.mark.parametrize(
    ("rows", "options", "said"),
    [
        (X, {"data.group": "gene 0"}, "Pass the column itself as groups"),
        (X, {"data.covariate": "gene 0"}, "Did you mean 'data.covariates'"),
        (X, {"data.covariates": "clin_*"}, "fits the pattern"),
        (X, {"data.ignore": "*"}, "leaves no column"),
        (X, {"data.unlabelled": ["a b"]}, "holds documents, and X a table"),
        (X.to_numpy(), {"data.ignore": "x0"}, "needs a data frame"),
        (["a b"] * 40, {"data.unlabelled": [1, 2]}, "list of documents"),
        (X, {"side": "sets", "side.path": {"a": "gene 0"}}, "list of members"),
        (X, {"side": "sets", "side.path": EDGES}, "two columns"),
        (X, {"task": "classification"}, "Give only one"),
    ],
)
def test_mistakes_are_named(rows, options, said):
    with pytest.raises(FsregError, match=said):
        fitted(None, options, rows)
