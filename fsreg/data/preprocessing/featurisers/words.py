"""Features from documents: the counts of a vocabulary's words."""

import dataclasses
import functools
import itertools
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from fsreg.data.configs import PreprocessConfig
from fsreg.data.dataset import Dataset
from fsreg.data.preprocessing.featurisers.base import Featuriser
from fsreg.data.preprocessing.featurisers.scripts import are_in_characters, token_pattern_for
from fsreg.data.preprocessing.featurisers.vocabulary import Vocabulary, character_ngrams, is_ngram, pairs
from fsreg.data.reading.cells import as_text, column_as_text
from fsreg.data.reading.files import open_text
from fsreg.errors import FsregError

logger = logging.getLogger(__name__)

DEFAULT_PREFIX = 5
# Of the training documents' word pairs, and of their character n-grams, this many of the commonest are kept.
MAX_GRAMS = 50_000


@dataclass(frozen=True)
class TextFeaturiser(Vocabulary, Featuriser):
    """Counts of the vocabulary's words, and of any word pairs and character n-grams."""

    is_text: ClassVar[bool] = True

    columns: tuple[str, ...] = ()
    imputes: bool = False

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        return self.words + self.grams

    @property
    def vocabulary(self) -> "TextFeaturiser":
        return self

    @functools.cached_property
    def is_word(self) -> np.ndarray:
        is_pair = [not (self.ngram_lengths and is_ngram(gram)) for gram in self.grams]
        return np.array([True] * len(self.words) + is_pair, dtype=bool)

    @property
    def format_version(self) -> int:
        return 2 if self.grams else 1

    def count(self, texts: Any, with_pairs: bool = False) -> tuple[Counter[str], Counter[str]]:
        """Count the words and, if asked, the pairs of words."""
        words, both = Counter[str](), Counter[str]()
        for tokens in map(self.tokens, documents_in(texts)):
            words.update(tokens)
            both.update(pairs(tokens) if with_pairs else ())
        return words, both

    def transform(self, rows: Any, allow_missing: bool = False) -> sparse.csr_array:
        documents = documents_in(rows)
        each, parts = self.indices(documents), []
        # In parts, since a list of every token's index takes many times the memory of the counts.
        for _ in range(0, max(len(documents), 1), 2048):
            found = list(itertools.islice(each, 2048))
            ends = np.cumsum([0, *map(len, found)], dtype=np.int32)
            indices = np.fromiter(itertools.chain.from_iterable(found), np.int32, ends[-1])
            part = sparse.csr_array(
                (np.ones(len(indices), np.float32), indices, ends), (len(found), len(self.names))
            )
            part.sum_duplicates()
            parts.append(part)
        return parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")

    def restricted(self, kept: np.ndarray) -> "TextFeaturiser":
        names, n_words = tuple(self.names[i] for i in kept), int(np.sum(kept < len(self.words)))
        # With so few words left, the prefix rule would count words that training told apart from them.
        return dataclasses.replace(self, words=names[:n_words], grams=names[n_words:], prefix=0)

    def to_dict(self) -> dict[str, Any]:
        options = {"token_pattern": self.token_pattern, "lower_case": self.lower_case, "prefix": self.prefix}
        if self.grams:
            options |= {
                "grams": list(self.grams),
                "word_pairs": self.word_pairs,
                "ngram_lengths": list(self.ngram_lengths),
            }
        return {"kind": "text", "words": list(self.words), **options}


def documents_in(rows: Any) -> list[str]:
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
    documents, pattern = documents_in(data.documents), config.token_pattern
    has_pairs = config.word_pairs is True
    if pattern == PreprocessConfig.token_pattern:
        pattern = token_pattern_for(documents, config.lower_case) or pattern
        has_pairs |= isinstance(config.word_pairs, str) and are_in_characters(documents)
    tokeniser = TextFeaturiser((), pattern, config.lower_case)
    excluded = {""}
    if config.stop_words:
        with open_text(config.stop_words) as stream:
            excluded.update(tokeniser.normalised(stream.read()).split())
    counts, pair_counts = tokeniser.count(documents, has_pairs)
    seen = sorted(
        word for word, count in counts.items() if count >= config.min_count and word not in excluded
    )
    if not seen:
        raise FsregError(
            "The training documents have no words left. Check data.text and preprocess.min_count."
        )
    excluded.update(seen)
    grams = []
    for found in (pair_counts, _ngram_counts(counts, config.ngram_lengths)):
        grams += sorted(
            [gram for gram in _commonest(found, config.min_count) if gram not in excluded][:MAX_GRAMS]
        )
        excluded.update(grams)

    other_words, other_pairs = tokeniser.count(data.unlabelled_documents, has_pairs)
    # Most pairs occur once, and would crowd the words out.
    other_words.update({pair: count for pair, count in other_pairs.items() if count > 1})
    extra = (word for word in extra_words if word not in counts and _is_countable(word, tokeniser, has_pairs))
    offered = dict.fromkeys(itertools.chain(_commonest(other_words, config.min_count), extra))
    more = [word for word in offered if word not in excluded][: max(config.max_words - len(seen), 0)]
    more_pairs = dict.fromkeys(word for word in more if has_pairs and tokeniser.tokens(word) != [word])
    more = [word for word in more if word not in more_pairs]
    logger.info("The vocabulary has %s training words and %s others.", f"{len(seen):,}", f"{len(more):,}")
    if grams := [*more_pairs, *grams]:
        logger.info("It also has %s word pairs or character n-grams.", f"{len(grams):,}")
    prefix = config.prefix
    if isinstance(prefix, str):
        # A word that was dropped on purpose must not be counted as a similar word.
        prefix = DEFAULT_PREFIX if more and config.min_count == 1 and not config.stop_words else 0
    return TextFeaturiser(
        (*seen, *more), pattern, config.lower_case, prefix, tuple(grams), has_pairs, config.ngram_lengths
    )


def _commonest(counts: Counter[str], least: int) -> list[str]:
    return [name for name, count in counts.most_common() if count >= least]


def _ngram_counts(words: Counter[str], lengths: Iterable[int]) -> Counter[str]:
    counts = Counter[str]()
    for word, count in words.items():
        for gram in character_ngrams(word, lengths):
            counts[gram] += count
    return counts


def _is_countable(word: str, tokeniser: Vocabulary, has_pairs: bool) -> bool:
    """A word that the tokeniser would split or change could never be counted, unless it is a pair."""
    tokens = tokeniser.tokens(word)
    return tokens == [word] or (has_pairs and pairs(tokens) == [word])
