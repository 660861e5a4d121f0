import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fsreg
from fsreg import FSRegClassifier, FSRegRegressor
from fsreg.api.arguments import inputs
from fsreg.errors import FsregError, FsregWarning
from fsreg.search.monitor import Monitor
from fsreg.search.students import student_of
from fsreg.search.workspace import Workspace
from fsreg.side.embeddings import Embeddings


def fitted(X, y, unlabelled, estimator=FSRegClassifier, **options):
    options = {f"unlabelled.{key}": value for key, value in options.items()}
    return estimator(options={"data.unlabelled": unlabelled, **options}).fit(X, y)


def factors(n, seed, n_features=300):
    """Three hidden factors under much noise. The first is the target."""
    hidden = np.random.default_rng(seed).normal(size=(n, 3))
    loadings = np.random.default_rng(0).normal(size=(3, n_features))
    return hidden @ loadings + 7 * np.random.default_rng(seed + 1).normal(size=(n, n_features)), hidden[:, 0]


def test_directions_and_pseudo_labels_each_lower_the_error_on_documents(documents, tmp_path):
    train, more, test = documents(18, 0), documents(600, 1)[0], documents(300, 2)
    alone, directions, both = fitted(*train, []), fitted(*train, more, weight=0), fitted(*train, more)
    assert alone.score(*test) < 0.7
    assert directions.score(*test) > 0.8
    assert "student" not in directions.chosen_
    assert fitted(*train, more, directions=0).score(*test) > alone.score(*test) + 0.03
    assert both.score(*test) > 0.97
    assert both.chosen_["student"]["learns_from"] == ["self-training"]
    both.save(tmp_path)
    for again in (fsreg.load(tmp_path), pickle.loads(pickle.dumps(both))):
        np.testing.assert_array_equal(again.predict_proba(test[0]), both.predict_proba(test[0]))


def test_every_way_of_giving_documents_makes_the_same_model(documents, tmp_path):
    (texts, labels), more = documents(18, 0), documents(100, 1)[0]
    pd.DataFrame({"id": range(100), "text": more}).to_csv(tmp_path / "more.csv", index=False)
    expected = fitted(texts, labels, more).predict_proba(more)
    for model in (
        FSRegClassifier().fit(texts + more, [*labels, *[None] * 100]),
        fitted(texts, labels, tmp_path / "more.csv"),
        # Copies of labelled rows are left out.
        fitted(texts, labels, texts + more),
    ):
        np.testing.assert_array_equal(model.predict_proba(more), expected)


def test_labels_picked_class_by_class_do_not_force_equal_shares(documents):
    shares = (0.8, 0.1, 0.1)
    model = fitted(*documents(30, 0), documents(600, 1, shares)[0], share=1)
    assert model.score(*documents(300, 2, shares)) > 0.85


def test_a_held_out_label_shapes_nothing_in_its_folds_student(documents):
    data, settings, knowledge = inputs(*documents(30, 0), options={"data.unlabelled": documents(200, 1)[0]})
    train, weights = np.arange(24), []
    for y in (data.y, np.r_[data.y[:24], np.roll(data.y[24:], 1)], np.roll(data.y, 1)):
        space = Workspace(dataclasses.replace(data, y=y), settings, knowledge)
        weights.append(student_of(space, space.preprocessings[0], None, Monitor()).fit(train)["input.weight"])
    np.testing.assert_array_equal(weights[0], weights[1])
    assert not np.allclose(weights[0], weights[2])


def test_random_labels_stay_at_chance_and_only_labelled_rows_are_scored(documents):
    (texts, labels), more = documents(90, 0), documents(300, 1)[0]
    labels = np.random.default_rng(0).permutation(labels)
    result = fitted(texts, labels, more, share=1).report(texts, labels)
    assert result["rows"] == {"train": 90, "test": 90}
    assert result["unlabelled"]["rows"] == 300
    assert result["metrics"]["test"]["error"] > 0.55


def test_a_table_gains_as_an_array_a_frame_or_a_file(tmp_path):
    (X, y), more, test = factors(25, 10), factors(1500, 20)[0], factors(500, 30)
    model = fitted(X, y, more, FSRegRegressor)
    assert model.score(*test) > fitted(X, y, [], FSRegRegressor).score(*test) + 0.1
    assert "student" not in model.chosen_
    frame, other = (pd.DataFrame(rows).add_prefix("x") for rows in (X, more))
    other.to_csv(tmp_path / "more.csv", index=False)
    for given in (other[other.columns[::-1]], tmp_path / "more.csv"):
        np.testing.assert_allclose(
            fitted(frame, y, given, FSRegRegressor).predict(frame), model.predict(X), atol=1e-3
        )


def test_rows_whose_directions_are_beside_the_point_get_no_weight():
    rng = np.random.default_rng(0)
    X, more = factors(80, 1, 40)[0], factors(400, 3, 40)[0]
    # The leading directions lie in the first columns, and the target in the last.
    more[:, :20] *= 10
    y = X[:, 20:] @ rng.normal(size=20)
    model = fitted(X, y, more, FSRegRegressor, directions=10)
    np.testing.assert_allclose(model.predict(X), fitted(X, y, [], FSRegRegressor).predict(X), atol=1e-3)


def test_covariates_gaps_categories_and_several_labels():
    (X, hidden), more = factors(60, 10, 80), factors(200, 20, 80)[0]
    frame, other = (
        pd.DataFrame(rows).add_prefix("g").assign(site=np.resize(["a", "b"], len(rows))) for rows in (X, more)
    )
    frame["age"], other["age"] = np.linspace(20, 80, 60), np.where(np.arange(200) % 3, 50.0, np.nan)
    options = {"data.unlabelled": other, "data.covariates": ["age"], "unlabelled.share": 1}
    for y in (frame["age"] > 50, np.c_[frame["age"] > 50, hidden > 0].astype(int)):
        model = FSRegClassifier(options=options).fit(frame, y)
        assert model.chosen_["student"]["share"] == 1
        assert np.mean(model.predict(frame).reshape(60, -1)[:, 0] == (frame["age"] > 50)) > 0.9


def test_sparse_rows_take_dense_unlabelled_ones():
    X, hidden = factors(40, 10, 60)
    rows = sparse.csr_array(X.clip(0))
    more = factors(100, 20, 60)[0].clip(0)
    both = [
        fitted(rows, hidden > 0, given, share=1).predict_proba(rows)
        for given in (more, sparse.csr_array(more))
    ]
    np.testing.assert_allclose(*both, atol=1e-6)


def test_an_encoder_teaches_what_the_labels_cannot_and_prediction_does_without_it(documents, monkeypatch):
    """Each document has one topic word, so words never occur together, and only the encoder knows their topic."""

    def lone(n, seed):
        texts, labels = documents(n, seed)
        return [" ".join(text.split()[3:]) for text in texts], labels

    def embedded(self, texts, progress=None):
        return np.float32([[text.startswith(topic) for topic in ("art", "food", "sport")] for text in texts])

    monkeypatch.setattr(Embeddings, "words", [])
    monkeypatch.setattr(
        Embeddings, "of", lambda self, texts: np.random.default_rng(0).normal(size=(len(texts), 4))
    )
    monkeypatch.setattr(Embeddings, "documents", embedded)
    train, more, test = lone(18, 0), lone(1200, 1)[0], lone(200, 2)
    model = FSRegClassifier(side="encoder", options={"data.unlabelled": more}).fit(*train)
    monkeypatch.undo()
    assert model.chosen_["student"]["learns_from"] == ["encoder", "self-training"]
    assert fitted(*train, more).score(*test) < 0.6 < 0.9 < model.score(*test)


def test_compare_judges_the_unlabelled_rows_where_there_is_nothing_else(documents):
    options = {"data.unlabelled": documents(400, 1)[0], "compare.baselines": "none", "evaluation.folds": 3}
    result = fsreg.compare(*documents(45, 0), options=options)
    assert (result["verdict"], result["unlabelled"]["is_the_prior"]) == ("helps", True)


def test_mistakes(documents):
    X, hidden = factors(30, 1, 10)
    frame = pd.DataFrame(X).add_prefix("g")
    with pytest.raises(FsregError, match="has 9 columns, and X has 10"):
        fitted(X, hidden > 0, X[:, 1:])
    with pytest.raises(FsregError, match="lacks 8 of the 10 training columns"):
        fitted(frame, hidden > 0, frame.iloc[:, :2])
    with pytest.warns(FsregWarning, match="lacks 1 of the 10 training columns"):
        fitted(frame, hidden > 0, frame.iloc[:, 1:])
    with pytest.raises(FsregError, match=r"unlabelled\.share"):
        fitted(X, hidden > 0, X, share=2)
    options = {"data.unlabelled": documents(50, 1)[0], "unlabelled.share": 1, "max_features": 5}
    with pytest.raises(FsregError, match="cannot be used with max_features"):
        FSRegClassifier(options=options).fit(*documents(18, 0))
