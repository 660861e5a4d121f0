import numpy as np
import pytest
from scipy import sparse, stats

from fsreg.evaluation.enrichment import enrichment

D = 3000


def sets(*members):
    return sparse.csr_array(np.array([np.isin(np.arange(D), inside) for inside in members], dtype=float))


@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_pathway_outranks_a_set_of_the_one_strongest_feature(is_sparse):
    importance = np.abs(np.random.default_rng(0).normal(size=D))
    importance[0], importance[1:16] = 50, 4
    importance *= (importance > 2.7) | (not is_sparse)
    z = enrichment(sets([0], range(1, 40), range(500, 600)), importance[:, None])[:, 0]
    assert z[1] > z[0] > 2 > abs(z[2])


@pytest.mark.parametrize("size", [1, 10, 200])
def test_random_sets_of_any_size_score_as_standard_normals(size):
    random = np.random.default_rng(0)
    z = enrichment(
        sets(*(random.choice(D, size, replace=False) for _ in range(400))), random.pareto(1, (D, 1))
    )
    assert stats.kstest(z[:, 0], "norm").pvalue > 0.01
