"""Look up words in a vector file that may be too large for memory."""

import array
import collections
import itertools
import zlib
from collections.abc import Callable

import numpy as np

from fsreg.data.reading.files import kind_of
from fsreg.errors import FsregError
from fsreg.side.vector_table import VectorTable
from fsreg.side.word2vec import Layout, layout_of

TABLES = (".csv", ".xlsx", ".parquet")
# The start of the file stays in memory: it holds the most common words, which later folds may ask for.
HEAD_BYTES = 48 << 20
HEAD_WORDS = 200_000


def _hash(key: str) -> int:
    return zlib.crc32(key.encode(errors="replace"))


def _decoded(token: bytes) -> str:
    """Return "" for a token that is not UTF-8, such as one that was cut inside a character."""
    try:
        return token.decode()
    except UnicodeDecodeError:
        return ""


class VectorFile:
    """Scans the file once. It keeps the wanted vectors and the first ones, and the offsets of the others."""

    def __init__(self, path: str, key: Callable[[str], str], id_column: str | None = None) -> None:
        layout = None if id_column or kind_of(path) in TABLES else layout_of(path)
        self.reader: Layout | VectorTable = layout or VectorTable(path, id_column)
        self.path, self.key = path, key
        #: The first words, as examples for messages.
        self.head: list[str] = []
        self.bad_tokens = 0
        # For each record: the hash of its key, its offset, its length, and where its token ends in `_tokens`.
        self._index: np.ndarray | None = None
        self._tokens = bytearray()
        self._kept: dict[int, bytes] = {}
        self._first_words: dict[int, collections.Counter[str]] = {}

    def words(self, limit: int) -> list[str]:
        """Return the first words of the file, leaving out any that appears twice."""
        if limit not in self._first_words:
            tokens = (_decoded(token) for token, _, _ in self.reader.records())
            self._first_words[limit] = collections.Counter(itertools.islice(filter(None, tokens), limit))
        return [word for word, count in self._first_words[limit].items() if count == 1]

    def fetch(self, keys: set[str]) -> tuple[list[str], np.ndarray]:
        """Return the words that have one of these keys, sorted, and their vectors."""
        if self._index is None:
            self._index = self._scan(keys)
        hashes, offsets, lengths, ends = self._index.T
        words = {}
        for row in np.flatnonzero(np.isin(hashes, [_hash(key) for key in keys])).tolist():
            word = self._tokens[ends[row - 1] if row else 0 : ends[row]].decode()
            if self.key(word) in keys:
                words[row] = word
        if missing := [row for row in words if row not in self._kept]:
            contents = self.reader.contents([(int(offsets[row]), int(lengths[row])) for row in missing])
            self._kept.update(zip(missing, contents, strict=True))

        position = {word: at for at, word in enumerate(sorted(set(words.values())))}
        vectors, filled = np.empty((len(position), self.reader.width), dtype=np.float32), set()
        for row, word in words.items():
            vector = self.reader.vector(word, self._kept[row]).astype(np.float32)
            if word in filled and not np.array_equal(vectors[position[word]], vector, equal_nan=True):
                raise FsregError(f"{self.path} has more than one vector for {word!r}. Remove the repeats.")
            vectors[position[word]] = vector
            filled.add(word)
        return list(position), vectors

    def _scan(self, keys: set[str]) -> np.ndarray:
        index, room = array.array("q"), HEAD_BYTES
        self.head, self.bad_tokens, self._tokens, self._kept = [], 0, bytearray(), {}
        for token, offset, content in self.reader.records():
            if not (word := _decoded(token)):
                self.bad_tokens += 1
                continue
            key, row = self.key(word), len(index) // 4
            if row < HEAD_WORDS:
                self.head.append(word)
                room -= len(content)
            if key in keys or (room > 0 and row < HEAD_WORDS):
                self._kept[row] = content
            self._tokens += token
            index.extend((_hash(key), offset, len(content), len(self._tokens)))
        return np.frombuffer(index, dtype=np.int64).reshape(-1, 4)
