import pytest

from fsreg.errors import FsregError
from fsreg.side.configs import SetsConfig

NAMES = ["NA", "7157", "EGFR", "alone"]
CLEAN = "cell cycle, late\tna\tNA\t7157\ngrowth\thttp://x\t7157\tEGFR\tother\n"
MEMBERS = [[1, 0], [1, 1], [0, 1], [0, 0]]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-16"),
        "\n" + CLEAN.replace("\n", "\t\t\r\n\r\n"),
        CLEAN.replace("\tna", "\t").replace("cell cycle, late", '"cell cycle, late"'),
        CLEAN.replace("\tna", "\tNA"),
        "growth\tEGFR signals\tEGFR \tEGFR\t7157\nnothing\tna\tx\ncell cycle, late\t\t7157\tNA",
        "# comment\n" + CLEAN + CLEAN,
        "cell cycle, late\t\tNA,1.0\t7157,0.5\t\ngrowth\t\t7157,1.0\tEGFR,1\t\n",
    ],
)
def test_forms(content, write, describe):
    info = describe(SetsConfig(path=write("p.gmt", content)), NAMES)
    assert info.set_names == ("cell cycle, late", "growth")
    assert info.sets.toarray().tolist() == MEMBERS
    assert info.known.tolist() == [True, True, True, False]


def test_a_comma_in_some_names_is_not_a_weight(write, describe):
    info = describe(SetsConfig(path=write("p.gmt", "sugars\tna\tF1,6\tF6P\n")), ["F1,6", "F6P"])
    assert info.known.all()


def test_a_file_without_descriptions_loses_no_member(write, describe):
    path = write("p.gmt", "a\t7157\tNA\nb\tEGFR\t7157\n")
    with pytest.raises(FsregError, match=r"side\.descriptions=false"):
        describe(SetsConfig(path=path), NAMES)
    assert describe(SetsConfig(path=path, descriptions=False), NAMES).sets.toarray().tolist() == MEMBERS


def test_sizes_count_the_features_alone(write, describe):
    path = write("p.gmt", CLEAN + "one\t\tEGFR\tx\ty\nall\t\tNA\t7157\tEGFR\talone\n")
    info = describe(SetsConfig(path=path, min_size=2, max_size=3), NAMES)
    assert (info.sets.toarray().tolist(), info.known.sum()) == (MEMBERS, 3)
    with pytest.raises(FsregError, match="1 to 4 members"):
        describe(SetsConfig(path=path, min_size=5), NAMES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "growth\t\tNA\n", "line 3 is a second set"),
        ("a,na,NA,EGFR\n", "line 1 is not GMT"),
        ("\n", "no sets"),
    ],
)
def test_refusals(content, message, write, describe):
    with pytest.raises(FsregError, match=message):
        describe(SetsConfig(path=write("p.gmt", content)), NAMES)
