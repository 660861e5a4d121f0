"""The declarations of the built-in tasks."""

from dataclasses import dataclass
from typing import ClassVar

from fsreg.registry import Component, register, registered


@dataclass
class TaskConfig(Component):
    """Declares a task, whose implementation is a subclass of `Task`. A task has no options.

    Attributes
    ----------
    losses : dict of str to str
        The values of the key `loss`, each with its `Loss` as `"module:class"`. The first is the default.
    titles : dict of str to str
        How reports name each of the task's measures.
    selection_metrics : tuple of str
        The values of the key `metric`. The first is the default.
    error : str
        The measure that headlines and plots show.
    shown : tuple of str
        The measures that the table of `compare` shows beside its loss.
    bounded : tuple of str
        The measures that lie between 0 and 1, so that their intervals must too.
    comparison_loss : str
        The name of `Task.row_losses`, by which `compare` judges.
    baselines : str or None
        `"module:attribute"` of a list of the `Baseline`s that `compare` runs.

    Examples
    --------
    >>> RegressionConfig.error, RegressionConfig().build().fit([1.0, 3.0]).offset
    ('rmse', array([2.]))
    """

    key = "task"
    losses: ClassVar[dict[str, str]]
    titles: ClassVar[dict[str, str]]
    selection_metrics: ClassVar[tuple[str, ...]]
    error: ClassVar[str]
    shown: ClassVar[tuple[str, ...]] = ()
    bounded: ClassVar[tuple[str, ...]] = ()
    comparison_loss: ClassVar[str]
    baselines: ClassVar[str | None] = None


@register("classification", "fsreg.tasks.classification.task:Classification")
class ClassificationConfig(TaskConfig):
    """One of two or more classes for each row."""

    losses: ClassVar = {
        "logistic": "fsreg.tasks.classification.losses:Logistic",
        "sigmoid": "fsreg.tasks.classification.losses:Sigmoid",
        "hinge": "fsreg.tasks.classification.losses:Hinge",
        "squared_hinge": "fsreg.tasks.classification.losses:SquaredHinge",
        "squared": "fsreg.tasks.classification.losses:SquaredMargin",
    }
    titles: ClassVar = {
        "error": "error",
        "macro_f1": "macro-F1",
        "auc": "AUC",
        "log_loss": "log loss",
        "brier": "Brier score",
    }
    selection_metrics = ("brier", "log_loss", "error", "auc", "macro_f1")
    error = "error"
    shown = bounded = ("error", "auc", "macro_f1")
    comparison_loss = "brier"
    baselines = "fsreg.evaluation.baselines:FOR_CLASSES"


@register("regression", "fsreg.tasks.regression:Regression")
class RegressionConfig(TaskConfig):
    """One number for each row, or several."""

    losses: ClassVar = {"squared": "fsreg.tasks.loss:SquaredError"}
    titles: ClassVar = {"rmse": "RMSE", "mae": "MAE", "r2": "R2", "squared_error": "mean squared error"}
    selection_metrics = ("rmse", "mae")
    error = "rmse"
    shown = ("rmse", "mae", "r2")
    comparison_loss = "squared_error"
    baselines = "fsreg.evaluation.baselines:FOR_AMOUNTS"


def title_of(measure: str) -> str:
    """How reports name a measure of any task."""
    known = (config.titles for config in registered("task").values())
    return next((titles[measure] for titles in known if measure in titles), measure)
