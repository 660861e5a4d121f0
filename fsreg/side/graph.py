"""`side=graph`: a network over the features, from an edge list."""

import re

import numpy as np
from scipy import sparse

from fsreg.errors import FsregError
from fsreg.side.configs import GraphConfig
from fsreg.side.edge_list import EdgeList, read_edge_list
from fsreg.side.info import SideInfo
from fsreg.side.matching import matched
from fsreg.side.named import NamedSource

# STRING writes 9606.ENSP00000269305 for the human protein ENSP00000269305.
TAXON = re.compile(r"^\d+\.(?=.*[A-Za-z])")


class GraphSource(NamedSource[GraphConfig]):
    _edges: EdgeList | None = None

    def look_up(self, names: tuple[str, ...]) -> SideInfo:
        if self._edges is None:
            keys = self.matcher.keys(names)
            self._edges = read_edge_list(
                self.config,
                lambda node: any(self.matcher.key(name) in keys for name in (node, TAXON.sub("", node))),
            )
        edges, nodes = self._edges, self._edges.nodes
        links = self.matcher.links(names, nodes)
        # Drop STRING's taxon prefix if every node has one, except for two that may be the header.
        if not links.nnz and sum(not TAXON.match(node) for node in nodes) <= 2:
            nodes = [TAXON.sub("", node) for node in nodes]
            links = self.matcher.links(names, nodes)
        known = matched(links)
        self.coverage.report(names, known, nodes)
        if edges.unused:
            self.coverage.warn(
                f"every edge has the weight 1, and {edges.unused} is not used. "
                "Name the column of weights with side.score, or add side.score=none."
            )
        return SideInfo(known, graph=self._graph(edges, links))

    def _graph(self, edges: EdgeList, links: sparse.csr_array) -> sparse.csr_array:
        """Build the graph. If several edges join two features, in either direction, the heaviest is kept."""
        d, features = links.shape[0], links.T.tocsr()
        is_known = matched(features)
        inside = is_known[edges.ends].all(axis=1)
        ends, weights = edges.ends[inside], edges.weights[inside]
        # A node may stand for several features, and its edges then join them all.
        for side in (0, 1):
            edge, feature = features[ends[:, side]].tocoo().coords
            ends, weights = ends[edge], weights[edge]
            ends[:, side] = feature
        loops = ends[:, 0] == ends[:, 1]
        real = ~loops & (weights > 0)
        ends, weights = np.sort(ends[real], axis=1), weights[real]
        pairs, which = np.unique(ends[:, 0].astype(np.int64) * d + ends[:, 1], return_inverse=True)
        heaviest = np.zeros(len(pairs), dtype=np.float32)
        np.maximum.at(heaviest, which, weights)
        upper = sparse.csr_array(
            (heaviest, tuple(end.astype(np.int32) for end in np.divmod(pairs, d))), shape=(d, d)
        )
        graph = upper + upper.T

        left_out = {
            "repeated or reversed": len(ends) - len(pairs),
            "self-loops": loops.sum(),
            "of weight 0": (~loops & ~real).sum(),
            "below side.threshold": edges.below_threshold,
            f"at {(~is_known).sum():,} nodes that are not features": (~inside).sum(),
        }
        counts = ", ".join(f"{count:,} {why}" for why, count in left_out.items() if count) or "none"
        if not len(pairs):
            raise FsregError(
                f"{self.config.path} has no edge between two features. Edges left out: {counts}."
            )
        isolated = d - matched(graph).sum()
        self.coverage.note(
            f"{len(pairs):,} edges; {isolated:,} features have none. Edges left out: {counts}.", "edges"
        )
        return graph
