"""The top levels of a tree, for rows of few features, with one row in each lane.

A level with no more nodes than lanes keeps each weight of all its nodes in one vector, from which each row picks its
own node's. No sum across lanes is needed, and no row is handled alone.
"""

from typing import Any

import numpy as np

from fsreg.inference.ldkl.simd import (
    LANES,
    above,
    aligned_zeros,
    fma,
    inlined,
    load,
    padded,
    pick,
    pick_of_four,
    splat,
    store,
    tanh,
    total,
    transpose,
)
from fsreg.inference.ldkl.tree import THETA, Tree, V, W, levels_of

LEVELS, WIDEST_IN_TABLES = LANES.bit_length(), 64
# The rows that share each load of a weight.
GROUP = 2 * LANES


def tables_of(tree: Tree) -> tuple[np.ndarray, np.ndarray]:
    """The weights as (trees, levels, features + 1, units, LANES), with v times sigma, and the nodes below them.

    A level's nodes are repeated to fill the lanes. The second array has, for each tree and each way out of its
    tables, a position in `tree.nodes`.
    """
    owners, levels = np.cumsum(tree.nodes == 0) - 1, levels_of(tree.nodes)
    lanes, (_, n_units, width) = tree.nodes + 1 - 2**levels, tree.planes.shape
    tables = aligned_zeros(len(tree.roots), min(tree.depth + 1, LEVELS), width, padded(n_units, 3), LANES)
    top, below = levels < LEVELS, levels == LEVELS
    tables[owners[top], levels[top], :, :n_units, lanes[top]] = tree.planes[top].transpose(0, 2, 1)
    for level in range(tables.shape[1]):
        tables[:, level] = np.tile(tables[:, level, :, :, : 2**level], LANES >> level)
    tables[:, :, :, V] *= tree.sigma
    exits = np.full((len(tree.roots), 2 * LANES), len(tree))
    exits[owners[below], lanes[below]] = np.flatnonzero(below)
    return tables, exits


@inlined
def to_columns(X: Any, columns: Any) -> None:
    """Copy the rows into `columns`, as (groups, features in whole vectors, GROUP). The last row fills its group."""
    n_rows, d = X.shape
    for row in range(0, n_rows + GROUP - 1 & -GROUP, LANES):
        first = min(row, n_rows - 1)
        for j in range(0, d, LANES):
            target = (row // GROUP * columns.shape[1] + j) * GROUP + row % GROUP
            transpose(X, (first * d + j, d), (n_rows - first, d - j), columns, (target, GROUP))


@inlined
def _picked(table: Any, j: int, unit: int, places: Any, nodes: int) -> Any:
    """Each row's weights of three units for feature j. `nodes` is a constant, so its tests cost nothing."""
    at = (j * table.shape[1] + unit) * LANES
    a, b, c = load(table, at), load(table, at + LANES), load(table, at + 2 * LANES)
    if nodes == 1:
        return a, b, c
    if nodes == 4:
        return pick_of_four(a, places), pick_of_four(b, places), pick_of_four(c, places)
    return pick(a, places), pick(b, places), pick(c, places)


@inlined
def _plus(sums: Any, weights: Any, x: Any) -> Any:
    return fma(x, weights[0], sums[0]), fma(x, weights[1], sums[1]), fma(x, weights[2], sums[2])


@inlined
def _multiply(table: Any, unit: int, x: Any, places: Any, nodes: int) -> Any:
    """Three units for each of a group's two vectors of rows, on a level of at most so many nodes."""
    d = len(table) - 1
    a, b = _picked(table, d, unit, places[0], nodes), _picked(table, d, unit, places[1], nodes)
    for j in range(d):
        a = _plus(a, _picked(table, j, unit, places[0], nodes), load(x, j * GROUP))
        b = _plus(b, _picked(table, j, unit, places[1], nodes), load(x, j * GROUP + LANES))
    return a, b


@inlined
def _add(sums: Any, output: int, first: int, gates: Any, units: Any, k: int) -> None:
    at = output * sums.shape[1] + first
    store(sums, at, fma(gates[0], units[0][k], load(sums, at)))
    store(sums, at + LANES, fma(gates[1], units[1][k], load(sums, at + LANES)))


@inlined
def _walk_level(table: Any, columns: Any, count: int, sums: Any, ways: Any, nodes: int, routes: bool) -> Any:
    """Add a level's outputs, and move the rows on. Returns zeros, or NaN where a value is not finite.

    Unless the constant `routes` is set, the compiler leaves out the routers' dot products.
    """
    zero = splat(0)
    for first in range(0, count, GROUP):
        x = columns[first // GROUP]
        places = (load(ways, first), load(ways, first + LANES)) if nodes > 1 else (splat(0), splat(0))
        a, b = units = _multiply(table, 0, x, places, nodes)
        zero += a[V] * 0 + b[V] * 0
        gates = tanh(a[V]), tanh(b[V])
        _add(sums, 0, first, gates, units, W)
        if routes:
            store(ways, first, places[0] * 2 + above(a[THETA], 0))
            store(ways, first + LANES, places[1] * 2 + above(b[THETA], 0))
        for unit in range(3, table.shape[1], 3):
            units = _multiply(table, unit, x, places, nodes)
            _add(sums, unit - W, first, gates, units, 0)
            if unit + 1 - W < len(sums):
                _add(sums, unit + 1 - W, first, gates, units, 1)
            if unit + 2 - W < len(sums):
                _add(sums, unit + 2 - W, first, gates, units, 2)
    return zero


@inlined
def walk_tables(tables: Any, columns: Any, count: int, sums: Any, ways: Any, is_whole: bool) -> bool:
    """Add the outputs of one tree's top levels to `sums`, and set each row's way out.

    `is_whole` says that the tree has no other levels. Returns False where a value is not finite.
    """
    zero = _walk_level(tables[0], columns, count, sums, ways, 1, True)
    for level in range(1, len(tables)):
        if level <= 2:
            zero += _walk_level(tables[level], columns, count, sums, ways, 4, True)
        elif is_whole and level == len(tables) - 1:
            zero += _walk_level(tables[level], columns, count, sums, ways, LANES, False)
        else:
            zero += _walk_level(tables[level], columns, count, sums, ways, LANES, True)
    return bool(total(zero) == 0)
