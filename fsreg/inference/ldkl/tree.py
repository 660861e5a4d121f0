"""An LDKL tree node by node, and its saved form as one input layer.

A sum of trees has the same form: their nodes follow one another, and each tree begins at a node numbered 0.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fsreg.data.dataset import Matrix
from fsreg.inference.ldkl.simd import aligned_zeros, padded

# A node's units. There is one w for each output, from W on.
THETA, V, W = 0, 1, 2


def balanced(depth: int, trees: int = 1) -> np.ndarray:
    return np.tile(np.arange(2 ** (depth + 1) - 1), trees)


def levels_of(nodes: np.ndarray) -> np.ndarray:
    """Return each node's depth, where the root's is 0.

    >>> levels_of(np.array([0, 1, 2, 3, 6, 7])).tolist()
    [0, 1, 1, 2, 2, 3]
    """
    return np.frexp(nodes + 1)[1] - 1


def _positions(nodes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each node's own tree has the nodes in its row of `wanted`; `len(nodes)` where it lacks one."""
    # Numbers that rise from tree to tree, with a gap after each for the children that it lacks.
    shift = np.cumsum(nodes == 0) * (2 * int(nodes.max()) + 3)
    numbers, wanted = nodes + shift, wanted + shift[:, None]
    found = np.searchsorted(numbers, wanted)
    return np.where(np.append(numbers, -1)[found] == wanted, found, len(nodes))


def children_of(nodes: np.ndarray) -> np.ndarray:
    """The positions in `nodes` of each node's left and right child; `len(nodes)` where there is none.

    >>> children_of(np.array([0, 2, 5, 6, 0, 1])).tolist()
    [[6, 1], [2, 3], [6, 6], [6, 6], [5, 6], [6, 6]]
    """
    return _positions(nodes, 2 * nodes[:, None] + [1, 2])


def parents_of(nodes: np.ndarray) -> np.ndarray:
    """The position in `nodes` of each node's parent; `len(nodes)` for a root.

    >>> parents_of(np.array([0, 2, 5, 0, 1])).tolist()
    [5, 0, 1, 5, 3]
    """
    return _positions(nodes, (nodes[:, None] - 1) // 2)[:, 0]


def routers_of(nodes: np.ndarray) -> np.ndarray:
    """True for the nodes that have a child."""
    return children_of(nodes).min(axis=1) < len(nodes)


@dataclass(frozen=True)
class Tree:
    """f(x) = sum of tanh(sigma v_k.x) (w_k.x) along x's path, which ends where a child is missing.

    With several roots, x takes one path from each, and the sum is over all of them.
    """

    #: Sorted indices in a balanced tree: the children of k are 2k + 1 and, where theta_k.x > 0, 2k + 2.
    #: They start again from 0 with each further tree.
    nodes: np.ndarray
    #: (nodes, 2 + outputs, features + 1): theta, v and each w, with the bias last.
    planes: np.ndarray
    sigma: float

    @classmethod
    def from_weights(cls, weights: dict[str, np.ndarray], sigma: float) -> Self:
        """The saved units are each router's theta, each node's v, then each node's w for every output."""
        nodes = weights["nodes"]
        routers = routers_of(nodes)
        units = np.vstack([weights["input.weight"], weights["input.bias"]]).T
        theta, v, w = np.split(units, [routers.sum(), routers.sum() + len(nodes)])
        planes = np.zeros((len(nodes), W + len(w) // len(nodes), units.shape[1]), np.float32)
        planes[routers, THETA], planes[:, V], planes[:, W:] = theta, v, w.reshape(planes[:, W:].shape)
        return cls(nodes, planes, sigma)

    @classmethod
    def summed(cls, trees: Sequence["Tree"]) -> Self:
        nodes, planes = zip(*((tree.nodes, tree.planes) for tree in trees), strict=True)
        return cls(np.concatenate(nodes), np.concatenate(planes), trees[0].sigma)

    def to_weights(self) -> dict[str, np.ndarray]:
        w = self.planes[:, W:].reshape(-1, self.n_features + 1)
        units = np.vstack([self.planes[routers_of(self.nodes), THETA], self.planes[:, V], w]).T
        return {"input.weight": units[:-1].copy(), "input.bias": units[-1].copy(), "nodes": self.nodes}

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def n_features(self) -> int:
        return int(self.planes.shape[2]) - 1

    @property
    def n_outputs(self) -> int:
        return int(self.planes.shape[1]) - W

    @property
    def depth(self) -> int:
        return int(levels_of(self.nodes.max()))

    @property
    def roots(self) -> np.ndarray:
        """The position in `nodes` at which each tree begins."""
        return np.flatnonzero(self.nodes == 0)

    @property
    def parts(self) -> list[Self]:
        """The single trees whose sum this is."""
        nodes, planes = (np.split(array, self.roots[1:]) for array in (self.nodes, self.planes))
        return [type(self)(*part, self.sigma) for part in zip(nodes, planes, strict=True)]

    @property
    def children(self) -> np.ndarray:
        return children_of(self.nodes)

    def keep(self, kept: np.ndarray) -> Self:
        """Return the tree of the nodes in this mask. The mask must include each kept node's parent."""
        return type(self)(self.nodes[kept], self.planes[kept], self.sigma)

    def values(self, X: Matrix, node: int) -> np.ndarray:
        """(rows, units): the dot products at one position in `nodes`."""
        return X @ self.planes[node, :, :-1].T + self.planes[node, :, -1]

    def rows_at_nodes(self, X: Matrix) -> Iterator[tuple[int, np.ndarray]]:
        """Each position in `nodes`, parents first, with the rows that reach it."""
        reaching = dict.fromkeys(self.roots, np.arange(X.shape[0]))
        for node, (left, right) in enumerate(self.children):
            rows = reaching.pop(node)
            yield node, rows
            goes_right = self.values(X[rows], node)[:, THETA] > 0
            reaching |= {left: rows[~goes_right], right: rows[goes_right]}

    def packed(self) -> np.ndarray:
        """The planes as the kernels read them: padded to threes and to whole vectors, then a node of zeros."""
        count, units, width = self.planes.shape
        planes = aligned_zeros(count + 1, padded(units, 3), padded(width))
        planes[:count, :units, :width] = self.planes
        return planes
