"""The dot products and updates for sparse rows, which touch only the features that are present."""

from typing import Any

import numpy as np

from fsreg.inference.ldkl.simd import inlined
from fsreg.inference.ldkl.tree import THETA, V, W
from fsreg.ldkl.training.passes import is_router, node_of, span, tally
from fsreg.ldkl.training.state import Batch, Nodes, Rule, Visits
from fsreg.ldkl.training.updates import adam, begin


@inlined
def _entries(batch: Batch, row: Any) -> Any:
    return range(np.uint64(batch.offsets[np.int64(row)]), np.uint64(batch.offsets[np.int64(row) + 1]))


@inlined
def multiply(planes: Any, batch: Batch, visits: Visits, level: int) -> None:
    for i in span(visits.levels, level):
        node = planes[visits.nodes[i]]
        for unit in range(0, len(node), 3):
            a = b = c = np.float32(0)
            for at in _entries(batch, visits.rows[i]):
                x, j = batch.values[at], batch.columns[at]
                a, b, c = a + x * node[unit, j], b + x * node[unit + 1, j], c + x * node[unit + 2, j]
            visits.units[unit, i], visits.units[unit + 1, i], visits.units[unit + 2, i] = a, b, c


@inlined
def update(tree: Nodes, own: Any, run: int, rule: Rule, gradient: Any, now: Any) -> None:
    """`gradient` is all zeros before and after."""
    (batch, visits), (step, rate, routers_move) = own, now
    node, (mass, size) = node_of(visits, run), tally(visits, run)
    correction, router_moves = begin(tree, node, mass, size)[0], routers_move and is_router(tree, node)
    first_unit, n_units = THETA if router_moves else V, W + rule.n_outputs
    for i in span(visits.runs, run):
        for unit in range(first_unit, n_units):
            for at in _entries(batch, visits.rows[i]):
                gradient[unit, batch.columns[at]] += visits.units[unit, i] * batch.values[at]
    for i in span(visits.runs, run):
        for at in _entries(batch, visits.rows[i]):
            j = batch.columns[at]
            passed, tree.updated_at[node, j] = step - tree.updated_at[node, j], step
            for unit in range(first_unit, n_units if passed else 0):
                place, slope, gradient[unit, j] = (node, unit, j), gradient[unit, j], 0
                its_rate, held = rule.rates[j] * rate, tree.planes[place] * rule.penalised[j]
                pull, decay = rule.lambdas[unit] * passed, rate * rule.decays[unit]
                if rule.is_adam:
                    slope, tree.first[place], tree.second[place] = adam(
                        slope + held * pull, tree.first[place], tree.second[place]
                    )
                    pace = correction * tree.paces[node, unit]
                    tree.planes[place] -= slope * its_rate * pace + held * min(decay, 1)
                else:
                    tree.planes[place] -= slope * its_rate + held * min(its_rate * pull + decay, 1)
