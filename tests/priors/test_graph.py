"""Each similarity against a dense twin, and what every graph must satisfy."""

import dataclasses
import sys
import tracemalloc
import types

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from fsreg.errors import FsregError
from fsreg.priors.similarities import approximate, graph, heat, knn, search
from fsreg.priors.similarities.configs import CosineConfig, HeatConfig, JaccardConfig, KnnConfig
from fsreg.priors.similarities.graph import feature_graph
from fsreg.side.info import SideInfo
from fsreg.store import user_cache

RANDOM = np.random.default_rng(0)
D = 150
KNOWN = np.arange(D) % 10 != 3
NAMES = tuple(f"f{i}" for i in range(D))


def of_vectors(vectors, **fields):
    return SideInfo(KNOWN, (vectors * KNOWN[:, None]).astype(np.float32), names=NAMES, **fields)


def of_sets(members):
    return SideInfo(KNOWN, sets=sparse.csr_array(members * KNOWN[:, None], dtype=np.float32), names=NAMES)


def everything(vectors=None, **fields):
    return SideInfo(
        np.ones((fields["sets"] if vectors is None else vectors).shape[0], bool), vectors, **fields
    )


GENUS = np.minimum(RANDOM.geometric(0.35, D), 8) - 1
INFOS = {
    "embeddings": of_vectors(RANDOM.standard_normal((D, 6)) + 2),
    "repeated": of_vectors(RANDOM.standard_normal((8, 6))[GENUS]),
    "grid": of_vectors(np.column_stack(np.divmod(np.arange(D), 15)), metric="euclidean"),
    "pathways": of_sets(RANDOM.random((D, 30)) < 0.25),
    "taxonomy": of_sets(np.hstack([np.eye(8)[GENUS], np.eye(2)[GENUS % 2], np.ones((D, 1))])),
    "all tied": of_sets(np.hstack([np.eye(D), np.ones((D, 1))])),
}
CONFIGS = [KnnConfig(), CosineConfig(), HeatConfig(), JaccardConfig()]
PAIRINGS = [
    pytest.param(config, info, id=f"{config.name}-{name}")
    for config in CONFIGS
    for name, info in INFOS.items()
    if any(getattr(info, field) is not None for field in config.needs)
]


@pytest.fixture(autouse=True)
def _many_small_tiles(monkeypatch, tmp_path):
    monkeypatch.setattr(search, "TILE", 16)
    monkeypatch.setattr(heat, "BLOCK", 16)
    monkeypatch.setenv("FSREG_CACHE", str(tmp_path / "cache"))


def dense(config, info):
    return feature_graph(config, info).toarray()[np.ix_(info.known, info.known)]


def nearest(similarities, k, threshold=0.0):
    np.fill_diagonal(similarities, -1)
    bars = np.maximum(np.sort(similarities, axis=1)[:, [-k]], threshold)
    kept = similarities * (similarities >= bars - 1e-9)
    return np.maximum(kept, kept.T)


@pytest.mark.parametrize(("config", "info"), PAIRINGS)
def test_contract_and_permutation(config, info):
    S = feature_graph(config, info)
    assert (type(S), S.dtype, S.shape) == (sparse.csr_array, np.float32, (D, D))
    assert 0 < S.data.min() <= S.data.max() <= 1
    assert (S != S.T).nnz == S[~KNOWN].nnz == S.diagonal().sum() == 0

    order = np.random.default_rng(1).permutation(D)
    moved = {f: getattr(info, f)[order] for f in ("known", "vectors", "sets") if getattr(info, f) is not None}
    permuted = dataclasses.replace(info, names=tuple(NAMES[i] for i in order), **moved)
    np.testing.assert_allclose(
        feature_graph(config, permuted).toarray(), S.toarray()[np.ix_(order, order)], 1e-6
    )


@pytest.mark.parametrize(
    "config", [KnnConfig(k=1), KnnConfig(), KnnConfig(k=40), CosineConfig(threshold=0.6)]
)
@pytest.mark.parametrize("centre", [True, False])
def test_cosines(config, centre):
    info = of_vectors(np.random.default_rng(2).standard_normal((D, 6)) + 0.5, centre=centre)
    Z = info.vectors[KNOWN] - centre * info.vectors[KNOWN].mean(axis=0)
    expected = nearest(1 - cdist(Z, Z, "cosine"), config.neighbours(), config.threshold)
    np.testing.assert_allclose(dense(config, info), expected, atol=1e-5)


@pytest.mark.parametrize(("config", "metric"), [(KnnConfig(), "cosine"), (JaccardConfig(), "jaccard")])
def test_sets_keep_tied_neighbours(config, metric):
    members = INFOS["pathways"].sets.toarray()[KNOWN]
    members = np.vstack([members, members[:9], members[:4]])
    expected = nearest(1 - cdist(members, members, metric), config.neighbours())
    np.testing.assert_allclose(dense(config, everything(sets=sparse.csr_array(members))), expected, atol=1e-6)


def test_a_pixel_has_whole_rings_of_neighbours():
    positions = np.column_stack(np.divmod(np.arange(169), 13)).astype(np.float32)
    squares = ((positions - 6) ** 2).sum(axis=1)
    for config, reach in ((KnnConfig(), 4), (CosineConfig(), 2)):
        row = dense(config, everything(positions, metric="euclidean"))[84]
        np.testing.assert_allclose(row, np.exp(-squares / 2) * (squares > 0) * (squares <= reach), atol=1e-6)


def test_vectors_and_sets_together_are_averaged():
    both = dataclasses.replace(INFOS["grid"], sets=INFOS["pathways"].sets)
    apart = dense(KnnConfig(), INFOS["grid"]) + dense(KnnConfig(), INFOS["pathways"])
    np.testing.assert_allclose(dense(KnnConfig(), both), apart / 2)


def test_heat_is_the_papers():
    Z = INFOS["embeddings"].vectors[KNOWN].astype(float)
    squares, n = cdist(Z, Z, "sqeuclidean"), len(Z)
    pairs = np.sort(squares[np.triu_indices(n, 1)])
    variance = pairs[round(0.2 * len(pairs)) - 1] / (-2 * np.log(0.8))
    expected = np.exp(-squares / (2 * variance)) - np.eye(n)
    S = dense(HeatConfig(), INFOS["embeddings"])
    np.testing.assert_allclose(S, expected * (expected > 0.8 - 1e-9), atol=1e-6)
    assert np.count_nonzero(S) / (n * (n - 1)) == pytest.approx(0.2, abs=1e-3)


def test_heat_refuses_too_many_features():
    with pytest.raises(FsregError, match=r"100,000 features.*similarity=knn"):
        feature_graph(HeatConfig(), everything(np.ones((100_000, 1), np.float32)))


def test_a_huge_set_is_no_clique_and_has_no_hubs():
    S = feature_graph(KnnConfig(), everything(sets=sparse.csr_array(np.ones((5000, 1)))))
    assert set(np.diff(S.indptr)) <= set(range(30, 61))
    assert sparse.csgraph.shortest_path(S, indices=0, unweighted=True).max() <= 5


@pytest.mark.parametrize("kind", ["vectors", "tied sets"])
def test_no_dense_matrix(kind, monkeypatch):
    monkeypatch.setattr(search, "TILE", 256)
    d = 5000
    tied = sparse.hstack([sparse.eye_array(d), np.ones((d, 1))], format="csr")
    info = (
        everything(RANDOM.standard_normal((d, 8), np.float32)) if kind == "vectors" else everything(sets=tied)
    )
    tracemalloc.start()
    S = feature_graph(KnnConfig(), info, cache=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * d * d / 2
    assert 10 <= np.diff(S.indptr).min() <= np.diff(S.indptr).max() < 120


@pytest.mark.parametrize("config", CONFIGS[:3])
@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize(("d", "edges"), [(1, 0), (3, 6)])
def test_one_feature_or_all_alike(config, metric, d, edges):
    assert feature_graph(config, everything(np.ones((d, 4), np.float32), metric=metric)).sum() == edges


def test_a_given_graph_is_used_as_it_is_and_nothing_known_gives_no_edge():
    given = sparse.csr_array(np.float32([[0, 7], [7, 0]]))
    for config in CONFIGS:
        assert feature_graph(config, SideInfo(np.ones(2, bool), graph=given)).toarray().tolist() == [
            [0, 7],
            [7, 0],
        ]
        assert feature_graph(config, SideInfo(np.zeros(2, bool))).toarray().tolist() == [[0, 0], [0, 0]]


def test_a_pairing_that_cannot_work_names_both_parts():
    with pytest.raises(FsregError, match=r"similarity=jaccard needs sets, but side=grid gives vectors.*knn"):
        feature_graph(JaccardConfig(), dataclasses.replace(INFOS["grid"], source="grid"))


def test_approximate_search(monkeypatch):
    pytest.importorskip("faiss", reason="the extra fsreg[ann] is not installed")
    monkeypatch.setattr(search, "TILE", 512)
    monkeypatch.setattr(approximate, "CELL", 20)
    Z = np.random.default_rng(3).standard_normal((2000, 8), np.float32)
    exact, config = dense(KnnConfig(), everything(Z)), KnnConfig(exact_up_to=100)
    rough = dense(config, everything(Z))
    assert (rough[exact > 0] > 0).mean() > 0.97
    np.testing.assert_array_equal(dense(config, everything(Z[::-1])), rough[::-1, ::-1])
    monkeypatch.setitem(sys.modules, "faiss", None)
    np.testing.assert_array_equal(dense(config, everything(Z)), exact)


def test_on_macos_faiss_runs_in_another_process(monkeypatch):
    faiss = pytest.importorskip("faiss", reason="the extra fsreg[ann] is not installed")
    Z, config = np.random.default_rng(3).standard_normal((500, 8), np.float32), KnnConfig(exact_up_to=100)
    wanted = dense(config, everything(Z))
    monkeypatch.setattr(approximate, "sys", types.SimpleNamespace(platform="darwin"))
    monkeypatch.delattr(faiss, "Kmeans")
    np.testing.assert_allclose(dense(config, everything(Z)), wanted, atol=1e-6)


def test_the_cache_is_keyed_by_content(monkeypatch):
    monkeypatch.setattr(graph, "CACHE_FROM", 1)
    info = INFOS["embeddings"]
    fresh = feature_graph(KnnConfig(), info, cache=False)
    assert not user_cache().folder.exists()
    for config, other in [(KnnConfig(), info), (KnnConfig(k=3), info), (KnnConfig(), INFOS["repeated"])]:
        feature_graph(config, other)
    assert len(user_cache().names("graph")) == 3
    monkeypatch.setattr(KnnConfig, "build", None)
    assert (feature_graph(KnnConfig(), info) != fresh).nnz == 0


def test_another_version_builds_its_own_graph(monkeypatch):
    monkeypatch.setattr(graph, "CACHE_FROM", 1)
    feature_graph(KnnConfig(), INFOS["embeddings"])
    monkeypatch.setattr(graph, "version", lambda _: "99")
    feature_graph(KnnConfig(), INFOS["embeddings"])
    assert len(user_cache().names("graph")) == 2


def test_a_vast_vocabulary_gets_more_neighbours_and_sharper_weights(monkeypatch):
    monkeypatch.setattr(knn, "MANY_VECTORS", 60)
    Z = np.random.default_rng(0).normal(size=(60, 8)).astype(np.float32)
    info = SideInfo(np.ones(60, bool), Z)
    plain = feature_graph(KnnConfig(k=20, power=1), info).toarray()
    np.testing.assert_allclose(feature_graph(KnnConfig(), info).toarray(), plain**3, atol=1e-6)
    monkeypatch.setattr(knn, "MANY_VECTORS", 61)
    assert (feature_graph(KnnConfig(), info) != feature_graph(KnnConfig(k=10, power=1), info)).nnz == 0


@pytest.mark.parametrize("name", ["embeddings", "grid", "pathways"])
def test_a_power_raises_the_weights_of_any_source(name):
    plain, cubed = (feature_graph(KnnConfig(power=power), INFOS[name]).toarray() for power in ("auto", 3))
    np.testing.assert_allclose(cubed, plain**3, atol=1e-6)
