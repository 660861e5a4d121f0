import numpy as np
import pytest

from fsreg.tasks.survival import measures
from fsreg.tasks.survival.curves import BaselineHazard


@pytest.mark.parametrize("block", [4, 25, 512])
def test_the_concordance_equals_a_count_of_all_pairs(tied, block, monkeypatch):
    monkeypatch.setattr(measures, "BLOCK", block)
    X, y, weights = tied
    scores, concordant, comparable = X[:, 0].round(1), 0.0, 0.0
    for i in np.flatnonzero(y[:, 1]):
        for j in np.flatnonzero(y[:, 2] == y[i, 2]):
            if y[j, 0] > y[i, 0] or (y[j, 0] == y[i, 0] and not y[j, 1]):
                comparable += weights[i] * weights[j]
                concordant += weights[i] * weights[j] * (1 + np.sign(scores[i] - scores[j])) / 2
    assert measures.harrell_c(y, scores, weights) == pytest.approx(concordant / comparable)


def test_rows_without_a_comparable_pair_have_no_concordance():
    assert np.isnan(measures.harrell_c(np.array([[1.0, 0, 0], [2.0, 1, 0]]), np.array([1.0, 0.0])))


def test_every_measure_equals_that_of_scikit_survival(tied):
    peer = pytest.importorskip("sksurv.metrics")
    X, y, _ = tied
    y, scores, times = y * [1, 1, 0], X[:, 0].round(1), np.array([1.0, 2.5, 4.0, 7.0])
    theirs = np.rec.fromarrays([y[:, 1] > 0, y[:, 0]])
    survival = BaselineHazard.fit(y, scores, np.ones(len(y))).survival(scores, y[:, 2], times)
    harrell = peer.concordance_index_censored(y[:, 1] > 0, y[:, 0], scores)[0]
    assert measures.harrell_c(y, scores) == pytest.approx(harrell)
    assert measures.uno_c(y, scores, 7) == pytest.approx(
        peer.concordance_index_ipcw(theirs, theirs, scores, 7)[0]
    )
    areas = [measures.auc_at(y, scores, time) for time in times]
    np.testing.assert_allclose(areas, peer.cumulative_dynamic_auc(theirs, theirs, scores, times)[0])
    integrated = measures.integrated_brier_losses(y, survival, times).mean()
    assert integrated == pytest.approx(peer.integrated_brier_score(theirs, theirs, survival, times))


def test_the_rows_parts_of_the_concordance_give_its_jackknife_error(tied):
    X, y, _ = tied
    parts, n = measures.concordance_by_row(y, X[:, 0]), len(y)
    left_out = [measures.harrell_c(np.delete(y, i, 0), np.delete(X[:, 0], i)) for i in range(n)]
    assert parts.mean() == pytest.approx(measures.harrell_c(y, X[:, 0]))
    assert parts.std() / n**0.5 == pytest.approx(np.std(left_out) * (n - 1) ** 0.5, rel=0.06)


def test_the_default_horizon_is_round_and_leaves_rows_at_risk():
    time = np.arange(1000) * 1.7
    assert measures.default_horizon(time, time < 500) == 370
    assert measures.default_horizon(time, time > 1500) == 1300
