"""How fsreg tells users what went wrong."""

import difflib
import warnings
from collections.abc import Iterable


class FsregError(ValueError):
    """A mistake that the user can fix. The message names the file, line or key, and the fix."""


class FsregWarning(UserWarning):
    """The run goes on, but the user should doubt its result."""


def warn(message: str) -> None:
    """Issue an `FsregWarning`."""
    warnings.warn(message, FsregWarning, stacklevel=2)


def suggest(word: str, known: Iterable[str], most: int = 20) -> str:
    """The sentence that follows the refusal of an unknown name.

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
