"""Small problems that several test modules share."""

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Dataset, default_names
from fsreg.regularisers.base import Context
from fsreg.search.knowledge import Knowledge
from fsreg.search.workspace import Workspace
from fsreg.settings import Settings
from fsreg.side.given import source_of
from fsreg.similarity.prior import Prior, unit_rows
from fsreg.training.problem import Examples, Problem, Spec

TASKS = {"binary": 1, "classes": 3, "target": 1, "targets": 2}


def random_graph(d, seed=0, density=0.5):
    """Weighted and symmetric. The last feature is isolated."""
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.uniform(0.2, 2, (d, d)) * (rng.random((d, d)) < density), 1)
    upper[:, -1] = 0
    return sparse.csr_array(upper + upper.T)


def full_prior(d, free=()):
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


def problem(task="classes", n=60, d=12, is_sparse=False, weighted=False, free=(), held=0):
    """The targets depend on the first four features."""
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(n + held, d)) * (rng.random((n + held, d)) < 0.7)).astype(np.float32)
    signal = X[:, :4] @ rng.normal(size=(4, TASKS[task]))
    signal = signal / signal.std(axis=0) + 0.2 * rng.normal(size=signal.shape)
    y = {"binary": (signal[:, 0] > 0).astype(int), "classes": signal.argmax(axis=1)}.get(task, signal)
    weights = rng.uniform(0.2, 2, n + held) if weighted else np.ones(n + held)
    rows = Examples(sparse.csr_array(X) if is_sparse else X, y, weights / weights[:n].mean())
    validation = rows.take(np.arange(n, n + held)) if held else None
    return Problem(rows.take(np.arange(n)), validation, TASKS[task], full_prior(d, free))


def context_of(problem):
    return Context(problem.prior, problem.train.X, problem.residuals, problem.unit)


def spec(options):
    settings = Settings.from_options(options)
    return Spec(settings.model, settings.reg, settings)


def clustered(n=80, d=60, seed=0):
    """Classes that depend on the sums of clusters of five features, and the graph of those clusters."""
    rng = np.random.default_rng(seed)
    X, cluster = rng.normal(size=(n, d)), np.arange(d) // 5
    graph = sparse.csr_array((cluster[:, None] == cluster) - np.eye(d))
    return X, (X @ rng.normal(size=d // 5)[cluster] > 0).astype(int), graph


def workspace(X, y, side=None, options=(), **fields):
    task = "regression" if y.dtype.kind == "f" else "classification"
    settings = Settings.from_options({"task": task, **dict(options)})
    data = Dataset(X, y, () if X.ndim == 1 else default_names(X.shape[1]), **fields)
    given = None if side is None else source_of(side)
    return Workspace(data, settings, Knowledge.of(settings, data, cache=False, given=given))
