"""One step of Adam or of plain descent, on the nodes and features that a batch reached.

A weight that steps have passed over makes up for their l2 penalty when its turn comes.
"""

from typing import Any

import numpy as np

from fsreg.inference.ldkl.simd import (
    LANES,
    inlined,
    load,
    minimum,
    one_at,
    splat,
    sqrt,
    store,
    total,
)
from fsreg.inference.ldkl.tree import THETA, W
from fsreg.ldkl.training.passes import MEMORY, is_router, run_of
from fsreg.ldkl.training.state import Batch, Nodes, Rule, Visits

BETA_1, BETA_2, EPSILON = 0.9, 0.99, 1e-8
# Keeps a running mean of zeros from sinking among the subnormal numbers, which are slow.
FLOOR = 1e-25


@inlined
def _adam(gradient: Any, first: Any, second: Any) -> Any:
    first = first * BETA_1 + gradient * (1 - BETA_1) + FLOOR
    second = second * BETA_2 + gradient * gradient * (1 - BETA_2) + FLOOR
    return first / (sqrt(second) + EPSILON), first, second


@inlined
def _begin(tree: Nodes, node: int, routers_move: bool) -> Any:
    """Count a node's update. Returns the first unit to change, and Adam's correction for its young means."""
    tree.updates[node] += 1
    correction = np.sqrt(1 - BETA_2 ** tree.updates[node]) / (1 - BETA_1 ** tree.updates[node])
    return THETA if routers_move and is_router(tree, node) else THETA + 1, correction


@inlined
def _sum_rows(batch: Batch, visits: Visits, run: int, gradient: Any) -> None:
    """Each unit's gradient and, in the last row, the sum of the rows weighted by their reach."""
    units, width = visits.units, gradient.shape[1]
    for unit in range(0, len(units), 3):
        for j in range(0, width, LANES):
            a = b = c = reached = splat(0)
            for i in run_of(visits, run):
                x = load(batch.dense, visits.rows[i] * width + j)
                a, b, c = a + x * units[unit, i], b + x * units[unit + 1, i], c + x * units[unit + 2, i]
                reached += x * visits.reach[i]
            store(gradient, unit * width + j, a)
            store(gradient, (unit + 1) * width + j, b)
            store(gradient, (unit + 2) * width + j, c)
            store(gradient, len(units) * width + j, reached)


@inlined
def update_dense(
    tree: Nodes, batch: Batch, visits: Visits, run: int, rule: Rule, gradient: Any, now: Any
) -> None:
    """Adam works about the centre of a node's rows, or deep nodes could tilt a plane only by shifting it."""
    step, rate, routers_move = now
    node, bias, width = np.int64(visits.nodes[visits.runs[run]]), rule.n_features, gradient.shape[1]
    _sum_rows(batch, visits, run, gradient)
    first_unit, correction = _begin(tree, node, routers_move)
    passed, tree.updated_at[node, 0] = step - tree.updated_at[node, 0], step
    if rule.is_adam:
        mass = gradient[-1, bias]
        for j in range(0, width, LANES):
            centre = load(tree.centre, node * width + j)
            change = (load(gradient, len(visits.units) * width + j) - centre * mass) * (
                1 - one_at(np.int32(bias - j))
            )
            store(
                tree.centre,
                node * width + j,
                centre + change * (1 / (mass + min(MEMORY, tree.updates[node]))),
            )
    for unit in range(first_unit, W + len(batch.outputs)):
        start, shift, pull = (
            (node * tree.planes.shape[1] + unit) * width,
            splat(0),
            rule.lambdas[unit] * passed,
        )
        for j in range(0, width, LANES):
            weight, centre = load(tree.planes, start + j), load(tree.centre, node * width + j)
            slope = load(gradient, unit * width + j) - centre * gradient[unit, bias]
            rates, penalised = load(rule.rates, j) * rate, weight * load(rule.penalised, j)
            if rule.is_adam:
                first, second = load(tree.first, start + j), load(tree.second, start + j)
                slope, first, second = _adam(slope + penalised * pull, first, second)
                store(tree.first, start + j, first)
                store(tree.second, start + j, second)
                change = slope * rates * (correction * tree.paces[node, min(unit, W)]) + penalised * min(
                    rate * rule.decays[unit], 1
                )
            else:
                change = slope * rates + penalised * minimum(rates * pull + rate * rule.decays[unit], 1)
            store(tree.planes, start + j, weight - change)
            shift += change * centre
        tree.planes[node, unit, bias] += total(shift)


@inlined
def update_sparse(
    tree: Nodes, batch: Batch, visits: Visits, run: int, rule: Rule, gradient: Any, now: Any
) -> None:
    """`gradient` is all zeros before and after."""
    step, rate, routers_move = now
    node, n_units = np.int64(visits.nodes[visits.runs[run]]), W + len(batch.outputs)
    first_unit, correction = _begin(tree, node, routers_move)
    for i in run_of(visits, run):
        row = np.int64(visits.rows[i])
        for unit in range(first_unit, n_units):
            for at in range(np.uint64(batch.offsets[row]), np.uint64(batch.offsets[row + 1])):
                gradient[unit, batch.columns[at]] += visits.units[unit, i] * batch.values[at]
    for i in run_of(visits, run):
        row = np.int64(visits.rows[i])
        for j in batch.columns[batch.offsets[row] : batch.offsets[row + 1]]:
            passed, tree.updated_at[node, j] = step - tree.updated_at[node, j], step
            for unit in range(first_unit, n_units if passed else 0):
                place, slope, gradient[unit, j] = (node, unit, j), gradient[unit, j], 0
                its_rate, penalised = rule.rates[j] * rate, tree.planes[place] * rule.penalised[j]
                pull, decay = rule.lambdas[unit] * passed, rate * rule.decays[unit]
                if rule.is_adam:
                    slope, tree.first[place], tree.second[place] = _adam(
                        slope + penalised * pull, tree.first[place], tree.second[place]
                    )
                    tree.planes[place] -= slope * its_rate * correction * tree.paces[
                        node, min(unit, W)
                    ] + penalised * min(decay, 1)
                else:
                    tree.planes[place] -= slope * its_rate + penalised * min(its_rate * pull + decay, 1)
