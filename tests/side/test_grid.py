import pytest

from fsreg.errors import FsregError, FsregWarning
from fsreg.side.configs import GridConfig


@pytest.mark.parametrize(
    ("names", "shape", "positions"),
    [
        (["pixel_1_0", "pixel_0_2", "pixel_0_0"], [], [[1, 0], [0, 2], [0, 0]]),
        (["p4", "p1", "p3", "p2"], [], [[1, 1], [0, 0], [1, 0], [0, 1]]),
        ("abcd", [], [[0, 0], [0, 1], [1, 0], [1, 1]]),
        ("abcdef", [2, 3], [[0, 0], [0, 1], [0, 2], [1, 0], [1, 1], [1, 2]]),
    ],
)
def test_positions(names, shape, positions, describe):
    info = describe(GridConfig(shape=shape), names)
    assert (info.vectors.tolist(), info.metric) == (positions, "euclidean")


def test_other_columns(describe):
    with pytest.warns(FsregWarning, match="'age' are not on the grid"):
        info = describe(GridConfig(), ["age", "p0", "p1", "p2", "p3"])
    assert info.vectors[info.known].tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]


@pytest.mark.parametrize(
    ("names", "shape", "message"),
    [("abcde", [], "not a square"), ("abcd", [2, 3], "holds 6"), (["p0", "p1", "p5", "p8"], [], "gaps")],
)
def test_refusals(names, shape, message, describe):
    with pytest.raises(FsregError, match=message):
        describe(GridConfig(shape=shape), names)
