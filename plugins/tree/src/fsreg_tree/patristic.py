"""`similarity=patristic`: neighbours by the length of the path between two nodes."""

import numpy as np
from scipy import sparse

from fsreg.plugins import SideInfo
from fsreg_tree.configs import PatristicConfig
from fsreg_tree.source import Tree

TIE, TIE_CAP = 1e-9, 3


def patristic(config: PatristicConfig, info: SideInfo) -> sparse.csr_array:
    """S_ij = exp(-distance / (bandwidth * mean distance)), where either is among the other's neighbours."""
    tree: Tree = info.other["tree"]
    # By name, so that the order of the columns settles no tie.
    features = sorted(np.flatnonzero(info.known), key=lambda feature: info.names[feature])
    found = nearest(tree, tree.places[features].tolist(), TIE_CAP * config.k + 1)
    pairs = []
    for i, near in enumerate(found):
        others = [(distance, j) for distance, j in near if j != i]
        reach = max((distance for distance, _ in others[: config.k]), default=0) * (1 + TIE)
        pairs += [(features[i], features[j], distance) for distance, j in others if distance <= reach]
    shape = (len(info.known), len(info.known))
    if not pairs:
        return sparse.csr_array(shape)
    rows, columns, distances = map(np.array, zip(*pairs, strict=True))
    weights = np.exp(-distances / (config.bandwidth * distances.mean() or 1)).astype(np.float32)
    graph = sparse.csr_array((weights, (rows, columns)), shape=shape)
    return graph.maximum(graph.T)


def nearest(tree: Tree, places: list[int], count: int) -> list[list[tuple[float, int]]]:
    """For each of these nodes, the `count` nearest of them as (distance, position in `places`), nearest first.

    Each node's list is passed up to the root and then down again, so the cost is linear in the size of the tree.
    """
    lists: list[list[tuple[float, int]]] = [[] for _ in tree.parents]
    for i, node in enumerate(places):
        lists[node].append((0.0, i))

    def hand(giver: int, taker: int, length: float) -> None:
        merged: dict[int, float] = {}
        for distance, i in sorted([*lists[taker], *((distance + length, i) for distance, i in lists[giver])]):
            merged.setdefault(i, distance)
        lists[taker] = [(distance, i) for i, distance in merged.items()][:count]

    for node in range(len(lists) - 1, 0, -1):
        hand(node, tree.parents[node], tree.lengths[node])
    for node in range(1, len(lists)):
        hand(tree.parents[node], node, tree.lengths[node])
    return [lists[node] for node in places]
