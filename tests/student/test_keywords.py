import numpy as np
import pandas as pd
import pytest

from fsreg import FSRegClassifier, FSRegRegressor
from fsreg.errors import FsregError, FsregWarning

KEYWORDS = {topic: [f"{topic}{i}" for i in range(40)] for topic in ("art", "food", "sport")}


def fitted(X, y, keywords, **options):
    return FSRegClassifier(side=keywords, options={"side": "keywords", **options}).fit(X, y)


@pytest.mark.filterwarnings("ignore:These classes have one training row")
@pytest.mark.parametrize("n", [3, 6, 15])
def test_a_handful_of_labels_give_a_usable_model(documents, n):
    train, test = documents(n, 0), documents(300, 2)
    assert FSRegClassifier().fit(*train).score(*test) < 0.65
    assert fitted(*train, KEYWORDS).score(*test) > 0.8


def test_one_keyword_a_class_spreads_through_unlabelled_documents(documents):
    model = fitted(
        *documents(6, 0),
        {topic: f"{topic}0" for topic in KEYWORDS},
        **{"data.unlabelled": documents(900, 1)[0]},
    )
    assert model.score(*documents(300, 2)) > 0.9


def test_wrong_keywords_give_way_to_the_labels(documents):
    train, test = documents(150, 0), documents(300, 2)
    wrong = dict(zip(KEYWORDS, np.roll(list(KEYWORDS.values()), 1, axis=0), strict=True))
    assert fitted(*train, wrong).score(*test) >= FSRegClassifier().fit(*train).score(*test)


def test_a_file_a_frame_and_a_dict_agree(documents, tmp_path):
    rows = [(label, word) for label, words in KEYWORDS.items() for word in words]
    frame, (texts, labels) = pd.DataFrame(rows, columns=["label", "text"]), documents(9, 0)
    frame.rename(columns=str.title)[["Text", "Label"]].to_csv(tmp_path / "words.csv", sep=";", index=False)
    expected = fitted(texts, labels, KEYWORDS).predict_proba(texts)
    for given in (frame, tmp_path / "words.csv"):
        np.testing.assert_array_equal(fitted(texts, labels, given).predict_proba(texts), expected)


def test_the_classes_names_serve_without_a_file():
    texts = ["it purrs softly", "it barks loudly", "purrs all day", "barks all day"]
    model = FSRegClassifier(side="keywords").fit(texts, ["Cats", "Dogs", "Cats", "Dogs"])
    assert model.predict(["my dog", "my cat"]).tolist() == ["Dogs", "Cats"]


@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("no", "yes")])
def test_the_features_of_a_table_speak_for_either_of_two_classes(labels):
    def rows(n, seed):
        X, second = np.random.default_rng(seed).normal(size=(n, 300)), np.arange(n) % 2
        X[:, :3] += 1.5 * second[:, None]
        X[:, 3:6] -= 1.5 * second[:, None]
        return pd.DataFrame(X).add_prefix("gene "), np.array(labels)[second]

    keywords = {labels[1]: "gene 0, gene 1; gene 2", labels[0]: ["gene 3", "gene 4", "gene 5"]}
    assert fitted(*rows(8, 0), keywords).score(*rows(200, 1)) > 0.9


def test_mistakes(documents, tmp_path):
    train = documents(9, 0)
    with pytest.raises(FsregError, match=r"the class 'sports', which no training row has\..*'sport'"):
        fitted(*train, {"sports": "sport1"})
    for content, message in (
        ("class,words\nart,art1\n", "needs the columns 'label' and 'text'"),
        ("label,text\nart,art1\n,food1\n", "line 3 has no label"),
    ):
        (tmp_path / "words.csv").write_text(content)
        with pytest.raises(FsregError, match=message):
            fitted(*train, tmp_path / "words.csv")
    X = np.random.default_rng(0).normal(size=(9, 4))
    with pytest.raises(FsregError, match="No feature is among the classes' names"):
        FSRegClassifier(side="keywords").fit(X, train[1])
    with pytest.warns(FsregWarning, match="no feature is among the keywords of 'food'"):
        fitted(X, train[1], {"art": "x0", "food": "bread"})


def test_a_target_without_a_name_needs_a_file():
    X = np.random.default_rng(0).normal(size=(20, 3))
    with pytest.raises(FsregError, match=r"side\.path=FILE"):
        FSRegRegressor(side="keywords").fit(X, X[:, 0])
