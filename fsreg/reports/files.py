"""Write results so that no file is ever half written, and no spreadsheet runs a user's text."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from fsreg.atomic import atomic_path

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


@contextlib.contextmanager
def whole_file(path: Path) -> Iterator[TextIO]:
    """Open a text file for writing. It appears at `path` only if the block ends without an error."""
    with (
        atomic_path(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        yield file
        file.flush()
        os.fsync(file.fileno())


def write_text(path: Path, text: str) -> None:
    with whole_file(path) as file:
        file.write(text)


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False) + "\n")


def as_cell(value: Any) -> Any:
    """Escape a value for a CSV file, so that a spreadsheet will not run it as a formula.

    >>> [as_cell(value) for value in ("=1+1", "-1", "+1", "@home", "tennis", -2)]
    ["'=1+1", '-1', '+1', "'@home", 'tennis', -2]
    """
    if not isinstance(value, str):
        return value
    # Python 3.11's csv leaves a lone carriage return unquoted, and it would begin a new row.
    text = re.sub(r"\r\n?", "\n", value)
    risky = len(text) > 1 and text[0] in "=+-@\t\n" and not _NUMBER.fullmatch(text)
    return f"'{text}" if risky else text
