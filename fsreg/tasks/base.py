"""The interface of a task. No other part of fsreg asks which task it has."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from fsreg import registry
from fsreg.data.targets.values import is_missing
from fsreg.errors import FsregError
from fsreg.registry import AUTO
from fsreg.tasks.configs import TaskConfig
from fsreg.tasks.loss import Loss
from fsreg.tasks.recalibration import stretch_and_shift

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Section:
    """A part of `report.html` that a task adds. Its text is escaped.

    Parameters
    ----------
    title, note : str
        The heading, and a sentence under it.
    plots : sequence of callables
        Each draws on the empty Matplotlib figure that it is given.
    table : sequence of rows
        The first row is the header.
    template, values : str, dict
        A Jinja template of fsreg's own, and its variables.

    Examples
    --------
    >>> Section("Counts", plots=[lambda figure: figure.subplots().hist([0, 1, 1, 4])]).title
    'Counts'
    """

    title: str
    note: str = ""
    plots: Sequence[Callable[["Figure"], object]] = ()
    table: Sequence[Sequence[object]] = ()
    template: str = ""
    values: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Task:
    """One kind of target: how it is read, split, learned, measured and shown.

    The defaults suit a column of numbers, so a new task may need only `decode` and `row_losses`. The methods take:

    - `y`: the targets as the user wrote them;
    - `encoded`: the same through `encode`, as the losses take them;
    - `outputs`: what a model gives, of shape (rows, outputs);
    - `scores`: `outputs * scale + offset`, such as calibrated logits or values in the target's units.

    Parameters
    ----------
    config : TaskConfig
        The task's declarations.
    names : tuple of str
        The names of the target columns, if they have any.
    scale, offset : ndarray of shape (outputs,)
        Set by `fit` and `calibrated`.

    Examples
    --------
    >>> task = task_named("classification").fit(np.array(["no", "yes", "no"]))
    >>> task.encode(np.array(["yes"])), task.decode(np.array([[-2.0]]))
    (array([1]), array(['no'], dtype='<U3'))
    """

    config: TaskConfig
    names: tuple[str, ...] = ()
    scale: np.ndarray = field(default_factory=lambda: np.ones(1))
    offset: np.ndarray = field(default_factory=lambda: np.zeros(1))

    #: Whether the held-out outputs of different folds may be scored together. If not, each fold is scored alone.
    pools_folds: ClassVar[bool] = True
    #: Whether the outputs have an arbitrary scale until `calibrated` has set it.
    needs_calibration: ClassVar[bool] = False
    #: The kind of scikit-learn estimator that can serve as a baseline or a teacher.
    estimator_type: ClassVar[str] = "regressor"
    #: What an explanation calls one output, and its score.
    output_noun: ClassVar[str] = "target"
    score_noun: ClassVar[str] = "the score"
    #: What the exponential of a covariate's coefficient is called, if the report should list those.
    ratio_noun: ClassVar[str] = ""
    #: A sentence for the reports, on `config.comparison_loss`.
    comparison_note: ClassVar[str] = ""
    #: How `predictions.csv` writes numbers. By default they keep every digit.
    number_format: ClassVar[str] = ""

    # Reading and splitting

    def is_labelled(self, y: np.ndarray) -> np.ndarray:
        """True for the rows that can be trained on."""
        return ~is_missing(y)

    def check(self, y: np.ndarray, is_training: np.ndarray) -> None:
        """Raise `FsregError`, or warn, of faults in the labelled rows. It is called once, before any training."""

    def fit(self, y: np.ndarray, names: tuple[str, ...] = ()) -> Self:
        """A copy that is ready for these training targets."""
        width = as_numbers(y, self.name).shape[1]
        return dataclasses.replace(self, names=names, scale=np.ones(width), offset=np.zeros(width))

    def for_targets(self, y: np.ndarray) -> Self:
        """A copy of a fitted task whose losses can take these targets too, such as ones with gaps."""
        return self

    def encode(self, y: np.ndarray) -> np.ndarray:
        """An array of numbers, with an entry or a row for each row."""
        return as_numbers(y, self.name)

    def is_known(self, y: np.ndarray) -> np.ndarray:
        """False for the labelled rows whose target a model can never predict, such as a class new to it."""
        return np.ones(len(y), dtype=bool)

    def strata(self, encoded: np.ndarray) -> np.ndarray:
        """A code for each row. Every fold gets its share of each code."""
        return np.zeros(len(encoded), np.intp)

    def row_weights(self, y: np.ndarray, weights: np.ndarray | None, class_weight: Any) -> np.ndarray:
        """How much each row counts, from its own weight and the key `class_weight`."""
        if class_weight is not None:
            raise FsregError(
                f"class_weight is for classification. For {self.name}, weigh rows with data.weight."
            )
        if weights is not None and not weights.any():
            raise FsregError("Every training row has a weight of zero. Check the row weights.")
        return np.ones(len(y)) if weights is None else weights.astype(np.float64)

    # Training

    def default_loss(self, preferred: str, wide_linear_rows: int | None = None) -> str:
        """What `loss=auto` means, given the loss that the model prefers.

        `wide_linear_rows` is the number of rows, where the model is linear and has about as many features or more.
        """
        return preferred if preferred in self.config.losses else next(iter(self.config.losses))

    def loss_class(self, name: str = AUTO) -> type[Loss]:
        losses = self.config.losses
        if name not in (AUTO, *losses):
            raise FsregError(f"loss={name} is not for {self.name}. Use loss={' or '.join(losses)}.")
        return self.config.resolve(losses.get(name) or next(iter(losses.values())))

    def targets(self, encoded: np.ndarray) -> np.ndarray:
        """(rows, outputs): what least squares would be fitted to."""
        return encoded

    def residuals(self, encoded: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(rows, outputs): the default loss's downhill gradient at the best constant."""
        loss = self.loss_class()(encoded, weights, self.n_outputs)
        return -loss.gradient(np.tile(loss.best_constant(), (len(encoded), 1)))

    @property
    def learns_outputs_apart(self) -> bool:
        """Whether a baseline, or ridge regression, must fit each output alone, on the rows where it is not NaN."""
        return False

    def of_output(self, j: int, encoded: np.ndarray) -> "tuple[Task, np.ndarray]":
        """The task of learning one output alone, and its encoded targets."""
        return task_named("regression"), encoded[:, [j]]

    def pseudo_labeller(
        self, held_out: np.ndarray, encoded: np.ndarray, unlabelled: np.ndarray
    ) -> Callable[[np.ndarray], np.ndarray]:
        """A function from outputs for the unlabelled rows to `targets` for them, for self-training.

        `held_out` and `unlabelled` are a first teacher's outputs, for the labelled rows `encoded` and for the others.
        """
        return lambda outputs: outputs

    def stopping_loss(
        self, watch: str, outputs: np.ndarray, encoded: np.ndarray, weights: np.ndarray
    ) -> float | None:
        """What early stopping watches on the validation rows. None stands for the training loss."""
        return None

    # Choosing among candidates

    def calibrated(self, outputs: np.ndarray, encoded: np.ndarray, weights: np.ndarray) -> Self:
        """A copy whose scores fit these held-out rows."""
        return self

    def recalibrated(self, scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Self:
        """A copy whose scores fit these rows from a new setting, which may be few.

        The scores are shifted and stretched. The stretch stays near 1 unless the rows clearly show otherwise.
        """
        encoded, outputs = (
            self.encode(y),
            scores if self.needs_calibration else (scores - self.offset) / self.scale,
        )
        stretch, shift = stretch_and_shift(self.loss_class()(encoded, weights, self.n_outputs), outputs)
        offset = stretch * self.offset + shift if self.needs_calibration else self.offset + shift * self.scale
        return dataclasses.replace(self, scale=stretch * self.scale, offset=offset)

    def selection_metric(self, metric: str) -> str:
        """The key `metric`, with `auto` filled in."""
        known = self.config.selection_metrics
        if metric not in (AUTO, *known):
            raise FsregError(f"metric={metric} is not for {self.name}. Use one of {', '.join(known)}.")
        return known[0] if metric == AUTO else metric

    def selection_title(self, metric: str) -> str:
        return self.config.titles[metric]

    def selection_loss(
        self, metric: str, outputs: np.ndarray, encoded: np.ndarray, weights: np.ndarray
    ) -> float:
        """One of `config.selection_metrics` on held-out rows, turned so that lower is better."""
        return float(np.average(self.row_losses(self.scores(outputs), encoded), weights=weights))

    def held_out_error(self, outputs: np.ndarray, encoded: np.ndarray, weights: np.ndarray) -> float:
        """`config.error` on held-out rows."""
        return self.selection_loss(self.config.error, outputs, encoded, weights)

    def finished(self, outputs: Callable[[], np.ndarray], encoded: np.ndarray, weights: np.ndarray) -> Self:
        """A copy with whatever it takes from the final fit. `outputs()` gives those of the training rows."""
        return self

    # Predicting

    def scores(self, outputs: np.ndarray) -> np.ndarray:
        return outputs * self.scale + self.offset

    def constant_scores(self, encoded: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(outputs,): the scores of a row of which nothing is known, such as the training rows' mean."""
        best = self.loss_class()(encoded, weights, self.n_outputs).best_constant().astype(np.float64)
        return best if self.needs_calibration else self.scores(best)

    def with_threshold(self, threshold: float | None) -> Self:
        """A copy that decides by the key `threshold`. None changes nothing."""
        if threshold is not None:
            raise FsregError(
                f"threshold is for a task with two classes, not for {self.describe()}. Leave it out."
            )
        return self

    @property
    def cut(self) -> float:
        """The score above which a single output stands for the second class."""
        return 0.0

    def decode(self, scores: np.ndarray) -> np.ndarray:
        """The predictions."""
        return scores[:, 0] if self.n_outputs == 1 else scores

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        raise FsregError(f"A {self.name} model has no probabilities. Use predict.")

    def columns(self, scores: np.ndarray) -> dict[str, np.ndarray]:
        """The columns of `predictions.csv`."""
        if self.n_outputs == 1:
            return {"prediction": self.decode(scores)}
        names = self.names or map(str, range(self.n_outputs))
        return {
            f"prediction_{name}": column for name, column in zip(names, self.decode(scores).T, strict=True)
        }

    def misfits(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray | None:
        """(rows, columns): how far each prediction is off, for the key `coverage`. None if the task lacks that key."""
        return None

    def covering(self, scores: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """The targets whose `misfits` would be within each column's limit.

        Sets are booleans of shape (rows, labels), and intervals are their ends, of shape (rows, outputs, 2).
        """
        raise NotImplementedError

    def confidence(self, scores: np.ndarray) -> np.ndarray | None:
        """The probability that each prediction is right, if the model gives one."""
        return None

    def margins(self, scores: np.ndarray) -> np.ndarray | None:
        """How far each row's scores are from another decision, if a prediction is a decision. `suggest` goes by it."""
        return None

    def time_columns(
        self, scores: np.ndarray, y: np.ndarray | None, times: Sequence[float]
    ) -> dict[str, np.ndarray]:
        """More columns of `predictions.csv`, for the key `times`. `y` is what the file says of the rows' targets."""
        if times:
            raise FsregError(f"times is for a survival model, and this one is for {self.name}. Leave it out.")
        return {}

    def survival(self, scores: np.ndarray, times: Sequence[float], strata: Any = None) -> np.ndarray:
        """(rows, times): the chance of being free of the event."""
        raise FsregError(f"A {self.name} model has no survival curves. Use predict.")

    def observed_columns(self, y: np.ndarray) -> dict[str, np.ndarray]:
        """The targets as `held_out.csv` shows them."""
        observed = y.reshape(len(y), -1).T
        names = [f"observed_{name}" for name in self.output_names] if len(observed) > 1 else ["observed"]
        return {name: column.astype(object) for name, column in zip(names, observed, strict=False)}

    # Measuring. Every row counts once.

    def with_horizon(self, horizon: float | None) -> Self:
        """A copy that measures at the time `evaluation.horizon`. None changes nothing."""
        if horizon is not None:
            raise FsregError(f"evaluation.horizon is for task=survival, not for {self.name}. Leave it out.")
        return self

    def default_horizon(self, y: np.ndarray) -> float | None:
        """What `evaluation.horizon` is if the user has not set it."""
        return None

    def poolable(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        """One fold's scores in the form that `diagnostics` and `appraisal` take, which is the same in all folds."""
        return scores

    def row_losses(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Each row's part of the loss by which `compare` judges. The rows come from one test fold."""
        raise NotImplementedError

    def row_metrics(self, scores: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        """The measures that are means over rows, with a column for each target where there are several."""
        return {self.config.comparison_loss: self.row_losses(scores, y)}

    def from_mean(self, metric: str, mean: float) -> float:
        """A measure, from the mean of its `row_metrics`."""
        return mean

    def metrics(self, scores: np.ndarray, y: np.ndarray) -> dict[str, float]:
        """All the measures that a run reports."""
        by_row = self.row_metrics(scores, y)
        return {
            name: self.from_mean(name, float(np.nanmean(rows))) for name, rows in by_row.items() if len(rows)
        }

    def metrics_by_target(self, scores: np.ndarray, y: np.ndarray) -> dict[str, dict[str, float]]:
        """Empty unless there are several targets."""
        return {}

    def influence(self, metric: str, scores: np.ndarray, y: np.ndarray) -> np.ndarray | None:
        """Each row's part of a measure's sampling error, such that the sum of their squares is its variance.

        None if the measure is no mean over the rows. The jackknife then stands in.
        """
        by_row = self.row_metrics(scores, y).get(metric)
        if by_row is None or len(by_row) != len(y) or np.isnan(by_row.astype(float)).any():
            return None
        return self.influence_of_mean(metric, by_row.reshape(len(y), -1).mean(axis=1))

    def influence_of_mean(self, metric: str, values: np.ndarray) -> np.ndarray:
        mean, count = float(values.mean()), len(values)
        slope = (self.from_mean(metric, mean * 1.0001) - self.from_mean(metric, mean)) / (mean * 0.0001 or 1)
        return slope * (values - mean) / max(count * (count - 1), 1) ** 0.5

    def effective_rows(self, metric: str, y: np.ndarray) -> float:
        """How many rows a measure between 0 and 1 rests on. Its interval is no narrower than Wilson's for so many."""
        return len(y)

    def is_loss(self, metric: str) -> bool:
        """Whether lower is better. By default that holds for all but the measures between 0 and 1."""
        return metric not in self.config.bounded

    def mistakes(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray | None:
        """True for each wrong prediction, if predictions can be right or wrong."""
        return None

    # Reporting

    @property
    def name(self) -> str:
        return self.config.name

    @property
    def n_outputs(self) -> int:
        return len(self.scale)

    @property
    def classes(self) -> list[Any]:
        """The sorted labels, if a prediction is one of them."""
        return []

    @property
    def output_names(self) -> list[Any]:
        numbered = [f"target {j + 1}" for j in range(self.n_outputs)]
        return list(self.names) or (numbered if len(numbered) > 1 else ["target"])

    def output_title(self, name: Any) -> str:
        """The heading for one output's signed effects."""
        return str(name)

    def describe(self) -> str:
        return self.name

    def outcome_summary(self, y: np.ndarray) -> str:
        """What a paper would say of the targets, such as the number of events."""
        return ""

    def effective(self, changes: np.ndarray) -> np.ndarray:
        """The part of some changes in the scores that changes the predictions."""
        return changes

    def diagnostics(self, scores: np.ndarray, y: np.ndarray) -> dict[str, Any]:
        """What `sections` needs to know of the held-out predictions, as plain values that JSON can hold."""
        return {}

    def appraisal(self, scores: np.ndarray, y: np.ndarray) -> dict[str, Any]:
        """As `diagnostics`, but with each row predicted only once, so that it may hold intervals."""
        return {}

    def sections(self, result: dict[str, Any]) -> list[Section]:
        """The task's parts of the report, from a run's result with the `diagnostics` and the `appraisal` in it."""
        return []

    def draw_plane(
        self, axes: "Axes", scores: np.ndarray, points: np.ndarray, y: np.ndarray, **frame: Any
    ) -> None:
        """Draw the scores of a square grid over two features, and some labelled points. `frame` is for `imshow`."""
        from fsreg.tasks.plots import draw_values

        draw_values(axes, (*self.names, "prediction")[0], scores, points, None, **frame)

    # scikit-learn's estimators, as baselines and teachers

    def estimator_targets(self, encoded: np.ndarray) -> np.ndarray:
        """What an estimator's `fit` takes."""
        return encoded[:, 0] if encoded.shape[1:] == (1,) else encoded

    def estimator_outputs(self, estimator: Any, X: Any) -> np.ndarray:
        """A fitted estimator's predictions, on the scale of a model's outputs."""
        return estimator.predict(X)

    def soft_targets(self, encoded: np.ndarray) -> np.ndarray:
        """(rows, outputs): the targets in the form that a teacher gives them, such as probabilities."""
        return self.targets(encoded)

    def soft_predictions(self, outputs: np.ndarray) -> np.ndarray:
        """Outputs as `soft_targets`."""
        return outputs

    def soft_errors(self, outputs: np.ndarray, soft_targets: np.ndarray) -> np.ndarray:
        """Each row's part of `config.error`, as in `row_metrics`, against soft targets."""
        return np.square(outputs - soft_targets).mean(axis=1)

    def row_errors(self, outputs: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        """Each row's part of the error that `prune` limits, for a task whose loss LDKL's solver lacks."""
        return self.row_losses(self.scores(outputs), encoded)

    @property
    def pruning_title(self) -> str:
        """How `prune` names the error that it limits."""
        return self.selection_title(self.config.error)

    def teacher_targets(self, teacher: Any, X: Any) -> np.ndarray:
        """Soft targets from an estimator that the user fitted on `y`."""
        return self.soft_targets(self.encode(np.asarray(teacher.predict(X))))

    # Saving

    @property
    def format_version(self) -> int:
        """The oldest format of saved model that holds this task."""
        return 2

    def to_dict(self) -> dict[str, Any]:
        """What the saved model keeps, as plain values."""
        return {"names": list(self.names), "scale": self.scale.tolist(), "offset": self.offset.tolist()}

    def restored(self, values: dict[str, Any]) -> Self:
        """The inverse of `to_dict`."""
        scale, offset = np.array(values["scale"]), np.array(values["offset"])
        return dataclasses.replace(self, names=tuple(values["names"]), scale=scale, offset=offset)


def task_named(name: str) -> Task:
    """A registered task, not yet fitted."""
    return registry.create("task", {"name": name}).build()


def as_numbers(y: Any, task: str) -> np.ndarray:
    """Targets of shape (rows,) or (rows, targets), as floats of shape (rows, targets)."""
    try:
        return np.asarray(y).astype(np.float64).reshape(len(y), -1)
    except ValueError as error:
        raise FsregError(
            f"{task.capitalize()} needs numbers as targets ({error}). Fix the cell, or set another task."
        ) from None
