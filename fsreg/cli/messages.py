"""Print notes and warnings, and turn errors into one-line messages."""

import contextlib
import errno
import io
import logging
import re
import signal
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from fsreg.errors import FsregError, FsregWarning, first_line, suggest

EXTRAS = {
    "hydra/launcher/joblib": "joblib",
    "hydra/launcher/submitit_local": "submitit",
    "hydra/launcher/submitit_slurm": "submitit",
    "hydra/sweeper/optuna": "optuna",
}


class Terminated(KeyboardInterrupt):
    """SIGTERM has arrived."""


class _Notes(logging.Handler):
    """Prints each note once. It looks up `sys.stdout` each time, because the progress bar replaces it."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def say(self, text: str, stream: Any) -> None:
        if text not in self.said:
            self.said.add(text)
            print(text, file=stream)

    def emit(self, record: logging.LogRecord) -> None:
        self.say(record.getMessage(), sys.stdout)


def escape_unprintable_text() -> None:
    """Print `\\u03b2` rather than crash if the output cannot encode a label, as on Windows when it is redirected."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


@contextlib.contextmanager
def notes_shown() -> Iterator[None]:
    logger, notes = logging.getLogger("fsreg"), _Notes()
    level, propagate, show_other = logger.level, logger.propagate, warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if issubclass(category, FsregWarning):
            notes.say(f"Warning: {message}", sys.stderr)
        else:
            show_other(message, category, *where, **more)

    logger.addHandler(notes)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", FsregWarning)
            warnings.showwarning = show
            yield
    finally:
        logger.removeHandler(notes)
        logger.setLevel(level)
        logger.propagate = propagate


def explanation(error: BaseException) -> str | None:
    """Describe a user's mistake or a system error. Return None for a bug, which keeps its traceback."""
    line = first_line(error)
    match error:
        case FsregError():
            return str(error)
        case MissingConfigException(missing_cfg_file=str(wanted)) if wanted in EXTRAS:
            return (
                f"{wanted.rpartition('/')[2]} needs a plugin of Hydra: pip install 'fsreg[{EXTRAS[wanted]}]'."
            )
        case MissingConfigException(missing_cfg_file=str(wanted), options=options) if options:
            group, _, name = wanted.rpartition("/")
            return f"Unknown {group}={name}. {suggest(name, options)}"
        case MissingMandatoryValue():
            return f"This verb needs {error.full_key}=... Add --help to see its keys."
        case OverrideParseException():
            return f"Cannot read the override {error.override.lstrip('+')}. A list is written as [1,2]."
        case HydraException() if "Ambiguous value" in line:
            return f"{line.replace('++', '')}. Add -m to try each value, or write a list as [a,b]."
        case HydraException() if unknown := re.match(r"Could not override '(.+?)'", line):
            return f"{unknown[1]}= is not a choice of this verb. Add --help to see its keys."
        case HydraException() | OmegaConfBaseException():
            cause = str(error.__cause__ or "").partition("\n")[0]
            return f"{line.replace('++', '').rstrip('.')}. {cause}".strip()
        case ValueError() if line.startswith("Config group override"):
            return (
                "A choice such as trainer= or logger= takes a name that --help shows. For none, leave it out."
            )
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return "The disk is full, and nothing was left half-written. Free some space, or set out= to another disk."
        case OSError():
            return f"{error.filename}: {error.strerror}." if error.filename else str(error)
        case MemoryError():
            return "There is not enough memory. Use fewer rows or features, or a smaller model."
    return None


def interrupt_behind(error: BaseException | None) -> KeyboardInterrupt | None:
    """Find an interrupt among an error's causes. Compiled code and imports can wrap it in another error."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error


def exit_code(error: BaseException) -> int:
    """Print why the program ended, and return its exit status."""
    if interrupt := interrupt_behind(error):
        print("Interrupted.", *getattr(interrupt, "__notes__", ()), file=sys.stderr)
        return 128 + (signal.SIGTERM if isinstance(interrupt, Terminated) else signal.SIGINT)
    if isinstance(error, SystemExit) and not isinstance(error.code, str):
        return error.code or 0
    if isinstance(error, BrokenPipeError):
        return 1
    if (message := explanation(error)) is None:
        raise error
    print(f"Error: {message}", file=sys.stderr)
    return 1
