import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fsreg.errors import FsregError
from fsreg.side.configs import GraphConfig, NoneConfig, OwnConfig, SetsConfig, VectorsConfig
from fsreg.side.given import config_for_file, source_of

NAMES = ("7157", "b", "c")
Z = np.arange(12.0).reshape(3, 4)


def test_an_array_is_taken_in_order_and_a_row_of_nan_is_unknown():
    info = source_of(np.vstack([Z[:2], np.full(4, np.nan)])).describe(NAMES, None)
    assert info.known.tolist() == [True, True, False]
    assert info.vectors.tolist() == [*Z[:2].tolist(), [0] * 4]


def test_a_data_frame_is_matched_by_name():
    info = source_of(pd.DataFrame(Z, index=["c", "other", 7157])).describe(NAMES, None)
    assert info.vectors.tolist() == [Z[2].tolist(), [0] * 4, Z[0].tolist()]


@pytest.mark.parametrize("form", [sparse.coo_matrix, sparse.csr_array, sparse.lil_array])
def test_a_graph_is_made_symmetric_without_touching_the_original(form):
    given = form(np.array([[5, 2, 0], [0, 0, 0], [0, 0, 1]], dtype=np.float32))
    info = source_of(given).describe(NAMES, None)
    assert info.graph.toarray().tolist() == [[0, 2, 0], [2, 0, 0], [0, 0, 0]]
    assert (info.known.tolist(), given.nnz) == ([True, True, False], 3)


@pytest.mark.parametrize(
    ("side", "message"),
    [
        (Z[:2], "2 rows, but the data has 3"),
        (np.ones((3, 2, 2)), "shape"),
        ([["a"], ["b"], ["c"]], "only numbers"),
        ({"a": 1}, "only numbers"),
        ([[1, 2], [np.inf, 1], [1, 1]], "Row 1"),
        (np.zeros((3, 5)), "no feature"),
        (sparse.csr_array(Z), "d x d graph"),
        (-sparse.eye_array(3), "negative"),
        (pd.DataFrame(Z, index=["b", "b", "c"]), "more than one row named 'b'"),
        (pd.DataFrame(Z), "Index it by the columns of X"),
    ],
)
def test_refusals(side, message):
    with pytest.raises(FsregError, match=message):
        source_of(side).describe(NAMES, None)


def test_own_and_none():
    assert OwnConfig().build(Z).describe(NAMES, None).metric == "euclidean"
    assert OwnConfig().build(sparse.csr_array(np.ones((3, 3)))).describe(NAMES, None).graph.nnz == 6
    for source in (OwnConfig().build(None), NoneConfig().build(Z)):
        info = source.describe(NAMES, None)
        assert (info.known.tolist(), info.vectors, info.graph, info.sets) == ([False] * 3, None, None, None)


def test_files(write):
    glove = write("glove.6B.txt", "b 1 5 3 4\nc 4 3 2 1\n")
    kinds = {
        "a.GMT.gz": SetsConfig,
        "a.bin.gz": VectorsConfig,
        "a.edgelist": GraphConfig,
        glove: VectorsConfig,
    }
    assert {path: type(config_for_file(path)) for path in kinds} == kinds
    with pytest.raises(FsregError, match="Say which"):
        config_for_file(write("numbers.txt", "1 2 0.5\n2 3 0.5\n"))
