"""The arrays that the compiled passes share.

A node's planes are laid out in one of two ways. With few outputs, or sparse rows, they are (units, features), as
`Tree.packed` has them. With many outputs and dense rows they are (features, units), so that one vector holds
several units. Either way the last axis is padded to whole vectors, and the bias follows the features.
"""

from typing import NamedTuple

import numpy as np


class Nodes(NamedTuple):
    """The tree in training."""

    planes: np.ndarray
    children: np.ndarray
    roots: np.ndarray
    #: (nodes, units): factors on the steps.
    paces: np.ndarray
    #: Adam's running means of the gradient and of its square.
    first: np.ndarray
    second: np.ndarray
    #: A running mean of the dense rows that reach each node, and of |theta.x| over them.
    centre: np.ndarray
    router_size: np.ndarray
    #: How many steps have changed each node, and the last that did: for sparse rows, feature by feature.
    updates: np.ndarray
    updated_at: np.ndarray


class Batch(NamedTuple):
    """Noisy copies of a shard's rows, each with a 1 for the bias: in `dense` or, if that is empty, in CSR form."""

    dense: np.ndarray
    offsets: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    #: The rows fill whole vectors here, and those that are padding have no weight.
    weights: np.ndarray
    losses: np.ndarray
    #: (outputs, rows). `outputs` holds f(x), and then the mean loss's derivative by it.
    targets: np.ndarray
    outputs: np.ndarray
    #: With many outputs: `outputs` as (rows, units).
    by_row: np.ndarray


class Visits(NamedTuple):
    """Each pair of a row and a node that it reaches, level by level and node by node."""

    rows: np.ndarray
    nodes: np.ndarray
    #: (units, visits): theta.x, the gate and each w.x, and then the loss's derivatives by the dot products.
    #: With many outputs it has only theta.x and the gate, and `by_visit` has all of them as (visits, units).
    units: np.ndarray
    by_visit: np.ndarray
    folds: np.ndarray
    #: I_k(x), the share of it that goes right, and what multiplies theta.x.
    reach: np.ndarray
    right: np.ndarray
    sharpness: np.ndarray
    #: The loss's derivative by log I_k(x), through this node and those below it.
    worth: np.ndarray
    #: (2, visits): the reach of a visit's left and right child, and then their worth. `parents` points into it.
    below: np.ndarray
    parents: np.ndarray
    spare: np.ndarray
    #: Where each node's run of visits starts and stops, and each level's. A level starts on a whole vector.
    runs: np.ndarray
    levels: np.ndarray


class Sums(NamedTuple):
    """What each shard of a batch has found at each node. With one shard, one place serves every node in turn."""

    #: (shards, nodes, ...): the gradient, and as one more unit the sum of the rows weighted by their reach.
    gradient: np.ndarray
    #: (shards, nodes, 3): the last step that reached the node, and the sums of the reach and of reach |theta.x|.
    tallies: np.ndarray
    losses: np.ndarray


class Rule(NamedTuple):
    """What stays the same from step to step."""

    n_features: int
    n_outputs: int
    loss: int
    #: How many of the trees each row trains.
    together: int
    is_adam: bool
    sigma: np.float32
    skip: np.float32
    #: For each column: its share of the learning rate, its noise, and whether penalties and decay apply.
    rates: np.ndarray
    noise: np.ndarray
    penalised: np.ndarray
    #: For each unit: the lambda of its l2 penalty, and its decay.
    lambdas: np.ndarray
    decays: np.ndarray
    #: Standard normal numbers. A row's noise is a stretch of them, which costs far less than new ones.
    normals: np.ndarray
