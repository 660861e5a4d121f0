import numpy as np
import pytest
from scipy import stats

from fsreg.data.targets import splits
from fsreg.evaluation.significance import Units

RNG = np.random.default_rng(0)


def one_split(n):
    return [(np.arange(n, 2 * n), np.arange(n))]


def test_folds_get_the_corrected_resampled_t():
    parts = splits.folds(np.zeros(50), None, 5, repeats=3)
    values = RNG.standard_normal(150)
    by_fold = values.reshape(15, 10).mean(axis=1)
    margin = stats.t.ppf(0.975, 14) * np.sqrt((1 / 15 + 10 / 40) * by_fold.var(ddof=1))
    interval = Units(parts).interval(values)
    assert (interval.mean, interval.margin) == pytest.approx((by_fold.mean(), margin))


def test_a_test_set_gets_the_paired_t():
    values = RNG.standard_normal(30)
    interval = Units(one_split(30)).interval(values).to_dict()
    assert (interval["low"], interval["high"]) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )


def test_copies_within_a_group_add_no_certainty():
    values = RNG.standard_normal(12)
    grouped = Units(one_split(60), np.arange(120) // 5).interval(np.repeat(values, 5))
    assert grouped.margin == pytest.approx(Units(one_split(12)).interval(values).margin)


def test_rows_without_weight_do_not_count():
    values, weights = RNG.standard_normal(20), 1.0 * (np.arange(40) < 10)
    weighted, short = (
        Units(one_split(20), None, weights).interval(values),
        Units(one_split(10)).interval(values[:10]),
    )
    assert (weighted.mean, weighted.margin) == pytest.approx((short.mean, short.margin))


@pytest.mark.parametrize("luck", [0, 0.1, 1])
def test_a_prior_that_is_one_more_shuffle_seldom_beats_the_others(luck):
    rng, units, beaten = np.random.default_rng(1), Units(one_split(100)), 0
    for _ in range(600):
        losses = rng.standard_normal((4, 100)) + luck * rng.standard_normal((4, 1))
        beaten += units.interval_over_shuffles(losses[1:] - losses[0]).to_dict()["low"] > 0
    assert beaten / 600 < 0.06


def test_shuffles_that_agree_widen_nothing():
    gain, units = RNG.standard_normal(40), Units(one_split(40))
    assert units.interval_over_shuffles(np.tile(gain, (3, 1))).margin == pytest.approx(
        units.interval(gain).margin
    )


@pytest.mark.parametrize(("won", "lost"), [(12, 3), (3, 12), (5, 5), (0, 4)])
def test_mcnemar_is_the_exact_binomial_test(won, lost):
    wrong = np.repeat([False, True, True, False], [won, lost, 7, 9])
    other = np.repeat([True, False, True, False], [won, lost, 7, 9])
    expected = {"won": won, "lost": lost, "p": pytest.approx(stats.binomtest(won, won + lost).pvalue)}
    assert Units(one_split(len(wrong))).mcnemar(wrong, other) == expected


def test_mcnemar_takes_one_lucky_group_for_one_observation():
    right, wrong_in_first = np.zeros(100, dtype=bool), np.arange(100) < 20
    assert Units(one_split(100)).mcnemar(right, wrong_in_first)["p"] < 1e-5
    assert Units(one_split(100), np.arange(200) // 20).mcnemar(right, wrong_in_first)["p"] > 0.3
    assert Units(one_split(100)).mcnemar(right, right)["p"] == 1
