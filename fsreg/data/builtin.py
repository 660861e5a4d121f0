"""The data sets that need no file."""

import numpy as np
from scipy import sparse

from fsreg.data.configs import DigitsConfig, SyntheticConfig
from fsreg.data.dataset import Dataset, default_names

# One in this many features is put into a cluster; there are half as many clusters as such features.
_CLUSTERED_ONE_IN = {"A1": 1, "A2": 2, "A3": 4}


def synthetic(config: SyntheticConfig, seed: int) -> Dataset:
    """Section 4.1 of Mollaysa et al. (2017): the class depends only on sums over clusters of features."""
    rng = np.random.default_rng(seed)
    n, d = config.n_rows, config.n_features
    clustered = d // _CLUSTERED_ONE_IN[config.variant]
    clusters = clustered // 2
    latent = clusters + d - clustered
    cluster_of = rng.permutation(np.r_[np.arange(latent), rng.integers(clusters, size=d - latent)])
    X = rng.random((n, d), dtype=np.float32)
    X *= 2
    X -= 1
    projection = rng.standard_normal((latent, config.n_classes), dtype=np.float32)
    # The paper's sigmoid is monotonic, so it does not change which output is the largest.
    y = (X @ projection[cluster_of]).argmax(axis=1)
    members = sparse.csr_array((np.ones(d, dtype=np.float32), (np.arange(d), cluster_of)))
    graph = sparse.csr_array(members @ members.T - sparse.eye_array(d, dtype=np.float32))
    return Dataset(X, y, default_names(d), ("label",), is_test=np.arange(n) >= n - n // 5, side=graph)


def digits(config: DigitsConfig, seed: int) -> Dataset:
    from sklearn.datasets import load_digits

    bunch = load_digits()
    positions = np.argwhere(np.ones((8, 8))).astype(np.float32)
    return Dataset(
        bunch.data.astype(np.float32), bunch.target, tuple(bunch.feature_names), ("label",), side=positions
    )
