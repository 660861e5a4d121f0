"""What both formats need to know of a model."""

import re
import warnings

import numpy as np

from fsreg.data.preprocessing.featurisers import ColumnFeaturiser, TextFeaturiser
from fsreg.data.preprocessing.steps import Scale
from fsreg.errors import FsregError, FsregWarning
from fsreg.inference.layers import LinearPredictor, MLPPredictor
from fsreg.inference.ldkl.predictor import LDKLPredictor
from fsreg.inference.model import SavedModel

# Where a column's mean is this many times its spread, a float32 holds it to only two digits.
COARSE = 1e5


def exportable(model: SavedModel) -> LinearPredictor | LDKLPredictor:
    """The model's predictor, if it is of a kind that can be exported."""
    known = (LinearPredictor, MLPPredictor, LDKLPredictor)
    if type(model.predictor) not in known:
        raise FsregError(f"model={model.config.name} cannot be exported. Only linear, mlp and ldkl can.")
    if model.featuriser.batch:
        raise FsregError(
            "A model with data.batch cannot be exported, since it aligns a new batch by all its rows. "
            "Use fsreg predict, or train without data.batch."
        )
    for step in model.preprocessing.steps:
        if isinstance(step, Scale) and (ratios := np.abs(step.centre) / step.scale).max() > COARSE:
            message = (
                f"The export's float32 is too coarse for the column {model.featuriser.names[ratios.argmax()]!r}. "
                "Subtract a constant from it before training."
            )
            warnings.warn(message, FsregWarning, stacklevel=2)
    assert isinstance(model.predictor, known)
    return model.predictor


def what_to_supply(model: SavedModel) -> list[str]:
    """Sentences that tell a caller how to make a row."""
    featuriser = model.featuriser
    if isinstance(featuriser, TextFeaturiser):
        case = "Put the text in lower case, then" if featuriser.lower_case else "Put the text"
        has_group = re.compile(featuriser.token_pattern).groups > 0
        stand_in = (
            "An unlisted word counts as whichever of its two neighbours among the listed words, sorted by code point, "
            "shares more first characters with it (then the shorter, then the first), "
            f"if that is {featuriser.prefix} or more."
        )
        return [
            "This is a text model, and the caller must count the words.",
            f"{case} in Unicode's form NFC, and find every match of the token pattern (a Python regular expression).",
            *(["The pattern has a group. The word is what that group captures."] if has_group else []),
            *([stand_in] if featuriser.prefix else []),
            "A row holds the raw count of each listed word. Other words are ignored. Any TF-IDF is applied here.",
        ]
    sentences = ["A row holds the raw values of the listed columns. All preprocessing is applied here."]
    if isinstance(featuriser, ColumnFeaturiser) and featuriser.categories:
        sentences.append(
            "For COLUMN=VALUE give 1 or 0, or NaN for all of a column's values where it is empty or new."
        )
    if featuriser.imputes:
        sentences.append("NaN stands for an empty cell, and is filled in.")
    if featuriser.blocks:
        sentences.append("For a block that a row lacks, give NaN in all its columns.")
    return sentences
