"""The compiled walk down an LDKL tree.

A block of rows goes down together, a level at a time, each row on its own path. A visit is one row at one
node: `rows[i]` and `nodes[i]`. A vector of visits shares the additions that end their dot products, and one tanh.
Rows never mix, so a score does not depend on its batch.
"""

from typing import Any

import numpy as np

from fsreg.inference.ldkl.simd import (
    LANES,
    compiled,
    fma,
    fold,
    inlined,
    load,
    load_first,
    one_at,
    splat,
    store,
    tanh,
    total,
    totals,
)
from fsreg.inference.ldkl.tables import GROUP, LEVELS, to_columns, walk_tables
from fsreg.inference.ldkl.tree import THETA, V, W

BLOCK = 256
# From this many features on, it pays to sort the visits by node, so that four rows share each load of a plane.
SORT_FROM = 48
# The floats that hold one unit's folds for a vector of visits.
FOLDED = LANES * LANES // 4


@inlined
def _add_products(sums: Any, x: Any, planes: Any, start: int) -> Any:
    width = planes.shape[2]
    return (
        fma(x, load(planes, start), sums[0]),
        fma(x, load(planes, start + width), sums[1]),
        fma(x, load(planes, start + 2 * width), sums[2]),
    )


@inlined
def _multiply(X: Any, whole: int, rest: Any, x: Any, planes: Any, p: Any, folds: Any, target: int) -> None:
    """The four rows that start at `x` times the three planes from each of `p` on, in twelve registers."""
    one, zeros = one_at(rest), (splat(0), splat(0), splat(0))
    a = _add_products(zeros, load_first(X, x[0] + whole, rest) + one, planes, p[0] + whole)
    b = _add_products(zeros, load_first(X, x[1] + whole, rest) + one, planes, p[1] + whole)
    c = _add_products(zeros, load_first(X, x[2] + whole, rest) + one, planes, p[2] + whole)
    d = _add_products(zeros, load_first(X, x[3] + whole, rest) + one, planes, p[3] + whole)
    j = 0
    while j < whole:
        a = _add_products(a, load(X, x[0] + j), planes, p[0] + j)
        b = _add_products(b, load(X, x[1] + j), planes, p[1] + j)
        c = _add_products(c, load(X, x[2] + j), planes, p[2] + j)
        d = _add_products(d, load(X, x[3] + j), planes, p[3] + j)
        j += LANES
    store(folds, target, fold(a[0], b[0], c[0], d[0]))
    store(folds, target + FOLDED, fold(a[1], b[1], c[1], d[1]))
    store(folds, target + 2 * FOLDED, fold(a[2], b[2], c[2], d[2]))


@inlined
def _four(indices: Any, i: Any, stride: int, shift: int) -> Any:
    return (
        indices[np.uint64(i)] * stride + shift,
        indices[np.uint64(i + 1)] * stride + shift,
        indices[np.uint64(i + 2)] * stride + shift,
        indices[np.uint64(i + 3)] * stride + shift,
    )


@inlined
def project(
    X: Any, n_features: int, planes: Any, visits: Any, start: int, stop: int, is_sorted: bool
) -> None:
    """Set `units[u, i]` to plane u of `nodes[i]` times row `rows[i]`, for i from `start` to `stop`.

    Up to three visits after `stop` are read, and must be in range; up to a vector are written.
    """
    rows, nodes, units, folds = visits
    _, n_units, width = planes.shape
    whole, rest = n_features & -LANES, np.int32(n_features & (LANES - 1))
    unit = 0
    while unit < n_units:
        i = start
        while i < stop:
            first = i
            while i < min(first + LANES, stop):
                x, p = _four(rows, i, X.shape[1], 0), _four(nodes, i, n_units * width, unit * width)
                target = LANES // 4 * (i - first)
                # As constants, since setting up a loop costs more than so few iterations.
                if whole == LANES:
                    _multiply(X, LANES, rest, x, planes, p, folds, target)
                elif whole == 2 * LANES:
                    _multiply(X, 2 * LANES, rest, x, planes, p, folds, target)
                elif is_sorted and p[0] == p[3] and i + 3 < stop:
                    _multiply(X, whole, rest, x, planes, (p[0], p[0], p[0], p[0]), folds, target)
                else:
                    _multiply(X, whole, rest, x, planes, p, folds, target)
                i += 4
            for k in range(3):
                store(units, (unit + k) * units.shape[1] + first, totals(folds, k * FOLDED))
        unit += 3


@inlined
def _add_in_place(units: Any, count: int, sums: Any) -> None:
    for i in range(0, count, LANES):
        gate = load(units, V * BLOCK + i)
        for output in range(len(sums)):
            at = output * BLOCK + i
            store(sums, at, fma(gate, load(units, W * BLOCK + at), load(sums, at)))


@inlined
def _add_sorted(rows: Any, units: Any, count: int, sums: Any) -> None:
    for output in range(len(sums)):
        for i in range(count):
            sums[output, rows[i]] += units[V, i] * units[W + output, i]


@inlined
def _step_in_place(visits: Any, count: int, children: Any) -> int:
    """Move each visit to a child, or to the node of zeros. Returns the number of visits still to make."""
    _, nodes, units, _ = visits
    end = first = np.uint32(len(children) - 1)
    for i in range(count):
        nodes[i] = children[nodes[i], np.uint64(units[THETA, i] > 0)]
        first = min(first, nodes[i])
    return count if first < end else 0


@inlined
def _step_sorted(visits: Any, count: int, children: Any, spare: Any) -> int:
    """As `_step_in_place`, but ended paths drop out. Left turns go first, which keeps a node's visits together."""
    rows, nodes, units, _ = visits
    end, left, right = len(children) - 1, np.uint64(0), np.uint64(0)
    for i in range(count):
        side = np.uint64(units[THETA, i] > 0)
        row, child = rows[i], children[nodes[i], side]
        rows[left], nodes[left], spare[0, right], spare[1, right] = row, child, row, child
        goes_on = np.uint64(child < end)
        left += goes_on & ~side
        right += goes_on & side
    for i in range(np.int64(right)):
        rows[left + np.uint64(i)], nodes[left + np.uint64(i)] = spare[0, i], spare[1, i]
    return int(np.int64(left + right))


@inlined
def _walk_block(X: Any, planes: Any, children: Any, depth: int, visits: Any, sums: Any, spare: Any) -> bool:
    """Add to `sums` the outputs of `depth` + 1 levels, from the nodes that the visits are at."""
    rows, _, units, _ = visits
    count, is_sorted, zero = len(X), X.shape[1] >= SORT_FROM, splat(0)
    rows[:] = 0
    for i in range(count):
        rows[i] = i
    for level in range(depth + 1):
        project(X, X.shape[1], planes, visits, 0, count, is_sorted)
        for i in range(V * BLOCK, V * BLOCK + count, LANES):
            # A value that is not finite makes every dot product NaN or infinite, so the rows need no check.
            zero += load(units, i) * 0
            store(units, i, tanh(load(units, i)))
        if is_sorted:
            _add_sorted(rows, units, count, sums)
        else:
            _add_in_place(units, count, sums)
        if level < depth:
            count = (
                _step_sorted(visits, count, children, spare)
                if is_sorted
                else _step_in_place(visits, count, children)
            )
    return bool(total(zero) == 0)


@compiled()
def walk_dense(X: Any, planes: Any, children: Any, trees: Any, tables: Any, affine: Any, scores: Any) -> bool:
    """Fill `scores` with f(X) * affine[0] + affine[1]. False if X holds a value that is not finite.

    A row of `trees` has a root, its depth and any ways out of the `tables`, below which visits cannot be sorted.
    """
    n_units, n_outputs = planes.shape[1], scores.shape[1]
    groups, height = (
        0 if tables is None else min(len(X) // GROUP + 1, BLOCK // GROUP),
        X.shape[1] + LANES - 1 & -LANES,
    )
    size = (n_units + n_outputs + 1) * BLOCK
    memory = np.empty(size + groups * height * GROUP + 13 * LANES, np.float32)
    memory = memory[-np.int64(memory.ctypes.data // 4) % LANES :]
    folds, table = memory[: 12 * LANES], memory[12 * LANES :][:size].reshape(-1, BLOCK)
    columns = memory[12 * LANES + size :][: groups * height * GROUP].reshape(groups, height, GROUP)
    indices = np.empty((4, BLOCK), np.uint32)
    memory[: 12 * LANES + size] = 0
    visits, sums, ways = (indices[0], indices[1], table[:n_units], folds), table[n_units:-1], table[-1]
    for first in range(0, len(X), BLOCK):
        block, out = X[first : first + BLOCK], scores[first : first + BLOCK]
        sums[:] = 0
        if tables is not None:
            to_columns(block, columns)
        for k in range(len(trees)):
            depth = trees[k, 1]
            if tables is not None:
                if not walk_tables(tables[k, : depth + 1], columns, len(block), sums, ways, depth < LEVELS):
                    return False
                depth -= LEVELS
            if depth < 0:
                continue
            indices[1, :] = trees[k, 0]
            if tables is not None:
                for i in range(len(block)):
                    indices[1, i] = trees[k, 2 + np.uint32(ways[i])]
            if not _walk_block(block, planes, children, depth, visits, sums, indices[2:]):
                return False
        for output in range(n_outputs):
            for i in range(len(block)):
                out[i, output] = sums[output, i] * affine[0, output] + affine[1, output]
    return True


@compiled()
def walk_sparse(X: Any, planes: Any, children: Any, trees: Any, affine: Any, scores: Any) -> bool:
    """As `walk_dense`, for CSR rows `(offsets, columns, values)` and planes of shape (nodes, features + 1, units)."""
    offsets, columns, values = X
    (_, width, n_units), n_outputs = planes.shape, scores.shape[1]
    units, sums = np.zeros(n_units + LANES, np.float32), np.empty(n_outputs + LANES, np.float32)
    for row in range(len(scores)):
        sums[:], node, tree = 0, np.int64(0), 0
        start, stop = np.uint64(offsets[row]), np.uint64(offsets[row + 1])
        while node < len(children) - 1:
            for unit in range(0, n_units, LANES):
                first, wanted = node * width * n_units + unit, np.int32(n_units - unit)
                # Two sums in turn, so that one addition need not wait for the last.
                a, b = load_first(planes, first + (width - 1) * n_units, wanted), splat(0)
                for i in range(start, stop):
                    a, b = (
                        b,
                        fma(splat(values[i]), load_first(planes, first + columns[i] * n_units, wanted), a),
                    )
                store(units, unit, a + b)
            if not np.isfinite(units[V]):
                return False
            gate = tanh(splat(units[V]))
            for output in range(0, n_outputs, LANES):
                store(sums, output, fma(gate, load(units, W + output), load(sums, output)))
            node = np.int64(children[node, np.uint64(units[THETA] > 0)])
            if node == len(children) - 1 and tree + 1 < len(trees):
                tree += 1
                node = trees[tree, 0]
        for output in range(n_outputs):
            scores[row, output] = sums[output] * affine[0, output] + affine[1, output]
    return True
