import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from fsreg.data.configs import PreprocessConfig
from fsreg.data.dataset import Dataset
from fsreg.data.preprocessing.featurisers import featuriser_from_dict, fit_featuriser
from fsreg.errors import FsregError, FsregWarning

TEXTS = np.array(["The cat's cat, a CAT", "", "Ça va 42 слово", "the dog_2"], dtype=object)
FRAME = pd.DataFrame(
    {7157: [1, 2, 3], "arm": ["None", "b", None], "ok": [True, False, True], "n": ["1", "NA", "3"]}
)


def fit(X, extra=(), unlabelled=(), **options):
    fitted = fit_featuriser(Dataset(X, unlabelled=unlabelled), PreprocessConfig(**options), extra)
    assert featuriser_from_dict(json.loads(json.dumps(fitted.to_dict()))) == fitted
    return fitted


@pytest.mark.parametrize("options", [{}, {"lower_case": False}, {"token_pattern": r"\S+"}])
def test_counts_equal_those_of_scikit_learn(options):
    featuriser = fit(TEXTS, **options)
    twin = CountVectorizer(lowercase=featuriser.lower_case, token_pattern=featuriser.token_pattern).fit(TEXTS)
    many = list(TEXTS) * 600
    assert list(featuriser.names) == twin.get_feature_names_out().tolist()
    assert (featuriser.transform(many) != twin.transform(many)).nnz == 0


def test_the_vocabulary_widens_in_order_up_to_its_cap(write):
    options = {
        "min_count": 2,
        "stop_words": write("THE\nof\n", "stop.txt"),
        "unlabelled": ("ox elk elk ox ox gnu",),
    }
    extra = ["New_York", "of", "two words", "cat", "yak", "elk", "emu"]
    assert fit(TEXTS, extra, **options).names == ("cat", "ox", "elk", "yak", "emu")
    assert fit(TEXTS, extra, max_words=2, **options).names == ("cat", "ox")
    assert fit(TEXTS, extra, max_words=0, **options).names == ("cat",)


def test_an_unknown_word_counts_as_one_that_begins_alike_in_a_widened_vocabulary(write):
    texts, new = np.array(["tumour tumours therapy"], dtype=object), ["tumourous therapist thermal tumour"]
    assert fit(texts, ["zebra"]).transform(new).toarray().tolist() == [[1, 2, 0, 0]]
    assert fit(texts, prefix=4).transform(new).toarray().tolist() == [[2, 2, 0]]
    dropped = {"stop_words": write("therapist", "stop.txt")}
    for ignoring in (fit(texts), fit(texts, ["zebra"], prefix=0), fit(texts, ["zebra"], **dropped)):
        assert ignoring.transform(new).sum() == 1


def test_documents_come_in_any_sequence_but_not_alone():
    featuriser = fit(TEXTS)
    for rows in (
        ["cat", None],
        pd.Series(["cat", None]),
        pd.DataFrame({"t": ["cat", None]}),
        np.array(["cat", ""]),
    ):
        assert featuriser.transform(rows).sum(axis=1).tolist() == [1, 0]
    for rows in ("cat", [1.5], np.ones((2, 2))):
        with pytest.raises(FsregError, match="text model"):
            featuriser.transform(rows)


def test_a_frame_is_matched_by_name_with_categories_spelt_out():
    featuriser = fit(FRAME)
    assert featuriser.names == ("7157", "arm=None", "arm=b", "ok", "n")
    assert featuriser.mask(["arm"]).tolist() == [False, True, True, False, False]
    expected = [[1, 1, 0, 1, 1], [2, 0, 1, 0, np.nan], [3, np.nan, np.nan, 1, 3]]
    for rows in (
        FRAME,
        FRAME.iloc[:, ::-1].assign(extra="x").rename(columns=str),
        FRAME.to_numpy(),
        FRAME.convert_dtypes(),
    ):
        np.testing.assert_array_equal(featuriser.transform(rows), expected)
    with pytest.warns(FsregWarning, match="new categories.*'c'"):
        assert np.isnan(featuriser.transform(FRAME.assign(arm="c"))[:, 1:3]).all()
    with pytest.raises(FsregError, match="Row 2, column 'n': 'x'"):
        featuriser.transform(FRAME.assign(n=["1", "x", "3"]))
    with pytest.raises(FsregError, match="'OK', but letter case counts"):
        featuriser.transform(FRAME.rename(columns={"ok": "OK"}))


def test_a_float_array_is_not_copied():
    X = np.ones((3, 2), np.float32)
    assert fit(X).transform(X) is X


@pytest.mark.parametrize("given", [np.asarray, list, sparse.coo_matrix, sparse.csc_array, pd.DataFrame])
def test_rows_come_out_as_in_training(given):
    X = np.array([[0, 2], [3, 0]])
    assert fit(X).transform(given(X)).tolist() == X.tolist()
    assert fit(sparse.csr_array(X)).transform(given(X)).toarray().tolist() == X.tolist()


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("value", "fault"), [(np.nan, "NaN"), (-np.inf, "infinite"), (1e300, "infinite or too large")]
)
def test_a_value_that_is_not_finite_is_named(kind, value, fault):
    with pytest.raises(FsregError, match=f"Row 2, column 'x0' is {fault}"):
        fit(kind(np.eye(2))).transform(kind(np.array([[0, 1], [value, 1]])))


def test_empty_cells_are_allowed_where_training_had_some():
    X = np.array([[np.nan, 1], [2, 3]])
    np.testing.assert_array_equal(fit(X).transform(X[:, ::-1]), X[:, ::-1])
