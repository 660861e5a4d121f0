"""What a task must do."""

import json
import tempfile

import numpy as np

from fsreg.data.dataset import Dataset, default_names
from fsreg.evaluation.baselines import baselines_of
from fsreg.evaluation.run import train
from fsreg.inference import storage
from fsreg.settings import Settings
from fsreg.tasks.base import Task
from fsreg.tasks.configs import TaskConfig
from fsreg.testing.expectations import expect, expect_close


def check_task(config: TaskConfig, y: np.ndarray) -> None:
    task = config.build().fit(y)
    encoded = task.encode(y)
    expect(len(task.strata(encoded)) == len(y), "must give each row a stratum.")
    outputs = np.random.default_rng(0).normal(0, 0.5, (len(y), task.n_outputs))
    for name in config.losses:
        _check_loss(task, name, outputs, encoded)
    for metric in config.selection_metrics:
        loss = task.selection_loss(metric, outputs, encoded, np.ones(len(y)))
        expect(np.isfinite(loss), f"must give a finite selection loss for metric={metric}.")
    expect(all(baseline.title for baseline in baselines_of(config)), "must give its baselines titles.")
    _check_run(config, y, task.residuals(encoded, np.ones(len(y))))


def _check_loss(task: Task, name: str, outputs: np.ndarray, encoded: np.ndarray) -> None:
    import torch

    weights = np.random.default_rng(1).uniform(0.5, 2, len(encoded))
    loss, step = task.loss_class(name)(encoded, weights, task.n_outputs), 1e-5
    for at in ((0, 0), (len(outputs) - 1, task.n_outputs - 1)):
        move = np.zeros_like(outputs)
        move[at] = step
        slope = (loss.value(outputs + move) - loss.value(outputs - move)) / (2 * step)
        expect_close(loss.gradient(outputs)[at], slope, f"must give the gradient of loss={name}.", 1e-3)
        bend = (loss.gradient(outputs + move) - loss.gradient(outputs - move))[at] / (2 * step)
        expect_close(loss.curvature(outputs)[at], bend, f"must give the curvature of loss={name}.", 1e-3)
    tensor = torch.tensor(outputs, requires_grad=True)
    value = loss.on_tensors(tensor, torch.tensor(encoded), torch.tensor(weights))
    duty = f"must give PyTorch the same loss={name} as NumPy."
    expect_close(value.item(), loss.value(outputs), duty, 1e-3)
    expect_close(torch.autograd.grad(value, tensor)[0].numpy(), loss.gradient(outputs), duty)


def _check_run(config: TaskConfig, y: np.ndarray, residuals: np.ndarray) -> None:
    """Train on features that all but give the targets away, then measure, save and load."""
    noise = np.random.default_rng(2).normal(0, 0.1, (len(y), residuals.shape[1] + 1))
    X = (np.pad(residuals / residuals.std(), ((0, 0), (0, 1))) + noise).astype(np.float32)
    keys = {"task": config.name, "model": "linear", "reg": "l2", "evaluation.folds": 0}
    model = train(Dataset(X, y, default_names(X.shape[1])), Settings.from_options(keys)).outcome.model
    task, scores = model.task, model.scores(X)
    losses, by_chance = task.row_losses(scores, y), task.row_losses(np.roll(scores, 1, axis=0), y)
    expect(losses.shape == (len(y),), "must give each row its loss.")
    expect(losses.mean() < by_chance.mean(), "must give a model that has learned a lower loss than chance.")
    metrics = task.metrics(scores, y)
    expect(config.error in metrics, "must report its `error` among its metrics.")
    expect({*metrics, config.comparison_loss} <= config.titles.keys(), "must have a title for each measure.")
    expect(all(len(column) == len(y) for column in task.columns(scores).values()), "must fill every column.")
    task.sections(json.loads(json.dumps(task.diagnostics(task.poolable(scores, y), y))))
    with tempfile.TemporaryDirectory() as folder:
        loaded = storage.load(storage.save(model, folder))
    expect(np.array_equal(loaded.predict(X), model.predict(X)), "must predict the same after saving.")
