"""What models and regularisers must do. Each is tried with every built-in one of the other kind."""

import dataclasses
import functools
import itertools
import tempfile
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import nn

from fsreg import registry
from fsreg.data.dataset import Dataset, default_names
from fsreg.evaluation.attribution import attribution
from fsreg.inference import storage
from fsreg.inference.model import SavedModel, predictor_of
from fsreg.models.base import Shape
from fsreg.models.configs import MLPConfig, ModelConfig
from fsreg.models.input_layer import as_rows
from fsreg.models.opaque import Opaque
from fsreg.priors.forms import Form
from fsreg.regularisers.configs import FORMS, NoneConfig, RegConfig, Situation
from fsreg.search.knowledge import Knowledge
from fsreg.search.workspace import Workspace
from fsreg.settings import Settings
from fsreg.testing import problems
from fsreg.testing.expectations import expect, expect_close
from fsreg.training.fit import fit
from fsreg.training.objective import Objective, seeded
from fsreg.training.problem import Problem, Spec

Forms = dict[str, Form]


def plain_module(config: ModelConfig, shape: Shape) -> nn.Module:
    return nn.Sequential(nn.Linear(shape.n_features, 5), nn.Tanh(), nn.Linear(5, shape.n_outputs))


class PlainConfig(ModelConfig):
    """A module without the seam."""

    name, implementation = "plain", f"{__name__}:plain_module"


def middling(config: RegConfig) -> RegConfig:
    """With nothing left on `auto`."""
    reg, strengths = config.variants(Situation(FORMS | {config.needs or "graph"}))[0], config.strengths
    return (
        reg.at(strengths[len(strengths) * 2 // 3] if strengths else 0)
        if reg.strength == registry.AUTO
        else reg
    )


def outputs_after(
    model: ModelConfig, reg: RegConfig, problem: Problem, steps: int, lr: Any = "auto"
) -> np.ndarray:
    weights = fit(
        Spec(model, reg, Settings.from_options({"trainer.max_steps": steps, "optimiser.lr": lr})), problem
    ).weights
    return predictor_of(model, weights, problem.train.X.shape[1], problem.n_outputs)(problem.train.X)


def _built_in(kind: str) -> list[Any]:
    return [config() for config in registry.registered(kind).values() if not config.is_plugin()]


@functools.cache
def _unregularised(model: type[ModelConfig], is_sparse: bool) -> np.ndarray:
    return outputs_after(model(), NoneConfig(), problems.problem(is_sparse=is_sparse, free=[5]), 4)


def _problem(forms: Forms, task: str = "classes", d: int = 12, **options: Any) -> Problem:
    """A made-up problem whose prior also has these forms. Their features are repeated or cut to fit."""
    problem = problems.problem(task, d=d, **options)
    keep = ~problem.prior.free
    other = {
        name: form.permuted(np.arange(d) % len(form.described())).restricted(keep)
        for name, form in forms.items()
    }
    return dataclasses.replace(problem, prior=dataclasses.replace(problem.prior, other=other))


def _check_needs(needs: str | None, forms: Forms) -> None:
    duty = "may need only graph, vectors or sets, or a form that the source passed as `side` gives."
    expect(needs in (None, *FORMS, *forms), duty)


def check_regulariser(config: RegConfig, forms: Forms) -> None:
    _check_needs(config.needs, forms)
    expect(
        list(config.strengths) == sorted(set(config.strengths) - {0}),
        "must list its strengths above 0, weakest first.",
    )
    expect(config.strengths or not config.is_active, "must list the `strengths` that the search tries.")
    reg = middling(config)
    kinds: list[Any] = [*map(type, _built_in("model")), PlainConfig]
    for kind, is_sparse in itertools.product(kinds, (False, True)):
        problem, where = _problem(forms, is_sparse=is_sparse, free=[5]), f"model={kind.name}"
        where += " (a module with no input layer; see `needs_seam`)" * (kind is PlainConfig)
        if kind is PlainConfig and config.needs_seam:
            continue
        outputs, plain = outputs_after(kind(), reg, problem, 4), _unregularised(kind, is_sparse)
        expect(np.isfinite(outputs).all(), f"must leave the outputs of {where} finite.")
        expect(np.array_equal(outputs, plain) != reg.is_active, f"must change what {where} learns.")
        off = outputs_after(kind(), reg.at(0), problem, 4)
        expect(np.array_equal(off, plain), f"must leave {where} alone at a strength of 0.")
    # With only what it declares, and from the same seed.
    absent: dict[str, Any] = dict.fromkeys(FORMS - {reg.requirement})
    problem = dataclasses.replace(problem, prior=dataclasses.replace(problem.prior, **absent, _derived={}))
    first, second = (outputs_after(MLPConfig(), reg, problem, 3) for _ in range(2))
    expect(np.array_equal(first, second), "must draw its random numbers from PyTorch, which the run seeds.")


def check_model(config: ModelConfig, forms: Forms) -> None:
    _check_needs(config.needs, forms)
    _check_prediction(config, _problem(forms))
    for task in problems.TASKS:
        _check_learning(config, task, _problem(forms, task, n=128, d=6))
    problem = _problem(forms, is_sparse=True, free=[5])
    has_seam = not isinstance(_objective(config, problem).model, Opaque)
    # The built-in models have met these in the regularisers' own checks.
    for reg in map(middling, _built_in("reg") if config.is_plugin() else []):
        if not reg.needs_seam or (has_seam and not config.needs):
            finite = np.isfinite(outputs_after(config, reg, problem, 3)).all()
            expect(finite, f"must train with reg={reg.name}.")


def _objective(config: ModelConfig, problem: Problem) -> Objective:
    with seeded(0):
        return Objective(Spec(config, NoneConfig(), Settings()), problem)


@torch.no_grad()
def _check_prediction(config: ModelConfig, problem: Problem) -> None:
    objective, X = _objective(config, problem).eval(), problem.train.X
    with seeded(0):
        for parameter in objective.parameters():
            nn.init.normal_(parameter, std=0.3)
    model = objective.model
    wanted = model(as_rows(X))
    expect(wanted.shape == (len(X), problem.n_outputs), "must give `shape.n_outputs` outputs for each row.")
    expect_close(model(as_rows(sparse.csr_array(X))), wanted, "must treat sparse rows as it does dense ones.")
    expect_close(model(as_rows(X[:2])), wanted[:2], "must not let one row's outputs depend on other rows.")
    weights = objective.folded_weights()
    for rows in (X, sparse.csr_array(X)):
        outputs = predictor_of(config, weights, X.shape[1], problem.n_outputs)(rows)
        expect_close(
            outputs, wanted, "must predict from its saved weights what it computed in training.", 1e-3
        )
    _check_saving(config, weights, problem)


def _check_saving(config: ModelConfig, weights: dict[str, np.ndarray], problem: Problem) -> None:
    # Far from standard, so that folding the scale into the input layer matters.
    X, settings = problem.train.X * 3 + 1, Settings.from_options({"task": "classification"})
    data = Dataset(X, problem.train.y, default_names(X.shape[1]))
    space = Workspace(data, settings, Knowledge.of(settings, data, cache=False))
    steps = space.prepared(settings.preprocess, space.everything)[0]
    model = SavedModel(space.featuriser, steps, config, weights, space.task)
    with tempfile.TemporaryDirectory() as folder:
        loaded = storage.load(storage.save(model.folded(), folder))
    expect_close(loaded.scores(X), model.scores(X), "must use its rows only through `self.input`.", 1e-3)
    expect(np.isfinite(attribution(loaded, space.X).importance).all(), "must give finite explanations.")


def _check_learning(config: ModelConfig, task: str, problem: Problem) -> None:
    # The second half is the first with its targets reversed, and counts for nothing.
    rows = problem.train.take(np.tile(np.arange(64), 2))
    y = rows.y[:64]
    rows = dataclasses.replace(rows, y=np.concatenate([y, y[::-1]]), weights=np.repeat([2.0, 0.0], 64))
    # Vectors that tell every feature apart, so that a model which is built from them is not held back.
    prior = dataclasses.replace(problem.prior, vectors=np.eye(6, dtype=np.float32))
    outputs = outputs_after(
        config, NoneConfig(), dataclasses.replace(problem, train=rows, prior=prior), 60, lr=0.04
    )[:64]
    loss = problem.task.soft_errors(outputs, problem.task.soft_targets(y)).mean()
    expect(loss < 0.15, f"must learn the easy task {task!r}, where its error is {loss:.2f}.")
