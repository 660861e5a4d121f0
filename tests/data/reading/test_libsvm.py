import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from fsreg.data.configs import LibsvmConfig
from fsreg.errors import FsregError, FsregWarning
from fsreg.tasks.base import task_named

pytestmark = pytest.mark.filterwarnings("error::fsreg.errors.FsregWarning")

TRAIN = "+1 9:2 1:0.5 # unsorted\n\n-1\n+1 qid:3 2:-1e1\n"


@pytest.mark.parametrize("zero_based", [True, False])
@pytest.mark.parametrize("density", [0.1, 0.9])
def test_equals_scikit_learn(tmp_path, zero_based, density):
    rng, path = np.random.default_rng(0), str(tmp_path / "rows.svm")
    X = rng.normal(size=(60, 20)) * (rng.random((60, 20)) < density)
    dump_svmlight_file(X, rng.normal(size=60), path, zero_based=zero_based, comment="made in a test")
    data, (expected, y) = LibsvmConfig(path=path).build(0), load_svmlight_file(path)
    assert sparse.issparse(data.X) == (density < 0.3)
    np.testing.assert_array_equal(sparse.csr_array(data.X).toarray(), expected.toarray())
    np.testing.assert_array_equal(data.y, y)
    assert data.names[0] == ("0" if zero_based else "1")


def test_base_and_width_are_fixed_at_training(write, predict_from):
    config = LibsvmConfig(path=write(TRAIN), test_path=write("-1 2:4\n", "narrow"))
    data = config.build(0)
    assert data.X.toarray()[:, [0, 1, 8]].tolist() == [[0.5, 0, 2], [0, 0, 0], [0, -10, 0], [0, 4, 0]]
    assert data.y.tolist() == ["+1", "-1", "+1", "-1"]
    with pytest.warns(FsregWarning, match="1 values past the last training index, 9"):
        X, later = predict_from(config, write("3:1 12:5\n", "wide"))
    assert (X.toarray().tolist(), later.y) == ([[0, 0, 1, 0, 0, 0, 0, 0, 0]], None)
    with pytest.raises(FsregError, match="line 1 has the index 0"):
        predict_from(config, write("1 0:1\n", "zero"))
    X, _ = predict_from(LibsvmConfig(path=write("1 0:1\n0 2:1\n")), write("1 1:7\n", "no zero"))
    assert sparse.csr_array(X).toarray().tolist() == [[0, 7, 0]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 1000000000000:1", "past the limit"),
        ("1 2:1 2:3", "same index twice"),
        ("1 2:nan", "'2:nan' is not LIBSVM"),
        ("1 2:1e999", "too large"),
        ("1 2:1 3", "'3' is not LIBSVM"),
        ("1 -2:1", "not LIBSVM"),
        ("1 2:1,5", "not LIBSVM"),
        ("1,2 3:1", "one label"),
    ],
)
def test_a_faulty_line_is_named(write, line, message):
    with pytest.raises(FsregError, match=f"line 2.*{message}"):
        LibsvmConfig(path=write(f"0 1:1\n{line}\n")).build(0)


@pytest.mark.parametrize(
    ("train", "test", "wanted"),
    [
        (["+1", "-1"], ["1", "-1.0"], ["+1", "-1"]),
        (["1", "-1"], ["+1", "-1.0"], [1, -1]),
        (["07", "1"], ["7", "1"], ["7", "1"]),
    ],
)
def test_labels_of_equal_value_are_one_class_across_files(write, predict_from, train, test, wanted):
    path, other = (write(f"{a} 1:1\n{b} 2:1\n", name) for (a, b), name in ((train, "train"), (test, "test")))
    y = LibsvmConfig(path=path, test_path=other).build(0).y
    assert repr(y[2:].tolist()) == repr(wanted)
    task, later = task_named("classification").fit(y[:2]), predict_from(LibsvmConfig(path=path), other)[1]
    assert task.encode(later.y).tolist() == task.encode(y[2:]).tolist()
