import numpy as np
import pandas as pd
import pytest

from fsreg.data.configs import PreprocessConfig, TableConfig
from fsreg.data.dataset import Dataset
from fsreg.data.preprocessing.featurisers import fit_featuriser
from fsreg.data.reading.wavelengths import match_names, parse_positions
from fsreg.side.axis import NUMBER, numbers_in

SPELLINGS = [
    ["999.0 nm", "999.5 nm", "1000.0 nm", "1000.5 nm"],
    ["999 nm", "999.5 nm", "1,000 nm", "1,000.5 nm"],
    ["999 nm", "999,5 nm", "1.000 nm", "1.000,5 nm"],
    ["999,00nm", "999,50nm", "1000,00nm", "1000,50nm"],
    ["999 nm", "999,5 nm", "1 000 nm", "1\u202f000,5 nm"],
    ["999 nm", "999.5 nm", "1'000 nm", "1'000.5 nm"],
]


@pytest.mark.parametrize("names", SPELLINGS)
def test_every_spelling_is_the_same_column_and_the_same_position(write, predict_from, names):
    config = TableConfig(path=write("\t".join([*SPELLINGS[0], "label"]) + "\n1\t2\t3\t4\ta\n"))
    new = write("\t".join(names[::-1]) + "\n8\t7\t6\t5\n", "new.tsv")
    assert predict_from(config, new)[0].tolist() == [[5, 6, 7, 8]]
    known, positions = numbers_in(names, NUMBER)
    assert (known.all(), positions.ravel().tolist()) == (True, [999, 999.5, 1000, 1000.5])


def test_a_data_frame_with_numbers_as_column_labels_is_matched():
    trained = pd.DataFrame(np.eye(2), columns=[1000.0, 1002.0])
    featuriser = fit_featuriser(Dataset(trained), PreprocessConfig())
    assert featuriser.transform(pd.DataFrame([[1.0, 2.0]], columns=[1002, 1000])).tolist() == [[2, 1]]


@pytest.mark.parametrize(
    ("wanted", "given"),
    [
        (["007"], ["7"]),
        (["1e3"], ["1000"]),
        (["AC104.10"], ["AC104.1"]),
        (["1000 nm"], ["1000 cm-1"]),
        (["1.10"], ["1.1", "1.100"]),
        (["12345678901234567"], ["12345678901234568"]),
    ],
)
def test_identifiers_and_ambiguous_numbers_stay_apart(wanted, given):
    assert match_names(wanted, given) == {}


def test_one_column_never_stands_for_two():
    assert match_names(["250.1", "250.10"], ["250.1"]) == {"250.1": 0}


@pytest.mark.parametrize(
    ("texts", "positions"),
    [
        (["1", "1,125", "2"], [1, 1.125, 2]),
        (["100,125", "101"], [100.125, 101]),
        (["1.125", "10", "500"], [1.125, 10, 500]),
        (["1.000", "1.002"], [1, 1.002]),
        (["50", "500", "1,000"], [50, 500, 1000]),
    ],
)
def test_three_digits_are_thousands_only_where_the_axis_shows_it(texts, positions):
    assert parse_positions(texts) == positions
