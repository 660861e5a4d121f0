import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from fsreg.errors import FsregError, FsregWarning

NAMES = ["c", "007", "NA", "unlisted"]
CLEAN = "feature,p,shift,site\n007,0.5,-1.5,island\nNA,1e-08,2.5,\nc,,0.5,shore\nother,0.1,9,open sea\n"


def kinds(found):
    return {name: column.kind for name, column in found.items()}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        "An earlier study\n\n" + CLEAN + "NA,1e-08,2.5,\n",
        CLEAN.replace("1e-08", "<1e-08"),
        ",p,feature,shift,site\n0,NA,c,0.5,shore\n1,1e-08,NA,2.5,NA\n2,0.5,007,-1.5,island\n",
        "p\tshift\tsite\nc\tNA\t0.5\tshore\n007\t0.5\t-1.5\tisland\nNA\t1e-08\t2.5\tNA\n",
    ],
)
def test_scores_effects_and_classes_with_gaps(content, columns):
    found = columns(content, NAMES, effects=["shift"])
    assert kinds(found) == {"p": "score", "shift": "effect", "site": "class"}
    assert_array_equal(found["p"].values, [np.nan, 0.5, 1e-8, np.nan])
    assert_array_equal(found["shift"].values, [0.5, -1.5, 2.5, np.nan])
    assert_array_equal(found["site"].values, [1, 0, np.nan, np.nan])
    assert found["site"].levels == ("island", "shore")


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({}, {"p": "score", "shift": "score", "site": "class"}),
        ({"columns": "P"}, {"p": "score"}),
        ({"columns": ["site"], "effects": "sh*"}, {"shift": "effect", "site": "class"}),
        ({"ignore": ["site"], "categorical": ["shift"]}, {"p": "score", "shift": "class"}),
    ],
)
def test_the_options_choose_the_columns(options, wanted, columns):
    assert kinds(columns(CLEAN, NAMES, **options)) == wanted


def test_a_signed_score_gets_advice_and_a_usual_name_needs_none(columns, caplog):
    columns(CLEAN, NAMES)
    assert "add 'side.effects=[shift]'" in caplog.text
    assert kinds(columns(CLEAN.replace("shift", "z_2019"), NAMES))["z_2019"] == "effect"
    assert kinds(columns(CLEAN.replace("shift", "z_2019"), NAMES, effects=[]))["z_2019"] == "score"


def test_columns_named_like_effects_that_are_none_stay_scores(columns):
    found = columns("name,beta,hr_status,OR_lower\na,0.1,0,0.5\nb,0.9,1,2\n", "ab")
    assert set(kinds(found).values()) == {"score"}


def test_ratios_become_logarithms_and_other_unsigned_effects_are_warned_of(columns):
    assert_allclose(columns("gene,HR\na,2\nb,0.5\n", "ab")["log HR"].values, np.log([2, 0.5]))
    with pytest.warns(FsregWarning, match="'size' has no negative value"):
        columns("gene,size\na,2\nb,0.5\n", "ab", effects="size")


def test_infinities_keep_their_place_in_the_order(columns):
    values = columns("gene,score\na,Inf\nb,300\nc,-Inf\nd,2\n", "abcd")["score"].values
    assert np.isfinite(values).all()
    assert values.argsort().tolist() == [2, 3, 1, 0]


def test_names_and_descriptions_are_no_classes(columns, caplog):
    rows = "".join(f"g{i},{i},protein {i},{'AB'[i % 2]}\n" for i in range(30))
    found = columns("gene,rank,description,arm\n" + rows, [f"g{i}" for i in range(30)])
    assert kinds(found) == {"rank": "score", "arm": "class"}
    assert "not used: 'description'" in caplog.text


@pytest.mark.parametrize("header", ["", "gene\n"])
def test_a_list_of_names_is_one_class(header, columns):
    assert columns(header + "c\nNA\n", NAMES)["listed"].values.tolist() == [1, 0, 1, 0]


def test_repeated_names_are_combined_alike_in_any_order_and_on_any_scale(columns):
    rng = np.random.default_rng(0)
    p, names = rng.random(90) ** 4, [f"g{i}" for i in range(30)]
    table = pd.DataFrame({"gene": names * 3, "p": p, "minus_log": -np.log(p), "z": rng.normal(size=90)})
    table["kind"] = ["a"] * 30 + ["b"] * 45 + ["c"] * 15
    with pytest.warns(FsregWarning, match="30 names have more than one row"):
        found, shuffled = (columns(rows.to_csv(index=False), names) for rows in (table, table[::-1]))
    assert_array_equal(stats.rankdata(found["p"].values), stats.rankdata(-found["minus_log"].values))
    assert_allclose(found["z"].values, table.groupby("gene")["z"].mean()[names])
    assert_array_equal(found["kind"].values, [0] * 15 + [np.nan] * 15)
    assert found["kind"].levels == ("b",)
    for name, column in found.items():
        assert_array_equal(shuffled[name].values, column.values)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CLEAN, {"columns": ["pp"]}, "has no column 'pp' for side.columns"),
        (CLEAN, {"effects": ["site"]}, "side.effects names 'site'"),
        (CLEAN.replace("-1.5", "oops"), {}, "line 2, column 'shift': 'oops' is not a number"),
        ("gene,p\nc,1\n007,1\nNA,1\nunlisted,1\n", {}, "tells one feature from another"),
        ("gene,p\nx,1\ny,2\n", {}, "describes none of the 4 features"),
    ],
)
def test_mistakes_are_named(content, options, message, columns):
    with pytest.raises(FsregError, match=message):
        columns(content, NAMES, **options)
