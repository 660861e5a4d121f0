import numpy as np
import pytest

from fsreg.errors import FsregError, FsregWarning
from fsreg.side.configs import AttributesConfig

NAMES = ["c", "007", "NA", "unlisted"]
CLEAN = "feature,genus,mass,constant\n007,Rothia,1.5,9\nNA,Rothia,3.5,9\nc,Vibrio,,9\nother,Zea,100,9\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        "My taxonomy\n\n" + CLEAN + "NA,Rothia,3.5,9\n",
        ",genus,feature,mass\n0,Vibrio,c,NA\n1,Rothia,NA,3.5\n2,Rothia,007,1.5\n",
        "genus\tmass\nc\tVibrio\tNA\n007\tRothia\t1.5\nNA\tRothia\t3.5\n",
    ],
)
def test_categories_become_sets_and_numbers_are_standardised(content, write, describe):
    info = describe(AttributesConfig(path=write("a.csv", content)), NAMES)
    assert info.set_names == ("genus=Rothia", "genus=Vibrio")
    assert info.sets.toarray().tolist() == [[0, 1], [1, 0], [1, 0], [0, 0]]
    assert info.vectors.tolist() == [[0], [-1], [1], [0]]
    assert info.known.tolist() == [True, True, True, False]


def test_no_header(write, describe):
    info = describe(AttributesConfig(path=write("a.csv", "c,x,x\n007,x,y\nNA,z,NA\n")), NAMES)
    assert info.sets.toarray().tolist() == [[1, 0, 1, 0], [1, 0, 0, 1], [0, 1, 0, 0], [0, 0, 0, 0]]
    assert info.vectors is None


def test_a_stray_word_is_refused_until_the_column_is_named(write, describe):
    path = write("a.csv", "name,chromosome,length\nc,1,5\n007,1,6\nNA,X,7\n")
    with pytest.raises(FsregError, match=r"line 4, column 'chromosome': 'X'.*side\.categorical"):
        describe(AttributesConfig(path=path), NAMES)
    info = describe(AttributesConfig(path=path, categorical=["Chromosome"], ignore=["length"]), NAMES)
    assert (info.set_names, info.vectors) == (("chromosome=1", "chromosome=X"), None)


def test_numbers_with_thousands_separators_do_not_pass_for_categories(write, describe):
    with pytest.raises(FsregError, match=r"'1,200\.5' is not a number"):
        describe(AttributesConfig(path=write("a.tsv", "name\tmass\nc\t1,200.5\nNA\t1,200.5\n")), NAMES)


def test_two_spellings_of_a_category(write, describe):
    with pytest.warns(FsregWarning, match="'genus=Rothia', 'genus=rothia.' count as different"):
        describe(AttributesConfig(path=write("a.csv", CLEAN.replace("NA,Rothia", "NA,rothia."))), NAMES)


def test_two_rows_for_a_feature(write, describe):
    with pytest.raises(FsregError, match="more than one row named 'c'"):
        describe(AttributesConfig(path=write("a.csv", CLEAN + "c,Zea,1,9\n")), NAMES)


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_rows_and_features_reaches_nothing(seed, write, describe):
    random = np.random.default_rng(seed)
    rows = [f"f{i},g{random.integers(4)},{random.normal()}\n" for i in range(30)]
    names, order = np.array([f"f{i}" for i in range(33)]), random.permutation(33)
    first = describe(AttributesConfig(path=write("a.csv", "id,g,x\n" + "".join(rows))), names)
    shuffled = write("b.csv", "id,g,x\n" + "".join(random.permutation(rows)))
    second = describe(AttributesConfig(path=shuffled), names[order])
    np.testing.assert_array_equal(first.vectors[order], second.vectors)
    np.testing.assert_array_equal(first.sets.toarray()[order], second.sets.toarray())


@pytest.mark.parametrize(
    ("column", "draw", "warns"),
    [
        ("adj.P.Val", lambda rng: rng.random(200) ** 9, True),
        ("neglog10_p", lambda rng: rng.exponential(size=200), True),
        ("earlier", lambda rng: rng.random(200) ** 2, True),
        ("gc_content", lambda rng: rng.beta(8, 9, 200), False),
        ("logP", lambda rng: rng.normal(2, 1, 200), False),
    ],
)
def test_p_values_are_pointed_to_side_relevance(column, draw, warns, write, describe, recwarn):
    rows = "".join(f"g{i},{value}\n" for i, value in enumerate(draw(np.random.default_rng(0))))
    describe(AttributesConfig(path=write("a.csv", f"gene,{column}\n{rows}")), [f"g{i}" for i in range(200)])
    assert ["write side=relevance" in str(warning.message) for warning in recwarn] == [True] * warns
