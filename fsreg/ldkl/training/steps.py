"""The compiled loop over batches."""

from typing import Any

import numpy as np

from fsreg.inference.ldkl.simd import LANES, inlined, kernel, load, load_first, one_at, store
from fsreg.ldkl.training.losses import to_slopes
from fsreg.ldkl.training.passes import backward, forward
from fsreg.ldkl.training.state import Batch, Nodes, Rule, Visits
from fsreg.ldkl.training.updates import update_dense, update_sparse


@inlined
def _copy_dense(X: Any, row: int, batch: Batch, slot: int, rule: Rule, draw: int) -> None:
    for j in range(0, batch.dense.shape[1], LANES):
        left = np.int32(rule.n_features - j)
        x = load_first(X, row * rule.n_features + j, left) + one_at(left)
        store(
            batch.dense,
            slot * batch.dense.shape[1] + j,
            x + load(rule.normals, draw + j) * load(rule.noise, j),
        )


@inlined
def _copy_sparse(X: Any, row: int, batch: Batch, slot: int, rule: Rule, draw: int) -> None:
    """Noise multiplies the values, so that zeros stay zeros."""
    offsets, columns, values = X
    at = batch.offsets[slot]
    for i in range(offsets[row], offsets[row + 1]):
        batch.columns[at] = columns[i]
        batch.values[at] = values[i] * (1 + rule.noise[columns[i]] * rule.normals[draw + i - offsets[row]])
        at += 1
    batch.columns[at], batch.values[at], batch.offsets[slot + 1] = rule.n_features, 1, at + 1


@kernel
def take_steps(
    dense: Any,
    sparse: Any,
    targets: Any,
    weights: Any,
    plan: Any,
    tree: Nodes,
    batch: Batch,
    visits: Visits,
    rule: Rule,
    gradient: Any,
    losses: Any,
) -> float:
    """Returns the mean loss. One of `dense` and `sparse` is None, and its half of the code is not compiled.

    `plan` holds, for each step: its number, rate and sharpness, its rows, and where each row's noise starts.
    """
    steps, rates, sharpness, rows, draws = plan
    loss = 0.0
    for t in range(len(steps)):
        for slot, row in enumerate(rows[t]):
            if dense is not None:
                _copy_dense(dense, row, batch, slot, rule, draws[t, slot])
            if sparse is not None:
                _copy_sparse(sparse, row, batch, slot, rule, draws[t, slot])
            batch.weights[slot] = weights[row] / len(batch.weights)
            for output in range(targets.shape[1]):
                batch.targets[slot, output] = targets[row, output]
        n_runs = forward(tree, batch, visits, rule, sharpness[t])
        to_slopes(rule.loss, batch.outputs, batch.targets, batch.weights, losses)
        backward(batch, visits, visits.runs[n_runs], rule.sigma)
        now = steps[t], rates[t], sharpness[t] > 0
        for run in range(n_runs):
            if dense is not None:
                update_dense(tree, batch, visits, run, rule, gradient, now)
            if sparse is not None:
                update_sparse(tree, batch, visits, run, rule, gradient, now)
        for slot in range(len(losses)):
            loss += losses[slot] * batch.weights[slot]
    return loss / len(steps)
