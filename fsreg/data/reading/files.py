"""Opening users' files, whatever their compression and encoding."""

import bz2
import contextlib
import functools
import gzip
import importlib
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO, TextIO

from fsreg.errors import FsregError, warn

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}


def existing(path: str | Path) -> Path:
    """Return the path with `~` expanded, after checking that it is a file or a folder."""
    found = Path(path).expanduser()
    if not found.exists():
        raise FsregError(f"{path} does not exist. Check the path.")
    if not (found.is_file() or found.is_dir()):
        # Files are opened more than once, and a pipe would lose its first rows.
        raise FsregError(f"{path} is a pipe or a device. Save its content to a file.")
    return found


def kind_of(path: str | Path) -> str:
    """Return the suffix that names a file's format, without any suffix for compression.

    >>> kind_of("Rows.JSONL.gz")
    '.jsonl'
    """
    suffixes = [s for s in Path(str(path).lower()).suffixes if s not in (".gz", ".bz2", ".xz")]
    return suffixes[-1] if suffixes else ""


@contextlib.contextmanager
def open_bytes(path: str | Path) -> Iterator[BinaryIO]:
    """Open a file and decompress it if need be. Damage found while reading raises `FsregError`."""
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
    """Open a text file for reading, whatever its compression, encoding and line ends.

    Parameters
    ----------
    path : str or Path
        The file. It may be compressed with gzip, bzip2 or xz.
    encoding : str, optional
        By default UTF-8, or what a byte-order mark says, or else Windows-1252 with a warning.
    folder : Path, optional
        Name this folder in that warning, so that its many files give only one.

    Yields
    ------
    TextIO
        The text, with `\\n` as every line end and no byte-order mark. A bad file raises `FsregError`.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.NamedTemporaryFile() as file:
    ...     _ = Path(file.name).write_bytes(gzip.compress("gène\\r\\n".encode("utf-16")))
    ...     with open_text(file.name) as stream:
    ...         stream.read()
    'gène\\n'
    """
    if not encoding:
        file = existing(path).resolve()
        encoding = _encoding(file, (file.stat().st_mtime_ns, file.stat().st_size))
        if encoding == "cp1252":
            warn(
                f"{folder or path} holds text that is not UTF-8, and it is read as Windows-1252. If it is in "
                "another code page, save it as UTF-8 or, for data.path, set data.encoding."
            )
    with open_bytes(path) as stream:
        try:
            text = io.TextIOWrapper(stream, encoding)
            if text.read(1) != "\N{BYTE ORDER MARK}":
                text.seek(0)
            yield text
        except UnicodeError:
            raise FsregError(f"{path} is not {encoding} text throughout. Save it as UTF-8.") from None


@functools.lru_cache(maxsize=32)
def _encoding(path: Path, version: tuple[int, int]) -> str:
    """Detect the encoding from the first lines that are not ASCII, so that a large file need not fit in memory."""
    with open_bytes(path) as stream:
        sample = next((part for part in iter(lambda: stream.read(1 << 16), b"") if not part.isascii()), None)
        if sample is None:
            return "utf-8"
        sample += stream.readline(1 << 24)
    from bs4.dammit import UnicodeDammit

    # Code pages cannot be told apart by a few accented letters, so only the commonest is tried.
    found = UnicodeDammit(sample, user_encodings=["utf-8", "cp1252"])
    return found.detector.sniffed_encoding or ("cp1252" if found.original_encoding == "cp1252" else "utf-8")


def optional_library(module: str, extra: str, path: str | Path) -> ModuleType:
    """Import a library that only some formats need."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise FsregError(f"Reading {path} needs {module}: pip install 'fsreg[{extra}]'.") from None
