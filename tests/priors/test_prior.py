import dataclasses

import numpy as np
import pytest
import torch
from scipy import sparse
from scipy.sparse import csgraph

from fsreg.priors.diffusion import Diffusion
from fsreg.priors.groups import Groups
from fsreg.priors.laplacian import degrees, edges, laplacian
from fsreg.priors.prior import Prior, mixture
from fsreg.priors.rarity import rarity
from fsreg.priors.similarities.configs import LearnedConfig
from fsreg.priors.vectors import whitened
from fsreg.regularisers.diffusion import TimesP
from fsreg.side.info import SideInfo
from tests import problems


@pytest.mark.parametrize("normalised", [False, True])
def test_laplacians_are_scipys_and_equal_the_sum_over_edges(normalised):
    graph, w = problems.random_graph(9), np.random.default_rng(0).normal(size=9)
    L = laplacian(graph, normalised).toarray()
    np.testing.assert_allclose(L, csgraph.laplacian(graph.toarray(), normed=normalised), atol=1e-12)
    i, j, weight, scale = edges(graph, normalised)
    assert weight @ (scale[i] * w[i] - scale[j] * w[j]) ** 2 == pytest.approx(w @ L @ w)


@pytest.mark.parametrize("power", [0, 2])
def test_diffusion_is_the_stated_matrix(power, monkeypatch):
    monkeypatch.setattr("fsreg.priors.diffusion.BLOCK", 4)
    prior = dataclasses.replace(problems.full_prior(10), rarity=np.linspace(0.5, 1.2, 10))
    diffusion = Diffusion.over(prior, 0.7, 3, True, power)
    root = np.sqrt(degrees(prior.graph).clip(1e-30))
    A = prior.graph.toarray() / root / root[:, None]
    P = np.hstack([sum(np.linalg.matrix_power(0.7 * A, k) for k in range(4)), prior.vectors])
    P *= prior.rarity[:, None] ** power
    np.testing.assert_allclose(diffusion.times(np.eye(13)), P, atol=1e-6)
    np.testing.assert_allclose(diffusion.transposed_times(sparse.csr_array(np.eye(10))), P.T, atol=1e-6)
    np.testing.assert_allclose(
        TimesP(diffusion, 10).double()(torch.eye(10).double()).detach(), P[:, :10], atol=1e-6
    )


def test_rarity_follows_a_list_by_frequency_and_ignores_any_other():
    random, words = np.random.default_rng(0), [f"w{i}" for i in range(2000)]
    X = sparse.csr_array(random.poisson(20 / np.arange(1, 2002), (100, 2001)))
    found = rarity([*words, "unlisted"], [word.upper() for word in words], X)
    assert (np.diff(found) > 0).all()
    assert found.mean() == pytest.approx(1)
    assert rarity([*words, "unlisted"], random.permutation(words).tolist(), X) is None
    assert rarity([*words, "unlisted"], words[:50], X) is None


def test_a_shuffled_prior_moves_rarity_with_the_vectors():
    prior = problems.full_prior(10)
    shuffled = dataclasses.replace(prior, rarity=prior.vectors[:, 0]).shuffled(np.random.default_rng(0))
    assert (shuffled.rarity != prior.vectors[:, 0]).any()
    assert (shuffled.rarity == shuffled.vectors[:, 0]).all()


@pytest.mark.parametrize("n", [60, 600])
def test_a_fitted_diffusion_keeps_the_variance_and_widens_relevant_features(n):
    problem = problems.problem("target", n=n)
    X = problem.train.X
    fitted = Diffusion.over(problem.prior, 0.1, 1, True).fitted(X, problem.residuals, 0.25, focus=1)
    variances = fitted.transposed_times(X.T).var(axis=1)
    assert variances.sum() == pytest.approx(X.var(axis=0).sum(), rel=0.15)
    assert variances[12:].sum() / variances.sum() == pytest.approx(0.25, abs=0.05)
    assert fitted.scale[:12].argmax() < 4


def test_groups_are_the_sets_then_the_other_features_without_covariates():
    sets = sparse.csr_array(np.array([[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 0], [0, 0, 0]]))
    groups = Groups.of(Prior(np.arange(5) == 4, sets=sets), over_sets=True)
    assert (groups.features.tolist(), groups.sizes.tolist()) == ([0, 1, 1, 2, 3], [2, 2, 1])


def test_shuffling_renames_the_described_features_in_every_form_alike():
    prior = problems.full_prior(12)
    shuffled = prior.shuffled(np.random.default_rng(0))
    order = [np.flatnonzero((prior.vectors == row).all(axis=1))[0] for row in shuffled.vectors]
    assert order != sorted(order)
    assert order[-1] == 11
    assert (
        (shuffled.graph != prior.graph[order][:, order]).nnz == (shuffled.sets != prior.sets[order]).nnz == 0
    )


def test_a_mixture_weighs_graphs_whatever_their_units():
    first, free = problems.random_graph(8), np.zeros(8, bool)
    second = 1000 * problems.random_graph(8, seed=1)
    priors = [Prior(free, first), Prior(free, second)]
    wanted = sum(share * S / S.sum() * (degrees(S) > 0).sum() for share, S in ((0.75, first), (0.25, second)))
    np.testing.assert_allclose(mixture(priors, (3, 1)).graph.toarray(), wanted.toarray())
    assert mixture(priors, (0, 1)) is priors[1]


@pytest.mark.parametrize(("metric", "width"), [("cosine", 60), ("euclidean", 6)])
def test_the_learned_metric_finds_the_dimension_that_matters(metric, width):
    rng = np.random.default_rng(0)
    X, Z = rng.normal(size=(100, 200)).astype(np.float32), rng.normal(size=(200, width)).astype(np.float32)
    y = X @ np.tanh(Z[:, [2]])
    info = SideInfo(np.ones(200, bool), Z, metric)
    weights = (LearnedConfig().adapted(info, X, y - y.mean()).vectors[0] / Z[0]) ** 2
    assert weights[2] > 3 * np.delete(weights, 2).max()
    assert weights.mean() == pytest.approx(1, rel=1e-3)


def test_whitening_evens_out_directions_and_keeps_unknown_words_at_zero():
    vectors = (np.random.default_rng(0).normal(size=(2000, 8)) * [6, *[1] * 7]).astype(np.float32)
    vectors[0] = 0
    result = whitened(vectors)
    np.testing.assert_allclose(np.linalg.norm(result, axis=1), np.arange(2000) > 0, atol=1e-5)
    np.testing.assert_allclose(result.var(axis=0), 1 / 8, rtol=0.15)
