"""An integer model as C or as an Arduino library, and the memory that it takes."""

import textwrap
from typing import NamedTuple, Self

import numpy as np

from fsreg.inference.export.c import require_c_name, templates_of
from fsreg.inference.export.integer.arithmetic import TANH_GRIDS
from fsreg.inference.export.integer.inputs import READING_MAX
from fsreg.inference.export.integer.model import IntegerModel

# Upper limits for a Cortex-M0 under gcc -Os, which the tests hold to the linker's and the compiler's figures.
CODE_BYTES, CODE_BYTES_A_LAYER, STACK_BYTES = 600, 150, 128


class Footprint(NamedTuple):
    """Bytes. The tables and the caller's arrays are exact, and the code and the stack are upper limits."""

    tables: int
    code: int
    arrays: int
    stack: int

    @classmethod
    def of(cls, model: IntegerModel) -> Self:
        layers, task = model.head.layers, model.saved.task
        scores, hidden = 4 * task.n_outputs, sum(2 * len(layer.biases) for layer in layers[:-1])
        row = 2 * len(model.inputs.shifts)
        arrays, stack = (row, hidden + scores) if task.classes else (row + scores, hidden)
        return cls(
            model.table_bytes, CODE_BYTES + CODE_BYTES_A_LAYER * len(layers), arrays, STACK_BYTES + stack
        )

    @property
    def sentences(self) -> list[str]:
        return [
            f"Flash: {self.tables:,} bytes of tables, and at most {self.code:,} of code on a Cortex-M0 (gcc -Os).",
            f"RAM: {self.arrays:,} bytes for the caller's arrays, at most {self.stack:,} of stack, and nothing static.",
        ]


def cells(values: np.ndarray, continuation: str = "") -> str:
    """The inside of an array's initialiser. A macro's lines need a `continuation`."""
    numbers = ", ".join(map(str, values.ravel().tolist()))
    return f"{continuation}\n     ".join(textwrap.wrap(numbers, 100, break_on_hyphens=False))


def library_name(prefix: str) -> str:
    return f"{prefix}_model"


def to_integer_c(model: IntegerModel, prefix: str = "fsreg", arduino: bool = False) -> dict[str, str]:
    """The text of each file, by its path: `model.c` and `model.h`, or an Arduino library's folder."""
    require_c_name(prefix)
    saved, name = model.saved, library_name(prefix) if arduino else "model"
    empty = np.full(len(saved.featuriser.names), np.nan)
    values = {
        "model": model,
        "saved": saved,
        "name": name,
        "prefix": prefix,
        "PREFIX": prefix.upper(),
        "labels": saved.task.classes,
        "is_logit": saved.task.estimator_type == "classifier",
        "has_categories": saved.featuriser.names != saved.featuriser.columns,
        "limits": model.inputs.limits,
        "fills": model.inputs.of_values(empty) if saved.featuriser.imputes else None,
        "footprint": Footprint.of(model),
        "spacing": TANH_GRIDS[model.bits][0],
        "reading_max": READING_MAX,
    }
    library = {
        "model.c": f"{name}/src/{name}.c",
        "model.h": f"{name}/src/{name}.h",
        "Predict.ino": f"{name}/examples/Predict/Predict.ino",
        "library.properties": f"{name}/library.properties",
    }
    paths = library if arduino else {"model.c": "model.c", "model.h": "model.h"}
    templates = templates_of(__package__)
    templates.filters["cells"] = cells
    return {path: templates.get_template(f"{file}.jinja").render(values) for file, path in paths.items()}
