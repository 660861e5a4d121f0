"""A model as one C99 file, and a header for its callers."""

import re
import textwrap
from typing import Any

import jinja2
import numpy as np

from fsreg.errors import FsregError
from fsreg.inference.export.c_text import text_values
from fsreg.inference.export.parts import exportable, what_to_supply
from fsreg.inference.ldkl.predictor import LDKLPredictor
from fsreg.inference.model import SavedModel

ACTIVATIONS = {
    "relu": "a < 0 ? 0 : a",
    "tanh": "tanhf(a)",
    "sigmoid": "1 / (1 + expf(-a))",
    "softplus": "fmaxf(a, 0) + log1pf(expf(-fabsf(a)))",
    "gelu": "0.5f * a * erfcf(-0.70710678f * a)",
    "silu": "a / (1 + expf(-a))",
    "elu": "a > 0 ? a : expm1f(a)",
    "identity": "a",
}


def literal(text: Any, keep_letters: bool = False) -> str:
    r"""A string literal that is harmless in code and in a comment, with no trigraph and no end of comment.

    >>> print(literal('é "*/'), literal("é??/", keep_letters=True))
    "\303\251 \042\052/" "é\077\077/"
    """

    def escaped(character: str) -> str:
        is_plain = (
            character.isprintable() and (keep_letters or character.isascii()) and character not in '"\\?*'
        )
        return (
            character if is_plain else "".join(f"\\{byte:03o}" for byte in character.encode(errors="replace"))
        )

    return f'"{"".join(map(escaped, str(text)))}"'


def table(values: np.ndarray, name: str) -> str:
    """A constant flat array, with every digit that its type holds."""
    if values.dtype.kind in "iu":
        kind, cells = (
            "long" if values.max(initial=0) > 32767 else "int",
            [str(value) for value in values.flat],
        )
    elif values.dtype == np.float32:
        kind, cells = "float", [f"{value:.8e}f" if value else "0" for value in values.ravel().tolist()]
    else:
        kind, cells = "double", [repr(value) for value in values.ravel().tolist()]
    lines = (", ".join(cells[start : start + 6]) for start in range(0, len(cells), 6))
    return f"static const {kind} {name}[{len(cells)}] = {{\n    " + ",\n    ".join(lines) + "\n};"


def require_c_name(prefix: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", prefix):
        raise FsregError(f"prefix={prefix} must be a C name: a letter, then letters, digits or underscores.")


def templates_of(package: str) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(package, "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"literal": literal, "table": table}
    return templates


def to_c(model: SavedModel, prefix: str = "fsreg") -> dict[str, str]:
    """The text of `model.c` and `model.h`. Every name that they make public begins with `prefix`."""
    require_c_name(prefix)
    predictor, task = exportable(model), model.task
    values: dict[str, Any] = {
        "prefix": prefix,
        "model": model,
        "labels": task.classes,
        "has_probabilities": task.name in ("classification", "multilabel"),
        "text": text_values(model),
        "advice": textwrap.wrap(" ".join(what_to_supply(model)), 100),
        "steps": {name: vars(step) for name, step in model.preprocessing.named_steps.items()},
    }
    if isinstance(predictor, LDKLPredictor):
        planes = predictor.planes[:-1, : 2 + task.n_outputs, : predictor.n_features + 1]
        values |= {"planes": planes, "children": predictor.children[:-1], "roots": predictor.trees[:, 0]}
    else:
        later = [(weight.T, bias) for weight, bias in getattr(predictor, "layers", ())]
        layers = [
            (w.astype(np.float32), b.astype(np.float32))
            for w, b in [(predictor.weight, predictor.bias), *later]
        ]
        values |= {"layers": layers, "activation": later and ACTIVATIONS[model.config.activation]}
    templates = templates_of(__package__)
    return {name: templates.get_template(f"{name}.jinja").render(values) for name in ("model.c", "model.h")}
