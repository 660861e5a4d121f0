"""The smoothed tree, forwards and backwards, over the visits of one shard of a batch.

    f(x) = sum over nodes k of I_k(x) tanh(sigma v_k.x) (w_k.x)
    I_child = I_k (1 +- tanh(s theta_k.x)) / 2

A branch that would get less than `skip` of a row gets none, and its sibling all. So a row visits at most
1 / skip nodes on a level, and only one once the routers are sharp. The dot products are left to the layouts:
`few_outputs`, `many_outputs` and `sparse_rows`.
"""

from typing import Any

import numpy as np

from fsreg.inference.ldkl.simd import (
    LANES,
    above,
    inlined,
    load,
    load_first,
    maximum,
    minimum,
    splat,
    store,
    tanh,
    total,
)
from fsreg.inference.ldkl.tree import THETA, V
from fsreg.ldkl.training.state import Nodes, Rule, Visits


@inlined
def span(spans: Any, i: int) -> Any:
    """The visits of a run or a level. Unsigned indices spare the test for negative ones."""
    return range(np.uint64(spans[i, 0]), np.uint64(spans[i, 1]))


@inlined
def node_of(visits: Visits, run: int) -> int:
    return int(np.int64(visits.nodes[visits.runs[run, 0]]))


@inlined
def is_router(tree: Nodes, node: int) -> bool:
    return bool(min(tree.children[node, 0], tree.children[node, 1]) < len(tree.children))


@inlined
def _add_run(visits: Visits, n_runs: int, start: int, stop: int, sharpness: Any) -> int:
    """Returns the new number of runs."""
    visits.runs[n_runs, 0], visits.runs[n_runs, 1] = start, stop
    i = start
    while i < stop:
        store(visits.sharpness, i, splat(sharpness))
        i += LANES
    return n_runs + (stop > start)


@inlined
def enter(tree: Nodes, visits: Visits, rule: Rule, draws: Any, sharpness: Any) -> int:
    """Make the roots' runs, as the first level. Returns their number."""
    n_runs, new, count = 0, np.uint64(0), np.uint32(len(tree.roots))
    for k, root in enumerate(tree.roots):
        start = np.int64(new)
        for row in range(len(draws)):
            visits.rows[new], visits.nodes[new], visits.reach[new] = row, root, 1 / rule.together
            new += np.uint64(rule.together == count or np.uint32(draws[row] + k) % count < rule.together)
        n_runs = _add_run(visits, n_runs, start, np.int64(new), sharpness / tree.router_size[root])
    visits.levels[0, 0], visits.levels[0, 1] = 0, new
    return n_runs


@inlined
def route(visits: Visits, level: int, sigma: Any, skip: Any) -> None:
    """From a level's dot products to its gates, and the reach of its children."""
    units, room = visits.units, len(visits.reach)
    for i in range(visits.levels[level, 0], visits.levels[level, 1], LANES):
        theta, reach = load(units, THETA + i), load(visits.reach, i)
        store(units, V * room + i, tanh(load(units, V * room + i) * sigma))
        right = tanh(theta * load(visits.sharpness, i)) * 0.5 + 0.5
        is_split = above(minimum(right, 1 - right) * reach, skip)
        right = is_split * right + (1 - is_split) * above(theta, 0)
        store(visits.right, i, right)
        store(visits.below, i, reach * (1 - right))
        store(visits.below, room + i, reach * right)


@inlined
def branch(tree: Nodes, visits: Visits, level: int, first_run: int, n_runs: int, sharpness: Any) -> int:
    """Make the next level from this one, whose runs are the last. Returns the new number of runs."""
    new = np.uint64((visits.levels[level, 1] + LANES - 1) & -LANES)
    visits.levels[level + 1, 0] = new
    for run in range(first_run, n_runs):
        node = node_of(visits, run)
        for side in range(2):
            child, start, shift = tree.children[node, side], np.int64(new), side * len(visits.reach)
            if child == len(tree.children):
                continue
            for i in span(visits.runs, run):
                reach = visits.below[side, i]
                visits.rows[new], visits.nodes[new] = visits.rows[i], child
                visits.reach[new], visits.parents[new] = reach, np.int64(i) + shift
                # Written in any case and kept by counting, as a branch here could not be predicted.
                new += np.uint64(reach > 0)
            n_runs = _add_run(visits, n_runs, start, np.int64(new), sharpness / tree.router_size[child])
    visits.levels[level + 1, 1] = new
    return n_runs


@inlined
def tally(visits: Visits, run: int) -> Any:
    """A run's sums of the reach, and of the reach times |theta.x|, which `backward` has put in `right`."""
    mass = size = splat(0)
    i, stop = visits.runs[run, 0], visits.runs[run, 1]
    while i < stop:
        mass += load_first(visits.reach, i, np.int32(stop - i))
        size += load_first(visits.right, i, np.int32(stop - i))
        i += LANES
    return total(mass), total(size)


@inlined
def backward(visits: Visits, n_levels: int, sigma: Any) -> None:
    """Turn theta.x and the gates into the loss's derivatives by theta.x and v.x: the slides' sub-gradients, less x.

    `worth` comes as the derivative by the product of a visit's reach and gate.
    """
    units, room, below = visits.units, len(visits.reach), visits.below
    for i in range(0, visits.levels[n_levels - 1, 1], LANES):
        store(below, i, splat(0))
        store(below, room + i, splat(0))
    for level in range(n_levels - 1, -1, -1):
        for i in range(visits.levels[level, 0], visits.levels[level, 1], LANES):
            theta, gate, reach = load(units, THETA + i), load(units, V * room + i), load(visits.reach, i)
            own, to_right = load(visits.worth, i) * reach, load(below, room + i)
            both = load(below, i) + to_right
            store(units, THETA + i, 2 * load(visits.sharpness, i) * (to_right - load(visits.right, i) * both))
            store(units, V * room + i, own * sigma * (1 - gate * gate))
            store(visits.worth, i, own * gate + both)
            store(visits.right, i, reach * maximum(theta, 0 - theta))
        if level:
            for visit in span(visits.levels, level):
                below[0, visits.parents[visit]] = visits.worth[visit]
