"""A column of documents beside other columns, from the command line and from a data frame."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fsreg import FSRegClassifier, FsregError, FsregWarning, load

GOOD, BAD = ["good", "fine", "great", "lovely"], ["bad", "poor", "awful", "dire"]
TABLE = ["data=table", "data.path=rows.csv", "data.text=review", "evaluation.folds=0"]


def reviews(n, seed, known=3):
    """Half the labels are told by the words and half by the price. Only the first `known` synonyms occur."""
    rng = np.random.default_rng(seed)
    y, by_words = np.arange(n) % 2, np.arange(n) // 2 % 2 == 0
    mood = [rng.choice((GOOD if label else BAD)[:known]) for label in y]
    return pd.DataFrame(
        {
            "price": np.where(by_words, 1e4, 1e4 + 300 * (2 * y - 1)) + rng.normal(0, 30, n).round(),
            "review": [f"the price, {w if told else 'well'}" for w, told in zip(mood, by_words, strict=True)],
            "brand": rng.choice(np.array(["acme", "zeta", None], dtype=object), n),
            "age": np.where(np.arange(n) % 7, rng.integers(20, 70, n), np.nan),
            "label": np.where(y, "up", "down"),
        }
    )


TRAIN, TEST = reviews(80, 0), reviews(60, 1)
VECTORS = pd.DataFrame(
    np.random.default_rng(0).normal(0, 0.1, (10, 5)) + np.eye(5)[[0] * 4 + [1] * 4 + [2, 3]],
    [*GOOD, *BAD, "age", "well"],
)


@pytest.fixture
def files(fsreg, monkeypatch):
    monkeypatch.setattr("fsreg.reports.html.training_page", lambda result: "")
    TRAIN.to_csv("rows.csv", index=False)
    TEST.iloc[:, ::-1].to_csv("new.csv", index=False)
    VECTORS.to_csv("vectors.txt", sep=" ", header=False)


def test_the_command_line_learns_from_the_words_and_the_columns(fsreg, files):
    side = ["side=vectors", "side.path=vectors.txt", "data.unlabelled=new.csv"]
    said = fsreg(*TABLE, *side, "model=linear", "data.covariates=age", "data.test_path=new.csv", "out=run")
    assert said.code == 0, said.err
    result = json.loads(Path("run/result.json").read_text())
    assert result["metrics"]["test"]["error"] < 0.05
    assert result["study"]["missing"]["cells"] == TRAIN.isna().sum().sum()
    assert json.loads(Path("run/model/model.json").read_text())["format_version"] == 2

    assert fsreg("predict", "run=run", "data.path=new.csv", "out=p").code == 0
    np.testing.assert_allclose(
        pd.read_csv("p/predictions.csv")["p_up"], load("run").predict_proba(TEST)[:, 1], atol=1e-4
    )
    TEST.drop(columns="review").to_csv("less.csv", index=False)
    assert (
        "lack 1 of the model's 4 columns: 'review'" in fsreg("predict", "run=run", "data.path=less.csv").error
    )

    assert fsreg("explain", "run=run", "refits=2", "out=e").code == 0
    ranked = pd.read_csv("e/features.csv")["feature"].tolist()
    # The column is told from the word, and is measured about its mean.
    assert {"price", "age (column)", "brand=acme"} < set(ranked)
    assert ranked[0] == "price (column)"


def test_compare_takes_them(fsreg, files):
    side = ["side=vectors", "side.path=vectors.txt", "model=linear"]
    said = fsreg("compare", *TABLE[:3], *side, "data.test_path=new.csv", "out=c")
    assert said.code == 0, said.err
    assert "linear SVM" in said.out


def test_data_text_leaves_the_other_columns_out_and_says_how_to_use_them(fsreg, files):
    said = fsreg("data=text", *TABLE[1:], "model=linear", "reg=l2", "out=run")
    assert "data=table 'data.text=[review]'" in " ".join((said.out + said.err).split())
    assert set(load("run").featuriser.names) == {"the", "price", "well", *GOOD[:3], *BAD[:3]}


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("data.covariates=review", "data.text and data.covariates both name 'review'"),
        ("data.target=review", "data.text and data.target both name"),
        ("data.batch=brand", "data.batch cannot be used with data.text"),
        ("preprocess.scatter=snv", "preprocess.scatter cannot be used on the columns beside data.text"),
        ("preprocess.char_ngrams=[5,3]", "the least and the most"),
    ],
)
def test_keys_that_do_not_go_with_it_are_named(fsreg, files, word, message):
    assert message in fsreg(*TABLE, word).error


def fitted(model="linear", reg="auto", side=None, rows=TRAIN, **options):
    options = {"data.text": "review"} | {key.replace("__", "."): value for key, value in options.items()}
    estimator = FSRegClassifier(model, reg, side=side, options=options, random_state=0)
    return estimator.fit(rows.drop(columns="label"), rows["label"])


def test_word_vectors_serve_the_words_and_no_column(files):
    model = fitted(side="vectors.txt", preprocess__max_words=17)
    new = TEST.iloc[:2].assign(review=["dire", "lovely"], price=1e4)
    assert model.predict(new).tolist() == ["down", "up"]
    # `the` and `price` have no vector.
    assert model.coverage_ == [{"name": "vectors", "described": 7, "features": 9}]


def test_a_frame_is_saved_and_its_file_is_read(fsreg, files):
    model = fitted(reg="l2", preprocess__word_pairs=True)
    model.save("run")
    assert fsreg("predict", "run=run", "data.path=new.csv", "out=p").code == 0
    np.testing.assert_allclose(
        pd.read_csv("p/predictions.csv")["p_up"], model.predict_proba(TEST)[:, 1], atol=1e-4
    )
    with pytest.raises(FsregError, match="takes a data frame with the columns 'review'"):
        model.predict(["a good one"])
    with pytest.warns(FsregWarning, match="count as empty"):
        features = model.model_.featuriser.transform(TEST[["review"]], allow_missing=True)
    assert np.isnan(features[:, -4:].toarray()).all()


def test_the_sparse_rows_are_preprocessed_as_dense_ones_are():
    model = fitted(reg="l2", data__covariates=["age"]).model_
    X = model.featuriser.transform(TEST.assign(review=["", *TEST["review"][1:]]))
    rows, n_words = model.preprocessing.transform(X).toarray(), len(model.featuriser.text.names)
    np.testing.assert_allclose(rows, model.preprocessing.transform(X.toarray()), atol=1e-6)
    np.testing.assert_allclose(np.linalg.norm(rows[:, :n_words], axis=1), [0] + [1] * 59, atol=1e-6)
    training = model.preprocessing.transform(model.featuriser.transform(TRAIN)).toarray()[:, n_words:]
    np.testing.assert_allclose(training.mean(axis=0), 0, atol=1e-6)
    np.testing.assert_allclose(training.var(axis=0), [1 / 3] * 3 + [1], rtol=1e-5)


@pytest.mark.parametrize("model", ["mlp", "ldkl"])
def test_other_models_take_them(model):
    assert fitted(model, "l2", reg__strength=0.01).score(TEST, TEST["label"]) > 0.9


def test_a_tree_is_distilled_from_rows_with_gaps(fsreg, files):
    said = fsreg("distil", *TABLE[:3], "model.depth=1", "model.steps=200", "data.test_path=new.csv", "out=d")
    assert said.code == 0, said.err
    assert np.mean(load("d").predict(TEST) == TEST["label"]) > 0.85


def test_a_signature_reads_only_what_it_kept():
    model = fitted(reg="l2", max_features=1)
    assert model.model_.featuriser.columns == ("price",)
    assert model.features_[model.coef_[0] != 0].tolist() == ["price (column)"]
    assert model.score(TEST[["price"]], TEST["label"]) > 0.65


def test_a_table_may_hold_nothing_but_the_documents():
    rows = TRAIN[["review", "label"]]
    assert fitted(rows=rows).predict(pd.DataFrame({"review": ["bad", "good"]})).tolist() == ["down", "up"]
