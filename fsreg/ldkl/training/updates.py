"""What the layouts share of one step of Adam or of plain descent, on the nodes that a batch reached.

A weight that steps have passed over makes up for their l2 penalty when its turn comes. Under Adam, dense rows are
taken about the centre of those at the node, or a deep node could tilt a plane only by shifting it.
"""

from typing import Any

import numpy as np

from fsreg.inference.ldkl.simd import inlined, load, minimum, splat, sqrt, store
from fsreg.ldkl.training.state import Nodes

BETA_1, BETA_2, EPSILON = 0.9, 0.99, 1e-8
# Keeps a running mean of zeros from sinking among the subnormal numbers, which are slow.
FLOOR = 1e-25
# Running means over the rows at a node remember about this many rows.
MEMORY = 100
# Adam's correction for its young means, after each number of updates until it is 1.
_UPDATES = np.arange(1, 1025)
CORRECTIONS = (np.sqrt(1 - BETA_2**_UPDATES) / (1 - BETA_1**_UPDATES)).astype(np.float32)


@inlined
def adam(gradient: Any, first: Any, second: Any) -> Any:
    first = first * BETA_1 + gradient * (1 - BETA_1) + FLOOR
    second = second * BETA_2 + gradient * gradient * (1 - BETA_2) + FLOOR
    return first / (sqrt(second) + EPSILON), first, second


@inlined
def begin(tree: Nodes, node: int, mass: Any, size: Any) -> Any:
    """Count a node's update. Returns Adam's correction, and the weight of one row in the node's centre."""
    earlier, usual = tree.updates[node], tree.router_size[node]
    tree.updates[node] += 1
    change = (size - mass * usual) / (mass + np.float32(min(MEMORY, earlier)))
    tree.router_size[node] = max(usual + change, 1e-6)
    share = np.float32(1) / (mass + np.float32(min(MEMORY, earlier + 1)))
    return CORRECTIONS[min(earlier, len(CORRECTIONS) - 1)], share


@inlined
def move(tree: Nodes, at: int, slope: Any, penalised: Any, rates: Any, unit: Any, is_adam: bool) -> Any:
    """Change the vector of weights from `at` on, and return how far they fell."""
    pace, pull, decay = unit
    weight = load(tree.planes, at)
    held = weight * penalised
    if is_adam:
        slope, first, second = adam(slope + held * pull, load(tree.first, at), load(tree.second, at))
        store(tree.first, at, first)
        store(tree.second, at, second)
        change = slope * rates * pace + held * minimum(decay, 1)
    else:
        change = slope * rates * pace + held * minimum(splat(rates) * pull + decay, 1)
    store(tree.planes, at, weight - change)
    return change
