import numpy as np

from fsreg.priors.prior import Prior
from fsreg.priors.similarities.configs import KnnConfig
from fsreg.priors.similarities.graph import feature_graph
from fsreg.search.word_priors import shared_prior
from fsreg.side.info import SideInfo


def test_vocabularies_with_the_same_known_words_share_one_graph():
    rng, built, kept = np.random.default_rng(0), [], {}
    vectors, known = rng.normal(size=(40, 6)).astype(np.float32), np.arange(40) < 30

    def build(info):
        built.append(info)
        return Prior(~info.known, feature_graph(KnnConfig(), info, cache=False), info.vectors)

    for order in (rng.permutation(40), rng.permutation(35)):
        info = SideInfo(known[order], (vectors * known[:, None])[order], names=tuple(f"w{i}" for i in order))
        found = shared_prior(info, np.zeros(len(order), bool), build, kept)
        wanted = feature_graph(KnnConfig(), info, cache=False)
        np.testing.assert_allclose(found.graph.toarray(), wanted.toarray(), atol=1e-5)
        np.testing.assert_array_equal(found.vectors, info.vectors)
    assert len(built) == 1
