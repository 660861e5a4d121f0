"""The declarations of the built-in tasks."""

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from fsreg.errors import FsregError
from fsreg.registry import Component, register, registered

if TYPE_CHECKING:
    from fsreg.data.configs import ColumnsConfig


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

    @classmethod
    def reading(cls, data: "ColumnsConfig") -> "ColumnsConfig":
        """Check that the data's options suit this task, and return those with which to read its target."""
        if data.time:
            raise FsregError(
                f"data.time is for task=survival. For task={cls.name}, name the column in data.target."
            )
        return data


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


@register("survival", "fsreg.tasks.survival.task:Survival")
class SurvivalConfig(TaskConfig):
    """The time to an event, which may be censored. Name the columns in `data.time` and `data.event`."""

    losses: ClassVar = {"cox": "fsreg.tasks.survival.loss:Cox"}
    titles: ClassVar = {
        "c_index": "C-index",
        "uno_c": "Uno's C",
        "time_auc": "AUC at the horizon",
        "integrated_brier": "integrated Brier score",
        "partial_likelihood": "Cox loss",
    }
    selection_metrics = ("partial_likelihood", "c_index")
    error = "c_index"
    shown = bounded = ("c_index", "uno_c", "time_auc")
    comparison_loss = "partial_likelihood"
    baselines = "fsreg.evaluation.survival_baselines:BASELINES"

    @classmethod
    def reading(cls, data: "ColumnsConfig") -> "ColumnsConfig":
        if not data.time:
            raise FsregError(
                "task=survival needs the columns of the time and the event. Add data.time=COLUMN data.event=COLUMN"
                f"{', in place of data.target' if data.target else ''}."
            )
        return data


@register("multilabel", "fsreg.tasks.multilabel.task:Multilabel")
class MultilabelConfig(TaskConfig):
    """Any number of labels for each row: a column of 0 and 1 for each, or one column of tags or lists."""

    losses: ClassVar = {
        "logistic": "fsreg.tasks.multilabel.losses:Logistic",
        "squared_hinge": "fsreg.tasks.multilabel.losses:SquaredHinge",
        "squared": "fsreg.tasks.multilabel.losses:Squared",
    }
    titles: ClassVar = {
        "average_precision": "average precision",
        "micro_f1": "micro-F1",
        "macro_f1": "macro-F1",
        "brier": "Brier score",
        "log_loss": "log loss",
    }
    selection_metrics = ("log_loss", "brier", "average_precision", "micro_f1", "macro_f1")
    error = "average_precision"
    shown = bounded = ("average_precision", "micro_f1", "macro_f1")
    comparison_loss = "brier"
    baselines = "fsreg.evaluation.baselines:FOR_LABELS"

    @classmethod
    def reading(cls, data: "ColumnsConfig") -> "ColumnsConfig":
        if data.positive:
            raise FsregError(
                "data.positive makes two classes. For task=multilabel, name the labels in data.tags."
            )
        return dataclasses.replace(super().reading(data), label_type="tags")


def title_of(measure: str) -> str:
    """How reports name a measure of any task."""
    known = (config.titles for config in registered("task").values())
    return next((titles[measure] for titles in known if measure in titles), measure)
