"""The dot products and updates of planes that are laid out as (features, units).

No dot product then ends in a sum across lanes, and a visit's outputs are added to its row's a vector at a time.
"""

from typing import Any

import numpy as np

from fsreg.inference.ldkl.simd import LANES, inlined, load, load_first, one_at, splat, store, total, transpose
from fsreg.inference.ldkl.tree import THETA, V, W
from fsreg.ldkl.training.passes import node_of, span
from fsreg.ldkl.training.state import Batch, Nodes, Rule, Visits
from fsreg.ldkl.training.updates import move

# A block is one vector of units by eight numbers, or two vectors by as many as there are registers for.
PAIRED = 8 if LANES == 16 else 4


@inlined
def _plus(sums: Any, vector: Any, x: Any) -> Any:
    return sums[0] + vector * x[0], sums[1] + vector * x[1], sums[2] + vector * x[2], sums[3] + vector * x[3]


@inlined
def _outer(sums: Any, array: Any, at: int, low: Any, high: Any, is_pair: bool) -> Any:
    """Add one vector of `array` or two, times eight numbers. `is_pair` is a constant, so its tests cost nothing."""
    a, b, c, d = sums
    first = load(array, at)
    if is_pair:
        second = load(array, at + LANES)
        c, d = _plus(c, second, low), _plus(d, second, high)
    return _plus(a, first, low), _plus(b, first, high), c, d


@inlined
def _put(array: Any, at: int, sums: Any, is_pair: bool) -> None:
    """The compiler leaves out the sums that are not stored."""
    (a, b, c, d), width = sums, array.shape[1]
    for k in range(4):
        store(array, at + k * width, a[k])
        if is_pair:
            store(array, at + k * width + LANES, c[k])
        if PAIRED == 8 or not is_pair:
            store(array, at + (k + 4) * width, b[k])
        if PAIRED == 8 and is_pair:
            store(array, at + (k + 4) * width + LANES, d[k])


@inlined
def _values(X: Any, places: Any, shift: int) -> Any:
    j = np.uint64(shift)
    return X[0, places[0] + j], X[0, places[1] + j], X[0, places[2] + j], X[0, places[3] + j]


@inlined
def _starts(rows: Any, i: int, width: int) -> Any:
    at, size = np.uint64(i), np.uint64(width)
    one, two, three = np.uint64(1), np.uint64(2), np.uint64(3)
    return rows[at] * size, rows[at + one] * size, rows[at + two] * size, rows[at + three] * size


@inlined
def _multiply_block(planes: Any, first: int, X: Any, visits: Visits, place: Any, is_pair: bool) -> None:
    (i, unit, n_features), width = place, planes.shape[2]
    low, high = _starts(visits.rows, i, X.shape[1]), _starts(visits.rows, i + 4, X.shape[1])
    bias = load(planes, first + n_features * width + unit)
    more = load(planes, first + n_features * width + unit + LANES) if is_pair else bias
    a, c = (bias, bias, bias, bias), (more, more, more, more)
    sums = a, a, c, c
    for j in range(n_features):
        sums = _outer(
            sums, planes, first + j * width + unit, _values(X, low, j), _values(X, high, j), is_pair
        )
    _put(visits.by_visit, i * width + unit, sums, is_pair)


@inlined
def multiply(planes: Any, batch: Batch, visits: Visits, runs: Any, n_features: int) -> None:
    """A block of visits at a time. What is written beyond a run, the next one overwrites."""
    _, height, width = planes.shape
    for run in runs:
        first, start, stop = node_of(visits, run) * height * width, visits.runs[run, 0], visits.runs[run, 1]
        for unit in range(0, width - LANES, 2 * LANES):
            for i in range(start, stop, PAIRED):
                _multiply_block(planes, first, batch.dense, visits, (i, unit, n_features), True)
        if width & LANES:
            for i in range(start, stop, 8):
                _multiply_block(planes, first, batch.dense, visits, (i, width - LANES, n_features), False)
        for visit in span(visits.runs, run):
            visits.units[THETA, visit] = visits.by_visit[visit, THETA]
            visits.units[V, visit] = visits.by_visit[visit, V]


@inlined
def _to_columns(by_row: Any, first_unit: int, target: Any, block: Any) -> None:
    (n_outputs, size), width = target.shape, by_row.shape[1]
    for row in range(0, size, LANES):
        for output in range(0, n_outputs, LANES):
            places = row * width + first_unit + output, width
            transpose(by_row, places, (LANES, n_outputs - output), block, (0, LANES))
            for k in range(min(n_outputs - output, LANES)):
                store(target, (output + k) * size + row, load(block, k * LANES))


@inlined
def copy_targets(targets: Any, rows: Any, batch: Batch, visits: Visits) -> None:
    n_outputs, width = targets.shape[1], batch.by_row.shape[1]
    for slot in range(len(rows)):
        for output in range(0, n_outputs, LANES):
            values = load_first(targets, rows[slot] * n_outputs + output, np.int32(n_outputs - output))
            store(batch.by_row, slot * width + output, values)
    _to_columns(batch.by_row, 0, batch.targets, visits.folds)


@inlined
def add_outputs(batch: Batch, visits: Visits, n_levels: int) -> None:
    by_row, width = batch.by_row, batch.by_row.shape[1]
    for i in range(0, by_row.size, LANES):
        store(by_row, i, splat(0))
    for level in range(n_levels):
        for visit in span(visits.levels, level):
            gated, at = visits.reach[visit] * visits.units[V, visit], visits.rows[visit] * width
            for unit in range(0, width, LANES):
                term = load(visits.by_visit, np.int64(visit) * width + unit) * gated
                store(by_row, at + unit, load(by_row, at + unit) + term)
    _to_columns(by_row, W, batch.outputs, visits.folds)


@inlined
def take_slopes(batch: Batch, visits: Visits, n_levels: int) -> None:
    """Set each visit's worth, and turn each w.x into the loss's derivative by it."""
    by_row, (n_outputs, size) = batch.by_row, batch.outputs.shape
    width = by_row.shape[1]
    for row in range(0, size, LANES):
        for unit in range(0, width, LANES):
            for k in range(LANES):
                output = unit + k - W
                slopes = load(batch.outputs, output * size + row) if 0 <= output < n_outputs else splat(0)
                store(visits.folds, k * LANES, slopes)
            transpose(visits.folds, (0, LANES), (LANES, LANES), by_row, (row * width + unit, width))
    for level in range(n_levels):
        for visit in span(visits.levels, level):
            gated, at, worth = visits.reach[visit] * visits.units[V, visit], np.int64(visit) * width, splat(0)
            for unit in range(0, width, LANES):
                slopes = load(by_row, visits.rows[visit] * width + unit)
                worth += slopes * load(visits.by_visit, at + unit)
                store(visits.by_visit, at + unit, slopes * gated)
            visits.worth[visit] = total(worth)


@inlined
def _sum_block(X: Any, visits: Visits, run: int, gradient: Any, j: int, unit: int, is_pair: bool) -> None:
    zeros, width = (splat(0), splat(0), splat(0), splat(0)), gradient.shape[1]
    sums, four = (zeros, zeros, zeros, zeros), (np.uint64(0), np.uint64(1), np.uint64(2), np.uint64(3))
    for i in span(visits.runs, run):
        at = visits.rows[i] * X.shape[1] + j
        low, high = _values(X, four, at), _values(X, four, at + 4)
        sums = _outer(sums, visits.by_visit, np.int64(i) * width + unit, low, high, is_pair)
    _put(gradient, j * width + unit, sums, is_pair)


@inlined
def sum_rows(batch: Batch, visits: Visits, run: int, gradient: Any, n_features: int) -> None:
    """A block of features at a time. The last unit is spare, and gets the rows weighted by their reach."""
    by_visit, width = visits.by_visit, gradient.shape[1]
    for i in span(visits.runs, run):
        by_visit[i, THETA], by_visit[i, V] = visits.units[THETA, i], visits.units[V, i]
        by_visit[i, np.uint64(width - 1)] = visits.reach[i]
    for j in range(0, n_features, PAIRED):
        for unit in range(0, width - LANES, 2 * LANES):
            _sum_block(batch.dense, visits, run, gradient, j, unit, True)
    if width & LANES:
        for j in range(0, n_features, 8):
            _sum_block(batch.dense, visits, run, gradient, j, width - LANES, False)
    for unit in range(0, width, LANES):
        bias = splat(0)
        for i in span(visits.runs, run):
            bias += load(by_visit, np.int64(i) * width + unit)
        store(gradient, n_features * width + unit, bias)


@inlined
def update(tree: Nodes, node: int, rule: Rule, gradient: Any, now: Any) -> None:
    rate, passed, router_moves, correction, share = now
    bias, (height, width) = rule.n_features, gradient.shape
    if rule.is_adam:
        for j in range(bias):
            tree.centre[node, j] += (gradient[j, -1] - tree.centre[node, j] * gradient[bias, -1]) * share
    for unit in range(0, width, LANES):
        moves = (
            1 - one_at(np.int32(width - 1 - unit)) - one_at(np.int32(-1 if router_moves else THETA - unit))
        )
        pace = moves * load(tree.paces, node * width + unit) * correction if rule.is_adam else moves
        its = pace, load(rule.lambdas, unit) * moves * passed, load(rule.decays, unit) * moves * rate
        start, shift, pushed = node * height * width + unit, splat(0), load(gradient, bias * width + unit)
        for j in range(bias + 1):
            centre, rates = tree.centre[node, j], rule.rates[j] * rate
            slope = load(gradient, j * width + unit) - pushed * centre
            shift += centre * move(
                tree, start + j * width, slope, rule.penalised[j], rates, its, rule.is_adam
            )
        store(tree.planes, start + bias * width, load(tree.planes, start + bias * width) + shift)
