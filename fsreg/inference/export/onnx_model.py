"""A model as an ONNX graph of standard operators. Preprocessing is in float64, as it is in Python."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import helper

from fsreg.data.preprocessing import steps
from fsreg.errors import FsregError
from fsreg.inference.export.graph import Graph, Value
from fsreg.inference.export.parts import exportable, what_to_supply
from fsreg.inference.layers import LinearPredictor
from fsreg.inference.ldkl.predictor import Walker
from fsreg.inference.ldkl.tree import THETA, V, W
from fsreg.inference.model import SavedModel

OPSET, IR_VERSION = 17, 8

ACTIVATIONS: dict[str, Callable[[Value], Value]] = {
    "relu": lambda a: a.op("Relu"),
    "tanh": lambda a: a.op("Tanh"),
    "sigmoid": lambda a: a.op("Sigmoid"),
    "softplus": lambda a: a.op("Softplus"),
    "gelu": lambda a: a * ((a * 0.5**0.5).op("Erf") + 1) * 0.5,
    "silu": lambda a: a * a.op("Sigmoid"),
    "elu": lambda a: a.op("Elu"),
    "identity": lambda a: a,
}


def _nonzero(x: Value) -> Value:
    return x + x.op("Equal", 0, dtype=bool).cast(x.dtype)


def _centred(x: Value, n: int) -> Value:
    return x - x.row_sums() / n


def _or_zero(x: Value) -> Value:
    return x.op("IsNaN", dtype=bool).choose(0, x)


def _clr(step: steps.Clr, x: Value) -> Value:
    is_gap, amounts = x.op("IsNaN", dtype=bool), _or_zero(x).op("Max", 0)
    logs = is_gap.choose(np.nan, (amounts / _nonzero(amounts.row_sums()) + step.offset).op("Log"))
    count = is_gap.op("Not").cast(x.dtype).row_sums()
    return logs - _or_zero(logs - step.typical).row_sums() / _nonzero(count)


def _tfidf(step: steps.TfIdf, x: Value) -> Value:
    x = (x.op("Min", 1) + x.op("Max", 1).op("Log")) * step.idf
    return x / _nonzero((x * x).row_sums().op("Sqrt"))


def _snv(step: steps.Snv, x: Value) -> Value:
    x = _centred(x, len(step.columns))
    return x / _nonzero(((x * x).row_sums() / len(step.columns)).op("Sqrt"))


def _msc(step: steps.Msc, x: Value) -> Value:
    x, level = _centred(x, len(step.columns)), step.reference.mean()
    shape = step.reference - level
    return x / _nonzero((x * shape).row_sums() / (shape @ shape or 1)) + level


def _derivative(step: steps.Derivative, x: Value) -> Value:
    windows = x.indexed("Gather", step.starts[:, None] + np.arange(step.weights.shape[1]), axis=1)
    return (windows * step.weights).indexed("ReduceSum", [2], keepdims=0)


#: Each is given only the columns that its step works on.
STEPS: dict[type, Callable[[Any, Value], Value]] = {
    steps.Clr: _clr,
    steps.Impute: lambda step, x: x.op("IsNaN", dtype=bool).choose(step.values, x),
    steps.Log: lambda step, x: (x.op("Max", 0) / step.offset + 1).op("Log"),
    steps.TfIdf: _tfidf,
    steps.Snv: _snv,
    steps.Msc: _msc,
    steps.Derivative: _derivative,
    steps.Scale: lambda step, x: (x - step.centre) / step.scale,
}


def _apply(step: steps.Step, x: Value, width: int) -> Value:
    columns = getattr(step, "columns", range(width))
    if len(columns) == width:
        return STEPS[type(step)](step, x)
    order = np.arange(width)
    order[columns] = width + np.arange(len(columns))
    changed = STEPS[type(step)](step, x.indexed("Gather", columns, axis=1))
    return x.op("Concat", changed, axis=1).indexed("Gather", order, axis=1)


def _layers(predictor: LinearPredictor, config: Any, x: Value) -> Value:
    a = x @ predictor.weight + predictor.bias
    for weight, bias in getattr(predictor, "layers", ()):
        a = ACTIVATIONS[config.activation](a) @ weight.T + bias
    return a


def _tree(tree: Walker, x: Value) -> Value:
    """Each row gathers the planes on its own path. One that has ended stays at the node of zeros."""
    d, end = tree.n_features, W + tree.n_outputs
    weights, biases = (x.graph.constant(tree.planes[:, :end, part], np.float32) for part in (slice(d), d))
    children = x.graph.constant(tree.children.ravel(), np.int64)
    column, terms = x.indexed("Unsqueeze", [2]), []
    for root, depth in tree.trees:
        node = x.graph.constant([root], np.int64)
        for level in range(depth + 1):
            units = (weights.op("Gather", node) @ column).indexed("Squeeze", [2]) + biases.op("Gather", node)
            gate = units.indexed("Gather", [V], axis=1).op("Tanh")
            terms.append(gate * units.indexed("Slice", [W], [end], [1]))
            if level < depth:
                goes_right = units.indexed("Gather", THETA, axis=1) > 0
                node = children.op("Gather", node * 2 + goes_right.cast(np.int64))
    return terms[0].op("Sum", *terms[1:])


def _classes(scores: Value, n_outputs: int, cut: float) -> list[Value]:
    logits = (scores * 0).op("Concat", scores, axis=1) if n_outputs == 1 else scores
    best = (logits - np.array([0, cut]) if cut else logits).op("ArgMax", dtype=np.int64, axis=1, keepdims=0)
    index = scores.indexed("Gather", 0, axis=1).op("IsNaN", dtype=bool).choose(-1, best)
    return [logits.op("Softmax", name="probabilities", axis=1), index.op("Identity", name="index")]


def to_onnx(model: SavedModel) -> bytes:
    """From `x` (rows, features) to `scores` and, for a classifier, `probabilities` and the class's `index`."""
    predictor, task, names = exportable(model), model.task, model.featuriser.names
    if sum(array.nbytes for array in model.weights.values()) > 0.7 * onnx.checker.MAXIMUM_PROTOBUF:
        raise FsregError("The model is too large for one ONNX file, which holds 2 GB. Use format=c.")
    if "rank" in model.preprocessing.named_steps:
        raise FsregError("A model with preprocess.rank=true cannot be exported to ONNX. Use format=c.")
    raw = Value(Graph(), "x", np.dtype(np.float32))
    x = raw.cast(np.float64) if model.preprocessing.steps else raw
    checked = _or_zero(x) if "impute" in model.preprocessing.named_steps else x
    for step in model.preprocessing.steps:
        x = _apply(step, x, len(names))
    x = x.cast(np.float32)
    outputs = _tree(predictor, x) if isinstance(predictor, Walker) else _layers(predictor, model.config, x)
    # Zero, or NaN for a row with a value that is not finite, which a gate or a maximum could hide.
    fault = (checked - checked).row_sums().cast(np.float64)
    scores = outputs.cast(np.float64) * task.scale + task.offset
    if model.empty_scores is not None:
        has_words = raw.op("Abs").row_sums() > 0
        scores = has_words.choose(scores, raw.graph.constant(model.empty_scores, np.float64))
    results = [(scores + fault).cast(np.float32, "scores")]
    shapes: list[list[Any]] = [["rows", task.n_outputs]]
    notes: dict[str, Any] = {"features": names, "targets": task.names}
    if task.classes:
        results += _classes(results[0], task.n_outputs, task.cut)
        shapes += [["rows", len(task.classes)], ["rows"]]
        notes["labels"] = task.classes
    if vocabulary := model.featuriser.vocabulary:
        notes |= {key: getattr(vocabulary, key) for key in ("token_pattern", "lower_case", "prefix")}
    declared = [
        helper.make_tensor_value_info(value.name, helper.np_dtype_to_tensor_dtype(value.dtype), shape)
        for value, shape in zip([raw, *results], [["rows", len(names)], *shapes], strict=True)
    ]
    graph = helper.make_graph(
        raw.graph.nodes, model.config.name, declared[:1], declared[1:], raw.graph.constants
    )
    result = helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="fsreg",
        doc_string=" ".join(what_to_supply(model)),
    )
    helper.set_model_props(result, {key: json.dumps(value) for key, value in notes.items()})
    return result.SerializeToString()
