import os

import numpy as np
import pytest

from fsreg.side import cache

VALUES = np.arange(1000.0)


@pytest.mark.parametrize("damage", [lambda b: b[:-40], lambda b: b"", lambda b: b[:900] + b"oops" + b[904:]])
def test_a_damaged_entry_is_a_miss(damage):
    cache.save("a", values=VALUES)
    np.testing.assert_array_equal(cache.load("a", "values")[0], VALUES)
    path = cache.folder() / "a.npz"
    path.write_bytes(damage(path.read_bytes()))
    assert cache.load("a", "values") is None
    assert not path.exists()


def test_a_pickle_is_never_loaded():
    cache.folder().mkdir(parents=True)
    np.savez(cache.folder() / "a.npz", values=np.array([{}], dtype=object))
    assert cache.load("a", "values") is None


def test_an_unwritable_folder_is_not_fatal(write, monkeypatch):
    monkeypatch.setenv("FSREG_CACHE", write("a file", "x"))
    cache.save("a", values=VALUES)
    assert (cache.load("a", "values"), cache.entries("")) == (None, [])


def test_the_entry_unused_for_longest_goes_first_and_no_other_file(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 35_000)
    for age, entry in enumerate("abcd"):
        cache.save(entry, values=VALUES)
        os.utime(cache.folder() / f"{entry}.npz", (age, age))
    theirs = cache.folder().parent / "theirs.npz"
    theirs.write_bytes(bytes(50_000))
    cache.load("a", "values")
    cache.save("e", values=VALUES)
    assert (cache.entries(""), theirs.exists()) == (list("acde"), True)
