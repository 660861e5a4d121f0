"""From a document to the columns of its words, word pairs and character n-grams."""

import bisect
import functools
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

# From this code point on, a token of one character is Chinese or Japanese.
FIRST_UNSPACED = 0x3000


@dataclass(frozen=True)
class Vocabulary:
    """The columns are those of `words`, then those of `grams`."""

    words: tuple[str, ...]
    token_pattern: str
    lower_case: bool
    #: If above 0, an unknown word counts as a known word that shares at least this many first characters.
    prefix: int = 0
    #: The word pairs and character n-grams that are counted.
    grams: tuple[str, ...] = ()
    word_pairs: bool = False
    #: The lengths of the character n-grams.
    ngram_lengths: tuple[int, ...] = ()

    @functools.cached_property
    def _index(self) -> dict[str, int]:
        return {word: i for i, word in enumerate(self.words)}

    @functools.cached_property
    def _gram_index(self) -> dict[str, int]:
        return {gram: i for i, gram in enumerate(self.grams, len(self.words))}

    @functools.cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.words)

    def index_of(self, token: str) -> int | None:
        """Return the token's column, or None.

        An unknown token gets the column of one of its two neighbours in sorted order: the one with the longer
        common prefix, then the shorter one, then the first.

        >>> words = Vocabulary(("playing", "player", "plain"), "", True, prefix=5)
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

    def indices(self, documents: Iterable[str]) -> Iterator[list[int]]:
        """For each document, the column of everything in it that is known, once for each occurrence."""
        find_word = functools.cache(self.index_of) if self.prefix else self._index.get
        find_gram = self._gram_index.get

        @functools.lru_cache(100_000)
        def find_ngrams(token: str) -> list[int | None]:
            return list(map(find_gram, character_ngrams(token, self.ngram_lengths)))

        for tokens in map(self.tokens, documents):
            found = list(map(find_word, tokens))
            if self.word_pairs:
                found += map(find_gram, pairs(tokens))
            if self.ngram_lengths:
                found += itertools.chain.from_iterable(map(find_ngrams, tokens))
            yield [i for i in found if i is not None]


def pairs(tokens: list[str]) -> list[str]:
    """Join each token with the next. Two Chinese or Japanese characters get no space, since they may be a word.

    >>> pairs(["not", "good", "吉", "他"])
    ['not good', 'good 吉', '吉他']
    """
    return [
        a + b if len(a) == len(b) == 1 and min(ord(a), ord(b)) >= FIRST_UNSPACED else f"{a} {b}"
        for a, b in itertools.pairwise(tokens)
    ]


def character_ngrams(token: str, lengths: Iterable[int]) -> list[str]:
    """List the runs of characters in a token. Its two ends count as characters, and `*` stands for any text.

    >>> character_ngrams("good", [3])
    ['go*', '*goo*', '*ood*', '*od']
    """
    end = len(token) + 1
    return [
        "*" * (start >= 0) + token[max(start, 0) : start + n] + "*" * (start + n < end)
        for n in lengths
        # A run that has both ends would be the word itself.
        if n <= end
        for start in (range(-1, end - n + 1) if n > 1 else range(len(token)))
    ]


def is_ngram(gram: str) -> bool:
    return gram.startswith("*") or gram.endswith("*")
