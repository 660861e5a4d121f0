"""`side=keywords`: each class's name, description or typical words."""

import functools
import re
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Dataset
from fsreg.data.preprocessing.featurisers.scripts import TOKEN_PATTERN
from fsreg.data.preprocessing.featurisers.vocabulary import Vocabulary, pairs
from fsreg.data.reading.cells import examples, find_column
from fsreg.data.reading.tables import read_cells
from fsreg.data.targets.values import has_no_label
from fsreg.errors import FsregError
from fsreg.priors.keywords import Keywords
from fsreg.priors.names import KEYWORDS
from fsreg.side.configs import KeywordsConfig
from fsreg.side.info import SideInfo
from fsreg.side.named import NamedSource

COLUMNS = ("label", "text")


class KeywordSource(NamedSource[KeywordsConfig]):
    are_words = False
    class_names: Sequence[str] = ()

    def attach(self, data: Dataset) -> None:
        super().attach(data)
        self.are_words = data.has_documents
        if data.y is not None and data.y.ndim == 1 and not data.y.dtype.names:
            is_training = ~has_no_label(data.y) & (True if data.is_test is None else ~data.is_test)
            self.class_names = sorted(set(map(str, data.y[is_training].tolist())))
        else:
            self.class_names = data.target_names

    @functools.cached_property
    def texts(self) -> dict[str, str]:
        """Each class's text. Without a file or a text, it is the class's name."""
        if not (self.config.path or self.class_names):
            raise FsregError("side=keywords needs a file where the target has no name. Set side.path=FILE.")
        rows = _read(self.config.path) if self.config.path else [(name, "") for name in self.class_names]
        texts: dict[str, list[str]] = {}
        for label, text in rows:
            texts.setdefault(label, []).append(text or re.sub(r"[_.]", " ", label))
        return {label: ", ".join(its) for label, its in texts.items()}

    def words(self, limit: int) -> list[str]:
        return [word for text in self.texts.values() for word in sorted(_spellings(text))][:limit]

    def look_up(self, names: tuple[str, ...]) -> SideInfo:
        terms = [(_spellings if self.are_words else _feature_names)(text) for text in self.texts.values()]
        known = sorted(set().union(*terms))
        owners = sparse.csr_array(
            np.array([[term in its for its in terms] for term in known], np.float32).reshape(-1, len(terms))
        )
        values = ((self.matcher.links(names, known) @ owners).toarray() > 0).astype(np.float32)
        where = self.config.path or "the classes' names"
        if not values.any():
            fix = (
                "Check their spelling" if self.config.path else "Give words for each class in side.path=FILE"
            )
            raise FsregError(
                f"No feature is among {where}: {examples(known)}. The features are {examples(names)}. {fix}."
            )
        self.coverage.note(
            f"{values.any(axis=1).sum():,} features are keywords of {len(terms):,} classes.", "coverage"
        )
        if empty := [label for label, column in zip(self.texts, values.T, strict=True) if not column.any()]:
            self.coverage.warn(f"no feature is among the keywords of {examples(empty)}.", "empty")
        form = Keywords(values, tuple(self.texts), tuple(self.texts.values()))
        return SideInfo(values.any(axis=1), other={KEYWORDS: form})


def _read(path: str) -> list[tuple[str, str]]:
    frame = read_cells(path, expected=COLUMNS)
    label, text = (find_column(name, list(frame.columns)) for name in COLUMNS)
    if label is None or text is None:
        raise FsregError(f"{path} needs the columns 'label' and 'text', and has {examples(frame.columns)}.")
    if frame.empty:
        raise FsregError(f"{path} has no rows. Give a row for each class: its label, and its words.")
    for line in frame.index[frame[label] == ""][:1]:
        raise FsregError(f"{path}, line {line} has no label. Name the class that its words belong to.")
    return list(zip(frame[label], frame[text], strict=True))


def _tokens(text: str, lower_case: bool = True) -> list[str]:
    return Vocabulary((), TOKEN_PATTERN, lower_case).tokens(text)


def _spellings(text: str) -> set[str]:
    """The text's words and word pairs, and each English word's plural or singular.

    >>> sorted(_spellings("Red cards"))
    ['Red', 'card', 'cards', 'red', 'red cards', 'reds']
    """
    words = _tokens(text)
    others = [word[:-1] if word.endswith("s") else f"{word}s" for word in words if len(word) > 2]
    return {*words, *_tokens(text, lower_case=False), *pairs(words), *others}


def _feature_names(text: str) -> set[str]:
    """Names may hold spaces if commas set them apart.

    >>> sorted(_feature_names("CD3D CD3E; blood sugar"))
    ['CD3D', 'CD3D CD3E', 'CD3E', 'blood', 'blood sugar', 'sugar']
    """
    parts = [part.strip() for part in re.split(r"[,;|\n]", text)]
    return {name for part in parts for name in (part, *part.split())} - {""}
