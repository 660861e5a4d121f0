"""How fsreg tells users what went wrong."""

import contextlib
import difflib
import logging
import warnings
from collections.abc import Iterable, Iterator


class FsregError(ValueError):
    """A mistake that the user can fix. The message names the file, line or key, and the fix.

    Examples
    --------
    >>> import fsreg
    >>> fsreg.load("nowhere")
    Traceback (most recent call last):
    fsreg.errors.FsregError: There is no folder nowhere. Name the folder of a finished run.
    """


class FsregWarning(UserWarning):
    """The run goes on, but its result may be wrong. The message says why.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=FsregWarning):
    ...     pass  # A fit in this block stops at its first warning.
    """


def warn(message: str) -> None:
    """Issue an `FsregWarning`."""
    warnings.warn(message, FsregWarning, stacklevel=2)


@contextlib.contextmanager
def without_notes() -> Iterator[None]:
    """Hide the notes of a search on a fold, since the user has seen them for the whole data."""
    package = logging.getLogger("fsreg")
    level = package.level
    package.setLevel(logging.WARNING)
    try:
        yield
    finally:
        package.setLevel(level)


def suggest(word: str, known: Iterable[str], most: int = 20) -> str:
    """The closest known name and the list of known names, for an error about an unknown name.

    >>> suggest("mpl", ["linear", "mlp"])
    "Did you mean 'mlp'? Known: linear, mlp."
    """
    names = list(known)
    close = difflib.get_close_matches(word, names, n=1)
    guess = f"Did you mean {close[0]!r}? " if close else ""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return f"{guess}Known: {', '.join(names[:most]) or 'none'}{more}."


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]
