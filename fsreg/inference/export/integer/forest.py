"""LDKL's trees in whole numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fsreg.inference.export.integer import arithmetic
from fsreg.inference.export.integer.arithmetic import ARGUMENT_BITS, TANH_BITS, narrowed, narrowest, shifted
from fsreg.inference.export.integer.inputs import MANY_FEATURES
from fsreg.inference.export.integer.planes import Planes, Rounded, room, rounded
from fsreg.inference.ldkl.tree import THETA, Tree, V, W, levels_of, parents_of, routers_of

# A node that fewer rows reach is rounded on its parent's rows.
FEWEST_ROWS = 50


def most_table_bytes(
    nodes: int, routers: int, n_features: int, n_outputs: int, bits: int, is_grown: bool
) -> int:
    """The most flash that the tables of balanced trees, or of one grown tree, can take.

    Many features are taken to share their scale. If they do not, their tables come on top.

    >>> most_table_bytes(nodes=15, routers=7, n_features=10, n_outputs=1, bits=8, is_grown=False)
    592
    """
    shifted_planes, bias = nodes * (1 + n_outputs), bits // 4
    size = (shifted_planes + routers) * (n_features * bits // 8 + bias) + shifted_planes
    size += arithmetic.tanh_table(bits).nbytes + is_grown * (1 + 2 * routers) * (1 + (nodes > 255))
    size += 5 * n_features * (n_features <= MANY_FEATURES) + 4 * n_outputs * (n_outputs > 1)
    return size + -size % 4


@dataclass(frozen=True)
class Forest:
    """The nodes that have a router come first, level by level across the trees."""

    #: Each node's v and its w for every output, then each router's theta.
    planes: Planes
    roots: np.ndarray
    #: (routers, 2). The number of nodes stands for none.
    children: np.ndarray
    n_outputs: int

    @classmethod
    def of(cls, tree: Tree, rows: np.ndarray, factors: np.ndarray, bits: int) -> Self:
        """Round a tree whose planes take the int16 `rows`. Its outputs are multiplied by `factors`."""
        planes, is_router, parents = tree.planes.copy(), routers_of(tree.nodes), parents_of(tree.nodes)
        # Only a router's sign matters, so it can fill its bits exactly and needs no shift.
        planes[:, THETA] *= 0.999 * room(planes[:, THETA], bits)[:, None]
        planes[:, V] *= tree.sigma * 2**ARGUMENT_BITS
        planes[:, W:] *= factors[:, None]
        chosen, parts = {len(tree): np.arange(len(rows))}, []
        for node, reaching in tree.rows_at_nodes(rows):
            chosen[node] = reaching if len(reaching) >= FEWEST_ROWS else chosen[parents[node]]
            parts.append(rounded(planes[node], rows[chosen[node]], bits))

        order = np.lexsort((levels_of(tree.nodes), ~is_router))
        routers, place = order[: is_router.sum()], np.append(np.argsort(order), len(tree))
        stored = [Rounded(*(array[V:] for array in parts[node])) for node in order]
        stored += [Rounded(*(array[:V] for array in parts[node])) for node in routers]
        return cls(Planes.of(stored, bits), place[tree.roots], place[tree.children[routers]], tree.n_outputs)

    @property
    def layers(self) -> tuple[Planes, ...]:
        return (self.planes,)

    @property
    def n_nodes(self) -> int:
        return self.first_router // (1 + self.n_outputs)

    @property
    def first_router(self) -> int:
        return len(self.planes.weights) - len(self.children)

    @property
    def tables(self) -> dict[str, np.ndarray]:
        """Balanced trees of one depth need no links, since the children of k are trees + 2k and the next."""
        tables = {
            "weights0": self.planes.weights,
            "biases0": self.planes.biases,
            "shifts0": self.planes.shifts[: self.first_router],
            "tanh": arithmetic.tanh_table(self.planes.bits),
        }
        links = np.append(self.roots, self.children)
        is_regular = np.array_equal(links, np.arange(self.n_nodes))
        return tables if is_regular else tables | {"links": narrowest(links)}

    @property
    def bounds(self) -> np.ndarray:
        """No input takes an output, or its sum so far, beyond this."""
        own = self.planes.bounds[: self.first_router].reshape(self.n_nodes, -1)[:, 1:]
        below = np.vstack([own, np.zeros(self.n_outputs)])
        for node in reversed(range(len(self.children))):
            below[node] += below[self.children[node]].max(axis=0)
        return below[self.roots].sum(axis=0)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        outputs, width = np.zeros((len(rows), self.n_outputs), np.int64), 1 + self.n_outputs
        waiting = [(root, np.arange(len(rows))) for root in self.roots]
        while waiting:
            node, at = waiting.pop()
            if node == self.n_nodes or not len(at):
                continue
            here, own = rows[at], slice(node * width, (node + 1) * width)
            sums, shifts = self.planes.sums(here, own), self.planes.shifts[own]
            gates = arithmetic.tanh(narrowed(sums[:, :1], shifts[:1]), self.planes.bits)
            outputs[at] += shifted(sums[:, 1:], shifts[1:]) * gates >> TANH_BITS
            if node < len(self.children):
                goes_right = self.planes.sums(here, np.array([self.first_router + node]))[:, 0] > 0
                waiting += zip(self.children[node], (at[~goes_right], at[goes_right]), strict=True)
        return outputs
