"""Opening users' files, whatever their compression and encoding."""

import bz2
import codecs
import contextlib
import functools
import gzip
import importlib
import io
import lzma
import math
import warnings
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO, TextIO

from fsreg.errors import FsregError, FsregWarning

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}
# Code pages cannot be told apart on a few accented letters, so only the commonest is ever guessed.
_GUESSED_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_WIDE_MARKS = (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_SAMPLE_BYTES = 1 << 16


def existing(path: str | Path) -> Path:
    """The path, with `~` expanded, of a file or folder that is there."""
    found = Path(path).expanduser()
    if not found.exists():
        raise FsregError(f"{path} does not exist. Check the path.")
    if not (found.is_file() or found.is_dir()):
        # Files are opened more than once, and a pipe would lose its first rows.
        raise FsregError(f"{path} is a pipe or a device. Save its content to a file.")
    return found


def kind_of(path: str | Path) -> str:
    """The suffix that tells a file's format.

    >>> kind_of("Rows.JSONL.gz")
    '.jsonl'
    """
    suffixes = [s for s in Path(str(path).lower()).suffixes if s not in (".gz", ".bz2", ".xz")]
    return suffixes[-1] if suffixes else ""


@contextlib.contextmanager
def open_bytes(path: str | Path) -> Iterator[BinaryIO]:
    """The file's content, decompressed. Damage that shows while it is read raises `FsregError`."""
    try:
        with existing(path).open("rb") as raw:
            start = raw.peek(8)
            opener = next((o for magic, o in _DECOMPRESSORS.items() if start.startswith(magic)), None)
            with opener(raw) if opener else raw as stream:
                yield stream
    except (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError) as error:
        raise FsregError(f"{path} is cut short or damaged ({error}). Fetch or save it again.") from None
    except IsADirectoryError:
        raise FsregError(f"{path} is a folder. Name a file.") from None
    except OSError as error:
        raise FsregError(f"{path} cannot be read: {error.strerror or error}.") from None


@contextlib.contextmanager
def open_text(path: str | Path, encoding: str | None = None, folder: Path | None = None) -> Iterator[TextIO]:
    """The file as text, with every kind of line end as `\\n` and no byte-order mark.

    The files of one `folder` share their warning.
    """
    if not encoding:
        file = existing(path).resolve()
        encoding = _encoding(file, (file.stat().st_mtime_ns, file.stat().st_size))
        if encoding == "cp1252":
            message = (
                f"{folder or path} holds text that is not UTF-8, and it is read as Windows-1252. If it is in "
                "another code page, save it as UTF-8 or, for data.path, set data.encoding."
            )
            warnings.warn(message, FsregWarning, stacklevel=1)
    with open_bytes(path) as stream:
        try:
            yield io.TextIOWrapper(
                stream, "utf_8_sig" if codecs.lookup(encoding).name == "utf-8" else encoding
            )
        except UnicodeError:
            raise FsregError(f"{path} is not {encoding} text throughout. Save it as UTF-8.") from None


@functools.lru_cache(maxsize=32)
def _encoding(path: Path, version: tuple[int, int]) -> str:
    """Judged on the first stretch that is not ASCII, since nothing before it tells encodings apart."""
    with open_bytes(path) as stream:
        blocks = iter(lambda: stream.read(_SAMPLE_BYTES), b"")
        sample = next((block for block in blocks if not block.isascii()), None)
        if sample is None:
            return "utf_8"
        # No character may be cut in two. UTF-16 and UTF-32 are known by their mark, which is sample enough.
        mark = next((mark for mark in _WIDE_MARKS if sample.startswith(mark)), None)
        sample = mark or sample + stream.readline(1 << 24)
    from charset_normalizer import from_bytes

    matches = from_bytes(
        sample, cp_isolation=_GUESSED_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    if not matches:
        raise FsregError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    # Not `matches.best()`: on a short sample it can prefer a code page to valid UTF-8.
    return min((match.encoding for match in matches), key=_GUESSED_ENCODINGS.index)


def optional_library(module: str, extra: str, path: str | Path) -> ModuleType:
    """Import a library that only some formats need."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise FsregError(f"Reading {path} needs {module}: pip install 'fsreg[{extra}]'.") from None
