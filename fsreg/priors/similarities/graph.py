"""Build the graph over the features from a source and a similarity."""

from importlib.metadata import version

import numpy as np
from scipy import sparse

from fsreg.errors import FsregError
from fsreg.priors.similarities.configs import KnnConfig, SimilarityConfig
from fsreg.registry import registered
from fsreg.side.info import SideInfo
from fsreg.store import digest, user_cache

# A smaller graph is built about as quickly as it is read.
CACHE_FROM = 3000


def feature_graph(config: SimilarityConfig, info: SideInfo, cache: bool = True) -> sparse.csr_array:
    """Return S: d x d, float32, symmetric and non-negative. Its diagonal and unknown features are empty."""
    d = len(info.known)
    if info.graph is not None:
        return sparse.csr_array(info.graph, dtype=np.float32)
    if not info.known.any():
        return sparse.csr_array((d, d), dtype=np.float32)
    check_pairing(config, info)
    # A plugin's code may change while its options stay the same.
    store = user_cache() if cache and info.known.sum() >= CACHE_FROM and not config.is_plugin() else None
    if store is None:
        return sparse.csr_array(config.build(info), dtype=np.float32)

    content = (info.known, info.vectors, info.metric, info.centre, info.names, info.sets)
    name, parts = f"graph-{digest(version('fsreg'), config, content)}", ("data", "indices", "indptr")
    if stored := store.load(name):
        return sparse.csr_array(tuple(stored.arrays[part] for part in parts), shape=(d, d))
    graph = feature_graph(config, info, cache=False)
    store.save(name, {part: getattr(graph, part) for part in parts})
    return graph


def serves(config: SimilarityConfig, info: SideInfo) -> bool:
    return not info.forms.isdisjoint(config.needs)


def similarities_for(config: SimilarityConfig, infos: list[SideInfo]) -> list[SimilarityConfig]:
    """Choose a similarity for each source, since one similarity may not suit both a tree and vectors.

    If `config` does not suit a source, use the first similarity that does. The exception is a `config` that
    the user chose and that suits no source: it is kept, so that `check_pairing` refuses it.
    """
    is_mistaken = config != KnnConfig() and not any(serves(config, info) for info in infos)
    # A fallback must not learn from the labels, because all folds share its graph.
    fallbacks = (
        [] if is_mistaken else [other() for other in registered("similarity").values() if not other.learner]
    )
    chosen = []
    for info in infos:
        suitable = [other for other in (config, *fallbacks) if serves(other, info)]
        # A built-in similarity that does not suit a built-in source is always refused.
        involves_plugin = info.other or config.is_plugin()
        chosen.append(suitable[0] if suitable and involves_plugin else config)
    return chosen


def check_pairing(config: SimilarityConfig, info: SideInfo) -> None:
    """Refuse a similarity that cannot work from what the source supplies."""
    if not serves(config, info):
        source = f"side={info.source}" if info.source else "the side-information"
        usable = [name for name, other in registered("similarity").items() if serves(other, info)]
        fix = f" Use one of similarity={', '.join(usable)}." if usable else ""
        raise FsregError(
            f"similarity={config.name} needs {' or '.join(config.needs)}, "
            f"but {source} gives {' and '.join(sorted(info.forms)) or 'neither'}.{fix}"
        )
