"""Stream word2vec's text and binary formats, and the text formats of GloVe and fastText."""

import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, TypeAlias

import numpy as np

from fsreg.data.reading.files import open_bytes
from fsreg.errors import FsregError
from fsreg.side.headings import counts_up

#: A token, its vector's offset in the file, and the vector's unparsed bytes.
Record: TypeAlias = tuple[bytes, int, bytes]

MAX_WIDTH = 65_536
MAX_WORDS = 1_000_000_000
MAX_TOKEN = 10_000
# No embedding has larger values, and sums of their squares could overflow float32.
MAX_VALUE = 1e15
CHUNK = 4 << 20

_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*(\d{1,30})[ \t]+(\d{1,30})[ \t\r]*(?:\n|\Z))?")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\ufffd]")
# Files that users may take for vector files, by their first bytes.
_OTHERS = {
    rb"\x80[\x02-\x05]": "a pickle, such as gensim's own format, which fsreg never loads. "
    "Write it again with gensim's save_word2vec_format",
    rb"\xba\x16\x4f\x2f": "a fastText model. Use the .vec file that comes with it",
    rb"\x93NUMPY": "a NumPy array, which has no names. Save it as a CSV file with a first column of names",
}


@dataclass(frozen=True)
class Layout:
    """A record is a token and `width` numbers. Records are found quickly, and parsed only when needed."""

    path: str
    start: int
    width: int
    count: int | None
    binary: bool

    def records(self) -> Iterator[Record]:
        found = 0
        with open_bytes(self.path) as file:
            file.seek(self.start)
            for record in self._binary(file) if self.binary else self._text(file):
                found += 1
                yield record
        if self.count not in (None, found):
            cause = "It was cut short: fetch it again" if found < (self.count or 0) else "Fix that line"
            raise FsregError(
                f"{self.path} holds {found:,} vectors, but its first line says {self.count:,}. {cause}."
            )

    def contents(self, places: list[tuple[int, int]]) -> list[bytes]:
        """Read the vectors at these (offset, length) pairs, which must be sorted."""
        found = []
        with open_bytes(self.path) as file:
            for offset, length in places:
                file.seek(offset)
                found.append(file.read(length))
        return found

    def vector(self, token: str, content: bytes) -> np.ndarray:
        try:
            values = np.frombuffer(content, "<f4") if self.binary else np.array(content.split(), dtype=float)
        except ValueError as error:
            raise FsregError(f"{self.path}: the vector of {token!r} is not all numbers ({error}).") from None
        if len(values) != self.width:
            raise FsregError(f"{self.path}: {token!r} has {len(values)} numbers, not {self.width}.")
        if not (np.abs(values) < MAX_VALUE).all():
            cause = (
                " A binary file cannot hold tokens with spaces: use the text format." if self.binary else ""
            )
            raise FsregError(
                f"{self.path}: the vector of {token!r} has missing or implausibly large values.{cause}"
            )
        return values

    def _binary(self, file: IO[bytes]) -> Iterator[Record]:
        size, offset, rest = 4 * self.width, self.start, b""
        while chunk := file.read(CHUNK):
            buffer, at = rest + chunk, 0
            last = len(buffer) - size
            while last > 0 and (space := buffer.find(b" ", at, last)) >= 0:
                # Some writers end each vector with a newline.
                token, at = buffer[at:space].lstrip(b"\n"), space + 1 + size
                yield token, offset + space + 1, buffer[space + 1 : at]
            offset, rest = offset + at, buffer[at:]
            if len(rest) > size + MAX_TOKEN:
                break
        if rest.strip():
            raise FsregError(f"{self.path} is cut short or damaged at byte {offset:,}. Fetch it again.")

    def _text(self, file: IO[bytes]) -> Iterator[Record]:
        end, number = self.start, 0 if self.count is None else 1
        while line := file.readline(CHUNK):
            start, end, number = end, end + len(line), number + 1
            line = line.rstrip()
            if line.count(b" ") == self.width and b"\t" not in line:
                token = line[: line.index(b" ")]
            elif len(fields := line.rsplit(None, self.width)) > self.width:
                token = fields[0]
            elif len(fields) == self.width and line[:1].isspace():
                token = b""
            elif line:
                raise FsregError(
                    f"{self.path}, line {number:,}: {len(fields) - 1} numbers where {self.width} are expected. "
                    "The file is cut short or damaged."
                )
            else:
                continue
            yield token.strip(), start + len(token), line[len(token) :]


def layout_of(path: str) -> Layout | None:
    """Work out the layout from the file's first bytes. Return None if the file may be a table."""
    with open_bytes(path) as file:
        head = file.read(CHUNK)
    for magic, what in _OTHERS.items():
        if re.match(magic, head):
            raise FsregError(f"{path} is {what}.")
    header = _HEADER.match(head)
    assert header
    body = head[header.end() :]
    lines = [line for line in body.split(b"\n", 20)[:20] if line.strip()]
    widths = [_trailing_numbers(line) for line in lines]
    if header[1]:
        count, width = int(header[1]), int(header[2])
        if not (0 < count <= MAX_WORDS and 0 < width <= MAX_WIDTH):
            raise FsregError(
                f"{path}: its first line claims {count:,} vectors of {width:,} numbers. "
                f"The limits are 1 to {MAX_WORDS:,} and 1 to {MAX_WIDTH:,}."
            )
        is_text = (
            not widths or widths[0] >= width or not _CONTROL.search(body[:4096].decode(errors="replace"))
        )
        if is_text and widths and min(widths) > width and len(set(widths)) == 1:
            raise FsregError(f"{path}: its first line says {width} numbers to a vector, not {widths[0]}.")
        return Layout(path, header.end(), width, count, binary=not is_text)
    # Lines that end in a carriage return alone are left to the reader of tables.
    if not widths or b"\r" in lines[0].strip() or not widths[0] or not (width := statistics.mode(widths)):
        return None
    # Quotes, commas and numbered columns are signs of a table.
    first = lines[0].decode(errors="replace")
    if re.match(r'"[^"]+"\s|\S+[,;]\s+\S', first) or first[0].isspace() or counts_up(first.split()[-width:]):
        return None
    return Layout(path, header.end(), width, None, binary=False)


def _trailing_numbers(line: bytes) -> int:
    fields = line.split()[1:]
    for count, field in enumerate(reversed(fields)):
        try:
            float(field)
        except ValueError:
            return count
    return len(fields)
