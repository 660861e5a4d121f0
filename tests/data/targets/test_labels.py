import dataclasses

import numpy as np
import pytest

from fsreg.data.configs import TableConfig
from fsreg.data.targets.labels import is_missing, read_labels, settled_labels
from fsreg.errors import FsregError, FsregWarning

pytestmark = pytest.mark.filterwarnings("error::fsreg.errors.FsregWarning")


def read(cells, config=None, decimal="."):
    return read_labels(cells, config or TableConfig(), lambda i: f"rows.csv, line {i + 2}", decimal)


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["0", "1", "1"], [0, 1, 1]),
        (["-1", "1"], [-1, 1]),
        (["-1", "+1"], ["-1", "+1"]),
        (["1.0", "0.0"], [1.0, 0.0]),
        (["1.0", "2.00"], ["1.0", "2.00"]),
        (["007", "07", "7"], ["007", "07", "7"]),
        (["TRUE", "FALSE"], ["TRUE", "FALSE"]),
        (["None", " Low", "High "], ["None", "Low", "High"]),
        (["1", "2", "X", "1", "2", "X"], ["1", "2", "X", "1", "2", "X"]),
        (["a", "", "b"], ["a", None, "b"]),
        (["0", "NA", "1"], [0, None, 1]),
        (["True", "NA", "False"], ["True", None, "False"]),
        (["1.50", "NA", "2", "1e1"], [1.5, np.nan, 2.0, 10.0]),
        (["9007199254740993", "9007199254740992"], [9007199254740993, 9007199254740992]),
    ],
)
def test_labels_come_back_as_written_whole_or_row_by_row(cells, labels):
    y = read(cells)
    assert repr(y.tolist()) == repr(labels)
    assert (y.dtype == object) == (None in labels)
    later = dataclasses.replace(TableConfig(), **settled_labels(y, TableConfig()))
    for cell, label, missing in zip(cells, labels, is_missing(y), strict=True):
        alone = read([cell], later)
        assert is_missing(alone)[0] if missing else alone.tolist() == [label]


def test_na_among_words_is_a_class_unless_the_user_says_otherwise():
    with pytest.warns(FsregWarning, match="'NA' is a class"):
        y = read(["EU", "NA"])
    assert y.tolist() == ["EU", "NA"]
    assert read(["NA"], TableConfig(**settled_labels(y, TableConfig()))).tolist() == ["NA"]
    assert read(["EU", "NA"], TableConfig(no_label="NA")).tolist() == ["EU", None]


def test_two_spellings_of_a_number_are_one_class():
    with pytest.warns(FsregWarning, match="1.0 as 1"):
        assert read(["1", "1.0", "0", "1"]).tolist() == [1, 1, 0, 1]


def test_labels_that_differ_in_case_are_warned_of():
    with pytest.warns(FsregWarning, match="'Yes', 'yes'"):
        assert read(["Yes", "yes", "no"]).tolist() == ["Yes", "yes", "no"]


def test_amounts_follow_the_decimal_mark():
    assert read(["1,5", "2,25", "3"], decimal=",").tolist() == [1.5, 2.25, 3]


@pytest.mark.parametrize("stray", ["n.d.", "inf"])
def test_a_stray_word_does_not_turn_amounts_into_classes(stray):
    with pytest.raises(FsregError, match=f"line 4: '{stray}' is not a finite number"):
        read(["1.5", "2.5", stray, "4.5"])


def test_amounts_with_a_unit_are_not_classes():
    with pytest.raises(FsregError, match=r"line 2: '1\.5 kg'"):
        read([f"{i}.5 kg" for i in range(1, 9)])


def test_numpy_scalars_in_an_object_array_are_labels():
    y = np.array([np.str_("a"), np.float64(1), None, np.float32("nan")], dtype=object)
    assert is_missing(y).tolist() == [False, False, True, True]


def test_positive_labels_make_two_classes_in_training_and_in_later_files(write, predict_from):
    config = TableConfig(path=write("x,label\n1,0\n2,1.0\n3,2\n4,\n5,NA\n"), positive=["1", 2])
    assert config.build(0).y.tolist() == ["negative", "positive", "positive", None, None]
    later = predict_from(config, write("x,label\n1,7\n2,NA\n3,1\n", "later.csv"))[1]
    assert later.y.tolist() == ["negative", None, "positive"]


def test_a_positive_label_that_no_row_has_is_refused(write):
    with pytest.raises(
        FsregError, match=r"data\.positive names 'cta', which no row has\. Did you mean 'cat'"
    ):
        TableConfig(path=write("x,label\n1,cat\n2,dog\n3,hen\n"), positive=["dog", "cta"]).build(0)


def test_none_stays_a_class_in_the_test_file_beside_positive_labels(write):
    path = write("x,label\n1,None\n2,Mild\n")
    y = TableConfig(path=path, test_path=path, positive="Mild").build(0).y
    assert y.tolist() == ["negative", "positive"] * 2
