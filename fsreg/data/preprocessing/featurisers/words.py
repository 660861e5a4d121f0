"""Features from documents: the counts of a vocabulary's words."""

import bisect
import dataclasses
import functools
import itertools
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from fsreg.data.configs import PreprocessConfig
from fsreg.data.dataset import Dataset, Matrix
from fsreg.data.preprocessing.featurisers.base import Featuriser
from fsreg.data.preprocessing.featurisers.scripts import token_pattern_for
from fsreg.data.reading.cells import as_text, column_as_text
from fsreg.data.reading.files import open_text
from fsreg.errors import FsregError

logger = logging.getLogger(__name__)

DEFAULT_PREFIX = 5


@dataclass(frozen=True)
class TextFeaturiser(Featuriser):
    """Counts of the vocabulary's words."""

    is_text: ClassVar[bool] = True

    words: tuple[str, ...]
    token_pattern: str
    lower_case: bool
    #: If above 0, an unknown word counts as a known word that shares at least this many first characters.
    prefix: int = 0
    columns: tuple[str, ...] = ()
    imputes: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return self.words

    @functools.cached_property
    def _index(self) -> dict[str, int]:
        return {word: i for i, word in enumerate(self.words)}

    @functools.cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.words)

    def index_of(self, token: str) -> int | None:
        """Return the token's column, or None.

        An unknown token gets the column of one of its two neighbours in sorted order: the one with the longer
        common prefix, then the shorter one, then the first.

        >>> words = TextFeaturiser(("playing", "player", "plain"), "", True, prefix=5)
        >>> [words.index_of(token) for token in ("plain", "players", "plays")]
        [2, 1, None]
        """
        if (index := self._index.get(token)) is not None or not 0 < self.prefix <= len(token):
            return index
        place = bisect.bisect(self._sorted, token)
        near = self._sorted[max(place - 1, 0) : place + 1]
        shared = {word: [*map(str.__eq__, word, token), False].index(False) for word in near}
        nearest = max(shared, key=lambda word: (shared[word], -len(word)))
        return self._index[nearest] if shared[nearest] >= self.prefix else None

    def normalised(self, text: str) -> str:
        return unicodedata.normalize("NFC", text.lower() if self.lower_case else text)

    def tokens(self, text: str) -> list[str]:
        return re.findall(self.token_pattern, self.normalised(text))

    def count(self, texts: Any) -> Counter[str]:
        return Counter(itertools.chain.from_iterable(map(self.tokens, _documents(texts))))

    def transform(self, rows: Any, allow_missing: bool = False) -> Matrix:
        documents, find = _documents(rows), functools.cache(self.index_of) if self.prefix else self._index.get
        parts = []
        # In parts, since a list of every token's index takes many times the memory of the counts.
        for start in range(0, max(len(documents), 1), 2048):
            found = [
                [i for i in map(find, self.tokens(d)) if i is not None]
                for d in documents[start : start + 2048]
            ]
            ends = np.cumsum([0, *map(len, found)], dtype=np.int32)
            indices = np.fromiter(itertools.chain.from_iterable(found), np.int32, ends[-1])
            part = sparse.csr_array(
                (np.ones(len(indices), np.float32), indices, ends), (len(found), len(self.words))
            )
            part.sum_duplicates()
            parts.append(part)
        return parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")

    def restricted(self, kept: np.ndarray) -> "TextFeaturiser":
        # With so few words left, the prefix rule would count words that training told apart from them.
        return dataclasses.replace(self, words=tuple(self.words[i] for i in kept), prefix=0)

    def to_dict(self) -> dict[str, Any]:
        options = {"token_pattern": self.token_pattern, "lower_case": self.lower_case, "prefix": self.prefix}
        return {"kind": "text", "words": list(self.words), **options}


def _documents(rows: Any) -> list[str]:
    if isinstance(rows, str | bytes) or sparse.issparse(rows):
        raise FsregError('A text model takes a list of documents, such as ["one text", "another"].')
    if getattr(rows, "ndim", 1) == 2 and rows.shape[1] == 1:
        rows = np.asarray(rows)[:, 0]
    if getattr(rows, "ndim", 1) != 1:
        raise FsregError(
            f"A text model takes one column of documents, not shape {rows.shape}. Select that column."
        )
    documents = column_as_text(rows).tolist() if hasattr(rows, "iloc") else list(rows)
    for i, document in enumerate(documents):
        if not isinstance(document, str):
            if as_text(document):
                raise FsregError(
                    f"Document {i + 1} is of type {type(document).__name__}. A text model takes str."
                )
            documents[i] = ""
    return documents


def fit_words(data: Dataset, config: PreprocessConfig, extra_words: Sequence[str]) -> TextFeaturiser:
    pattern = config.token_pattern
    if pattern == PreprocessConfig.token_pattern:
        pattern = token_pattern_for(_documents(data.X)) or pattern
    tokeniser = TextFeaturiser((), pattern, config.lower_case)
    excluded = {""}
    if config.stop_words:
        with open_text(config.stop_words) as stream:
            excluded.update(tokeniser.normalised(stream.read()).split())
    counts = tokeniser.count(data.X)
    seen = sorted(
        word for word, count in counts.items() if count >= config.min_count and word not in excluded
    )
    if not seen:
        raise FsregError(
            "The training documents have no words left. Check data.text and preprocess.min_count."
        )
    excluded.update(seen)
    room = max(config.max_words - len(seen), 0)
    unlabelled = (word for word, n in tokeniser.count(data.unlabelled).most_common() if n >= config.min_count)
    # A word that the tokeniser would split or change could never be counted.
    extra = (word for word in extra_words if word not in counts and tokeniser.tokens(word) == [word])
    offered = dict.fromkeys(word for word in itertools.chain(unlabelled, extra) if word not in excluded)
    more = list(offered)[:room]
    logger.info("The vocabulary has %s training words and %s others.", f"{len(seen):,}", f"{len(more):,}")
    prefix = config.prefix
    if isinstance(prefix, str):
        # A word that was dropped on purpose must not be counted as a similar word.
        prefix = DEFAULT_PREFIX if more and config.min_count == 1 and not config.stop_words else 0
    return TextFeaturiser((*seen, *more), pattern, config.lower_case, prefix)
