import subprocess
import sys

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from sklearn.svm import LinearSVC

from fsreg.data.configs import DigitsConfig, PreprocessConfig, SyntheticConfig, TableConfig
from fsreg.errors import FsregError


@pytest.mark.parametrize(("variant", "latent"), [("A1", 20), ("A2", 30), ("A3", 35)])
def test_the_class_depends_on_the_sums_over_clusters(variant, latent):
    data = SyntheticConfig(variant, n_rows=300, n_features=40, n_classes=2).build(3)
    count, cluster = connected_components(data.side)
    assert count == latent
    assert data.side.nnz == (cluster[:, None] == cluster).sum() - 40
    sums = data.X @ np.eye(count)[cluster]
    assert LinearSVC(C=1e4).fit(sums, data.y).score(sums, data.y) == 1
    assert data.is_test.tolist() == [False] * 240 + [True] * 60


def test_the_seed_fixes_the_rows():
    first, again, other = (SyntheticConfig(n_rows=10, n_features=8).build(seed).X for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_digits_know_where_their_pixels_are():
    data = DigitsConfig().build(0)
    assert [f"pixel_{row:.0f}_{column:.0f}" for row, column in data.side] == list(data.names)


@pytest.mark.parametrize(
    ("config", "options"),
    [
        (SyntheticConfig, {"variant": "A4"}),
        (SyntheticConfig, {"n_rows": 10**12}),
        (TableConfig, {"encoding": "hex"}),
        (TableConfig, {"separator": "ab"}),
        (PreprocessConfig, {"window": 4}),
        (PreprocessConfig, {"token_pattern": "("}),
        (PreprocessConfig, {"log": "yes"}),
    ],
)
def test_an_option_that_cannot_work_is_refused(config, options):
    with pytest.raises(FsregError, match=f"{config.key}.{next(iter(options))}="):
        config.from_dict(options)


def test_options_and_array_prediction_import_nothing_heavy():
    script = (
        "import sys, fsreg.data.configs; assert 'numpy' not in sys.modules\n"
        "import fsreg.data.preprocessing.pipeline, fsreg.data.preprocessing.drift, fsreg.data.reading.stream\n"
        "assert not {'pandas', 'sklearn', 'torch'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
