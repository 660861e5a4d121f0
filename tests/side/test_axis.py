import numpy as np
import pytest

from fsreg.errors import FsregError, FsregWarning
from fsreg.side.axis import chain
from fsreg.side.configs import AxisConfig

POSITIONS = [850.0, 852.0, 854.0, 854.5, 856.5, 990.0, 992.0]
UPPER = np.diag([1, 1, 4, 1, 0, 1], k=1)


@pytest.mark.parametrize("form", ["{:g}", "nm{}", "X{:g}", "{} cm-1", "wl-{}", "band2_{}", "{:.4e}"])
@pytest.mark.parametrize("order", [range(7), range(6, -1, -1), [3, 0, 6, 1, 5, 2, 4]])
def test_true_distances_and_no_edge_across_a_gap(form, order, describe):
    info = describe(AxisConfig(), [form.format(POSITIONS[i]) for i in order])
    assert info.vectors.ravel().tolist() == [POSITIONS[i] for i in order]
    np.testing.assert_allclose(info.graph.toarray(), (UPPER + UPPER.T)[np.ix_(order, order)])


def test_signs_and_decimal_commas(describe):
    assert describe(AxisConfig(), ["t=-1,5", "t=0", "t=+1,5"]).vectors.ravel().tolist() == [-1.5, 0, 1.5]


@pytest.mark.parametrize(
    "positions", [[0, 1, 2, 3, 13, 23, 33, 43], [0, 1, 3, 4], [0, 9], np.geomspace(1, 99, 20)]
)
def test_a_change_of_resolution_is_no_gap(positions):
    assert (chain(np.array(positions, dtype=float), 3) > 0).all()


def test_other_columns_are_named_and_isolated(describe):
    with pytest.warns(FsregWarning, match="'fat', 'omega3' are not on the axis"):
        info = describe(AxisConfig(), ["fat", "850", "omega3", "852"])
    assert info.known.tolist() == [False, True, False, True]
    assert dict(info.graph.todok()) == {(1, 3): 1, (3, 1): 1}


def test_from_a_table(write, describe):
    rows = [
        f"{name};{position};{i}\n"
        for i, (name, position) in enumerate(zip("abcdefg", POSITIONS, strict=True))
    ]
    path = write("axis.csv", "band;nm;channel\n" + "".join(rows[::-1]).replace(".", ","))
    with pytest.raises(FsregError, match=r"side\.column: 'nm', 'channel'"):
        describe(AxisConfig(path=path), "abcdefg")
    np.testing.assert_allclose(
        describe(AxisConfig(path=path, column="nm"), "abcdefg").graph.toarray(), UPPER + UPPER.T
    )


@pytest.mark.parametrize(
    ("names", "message"),
    [(["a", "b"], "no position"), (["r1c2", "r2c3"], "no position"), (["1", "2", "2.0"], "same position")],
)
def test_refusals(names, message, describe):
    with pytest.raises(FsregError, match=message):
        describe(AxisConfig(), names)
