import warnings

import numpy as np
import pytest

from fsreg.data.dataset import Dataset
from fsreg.data.targets.splits import folds, holdout
from fsreg.errors import FsregError, FsregWarning
from fsreg.tasks.labelled import labelled

SORTED = np.repeat(["a", "b"], [80, 20])


def test_folds_are_shuffled_stratified_and_repeatable():
    splits = folds(SORTED, None, 5, 2, seed=0)
    assert [(SORTED[held] == "b").sum() for _, held in splits] == [4] * 10
    assert sorted(np.concatenate([held for _, held in splits[:5]])) == list(range(100))
    assert splits[0][1].tolist() == folds(SORTED, None, 5, 1, seed=0)[0][1].tolist()
    assert splits[0][1].tolist() != splits[5][1].tolist()


def test_a_holdout_has_its_share_of_each_class():
    _, held = holdout(SORTED, None, 0.3, seed=0)
    assert (len(held), (SORTED[held] == "b").sum()) == (30, 6)


def test_any_small_data_set_is_split_soundly():
    rng = np.random.default_rng(0)
    for seed in range(250):
        n, is_regression = int(rng.integers(2, 16)), seed % 4 == 0
        y = np.zeros(n) if is_regression else rng.integers(rng.integers(2, 6), size=n)
        groups = rng.integers(rng.integers(1, 8), size=n) if seed % 3 == 0 else None
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            splits = [
                *folds(y, groups, 5, 2, seed),
                holdout(y, groups, rng.random(), seed),
            ]
        assert all(warning.category is FsregWarning for warning in caught)
        for train, held in splits:
            assert len(train) > 0 < len(held)
            assert set(y[train]) == set(y)
            if not caught:
                assert sorted([*train, *held]) == list(range(n))
                assert groups is None or not set(groups[train]) & set(groups[held])


def test_rows_without_labels_are_dropped_and_counted(caplog):
    texts = np.array(["a", "b", "kept for its words", "c", "d", "a test row"], dtype=object)
    data = Dataset(texts, np.array(["x", "x", None, "y", "z", None]), is_test=np.arange(6) > 3)
    with caplog.at_level("INFO", "fsreg"), pytest.warns(FsregWarning) as caught:
        kept = labelled(data)
    assert (kept.y.tolist(), kept.y.dtype.kind, kept.unlabelled) == (
        ["x", "x", "y", "z"],
        "U",
        ("kept for its words",),
    )
    assert "2 of 6 rows have no label" in caplog.text
    assert "one training row" in str(caught[0].message)
    assert "only in test rows" in str(caught[1].message)
    with pytest.raises(FsregError, match="No training row has a label"):
        labelled(data.take(np.array([2, 4])))
