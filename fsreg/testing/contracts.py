"""What any component must do, and what data sets, sources and similarities must do besides."""

import dataclasses
import functools
import importlib.metadata
import json
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from fsreg import registry
from fsreg.data.configs import DataConfig
from fsreg.data.dataset import Dataset, default_names
from fsreg.errors import FsregError
from fsreg.priors.forms import Form
from fsreg.priors.similarities.configs import SimilarityConfig
from fsreg.priors.similarities.graph import serves
from fsreg.registry import Component
from fsreg.side.configs import SideConfig
from fsreg.side.info import SideInfo
from fsreg.testing import problems, training
from fsreg.testing.expectations import expect, expect_close
from fsreg.testing.solvers import check_solver
from fsreg.testing.tasks import check_task

HEAVY = ("torch", "numpy", "scipy", "pandas", "sklearn")


def check_component(
    config: Component,
    names: Sequence[str] = (),
    side: SideConfig | None = None,
    y: Any = None,
    task: str | None = None,
) -> None:
    """Check that a component keeps the contract of its kind, with these options.

    Parameters
    ----------
    config : a registered configuration object
    names : sequence of str
        The features that a source is asked about.
    side : SideConfig, optional
        For a similarity, model or regulariser that needs a plugin's own kind of knowledge, a source of it.
    y : array-like, optional
        For a task, some 40 or more targets as users write them. A solver for one task needs them too.
    task : str, optional
        For a solver, the name of the task that `y` belongs to.

    Raises
    ------
    AssertionError
        It names the duty that the component breaks.

    Examples
    --------
    >>> from fsreg.priors.similarities.configs import KnnConfig
    >>> check_component(KnnConfig(k=3))
    """
    targets = None if y is None else np.asarray(y)
    features = tuple(names) or default_names(16)
    by_kind: dict[str, Callable[[Any], None]] = {
        "data": _check_data,
        "side": lambda config: _check_source(config, features),
        "similarity": lambda config: _check_similarity(config, features, side),
        "model": lambda config: training.check_model(config, _own_forms(side, features)),
        "reg": lambda config: training.check_regulariser(config, _own_forms(side, features)),
        "task": lambda config: check_task(config, np.arange(60) % 3 if targets is None else targets),
        "solver": lambda config: check_solver(config, targets, task),
    }
    try:
        _check_options(config)
        by_kind[config.key](config)
    except AssertionError as error:
        raise AssertionError(f"{config.key}={getattr(config, 'name', '?')} {error}") from None
    except FsregError as error:
        raise AssertionError(f"{config.key}={config.name} must run, and does not: {error}") from error


def _check_options(config: Component) -> None:
    kind = type(config)
    expect(kind in registry.registered(config.key).values(), "must be registered.")
    expect(
        bool(vars(kind).get("__doc__")) and config.summary().endswith("."),
        "needs a sentence as its docstring.",
    )
    expect(callable(config.resolve(config.implementation)), "must name a class or a function.")
    again = registry.create(config.key, json.loads(json.dumps(config.to_dict())))
    expect(again == config, "must come back from JSON as it was.")
    options = {option.name for option in dataclasses.fields(config)}
    listed = {*getattr(config, "paths", ()), *getattr(config, "literal", ())}
    expect(listed <= options, "may list only its own options in `paths` and `literal`.")
    for point in importlib.metadata.entry_points(group=registry.ENTRY_POINTS):
        if point.dist and point.dist.name == config.origin():
            heavy = _heavy_imports(point.module)
            expect(not heavy, f"slows every command, since {point.module} imports {heavy}.")


@functools.cache
def _heavy_imports(module: str) -> str:
    code = f"import sys; sys.path[:] = {sys.path}; import {module}; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    return ", ".join(name for name in HEAVY if name in imported)


def _lacks_its_file(config: Any, error: FsregError) -> bool:
    """Without its file, all that a component can show is that it asks for one."""
    return any(not getattr(config, key) and config.path_of(key) in str(error) for key in config.paths)


def _check_data(config: DataConfig) -> None:
    try:
        data = config.build(0)
    except FsregError as error:
        if _lacks_its_file(config, error):
            return
        raise
    expect(isinstance(data, Dataset), "must build a Dataset.")
    expect(data.y is not None and len(data.y) == len(data), "must give a label for each row.")
    expect(
        data.is_text or data.X.shape[1] == len(set(data.names)), "must give each column a name of its own."
    )
    expect(
        data.side is None or data.side.shape[0] == len(data.names), "must give `side` a row for each column."
    )
    expect(
        pickle.dumps(config.build(0).X) == pickle.dumps(data.X), "must give the same rows for the same seed."
    )


def _rows(names: tuple[str, ...]) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(20, len(names))).astype(np.float32)


def _check_source(config: SideConfig, names: tuple[str, ...]) -> None:
    X, d = _rows(names), len(names)
    try:
        source = config.build(None)
        info = source.describe(names, X)
    except FsregError as error:
        if _lacks_its_file(config, error):
            return
        raise
    expect(
        info.known.dtype == bool and info.known.shape == (d,),
        "must give `known` as a boolean for each feature.",
    )
    expect(bool(info.forms) or info.graph is not None or not info.known.any(), "must say what it knows.")
    for form in ("vectors", "sets", "graph"):
        if (part := getattr(info, form)) is not None:
            expect(part.shape[0] == d, f"must give its {form} a row for each feature.")
            expect(
                not abs(part[~info.known]).sum(), f"must leave unknown features' rows of its {form} empty."
            )
    if info.graph is not None:
        _check_graph(info.graph, info.known)
    for name, form in info.other.items():
        if isinstance(form, Form):
            _check_form(name, form, info.known)
    # Workers are sent the source after it has read its file.
    source = pickle.loads(pickle.dumps(source))
    if config.paths:
        rolled = source.describe(names[1:] + names[:1], np.roll(X, -1, axis=1))
        expect_close(rolled.known, np.roll(info.known, -1), "must match features by name, not by position.")
        if info.vectors is not None:
            expect_close(
                rolled.vectors, np.roll(info.vectors, -1, axis=0), "must order its vectors as the names."
            )


def _own_forms(side: SideConfig | None, names: tuple[str, ...]) -> dict[str, Form]:
    other = {} if side is None else side.build(None).describe(names, _rows(names)).other
    return {name: form for name, form in other.items() if isinstance(form, Form)}


def _check_form(name: str, form: Form, known: np.ndarray) -> None:
    described, order = form.described(), np.roll(np.arange(len(known)), 1)
    expect(
        described.shape == known.shape and not described[~known].any(),
        f"must describe in {name} only what is `known`.",
    )
    moved = form.permuted(order)
    expect_close(moved.described(), described[order], f"must move {name} with the features.")
    expect(moved.permuted(np.argsort(order)).digest() == form.digest(), f"must hash {name} by its content.")
    keep = np.arange(len(known)) != described.argmax()
    expect_close(
        form.restricted(keep).described(), described & keep, f"must restrict {name} to the features kept."
    )
    expect(
        not described.any() or form.restricted(keep).digest() != form.digest(), f"must hash all of {name}."
    )
    expect_close(
        form.mixed([form, form], [0.5, 0.5]).described(), described, f"must mix {name} with its like."
    )


def _check_similarity(config: SimilarityConfig, names: tuple[str, ...], side: SideConfig | None) -> None:
    if side is None:
        problem = problems.problem(d=30)
        X, names, prior = problem.train.X, default_names(30), problem.prior
        info = SideInfo(np.arange(30) < 29, prior.vectors, sets=prior.sets, names=names)
    else:
        X = _rows(names)
        info = side.build(None).describe(names, X)
    expect(serves(config, info), f"needs {' or '.join(config.needs)}: pass a source of that as `side`.")
    # A covariate is unknown, though the source's own type of knowledge may still hold it.
    known = info.known & (np.arange(len(names)) != info.known.argmax())
    info = config.adapted(dataclasses.replace(info, known=known), X, X[:, :4] @ np.ones((4, 1)))
    graph = config.build(info)
    _check_graph(graph, known)
    expect(graph.count_nonzero() > 0, "must link some features.")
    expect_close(config.build(info).toarray(), graph.toarray(), "must give the same graph each time.")


def _check_graph(graph: Any, known: np.ndarray) -> None:
    expect(sparse.issparse(graph) and graph.shape == (len(known),) * 2, "must give a sparse d x d graph.")
    S = graph.toarray()
    expect(np.isfinite(S).all() and S.min() >= 0, "must give finite weights of at least 0.")
    expect_close(S, S.T, "must give a symmetric graph.", 1e-6)
    expect(not S.diagonal().any(), "must link no feature with itself.")
    expect(not S[~known].any(), "must link no feature that is not `known`.")
