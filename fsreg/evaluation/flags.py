"""Rows that give a model nothing to go by."""

from collections.abc import Iterable, Iterator

import numpy as np

from fsreg.errors import warn
from fsreg.evaluation.stream import Scored
from fsreg.inference.model import SavedModel, without_words


def flag_column(model: SavedModel, scored: Scored) -> dict[str, np.ndarray]:
    """For documents, the column `flag` of `predictions.csv`: `empty`, `no known word` or nothing."""
    if not model.featuriser.is_text:
        return {}
    flags, at = np.full(len(scored.rows), "", dtype=object), without_words(scored.features)
    flags[at] = ["no known word" if text.strip() else "empty" for text in scored.rows.X[at]]
    return {"flag": flags}


def warning_of_blanks(model: SavedModel, batches: Iterable[Scored]) -> Iterator[Scored]:
    """Pass the batches on, and then warn once of the rows among them that are blank."""
    rows, count, first = 0, 0, 0
    for scored in batches:
        blank = np.flatnonzero(model.is_blank(scored.features))
        first = first or (rows + int(blank[0]) + 1 if len(blank) else 0)
        rows, count = rows + len(scored.rows), count + len(blank)
        yield scored
    if not count:
        return
    share = f"{count:,} of {rows:,}"
    if not model.featuriser.is_text:
        warn(
            f"In {share} rows every cell is empty, first in data row {first}. "
            "They get the prediction for an average training row."
        )
        return
    given = "" if model.empty_scores is None else ", and predicted from the training labels alone"
    warn(f"In {share} documents the model knows no word. They are marked in the column 'flag'{given}.")
