"""The compiled loop over batches.

A batch is cut into shards. In one round each shard's gradient is found, and in the next the nodes are updated from
the shards' sum. The shards are the same for any number of threads, and so is the result.

Of the arguments `few`, `many` and `sparse`, one holds the rows and names the layout. The others are None, and
numba does not compile what stands under a test that they are not.
"""

from typing import Any

import numpy as np

from fsreg.inference.ldkl.simd import (
    LANES,
    inlined,
    kernel,
    load,
    load_first,
    one_at,
    prefetch,
    splat,
    store,
    total,
)
from fsreg.ldkl.training import few_outputs, many_outputs, passes, sparse_rows, tickets
from fsreg.ldkl.training.losses import to_slopes
from fsreg.ldkl.training.state import Batch, Nodes, Rule, Sums
from fsreg.ldkl.training.updates import begin

# How many rows ahead the memory is asked for.
AHEAD = 16


@inlined
def _copy_dense(X: Any, rows: Any, draws: Any, batch: Batch, rule: Rule) -> None:
    d, width = rule.n_features, batch.dense.shape[1]
    for slot in range(len(rows)):
        start, later, draw = rows[slot] * d, rows[min(slot + AHEAD, len(rows) - 1)] * d, np.int64(draws[slot])
        j = 0
        while j < width:
            prefetch(X, later + j)
            x = load_first(X, start + j, np.int32(d - j)) + one_at(np.int32(d - j))
            store(batch.dense, slot * width + j, x + load(rule.normals, draw + j) * load(rule.noise, j))
            j += LANES


@inlined
def _copy_sparse(X: Any, rows: Any, draws: Any, batch: Batch, rule: Rule) -> None:
    """Noise multiplies the values, so that zeros stay zeros."""
    offsets, columns, values = X
    at = 0
    for slot, row in enumerate(rows):
        for i in range(offsets[row], offsets[row + 1]):
            noise = rule.noise[columns[i]] * rule.normals[draws[slot] + i - offsets[row]]
            batch.columns[at], batch.values[at] = columns[i], values[i] * (1 + noise)
            at += 1
        batch.columns[at], batch.values[at], batch.offsets[slot + 1] = rule.n_features, 1, at + 1
        at += 1


@inlined
def _copy_labels(few: Any, many: Any, sparse: Any, labels: Any, rows: Any, own: Any, share: Any) -> None:
    (targets, weights), (batch, visits) = labels, own
    for slot in range(len(rows)):
        batch.weights[slot] = weights[np.uint64(rows[slot])] * share
    if many is not None:
        many_outputs.copy_targets(targets, rows, batch, visits)
    if few is not None or sparse is not None:
        for output in range(targets.shape[1]):
            for slot in range(len(rows)):
                batch.targets[output, slot] = targets[np.uint64(rows[slot]), output]


@inlined
def _forward(
    few: Any, many: Any, sparse: Any, tree: Nodes, own: Any, rule: Rule, draws: Any, sharpness: Any
) -> Any:
    """Fill in the visits and the outputs; a sharpness of 0 routes hard. Returns the numbers of levels and of runs."""
    batch, visits = own
    skip = rule.skip / rule.together if sharpness else 1.0
    level, done, n_runs = 0, 0, passes.enter(tree, visits, rule, draws, sharpness)
    while done < n_runs:
        if few is not None:
            few_outputs.multiply(tree.planes, batch, visits, level, rule.n_features)
        if many is not None:
            many_outputs.multiply(tree.planes, batch, visits, range(done, n_runs), rule.n_features)
        if sparse is not None:
            sparse_rows.multiply(tree.planes, batch, visits, level)
        passes.route(visits, level, rule.sigma, skip)
        done, n_runs = n_runs, passes.branch(tree, visits, level, done, n_runs, sharpness)
        level += 1
    if few is not None or sparse is not None:
        few_outputs.add_outputs(batch, visits, level)
    if many is not None:
        many_outputs.add_outputs(batch, visits, level)
    return level, n_runs


@inlined
def _backward(few: Any, many: Any, sparse: Any, own: Any, rule: Rule, n_levels: int) -> Any:
    """Returns the shard's part of the mean loss."""
    (batch, visits), loss = own, splat(0)
    to_slopes(rule.loss, batch.outputs, batch.targets, batch.weights, batch.losses)
    for i in range(0, len(batch.weights), LANES):
        loss += load(batch.losses, i) * load(batch.weights, i)
    if few is not None or sparse is not None:
        few_outputs.take_slopes(batch, visits, n_levels)
    if many is not None:
        many_outputs.take_slopes(batch, visits, n_levels)
    passes.backward(visits, n_levels, rule.sigma)
    return total(loss)


@inlined
def _sum_run(few: Any, many: Any, own: Any, run: int, rule: Rule, sums: Sums, place: Any, step: int) -> None:
    """Note a node's gradient in one shard."""
    (batch, visits), tallies = own, sums.tallies[place]
    tallies[0], (tallies[1], tallies[2]) = step, passes.tally(visits, run)
    if few is not None:
        few_outputs.sum_rows(batch, visits, run, sums.gradient[place])
    if many is not None:
        many_outputs.sum_rows(batch, visits, run, sums.gradient[place], rule.n_features)


@inlined
def _update(few: Any, many: Any, tree: Nodes, node: int, rule: Rule, sums: Sums, slot: int, now: Any) -> None:
    """Update a node from the sum of the shards that reached it."""
    (step, rate, routers_move), first, mass, size = now, -1, np.float32(0), np.float32(0)
    for shard in range(len(sums.losses)):
        if sums.tallies[shard, slot, 0] != step:
            continue
        mass += np.float32(sums.tallies[shard, slot, 1])
        size += np.float32(sums.tallies[shard, slot, 2])
        if first < 0:
            first = shard
        else:
            gradient, other = sums.gradient[first, slot], sums.gradient[shard, slot]
            for i in range(0, gradient.size, LANES):
                store(gradient, i, load(gradient, i) + load(other, i))
    if first < 0:
        return
    correction, share = begin(tree, node, mass, size)
    passed, tree.updated_at[node, 0] = np.float32(step - tree.updated_at[node, 0]), step
    its = rate, passed, routers_move and passes.is_router(tree, node), correction, share
    if few is not None:
        few_outputs.update(tree, node, rule, sums.gradient[first, slot], its)
    if many is not None:
        many_outputs.update(tree, node, rule, sums.gradient[first, slot], its)


@kernel
def take_steps(
    few: Any,
    many: Any,
    sparse: Any,
    labels: Any,
    plan: Any,
    tree: Nodes,
    rule: Rule,
    sums: Sums,
    own: Any,
    is_helper: bool,
) -> None:
    """Several threads may call this at once, each with its `own` batch and visits. One must not be a helper.

    `plan` holds, for each step, its number, rate and sharpness, its shards' rows and where each row's noise
    starts, and then the threads' counters.
    """
    steps, rates, sharpness, rows, draws, counters = plan
    n_shards, count = len(sums.losses), len(tree.children)
    stages = min(n_shards, 2)
    while True:
        number, shard = tickets.take(counters, n_shards, stages * len(steps), is_helper)
        t, stage = divmod(number, stages)
        if t >= len(steps):
            return
        now, its_rows, its_draws = (steps[t], rates[t], sharpness[t] > 0), rows[t, shard], draws[t, shard]
        if stage == 0:
            if few is not None:
                _copy_dense(few, its_rows, its_draws, own[0], rule)
            if many is not None:
                _copy_dense(many, its_rows, its_draws, own[0], rule)
            if sparse is not None:
                _copy_sparse(sparse, its_rows, its_draws, own[0], rule)
            _copy_labels(few, many, sparse, labels, its_rows, own, np.float32(1 / rows[t].size))
            n_levels, n_runs = _forward(few, many, sparse, tree, own, rule, its_draws, sharpness[t])
            sums.losses[shard] += _backward(few, many, sparse, own, rule, n_levels)
            pieces = range(n_runs)
        else:
            pieces = range(shard * count // n_shards, (shard + 1) * count // n_shards)
        for piece in pieces:
            node = piece if stage else passes.node_of(own[1], piece)
            if sparse is not None:
                sparse_rows.update(tree, own, piece, rule, sums.gradient[0, 0], now)
            if few is not None or many is not None:
                # With one shard, a node is updated at once, while its gradient is in the cache.
                slot = node if n_shards > 1 else 0
                if stage == 0:
                    _sum_run(few, many, own, piece, rule, sums, (shard, slot), steps[t])
                if stage == stages - 1:
                    _update(few, many, tree, node, rule, sums, slot, now)
        tickets.finish(counters)
