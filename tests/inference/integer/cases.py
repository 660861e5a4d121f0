"""Models with random weights, and rows whose columns differ in size and origin."""

import dataclasses
import functools

import numpy as np
from scipy import sparse

from fsreg.inference.export.integer.model import quantised
from fsreg.ldkl.configs import LDKLConfig
from fsreg.models.configs import LinearConfig, MLPConfig
from tests.inference import test_export

RNG = np.random.default_rng(0)
SENSORS = RNG.normal(size=(300, 5)) * [1, 300, 0.002, 40, 5] + [0, 0, 0.01, 101_325, -270]
SENSORS[:, 1] = SENSORS[:, 1].round()
GAPS = np.where(RNG.random(SENSORS.shape) < 0.1, np.nan, SENSORS)
PIXELS = RNG.integers(0, 256, (300, 600)) * (RNG.random((300, 600)) < 0.3).astype(float)
BITS = (8, 16)


def model_of(*arguments, **keywords):
    return test_export.model_of(*arguments, rng=np.random.default_rng(1), **keywords)


def steep(model, X):
    """Gates that are nearly steps, and logits too large for four decimals."""
    weights = model.weights | {name: model.weights[name] * 1e5 for name in ("input.weight", "input.bias")}
    return dataclasses.replace(model, weights=weights), X


CASES = {
    "root": model_of(LDKLConfig(depth=0), X=SENSORS[:, :1]),
    "balanced": model_of(LDKLConfig(depth=3, sigma=0.5), "odd", GAPS),
    "pruned": model_of(LDKLConfig(), "values", SENSORS, nodes=[0, 2, 5, 6, 11, 24]),
    "balanced sum": model_of(LDKLConfig(), X=SENSORS, nodes=[0, 1, 2] * 3),
    "uneven sum": model_of(LDKLConfig(), "odd", SENSORS, nodes=[0, 0, 1, 2, 4, 0, 2]),
    "many nodes": model_of(LDKLConfig(), X=SENSORS[:, :3], nodes=range(300)),
    "steep": steep(*model_of(LDKLConfig(depth=1), X=SENSORS)),
    "pixels": model_of(LDKLConfig(depth=1), X=PIXELS, scale="shared"),
    "sparse linear": model_of(LinearConfig(), "odd", sparse.csr_array(PIXELS[:, :30])),
    "linear": model_of(LinearConfig(), "values", GAPS),
    "relu": model_of(MLPConfig([20, 9], "relu"), "odd", SENSORS),
    "tanh": model_of(MLPConfig([12], "tanh"), "values", SENSORS),
    "sigmoid": model_of(MLPConfig([12], "sigmoid"), X=SENSORS),
    "identity": model_of(MLPConfig([4], "identity"), "values", SENSORS),
}


@functools.cache
def integer(case, bits):
    return quantised(*CASES[case], bits)


def hard_readings(model, X, usual=40):
    """Usual rows, the ends of int32, and the rows that drive the first layer's largest planes furthest each way."""
    weights, ends = model.head.layers[0].weights.astype(int), np.iinfo(np.int32)
    largest = weights[np.argsort(-np.abs(weights).sum(axis=1))[:3]]
    signs = np.vstack(
        [largest > 0, largest < 0, np.random.default_rng(0).random((4, weights.shape[1])) < 0.5]
    )
    low, high = model.inputs.limits.T
    return np.vstack(
        [model.readings(X[:usual]), np.where(signs, ends.max, ends.min), low, high, low - 1, 0 * low]
    )


def expected(model, readings):
    """The scores and the class, as the C must give them."""
    scores = model.whole_scores(model.inputs.of_readings(readings))
    if not model.saved.task.classes:
        return np.column_stack([scores, np.zeros(len(scores), int)])
    return np.column_stack([scores, model.saved.task.indices(scores / 10.0**model.score_decimals)])
