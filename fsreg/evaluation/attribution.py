"""How much each feature moves a model's scores: exactly for a linear model, and by leaving it out for any other."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Matrix
from fsreg.data.preprocessing.alignment import Align
from fsreg.data.preprocessing.pipeline import Preprocessing
from fsreg.data.preprocessing.running import moments_after
from fsreg.data.preprocessing.steps import Derivative, Impute, Log, Scale, Step
from fsreg.inference.model import Predictor, SavedModel, predictor_of

# Leaving out is done on evenly spread rows that hold about this many values, and in batches of so many numbers.
MOST_VALUES, FEWEST_ROWS, BATCH = 500_000, 100, 2_000_000
ORIGINAL = "value"


@dataclass(frozen=True)
class Attribution:
    """Arrays of shape (features, outputs), on the scale of the model's scores."""

    #: The root mean square change in a score when the feature is set to its mean or, in sparse rows, to zero.
    importance: np.ndarray
    #: The straight-line part of that change, with its sign: positive where higher values raise the score.
    effect: np.ndarray
    #: For a linear model, scores = intercept + the sum of each coefficient times what it multiplies.
    coefficients: np.ndarray | None = None
    intercept: np.ndarray | None = None
    multiplies: tuple[str, ...] = ()


def attribution(model: SavedModel, features: Matrix) -> Attribution:
    """Over rows that have been through the model's featuriser."""
    return _linear(model, features) if model.config.is_linear else _by_leaving_out(model, features)


def _linear(model: SavedModel, features: Matrix) -> Attribution:
    weight = scaled = model.weights["input.weight"].astype(np.float64) * model.task.scale
    intercept = model.weights["input.bias"] * model.task.scale + model.task.offset
    steps = list(model.preprocessing.steps)
    if steps and isinstance(scale := steps[-1], Scale):
        weight = weight / scale.scale[:, None]
        intercept = intercept - scale.centre @ weight
        steps.pop()
    if isinstance(features, np.ndarray):
        effect = weight * _spread(Preprocessing(tuple(steps)), features)[:, None]
    else:
        # With the scaling, which centres any columns beside words.
        effect = scaled * _spread(model.preprocessing, features)[:, None]
    steps = [step for step in steps if not isinstance(step, Impute)]
    if len(steps) == 1 and isinstance(steps[0], Derivative):
        # Only now: ranks taken from these coefficients would favour the spectrum's ends, where nothing cancels.
        weight, steps = _through(steps[0], weight), []
    return Attribution(np.abs(effect), effect, weight, intercept, _multiplied(steps, len(weight)))


def _through(step: Derivative, weight: np.ndarray) -> np.ndarray:
    """The weights on a spectrum that give what `weight` gives on its derivative."""
    before = weight.copy()
    before[step.columns] = 0
    for k, factors in enumerate(step.weights.T):
        np.add.at(before, step.columns[step.starts + k], factors[:, None] * weight[step.columns])
    return before


def _spread(preprocessing: Preprocessing, X: Matrix) -> np.ndarray:
    """About the mean or, for sparse rows, about zero."""
    if not isinstance(X, np.ndarray):
        return np.sqrt(np.mean(preprocessing.transform(X).astype(np.float64) ** 2, axis=0))
    # In float64, since `transform` would round away the spread of a column far from zero.
    spread = moments_after(preprocessing.steps, X).spread
    for step in preprocessing.steps:
        if isinstance(step, Align):
            # The model never sees the differences between batches.
            spread[step.columns] = step.spread
    return spread


def _multiplied(steps: list[Step], n_features: int) -> tuple[str, ...]:
    """A formula for each feature, in terms of its value as it was given."""
    formulas = np.full(n_features, ORIGINAL, dtype=object)
    for step in steps:
        at = getattr(step, "columns", slice(None))
        formulas[at] = list(map(_formula(step).format, formulas[at]))
    return tuple(formulas)


def _formula(step: Step) -> str:
    if isinstance(step, Log):
        return f"log(1 + {{}} / {step.offset[0]:.9g})"
    return type(step).__name__.lower() + "({})"


def _by_leaving_out(model: SavedModel, features: Matrix) -> Attribution:
    n, d = features.shape
    count = min(max(MOST_VALUES * n // max(features.size, 1), FEWEST_ROWS), n)
    X = model.preprocessing.transform(features[np.linspace(0, n - 1, count).astype(np.intp)])
    deviations = sparse.coo_array(X - X.mean(axis=0, dtype=np.float64) if isinstance(X, np.ndarray) else X)
    (rows, columns), values = deviations.coords, deviations.data.astype(np.float32)
    inputs, moves, head = seam(model, X)
    outputs = head(inputs)
    squares, products = np.zeros((2, d, model.task.n_outputs))
    size = max(BATCH * count // max(inputs.size, 1), 1)
    for start in range(0, len(values), size):
        row, column, value = (part[start : start + size] for part in (rows, columns, values))
        lone = sparse.csr_array((value, column, np.arange(len(value) + 1)), (len(value), d))
        change = (outputs[row] - head(inputs[row] - lone @ moves)) * model.task.scale
        change = model.task.effective(change)
        squares += (lone != 0).T @ np.square(change)
        products += lone.T @ change
    length = np.sqrt(np.bincount(columns, np.square(values, dtype=np.float64), d) * count)
    return Attribution(np.sqrt(squares / count), products / np.where(length > 0, length, 1)[:, None])


def seam(model: SavedModel, X: Matrix) -> tuple[Matrix, Matrix, Predictor]:
    """What the rest of the model takes, how each feature moves that, and that rest.

    With the identity for its input layer a model is its own head, so leaving a feature out costs no pass over the row.
    """
    d, weight = X.shape[1], model.weights.get("input.weight")
    if weight is None or weight.shape[1] >= d:
        whole = predictor_of(model.config, model.weights, d, model.task.n_outputs)
        return X, sparse.eye_array(d, dtype=np.float32, format="csr"), whole
    width = weight.shape[1]
    identity = {"input.weight": np.eye(width, dtype=np.float32), "input.bias": model.weights["input.bias"]}
    return (
        X @ weight,
        weight,
        predictor_of(model.config, model.weights | identity, width, model.task.n_outputs),
    )
