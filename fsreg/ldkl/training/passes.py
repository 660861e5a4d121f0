"""The smoothed tree, forwards and backwards, over the visits of one batch.

    f(x) = sum over nodes k of I_k(x) tanh(sigma v_k.x) (w_k.x)
    I_child = I_k (1 +- tanh(s theta_k.x)) / 2

A branch that would get less than `skip` of a row gets none, and its sibling all. So a row visits at most
1 / skip nodes on a level, and only one once the routers are sharp.
"""

from typing import Any

import numpy as np

from fsreg.inference.ldkl.kernels import project
from fsreg.inference.ldkl.simd import LANES, inlined, load, store, tanh
from fsreg.inference.ldkl.tree import THETA, V, W
from fsreg.ldkl.training.losses import ONE, ZERO
from fsreg.ldkl.training.state import Batch, Nodes, Rule, Visits

# Running means over the rows at a node remember about this many rows.
MEMORY = 100


@inlined
def run_of(visits: Visits, run: int) -> Any:
    """One node's visits. Unsigned indices spare the test for negative ones."""
    return range(np.uint64(visits.runs[run]), np.uint64(visits.runs[run + 1]))


@inlined
def is_router(tree: Nodes, node: int) -> bool:
    return bool(min(tree.children[node, 0], tree.children[node, 1]) < len(tree.children))


@inlined
def _project_sparse(batch: Batch, planes: Any, visits: Visits, start: int, stop: int) -> None:
    for i in range(start, stop):
        node, row = planes[visits.nodes[i]], np.int64(visits.rows[i])
        for unit in range(0, len(node), 3):
            a = b = c = ZERO
            for at in range(np.uint64(batch.offsets[row]), np.uint64(batch.offsets[row + 1])):
                x, j = batch.values[at], batch.columns[at]
                a, b, c = a + x * node[unit, j], b + x * node[unit + 1, j], c + x * node[unit + 2, j]
            visits.units[unit, i], visits.units[unit + 1, i], visits.units[unit + 2, i] = a, b, c


@inlined
def _branch(tree: Nodes, visits: Visits, run: int, n_runs: int, skip: Any, sharpness: Any) -> int:
    """Add the runs of a router's children. Returns the new number of runs."""
    node, mass, size = visits.nodes[visits.runs[run]], ZERO, ZERO
    for i in run_of(visits, run):
        right, theta = visits.right[i], visits.units[THETA, i]
        mass += visits.reach[i]
        size += visits.reach[i] * abs(theta)
        visits.right[i] = (
            np.float32(theta > 0) if min(right, ONE - right) * visits.reach[i] <= skip else right
        )
    change = (size - mass * tree.router_size[node]) / (mass + min(MEMORY, tree.updates[node]))
    tree.router_size[node] = max(tree.router_size[node] + change, 1e-6)
    for side in range(2):
        child, new = tree.children[node, side], np.uint64(visits.runs[n_runs])
        if child == len(tree.children):
            continue
        its_sharpness = sharpness / tree.router_size[child]
        for i in run_of(visits, run):
            share = visits.right[i] if side else ONE - visits.right[i]
            visits.rows[new], visits.nodes[new], visits.parents[new] = visits.rows[i], child, i
            visits.reach[new], visits.sharpness[new] = visits.reach[i] * share, its_sharpness
            visits.slope[new] = (ONE + ONE) * visits.sharpness[i] * (np.float32(side) - visits.right[i])
            # Written in any case and kept by counting, as a branch here could not be predicted.
            new += np.uint64(share > 0)
        if np.int64(new) > visits.runs[n_runs]:
            n_runs += 1
            visits.runs[n_runs] = new
    return n_runs


@inlined
def forward(tree: Nodes, batch: Batch, visits: Visits, rule: Rule, sharpness: Any) -> int:
    """Fill in the visits and the batch's outputs; a sharpness of 0 routes hard. Returns the number of runs."""
    size, units = len(batch.weights), visits.units
    for row in range(size):
        visits.rows[row], visits.nodes[row], visits.reach[row] = row, 0, 1
        visits.sharpness[row] = sharpness / tree.router_size[0]
    visits.runs[0], visits.runs[1] = 0, size
    skip, done, n_runs = rule.skip if sharpness else ONE, 0, 1
    while done < n_runs:
        start, stop, level = visits.runs[done], visits.runs[n_runs], range(done, n_runs)
        if len(batch.dense):
            parts = visits.rows, visits.nodes, units, visits.folds
            project(batch.dense, rule.n_features, tree.planes, parts, start, stop, True)
        else:
            _project_sparse(batch, tree.planes, visits, start, stop)
        for i in range(start, stop, LANES):
            gate = V * units.shape[1] + i
            store(units, gate, tanh(load(units, gate) * rule.sigma))
            store(visits.right, i, tanh(load(units, THETA + i) * load(visits.sharpness, i)) * 0.5 + 0.5)
        done = n_runs
        for run in level:
            if is_router(tree, visits.nodes[visits.runs[run]]):
                n_runs = _branch(tree, visits, run, n_runs, skip, sharpness)
    batch.outputs[:] = 0
    for output in range(len(batch.outputs)):
        for i in range(visits.runs[n_runs]):
            batch.outputs[output, visits.rows[i]] += visits.reach[i] * units[V, i] * units[W + output, i]
    return n_runs


@inlined
def backward(batch: Batch, visits: Visits, count: int, sigma: Any) -> None:
    """Turn the units into the loss's derivatives by theta.x, v.x and w.x: the slides' sub-gradients, less x."""
    units, worth = visits.units, visits.worth
    worth[:count] = 0
    for output in range(len(batch.outputs)):
        for i in range(count):
            slope = batch.outputs[output, visits.rows[i]] * visits.reach[i]
            worth[i] += slope * units[W + output, i]
            units[W + output, i] = slope * units[V, i]
    for i in range(count):
        gate = units[V, i]
        units[THETA, i], units[V, i] = 0, worth[i] * sigma * (ONE - gate * gate)
        worth[i] *= gate
    for visit in range(count - 1, len(batch.weights) - 1, -1):
        child = np.uint64(visit)
        worth[visits.parents[child]] += worth[child]
        units[THETA, visits.parents[child]] += worth[child] * visits.slope[child]
