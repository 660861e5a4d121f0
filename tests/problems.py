"""Small problems that several test modules share."""

import numpy as np
import torch
from scipy import sparse

from fsreg.data.dataset import Dataset, default_names
from fsreg.ldkl.module import LDKL
from fsreg.models.base import Shape
from fsreg.regularisers.base import Context
from fsreg.search.knowledge import Knowledge
from fsreg.search.workspace import Workspace
from fsreg.settings import Settings
from fsreg.side.given import source_of
from fsreg.testing.problems import TASKS, full_prior, problem, random_graph  # noqa: F401
from fsreg.training.problem import Spec


def context_of(given):
    return Context(given.prior, given.train.X, given.residuals, given.unit)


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


def module_of(tree, config):
    """A tree as the PyTorch module, routing hard."""
    weights = tree.to_weights()
    shape = Shape(tree.planes.shape[2] - 1, tree.planes.shape[1] - 2)
    module = LDKL(config, shape, tree.nodes)
    module.input.load_state_dict(
        {part: torch.tensor(weights[f"input.{part}"]) / module.pace for part in ("weight", "bias")}
    )
    return module.eval()
