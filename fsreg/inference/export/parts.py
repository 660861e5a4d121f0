"""What the formats need to know of a model."""

import re
import warnings

import numpy as np

from fsreg.data.preprocessing.featurisers import TextFeaturiser
from fsreg.data.preprocessing.steps import Scale
from fsreg.errors import FsregError, FsregWarning
from fsreg.inference.layers import LinearPredictor, MLPPredictor
from fsreg.inference.ldkl.predictor import LDKLPredictor
from fsreg.inference.model import SavedModel

# Where a column's mean is this many times its spread, a float32 holds it to only two digits.
COARSE = 1e5


def built_in_predictor(model: SavedModel) -> LinearPredictor | LDKLPredictor:
    """The model's predictor, if it is of a kind that can be exported."""
    known = (LinearPredictor, MLPPredictor, LDKLPredictor)
    if type(model.predictor) not in known:
        raise FsregError(f"model={model.config.name} cannot be exported. Only linear, mlp and ldkl can.")
    assert isinstance(model.predictor, known)
    return model.predictor


def exportable(model: SavedModel) -> LinearPredictor | LDKLPredictor:
    """The model's predictor, if the model can also be run on one float32 row at a time."""
    predictor = built_in_predictor(model)
    if model.featuriser.batch:
        raise FsregError(
            "A model with data.batch cannot be exported, since it aligns a new batch by all its rows. "
            "Use format=python or fsreg predict, or train without data.batch."
        )
    for step in model.preprocessing.steps:
        if isinstance(step, Scale) and (ratios := np.abs(step.centre) / step.scale).max() > COARSE:
            message = (
                f"The export's float32 is too coarse for the column {model.featuriser.names[ratios.argmax()]!r}. "
                "Subtract a constant from it before training."
            )
            warnings.warn(message, FsregWarning, stacklevel=2)
    return predictor


def what_to_supply(model: SavedModel) -> list[str]:
    """Sentences that tell a caller how to make a row."""
    featuriser = model.featuriser
    sentences = ["A row holds the raw values of the listed columns. All preprocessing is applied here."]
    if vocabulary := featuriser.vocabulary:
        sentences = _how_to_count(vocabulary)
        if others := len(featuriser.names) - len(vocabulary.names):
            sentences.append(f"The last {others:,} features are the raw values of the table's other columns.")
    if getattr(featuriser, "categories", None):
        sentences.append(
            "For COLUMN=VALUE give 1 or 0, or NaN for all of a column's values where it is empty or new."
        )
    if featuriser.imputes:
        sentences.append("NaN stands for an empty cell, and is filled in.")
    if featuriser.blocks:
        sentences.append("For a block that a row lacks, give NaN in all its columns.")
    return sentences


def _how_to_count(vocabulary: TextFeaturiser) -> list[str]:
    case = "Put the text in lower case, then" if vocabulary.lower_case else "Put the text"
    sentences = [
        "To make a row of this text model, the caller must count the words.",
        f"{case} in Unicode's form NFC, and find every match of the token pattern (a Python regular expression).",
    ]
    if re.compile(vocabulary.token_pattern).groups:
        sentences.append("The pattern has a group. The word is what that group captures.")
    if vocabulary.prefix:
        sentences.append(
            "An unlisted word counts as whichever of its two neighbours among the listed words, sorted by code point, "
            "shares more first characters with it (then the shorter, then the first), "
            f"if that is {vocabulary.prefix} or more."
        )
    if vocabulary.grams:
        sentences.append(
            f"The first {len(vocabulary.words):,} features are words. The next {len(vocabulary.grams):,} count "
            "neighbouring tokens, or the places in a token that fit a name in which * is any text."
        )
    return [
        *sentences,
        "A row holds the raw count of each listed word. Other words are ignored. Any TF-IDF is applied here.",
    ]
