"""The arrays that the compiled passes share."""

from typing import NamedTuple

import numpy as np


class Nodes(NamedTuple):
    """The tree in training. Rows of features are padded to whole vectors, with the bias after the features."""

    #: As `Tree.packed` lays them out.
    planes: np.ndarray
    children: np.ndarray
    #: (nodes, 3): factors on the steps of theta, v and w.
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
    """Noisy copies of some rows, each with a 1 for the bias: in `dense` or, if that is empty, in CSR form."""

    dense: np.ndarray
    offsets: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    #: (outputs, rows): f(x), and then the mean loss's derivative by it.
    outputs: np.ndarray


class Visits(NamedTuple):
    """Each pair of a row and a node that it reaches, level by level and node by node."""

    rows: np.ndarray
    nodes: np.ndarray
    #: (units, visits): theta.x, the gate and each w.x, and then the loss's derivatives by the dot products.
    units: np.ndarray
    folds: np.ndarray
    parents: np.ndarray
    #: I_k(x), and the share of it that goes right.
    reach: np.ndarray
    right: np.ndarray
    #: What multiplies theta.x, and what a visit's reach has to do with its parent's theta.x: d log I / d theta.x.
    sharpness: np.ndarray
    slope: np.ndarray
    #: The loss's derivative by log I_k(x), through this node and those below it.
    worth: np.ndarray
    #: Where each node's run of visits starts, and where the last ends.
    runs: np.ndarray


class Rule(NamedTuple):
    """What stays the same from step to step."""

    n_features: int
    loss: int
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
