"""The linear model and the MLP in whole numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fsreg.inference.export.integer import arithmetic
from fsreg.inference.export.integer.arithmetic import ARGUMENT_BITS, INPUT_MAX, TANH_BITS, narrowed, shifted
from fsreg.inference.export.integer.planes import Planes, in_units, rounded

ACTIVATIONS = ("relu", "tanh", "sigmoid", "identity")
# An activation is origin + size * tanh(slope * a).
THROUGH_TANH = {"tanh": (0.0, 1.0, 1.0), "sigmoid": (0.5, 0.5, 0.5)}
# Other hidden units saturate at this many times the layer's largest value on the rows.
HEADROOM = 4


@dataclass(frozen=True)
class Network:
    layers: tuple[Planes, ...]
    activation: str

    @classmethod
    def of(
        cls, layers: Sequence[np.ndarray], activation: str, rows: np.ndarray, factors: np.ndarray, bits: int
    ) -> Self:
        """Round layers of planes, of which the first takes the int16 `rows`. Outputs are multiplied by `factors`."""
        done, unit, origin = [], 1.0, 0.0
        for layer in layers[:-1]:
            planes = in_units(layer, unit, origin)
            if activation in THROUGH_TANH:
                origin, size, slope = THROUGH_TANH[activation]
                factor, unit = slope * 2**ARGUMENT_BITS, size / 2**TANH_BITS
            else:
                values = rows @ planes[:, :-1].T + planes[:, -1]
                largest = (values if activation == "relu" else np.abs(values)).max(initial=0)
                unit = HEADROOM * (largest or 1) / INPUT_MAX
                factor = 1 / unit
            done.append(Planes.of([rounded(planes * factor, rows, bits)], bits))
            rows = _hidden(done[-1], activation, rows)
        last = rounded(in_units(layers[-1], unit, origin) * factors[:, None], rows, bits)
        return cls((*done, Planes.of([last], bits)), activation)

    @property
    def tables(self) -> dict[str, np.ndarray]:
        names = ("weights", "biases", "shifts")
        tables = {f"{name}{i}": getattr(layer, name) for i, layer in enumerate(self.layers) for name in names}
        needs_tanh = self.activation in THROUGH_TANH
        return tables | {"tanh": arithmetic.tanh_table(self.layers[0].bits)} if needs_tanh else tables

    @property
    def bounds(self) -> np.ndarray:
        """No input takes an output beyond this."""
        return self.layers[-1].bounds

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        for layer in self.layers[:-1]:
            rows = _hidden(layer, self.activation, rows)
        return shifted(self.layers[-1].sums(rows), self.layers[-1].shifts)


def _hidden(layer: Planes, activation: str, rows: np.ndarray) -> np.ndarray:
    values = narrowed(layer.sums(rows), layer.shifts)
    if activation in THROUGH_TANH:
        return arithmetic.tanh(values, layer.bits)
    return np.maximum(values, 0) if activation == "relu" else values
