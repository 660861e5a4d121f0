"""A model as one Python file that needs only NumPy."""

import base64
import dataclasses
import io
import json
import pprint
from typing import Any

import numpy as np

from fsreg.data.patterns import block_columns
from fsreg.data.preprocessing.featurisers import ColumnFeaturiser, MixedFeaturiser
from fsreg.data.preprocessing.featurisers.vocabulary import Vocabulary
from fsreg.errors import FsregError
from fsreg.inference.export import numpy_model
from fsreg.inference.export.bundle import bundled
from fsreg.inference.export.parts import built_in_predictor
from fsreg.inference.ldkl.predictor import LDKLPredictor
from fsreg.inference.model import SavedModel

FUNCTIONS = ("predict", "predict_proba", "predict_survival", "scores", "is_blank")
# No name or label goes into the docstring: they are all in literals.
_FILE = '''"""A model exported by fsreg. It needs only NumPy.

    from model import predict, predict_proba

{usage}
`classes` has the sorted labels, `columns` the input columns, and `targets` the targets' names.
"""

{source}


_ABOUT = {about}

_ARRAYS = """
{arrays}"""

_MODEL = Model(_ABOUT, _ARRAYS)
{functions}
classes, targets = _ABOUT["classes"], _ABOUT["targets"]
columns = _MODEL.table.columns if _MODEL.table else []
__all__ = {public}
'''


def usage(model: SavedModel) -> str:
    if model.featuriser.is_text:
        return "The functions take a list of documents."
    return "The functions take a data frame, a list of dicts, a dict of columns, or an array in the order of `columns`."


def to_python(model: SavedModel) -> str:
    """The text of `model.py`."""
    task, vocabulary = model.task, model.featuriser.vocabulary
    if task.config.is_plugin():
        raise FsregError(f"task={task.name} is a plugin's, and cannot be exported to Python. Use format=c.")
    steps, arrays = model.preprocessing.to_state()
    arrays |= _weights(model) | {"scale": task.scale, "offset": task.offset}
    if model.empty_scores is not None:
        arrays["empty_scores"] = model.empty_scores
    about = steps | {
        "task": task.name,
        "classes": task.classes,
        "targets": task.names,
        "cut": task.cut,
        "strata": task.to_dict().get("strata"),
        "baseline": task.to_dict().get("baseline"),
        "activation": getattr(model.config, "activation", None),
        "hidden_layers": len(getattr(model.predictor, "layers", ())),
        "is_sparse": getattr(model.featuriser, "is_sparse", False),
        "table": _table(model),
        "vocabulary": vocabulary
        and {field.name: getattr(vocabulary, field.name) for field in dataclasses.fields(Vocabulary)},
    }
    packed = io.BytesIO()
    np.savez_compressed(packed, **arrays)  # type: ignore[arg-type]
    return _FILE.format(
        usage=usage(model),
        source=bundled(numpy_model.__name__, numpy_model.Model.__name__),
        # JSON leaves only plain values.
        about=pprint.pformat(json.loads(json.dumps(about)), width=110, compact=True, sort_dicts=False),
        arrays=base64.encodebytes(packed.getvalue()).decode(),
        functions="\n".join(f"{name} = _MODEL.{name}" for name in FUNCTIONS),
        public=[*FUNCTIONS, "classes", "columns", "targets"],
    )


def _weights(model: SavedModel) -> dict[str, np.ndarray]:
    """The input layer, and the head's arrays. A tree's input layer has all the units of one node after another."""
    predictor = built_in_predictor(model)
    if not isinstance(predictor, LDKLPredictor):
        later = {name: array for name, array in model.weights.items() if name.startswith("layers.")}
        return {"weight": predictor.weight, "bias": predictor.bias, **later}
    d = predictor.n_features
    units = predictor.planes[:-1, : 2 + predictor.n_outputs, : d + 1].reshape(-1, d + 1).T
    tree = {"children": predictor.children[:-1], "roots": predictor.trees[:, 0]}
    return {"weight": np.ascontiguousarray(units[:-1]), "bias": units[-1], **tree}


def _table(model: SavedModel) -> dict[str, Any] | None:
    """The fields of `numpy_rows.Columns`."""
    reader = model.reader
    table = reader.table if isinstance(reader, MixedFeaturiser) else reader
    if not isinstance(table, ColumnFeaturiser):
        return None
    return {
        "columns": reader.columns,
        "text": getattr(reader, "text_columns", ()),
        "categories": table.categories,
        "imputes": reader.imputes,
        "unused": sorted(table.unused),
        "blocks": list(block_columns(table.blocks, table.columns).values()),
        "batch": table.batch,
        "width": table.width if table is reader else 0,
        "positions": table.positions,
    }
