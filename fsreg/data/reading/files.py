"""Opening users' files, whatever their compression and encoding."""

import bz2
import contextlib
import functools
import gzip
import importlib
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import IO, Any, BinaryIO, TextIO

from fsreg.errors import FsregError, suggest, warn

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}


def on_disk(path: str | Path) -> Path:
    """Return the path with `~` expanded. For `archive.zip/member`, return the archive's path."""
    found = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises on a name like ~$a.xlsx)
    return next((p for p in found.parents if p.suffix.lower() == ".zip" and p.is_file()), found)


def existing(path: str | Path) -> Path:
    """Return `on_disk(path)`, after checking that it is a file or a folder."""
    found = on_disk(path)
    if not found.exists():
        raise FsregError(f"{path} does not exist. Check the path.")
    if not (found.is_file() or found.is_dir()):
        # Files are opened more than once, and a pipe would lose its first rows.
        raise FsregError(f"{path} is a pipe or a device. Save its content to a file.")
    return found


def kind_of(path: str | Path) -> str:
    """Return the suffix that names a file's format, without any suffix for compression. Looks inside a zip archive.

    >>> kind_of("Rows.JSONL.gz")
    '.jsonl'
    """
    if str(path).lower().endswith(".zip") and zipfile.is_zipfile(on_disk(path)):
        with zipfile.ZipFile(on_disk(path)) as archive:
            path = _member(archive, path)
    suffixes = [s for s in Path(str(path).lower()).suffixes if s not in (".gz", ".bz2", ".xz")]
    return suffixes[-1] if suffixes else ""


@contextlib.contextmanager
def open_bytes(path: str | Path) -> Iterator[BinaryIO]:
    """Open a file and decompress it if need be. Damage found while reading raises `FsregError`."""
    try:
        with contextlib.ExitStack() as stack:
            stream: Any = stack.enter_context(existing(path).open("rb"))
            if stream.peek(4).startswith(b"PK\x03\x04"):
                archive = stack.enter_context(zipfile.ZipFile(stream))
                stream.seek(0)
                # An xlsx workbook is a zip archive too, and stays one.
                if "[Content_Types].xml" not in archive.namelist():
                    stream = stack.enter_context(_open_member(archive, path))
            start = stream.peek(8)
            opener = next((o for magic, o in _DECOMPRESSORS.items() if start.startswith(magic)), None)
            yield stack.enter_context(opener(stream)) if opener else stream
    except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        raise FsregError(f"{path} is cut short or damaged ({error}). Fetch or save it again.") from None
    except IsADirectoryError:
        raise FsregError(f"{path} is a folder. Name a file.") from None
    except OSError as error:
        raise FsregError(f"{path} cannot be read: {error.strerror or error}.") from None


def _member(archive: zipfile.ZipFile, path: str | Path) -> str:
    """Return the member that `path` names after the archive's own path, or else the archive's only file."""
    names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.[^/]|__MACOSX/)", name)]
    named = Path(os.path.expanduser(path)).relative_to(on_disk(path)).as_posix()  # noqa: PTH111
    if named in names or (named == "." and len(names) == 1):
        return names[0] if named == "." else named
    if named != "." or not names:
        raise FsregError(f"{on_disk(path)} has no file {named!r}. {suggest(named, names)}")
    if "mimetype" in names:
        raise FsregError(f"{path} is an OpenDocument file. Save it as xlsx or CSV.")
    raise FsregError(
        f"{path} holds {len(names):,} files: {', '.join(names[:12])}{', ...' * (len(names) > 12)}. "
        f"Unpack it, or add one of them to the path, as in {Path(path, names[0])}"
    )


def _open_member(archive: zipfile.ZipFile, path: str | Path) -> IO[bytes]:
    try:
        return archive.open(_member(archive, path))
    except RuntimeError:
        raise FsregError(f"{path} has a password or an unusual compression. Unpack it first.") from None


@contextlib.contextmanager
def open_text(path: str | Path, encoding: str | None = None, folder: Path | None = None) -> Iterator[TextIO]:
    """Open a text file for reading, whatever its compression, encoding and line ends.

    Parameters
    ----------
    path : str or Path
        The file. It may be compressed with gzip, bzip2, xz or zip. `archive.zip/name` is one file of an archive.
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
        stat = existing(path).stat()
        encoding = _encoding(str(path), (stat.st_ino, stat.st_mtime_ns, stat.st_size))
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
def _encoding(path: str, version: tuple[int, ...]) -> str:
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
