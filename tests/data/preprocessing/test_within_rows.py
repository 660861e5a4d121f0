import numpy as np
import pytest
from scipy import sparse, stats

from fsreg.data.configs import PreprocessConfig
from fsreg.data.preprocessing.pipeline import Preprocessing
from fsreg.errors import FsregError

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(np.exp(RNG.normal(3, 2, 60) + RNG.normal(size=(30, 60)))).astype(float)


def fitted(X=COUNTS, free=None, **options):
    return Preprocessing.fit(X, PreprocessConfig(scale="none", **options), free, impute=True)


def test_ranks_equal_scipys_and_ignore_the_platforms_scale():
    steps = fitted(rank=True)
    wanted = (stats.rankdata(COUNTS, axis=1) - 0.5) / 60
    np.testing.assert_allclose(steps.transform(COUNTS), wanted, atol=1e-6)
    np.testing.assert_allclose(steps.transform(np.log2(COUNTS[:1] + 1) - 7), wanted[:1], atol=1e-6)


def test_an_empty_cell_is_not_ranked_and_gets_its_mean_rank():
    row = np.where(np.arange(60) < 10, np.nan, COUNTS[:1])
    ranks = fitted(rank=True).transform(row)[0]
    np.testing.assert_allclose(ranks[10:], (stats.rankdata(COUNTS[0, 10:]) - 0.5) / 50, atol=1e-6)
    np.testing.assert_allclose(ranks[:10], fitted(rank=True).transform(COUNTS).mean(axis=0)[:10], atol=1e-6)


def test_the_centred_log_ratio_is_the_same_for_counts_and_for_percentages():
    steps, shares = fitted(clr=True), COUNTS / COUNTS.sum(axis=1, keepdims=True)
    padded = shares + np.quantile(shares[shares > 0], 0.01) / 2
    wanted = np.log(padded / stats.gmean(padded, axis=1, keepdims=True))
    np.testing.assert_allclose(steps.transform(COUNTS), wanted, atol=1e-5)
    np.testing.assert_allclose(steps.transform(100 * shares), wanted, atol=1e-5)


def test_the_lack_of_the_rarest_features_does_not_shift_a_log_ratio():
    steps, is_rare = fitted(clr=True), COUNTS.mean(axis=0) < np.quantile(COUNTS.mean(axis=0), 0.3)
    change = steps.transform(np.where(is_rare, np.nan, COUNTS)) - steps.transform(COUNTS)
    assert abs(change[:, ~is_rare].mean()) < 0.02


@pytest.mark.parametrize("option", ["rank", "clr"])
def test_covariates_are_left_out_and_the_steps_need_the_second_format(option):
    rows = np.column_stack([COUNTS, RNG.normal(size=30)])
    steps = fitted(rows, np.arange(61) == 60, **{option: True})
    wanted = np.column_stack([fitted(**{option: True}).transform(COUNTS), rows[:, -1]])
    np.testing.assert_allclose(Preprocessing.from_state(*steps.to_state()).transform(rows), wanted, atol=1e-5)
    assert steps.format_version == 2


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (COUNTS - 1, {"clr": True}, "needs values from 0 up"),
        (sparse.csr_array(COUNTS), {"rank": True}, "is for dense rows"),
        (COUNTS, {"rank": True, "log": True}, "Set only one"),
    ],
)
def test_what_cannot_work_is_refused(X, options, message):
    with pytest.raises(FsregError, match=message):
        fitted(X, **options)
