import dataclasses
import os

import numpy as np
import pytest
from scipy import sparse

from fsreg.store import ArrayStore, digest, user_cache

VALUES = {"layer.weight": np.arange(1000.0)}


@dataclasses.dataclass
class Holder:
    content: object


def test_arrays_and_notes_come_back(tmp_path):
    store = ArrayStore(tmp_path / "new")
    transposed = np.arange(6).reshape(2, 3).T
    store.save("a", {"w": transposed}, ["β", np.float32(0.5)])
    np.testing.assert_array_equal(store.load("a").arrays["w"], transposed)
    assert store.load("a", notes_only=True) == ({}, ["β", 0.5])
    assert store.load("b") is None


@pytest.mark.parametrize("damage", [lambda b: b[:-40], lambda b: b"", lambda b: b[:900] + b"oops" + b[904:]])
def test_a_damaged_entry_is_a_miss(damage, tmp_path):
    store, path = ArrayStore(tmp_path), tmp_path / "a.npz"
    store.save("a", VALUES)
    path.write_bytes(damage(path.read_bytes()))
    assert store.load("a") is None
    assert not path.exists()


def test_a_pickle_is_never_loaded(tmp_path):
    store = ArrayStore(tmp_path)
    store.save("a", {"values": np.array([{}], dtype=object)})
    assert store.load("a") is None


def test_an_unwritable_folder_is_not_fatal(tmp_path):
    (tmp_path / "a file").touch()
    store = ArrayStore(tmp_path / "a file")
    store.save("a", VALUES)
    assert (store.load("a"), store.names()) == (None, [])


def test_the_least_recently_used_entry_goes_first_and_no_other_file(tmp_path, monkeypatch):
    monkeypatch.setenv("FSREG_CACHE", str(tmp_path))
    store = dataclasses.replace(user_cache(), max_bytes=35_000)
    for age, name in enumerate("abcd"):
        store.save(name, VALUES)
        os.utime(store.folder / f"{name}.npz", (age, age))
    theirs = tmp_path / "theirs.npz"
    theirs.write_bytes(bytes(50_000))
    store.load("a")
    store.save("e", VALUES)
    assert (store.names(), theirs.exists()) == (list("acde"), True)


def test_different_contents_have_different_digests():
    long, changed = np.zeros(5000), np.zeros(5000)
    changed[2500] = 1  # repr() leaves out the middle of a long array.
    contents = [
        *(long, changed, long.astype(np.int64), long.reshape(2, -1), np.zeros((0, 2)), np.array(0.0)),
        *(Holder(long), Holder(changed), {"a": long}, {"a": changed}, {"b": long}),
        *(sparse.eye_array(2), sparse.eye_array(2, 3), 2 * sparse.eye_array(2)),
        *((1, 23), (12, 3), ((1,), 23), "1", 1, None, np.array(["a", None]), np.array(["b", None])),
    ]
    assert len({digest(content) for content in contents}) == len(contents)


def test_equal_contents_have_one_digest():
    matrix, names = sparse.eye_array(3).tocsr(), ("a", "b")
    before = digest(matrix, names, names, {"x": 1, "y": 2})
    assert matrix.has_canonical_format  # SciPy now stores this flag on the matrix.
    assert digest(matrix, names, tuple("ab"), {"y": 2, "x": 1}) == before
