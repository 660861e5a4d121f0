"""The dot products and updates of planes that are laid out as (units, features)."""

from typing import Any

import numpy as np

from fsreg.inference.ldkl.kernels import project
from fsreg.inference.ldkl.simd import LANES, inlined, load, one_at, splat, store, total
from fsreg.inference.ldkl.tree import THETA, V, W
from fsreg.ldkl.training.passes import span
from fsreg.ldkl.training.state import Batch, Nodes, Rule, Visits
from fsreg.ldkl.training.updates import move


@inlined
def multiply(planes: Any, batch: Batch, visits: Visits, level: int, n_features: int) -> None:
    parts = visits.rows, visits.nodes, visits.units, visits.folds
    project(batch.dense, n_features, planes, parts, visits.levels[level, 0], visits.levels[level, 1], True)


@inlined
def add_outputs(batch: Batch, visits: Visits, n_levels: int) -> None:
    units, room = visits.units, len(visits.reach)
    for i in range(0, batch.outputs.size, LANES):
        store(batch.outputs, i, splat(0))
    for output in range(len(batch.outputs)):
        for i in range(0, visits.levels[n_levels - 1, 1], LANES):
            gated = load(visits.reach, i) * load(units, V * room + i)
            store(visits.spare, i, gated * load(units, (W + output) * room + i))
        for level in range(n_levels):
            for visit in span(visits.levels, level):
                batch.outputs[output, visits.rows[visit]] += visits.spare[visit]


@inlined
def take_slopes(batch: Batch, visits: Visits, n_levels: int) -> None:
    """Set each visit's worth, and turn each w.x into the loss's derivative by it."""
    units, room, count = visits.units, len(visits.reach), visits.levels[n_levels - 1, 1]
    for output in range(len(batch.outputs)):
        for visit in range(count):
            visits.spare[visit] = batch.outputs[output, visits.rows[visit]]
        for i in range(0, count, LANES):
            slope, at = load(visits.spare, i), (W + output) * room + i
            store(visits.worth, i, slope * load(units, at) + (load(visits.worth, i) if output else splat(0)))
            store(units, at, slope * load(visits.reach, i) * load(units, V * room + i))


@inlined
def _plus(sums: Any, x: Any, factors: Any) -> Any:
    return (
        sums[0] + x * factors[0],
        sums[1] + x * factors[1],
        sums[2] + x * factors[2],
        sums[3] + x * factors[3],
    )


@inlined
def _put(gradient: Any, unit: int, j: int, sums: Any) -> None:
    for k in range(3):
        store(gradient, (unit + k) * gradient.shape[1] + j, sums[k])
    store(gradient, (len(gradient) - 1) * gradient.shape[1] + j, sums[3])


@inlined
def _sum_columns(
    batch: Batch, visits: Visits, run: int, gradient: Any, unit: int, j: int, vectors: int
) -> None:
    """Three units, and up to four vectors of columns. `vectors` is a constant, so the tests on it cost nothing."""
    units, X = visits.units, batch.dense
    a = b = c = d = splat(0), splat(0), splat(0), splat(0)
    for i in span(visits.runs, run):
        at = visits.rows[i] * X.shape[1] + j
        factors = units[unit, i], units[unit + 1, i], units[unit + 2, i], visits.reach[i]
        a = _plus(a, load(X, at), factors)
        if vectors > 1:
            b = _plus(b, load(X, at + LANES), factors)
        if vectors > 2:
            c, d = _plus(c, load(X, at + 2 * LANES), factors), _plus(d, load(X, at + 3 * LANES), factors)
    _put(gradient, unit, j, a)
    if vectors > 1:
        _put(gradient, unit, j + LANES, b)
    if vectors > 2:
        _put(gradient, unit, j + 2 * LANES, c)
        _put(gradient, unit, j + 3 * LANES, d)


@inlined
def sum_rows(batch: Batch, visits: Visits, run: int, gradient: Any) -> None:
    width, unit = gradient.shape[1], 0
    while unit < len(visits.units):
        j = 0
        # Four vectors need 16 sums, which only AVX-512 has the registers for.
        while LANES == 16 and j + 4 * LANES <= width:
            _sum_columns(batch, visits, run, gradient, unit, j, 4)
            j += 4 * LANES
        while j + 2 * LANES <= width:
            _sum_columns(batch, visits, run, gradient, unit, j, 2)
            j += 2 * LANES
        if j < width:
            _sum_columns(batch, visits, run, gradient, unit, j, 1)
        unit += 3


@inlined
def update(tree: Nodes, node: int, rule: Rule, gradient: Any, now: Any) -> None:
    rate, passed, router_moves, correction, share = now
    bias, width = rule.n_features, gradient.shape[1]
    if rule.is_adam:
        for j in range(0, width, LANES):
            centre = load(tree.centre, node * width + j)
            change = load(gradient, (len(gradient) - 1) * width + j) - centre * gradient[-1, bias]
            store(tree.centre, node * width + j, centre + change * (1 - one_at(np.int32(bias - j))) * share)
    for unit in range(THETA if router_moves else V, W + rule.n_outputs):
        start, shift = (node * tree.planes.shape[1] + unit) * width, splat(0)
        pace = correction * tree.paces[node, unit] if rule.is_adam else np.float32(1)
        its, pushed = (pace, rule.lambdas[unit] * passed, rate * rule.decays[unit]), gradient[unit, bias]
        for j in range(0, width, LANES):
            centre = load(tree.centre, node * width + j)
            slope, rates = load(gradient, unit * width + j) - centre * pushed, load(rule.rates, j) * rate
            shift += centre * move(tree, start + j, slope, load(rule.penalised, j), rates, its, rule.is_adam)
        tree.planes[node, unit, bias] += total(shift)
