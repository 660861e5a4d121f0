"""A saved model in whole numbers, from its readings to its scores."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fsreg.data.dataset import Matrix
from fsreg.data.preprocessing.featurisers import ColumnFeaturiser
from fsreg.data.preprocessing.steps import Impute, Scale
from fsreg.errors import FsregError
from fsreg.inference.export.integer.arithmetic import SUM_MAX, narrowest
from fsreg.inference.export.integer.forest import Forest
from fsreg.inference.export.integer.inputs import Inputs
from fsreg.inference.export.integer.network import ACTIVATIONS, Network
from fsreg.inference.export.integer.planes import in_units
from fsreg.inference.ldkl.tree import Tree, routers_of
from fsreg.inference.model import SavedModel

MODELS = ("linear", "mlp", "ldkl")
# What turns off each step that has no integer form.
WITHOUT = {"snv": "scatter=none", "msc": "scatter=none", "derivative": "derivative=0"}
# Scales and roundings are chosen on a sample of at most so many rows and cells. Scoring takes as many at a time.
MOST_ROWS, MOST_CELLS = 50_000, 8_000_000
# A score gets this many decimals of a logit, or of its target's spread, if 32 bits have room for them.
SCORE_DECIMALS = 4


@dataclass(frozen=True)
class IntegerModel:
    """What the exported C computes. Rows are as they come from the featuriser."""

    saved: SavedModel
    inputs: Inputs
    head: Forest | Network
    #: The scores are whole numbers, times 10 ** score_decimals.
    score_decimals: np.ndarray
    score_offsets: np.ndarray
    #: The readings of a row of medians.
    typical: np.ndarray

    @property
    def bits(self) -> int:
        return self.head.layers[0].bits

    @property
    def cut(self) -> int:
        """The whole score above which a single output stands for the second class, or a label is present."""
        cut = np.floor(self.saved.task.cut * 10.0 ** self.score_decimals[0])
        return int(np.clip(cut, -SUM_MAX, SUM_MAX))

    @property
    def lookups(self) -> dict[str, np.ndarray]:
        """Numbers for each feature or output. Those that are all the same need no table."""
        return {
            "input_offsets": self.inputs.offsets,
            "input_shifts": self.inputs.shifts,
            "score_offsets": self.score_offsets,
        }

    @functools.cached_property
    def tables(self) -> dict[str, np.ndarray]:
        """All that goes in flash, the widest type first, so that no padding comes between."""
        varying = {name: narrowest(values) for name, values in self.lookups.items() if np.ptp(values)}
        return dict(sorted((self.head.tables | varying).items(), key=lambda item: -item[1].itemsize))

    @property
    def table_bytes(self) -> int:
        size, alignment = (
            sum(t.nbytes for t in self.tables.values()),
            max(t.itemsize for t in self.tables.values()),
        )
        return size + -size % alignment

    def readings(self, X: Matrix) -> np.ndarray:
        return self.inputs.readings(_dense(X))

    def whole_scores(self, inputs: np.ndarray) -> np.ndarray:
        return self.head(inputs) + self.score_offsets

    def scores(self, X: Matrix) -> np.ndarray:
        """(rows, outputs), in the units of the saved model's scores."""
        whole = np.vstack([self.whole_scores(self.inputs.of_values(_dense(part))) for part in _parts(X)])
        return whole / 10.0**self.score_decimals

    def saturated(self, X: Matrix) -> np.ndarray:
        """For each feature, the number of rows in which it saturates."""
        low, high = self.inputs.limits.T
        counts = [((part < low) | (part > high)).sum(axis=0) for part in map(self.readings, _parts(X))]
        return np.sum(counts, axis=0)


def require_integer_form(model: SavedModel) -> None:
    """Raise `FsregError`, with the keys to train with, if the model cannot be put in whole numbers."""
    config = model.config
    if config.name not in MODELS:
        raise FsregError(f"model={config.name} cannot be exported. Only linear, mlp and ldkl can.")
    if type(model.featuriser) is not ColumnFeaturiser:
        raise FsregError(
            "A model that reads text has no integer export. Leave out bits to get C with floats."
        )
    keys = [
        f"preprocess.{WITHOUT.get(step.kind(), step.kind() + '=false')}"
        for step in model.preprocessing.steps
        if step.kind() not in ("impute", "scale", "align")
    ]
    if model.featuriser.batch:
        keys.append("data.batch=null")
    if config.name == "mlp" and config.activation not in ACTIVATIONS:
        keys.append("model.activation=relu")
    if keys:
        raise FsregError(
            "The model has a step with no integer form. Leave out bits to get C with floats, "
            f"or train again with {' '.join(dict.fromkeys(keys))}."
        )


def quantised(
    model: SavedModel, X: Matrix, bits: int, decimals: int | Sequence[int] | None = None
) -> IntegerModel:
    """Put a model in whole numbers.

    Parameters
    ----------
    model : SavedModel
    X : array or sparse matrix
        Featurised rows like those that the device will see. Scales and roundings are chosen on them.
    bits : {8, 16}
        The size of a weight.
    decimals : int or sequence of int, optional
        The device reads each value times 10 ** decimals. By default they are as few as the rows allow.
    """
    require_integer_form(model)
    names, task = model.featuriser.names, model.task
    if decimals is not None and np.shape(decimals) not in ((), (len(names),)):
        raise FsregError(f"decimals must be one number, or one for each of the {len(names):,} features.")
    given = None if decimals is None else np.full(len(names), decimals)
    sample = _dense(X[np.sort(np.random.default_rng(0).permutation(X.shape[0])[: _most_rows(X)])])
    first, head_of = _forest(model) if model.config.name == "ldkl" else _network(model)
    has_budget = bool(getattr(model.config, "max_bytes", None)) and model.config.bits == bits
    inputs = Inputs.fit(sample, _fills(model), first, bits, given, names, has_budget)
    rows = inputs.of_values(sample)

    # Logits are compared with each other and with one threshold, so they share their unit.
    are_logits = task.estimator_type == "classifier"
    spreads = np.ones(task.n_outputs) if are_logits else np.abs(task.scale) + 1e-30
    places = SCORE_DECIMALS - np.floor(np.log10(spreads)).astype(np.int64)
    while True:
        head, offsets = head_of(inputs, rows, task.scale * 10.0**places, bits), task.offset * 10.0**places
        excess = np.ceil(np.log10(np.maximum((head.bounds + np.abs(offsets) + 1) / SUM_MAX, 1))).astype(
            np.int64
        )
        if not excess.any():
            typical = np.median(inputs.readings(sample), axis=0).astype(np.int64)
            return IntegerModel(model, inputs, head, places, np.round(offsets).astype(np.int64), typical)
        places = places - (excess.max() if are_logits else excess)


#: From the inputs' scales, the sample's inputs, the outputs' factors and the bits to the rounded model.
Rounder = Callable[[Inputs, np.ndarray, np.ndarray, int], Forest | Network]


def _forest(model: SavedModel) -> tuple[np.ndarray, Rounder]:
    tree = Tree.from_weights(model.weights, model.config.sigma)
    planes = _unscaled(model, tree.planes)

    def head_of(inputs: Inputs, rows: np.ndarray, factors: np.ndarray, bits: int) -> Forest:
        return Forest.of(dataclasses.replace(tree, planes=inputs.applied(planes)), rows, factors, bits)

    return np.vstack([planes[routers_of(tree.nodes), 0], *planes[:, 1:]]), head_of


def _network(model: SavedModel) -> tuple[np.ndarray, Rounder]:
    first = _unscaled(model, np.vstack([model.weights["input.weight"], model.weights["input.bias"]]).T)
    later = [np.column_stack(layer).astype(np.float64) for layer in getattr(model.predictor, "layers", ())]
    activation = getattr(model.config, "activation", "identity")

    def head_of(inputs: Inputs, rows: np.ndarray, factors: np.ndarray, bits: int) -> Network:
        return Network.of([inputs.applied(first), *later], activation, rows, factors, bits)

    return first, head_of


def _unscaled(model: SavedModel, planes: np.ndarray) -> np.ndarray:
    """Rewrite planes in preprocessed values as planes in raw ones."""
    planes = planes.astype(np.float64)
    for step in reversed(model.preprocessing.steps):
        if isinstance(step, Scale):
            planes = in_units(planes, 1 / step.scale, -step.centre / step.scale)
    return planes


def _fills(model: SavedModel) -> np.ndarray:
    found = [step.values for step in model.preprocessing.steps if isinstance(step, Impute)]
    return found[0] if found else np.zeros(len(model.featuriser.names))


def _dense(X: Matrix) -> np.ndarray:
    return np.asarray(X if isinstance(X, np.ndarray) else X.toarray(), np.float64)


def _most_rows(X: Matrix) -> int:
    return min(max(MOST_CELLS // X.shape[1], 200), MOST_ROWS)


def _parts(X: Matrix) -> Iterator[Matrix]:
    return (X[start : start + _most_rows(X)] for start in range(0, X.shape[0], _most_rows(X)))
