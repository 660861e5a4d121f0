"""The sizes and costs of balanced trees, and the shapes that are worth trying within a budget."""

import math
from collections.abc import Callable
from typing import NamedTuple

MOST_TREES = 16
# Without a budget: shallow trees of so few multiplications are cheap, and the sum has more of them.
CHEAP_MULTIPLICATIONS, CHEAP_DEPTH = 1000, 4
FEW_TREES, MANY_TREES = 4, 8
# `auto` adds trees only while the sum has no more weights than this.
MOST_WEIGHTS = 5_000_000
DEPTHS_TRIED, SMALLER_TRIED = 5, 3


class Shape(NamedTuple):
    depth: int
    trees: int


def balanced_bytes(depth: int, n_features: int, n_outputs: int) -> int:
    """The size of a balanced tree's float32 weights.

    >>> balanced_bytes(depth=3, n_features=10, n_outputs=1)
    1628
    """
    return 4 * (n_features + 1) * (2**depth - 1 + (2 ** (depth + 1) - 1) * (1 + n_outputs))


def multiplications(depth: int, n_features: int, n_outputs: int) -> int:
    """On a tree's longest path. A dot product counts as one more than the features, which covers the gates.

    >>> multiplications(depth=3, n_features=10, n_outputs=1)
    121
    """
    return (n_features + 1) * (depth + (depth + 1) * (1 + n_outputs))


def most_trees(depth: int, n_features: int, n_outputs: int) -> int:
    """The most that `auto` sums, whatever the budget."""
    return max(min(4 * MOST_WEIGHTS // balanced_bytes(depth, n_features, n_outputs), MOST_TREES), 1)


def usual_trees(depth: int, n_features: int, n_outputs: int) -> int:
    """How many trees are summed where there is no budget.

    >>> usual_trees(3, 10, 1), usual_trees(3, 784, 1), usual_trees(9, 10, 1), usual_trees(9, 5000, 1)
    (8, 4, 4, 1)
    """
    is_cheap = depth <= CHEAP_DEPTH and multiplications(depth, n_features, n_outputs) <= CHEAP_MULTIPLICATIONS
    return min(MANY_TREES if is_cheap else FEW_TREES, most_trees(depth, n_features, n_outputs))


def within_budget(room: dict[int, int], cost: Callable[[Shape], float]) -> list[Shape]:
    """Shapes to try, cheapest first, given the most trees that fit at each depth.

    Some spend the budget on depth and some on trees. A few cost far less, since those may do as well.
    """
    largest = [Shape(depth, trees) for depth, trees in room.items()]
    # A shape is left out where deeper trees are as many.
    front = [a for a in largest if not any(b.depth > a.depth and b.trees >= a.trees for b in largest)]
    count = min(len(front), DEPTHS_TRIED)
    shapes = {front[round(k * (len(front) - 1) / max(count - 1, 1))] for k in range(count)}
    depth, trees = sorted(shapes)[(count - 1) // 2]
    for _ in range(SMALLER_TRIED):
        depth = max(depth - 1 - (depth > CHEAP_DEPTH), min(room))
        trees = min(math.ceil(trees / 2), room[depth])
        shapes.add(Shape(depth, trees))
    return sorted(shapes, key=lambda shape: (cost(shape), shape))
