"""Small made-up problems to try components on."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from fsreg.priors.prior import Prior
from fsreg.priors.vectors import unit_rows
from fsreg.tasks.base import task_named
from fsreg.training.problem import Examples, Problem

#: The number of outputs of each.
TASKS = {"binary": 1, "classes": 3, "target": 1, "targets": 2}


def random_graph(d: int, seed: int = 0, density: float = 0.5) -> sparse.csr_array:
    """Weighted and symmetric. The last feature is isolated."""
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.uniform(0.2, 2, (d, d)) * (rng.random((d, d)) < density), 1)
    upper[:, -1] = 0
    return sparse.csr_array(upper + upper.T)


def full_prior(d: int, free: Sequence[int] = ()) -> Prior:
    """A graph, vectors and overlapping sets over all but the last feature and the `free` ones."""
    known = ~np.isin(np.arange(d), [d - 1, *free])
    keep = sparse.diags_array(known, dtype=float, format="csr")
    members = np.array([[start <= i < start + 4 for start in range(0, d - 4, 3)] for i in range(d)])
    return Prior(
        np.isin(np.arange(d), free),
        keep @ random_graph(d) @ keep,
        unit_rows(np.random.default_rng(1).normal(size=(d, 3)), known),
        keep @ sparse.csr_array(members.astype(float)),
    )


def problem(
    task: str = "classes",
    n: int = 60,
    d: int = 12,
    is_sparse: bool = False,
    weighted: bool = False,
    free: Sequence[int] = (),
    held: int = 0,
) -> Problem:
    """The targets depend on the first four features."""
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(n + held, d)) * (rng.random((n + held, d)) < 0.7)).astype(np.float32)
    signal = X[:, :4] @ rng.normal(size=(4, TASKS[task]))
    signal = signal / signal.std(axis=0) + 0.2 * rng.normal(size=signal.shape)
    y = {"binary": (signal[:, 0] > 0).astype(int), "classes": signal.argmax(axis=1)}.get(task, signal)
    weights = rng.uniform(0.2, 2, n + held) if weighted else np.ones(n + held)
    rows = Examples(sparse.csr_array(X) if is_sparse else X, y, weights / weights[:n].mean())
    validation = rows.take(np.arange(n, n + held)) if held else None
    # Very few rows may lack a class.
    classes = np.arange(max(TASKS[task], 2))
    fitted = task_named("regression").fit(y) if y.ndim == 2 else task_named("classification").fit(classes)
    return Problem(rows.take(np.arange(n)), validation, fitted, full_prior(d, free))
