"""The top levels of a tree, for rows of few features, with one row in each lane.

A level of up to 16 nodes keeps each weight of all its nodes in one vector, from which each row picks its own node's.
No sum across lanes is needed, and no row is handled alone.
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
    splat,
    store,
    tanh,
    transpose,
)
from fsreg.inference.ldkl.tree import Tree, V, W, levels_of

LEVELS, WIDEST_IN_TABLES = 5, 64
# The rows that share each load of a weight.
GROUP = 4 * LANES


def tables_of(tree: Tree) -> tuple[np.ndarray, np.ndarray]:
    """The weights as (trees, levels, features + 1, units, 16), with v times sigma, and the nodes below them.

    The second array has, for each tree and each way out of its tables, a position in `tree.nodes`.
    """
    owners, levels = np.cumsum(tree.nodes == 0) - 1, levels_of(tree.nodes)
    lanes, (_, n_units, width) = tree.nodes + 1 - 2**levels, tree.planes.shape
    tables = aligned_zeros(len(tree.roots), min(tree.depth + 1, LEVELS), width, padded(n_units, 3), LANES)
    top, below = levels < LEVELS, levels == LEVELS
    tables[owners[top], levels[top], :, :n_units, lanes[top]] = tree.planes[top].transpose(0, 2, 1)
    tables[:, :, :, V] *= tree.sigma
    exits = np.full((len(tree.roots), 2 * LANES), len(tree))
    exits[owners[below], lanes[below]] = np.flatnonzero(below)
    return tables, exits


@inlined
def to_columns(X: Any, columns: Any) -> None:
    """Copy the rows into `columns`, as (groups, features in whole vectors, GROUP). The last row fills its group."""
    n_rows, d = X.shape
    for row in range(0, LANES if n_rows <= LANES else n_rows + GROUP - 1 & -GROUP, LANES):
        first = min(row, n_rows - 1)
        for j in range(0, d, LANES):
            target = (row // GROUP * columns.shape[1] + j) * GROUP + row % GROUP
            transpose(X, (first * d + j, d), (n_rows - first, d - j), columns, (target, GROUP))


@inlined
def _picked(weights: Any, places: Any) -> Any:
    return pick(weights[0], places), pick(weights[1], places), pick(weights[2], places)


@inlined
def _plus(sums: Any, weights: Any, places: Any, x: Any) -> Any:
    theirs = _picked(weights, places)
    return fma(x, theirs[0], sums[0]), fma(x, theirs[1], sums[1]), fma(x, theirs[2], sums[2])


@inlined
def _three(table: Any, j: int, unit: int) -> Any:
    at = (j * table.shape[1] + unit) * LANES
    return load(table, at), load(table, at + LANES), load(table, at + 2 * LANES)


@inlined
def _multiply(table: Any, unit: int, x: Any, places: Any, is_group: bool) -> Any:
    """Three units for each of a group's four vectors of rows, or only for the first."""
    biases = _three(table, len(table) - 1, unit)
    a = b = c = d = _picked(biases, places[0])
    if is_group:
        b, c, d = _picked(biases, places[1]), _picked(biases, places[2]), _picked(biases, places[3])
    for j in range(len(table) - 1):
        weights = _three(table, j, unit)
        a = _plus(a, weights, places[0], load(x, j * GROUP))
        if is_group:
            b = _plus(b, weights, places[1], load(x, j * GROUP + LANES))
            c = _plus(c, weights, places[2], load(x, j * GROUP + 2 * LANES))
            d = _plus(d, weights, places[3], load(x, j * GROUP + 3 * LANES))
    return a, b, c, d


@inlined
def _add(sums: Any, output: int, first: int, gates: Any, units: Any, k: int) -> None:
    at = output * sums.shape[1] + first
    store(sums, at, fma(gates[0], units[0][k], load(sums, at)))
    store(sums, at + LANES, fma(gates[1], units[1][k], load(sums, at + LANES)))
    store(sums, at + 2 * LANES, fma(gates[2], units[2][k], load(sums, at + 2 * LANES)))
    store(sums, at + 3 * LANES, fma(gates[3], units[3][k], load(sums, at + 3 * LANES)))


@inlined
def walk_group(tables: Any, x: Any, sums: Any, first: int, ways: Any, is_group: bool) -> Any:
    """Add the outputs of one tree's top levels to `sums` from `first` on, and set each row's way out.

    Returns zeros, or NaN where a value is not finite. `is_group` is a constant, so its tests cost nothing.
    """
    zero = splat(0)
    places = zero, zero, zero, zero
    for level in range(len(tables)):
        a, b, c, d = units = _multiply(tables[level], 0, x, places, is_group)
        zero += (a[1] * 0 + b[1] * 0) + (c[1] * 0 + d[1] * 0)
        gates = tanh(a[1]), tanh(b[1]), tanh(c[1]), tanh(d[1])
        _add(sums, 0, first, gates, units, 2)
        for unit in range(3, tables.shape[2], 3):
            units = _multiply(tables[level], unit, x, places, is_group)
            _add(sums, unit - W, first, gates, units, 0)
            if unit + 1 - W < len(sums):
                _add(sums, unit + 1 - W, first, gates, units, 1)
            if unit + 2 - W < len(sums):
                _add(sums, unit + 2 - W, first, gates, units, 2)
        places = (
            places[0] * 2 + above(a[0], 0),
            places[1] * 2 + above(b[0], 0),
            places[2] * 2 + above(c[0], 0),
            places[3] * 2 + above(d[0], 0),
        )
    for k in range(4):
        store(ways, first + k * LANES, places[k])
    return zero
