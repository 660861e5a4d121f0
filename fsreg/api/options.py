"""The argument `options`: the command line's keys in a dict."""

from collections.abc import Mapping
from typing import Any

from fsreg.errors import FsregError
from fsreg.registry import AUTO


def joined(options: Mapping[str, Any] | None, **arguments: Any) -> dict[str, Any]:
    """Add the arguments that are not None or `auto` to the options, and refuse any that contradicts an option.

    >>> joined({"model.depth": 2}, model="ldkl", reg="auto")
    {'model.depth': 2, 'model': 'ldkl'}
    """
    if not isinstance(options, Mapping | None) or not all(isinstance(key, str) for key in options or ()):
        raise FsregError(f'options must be a dict such as {{"search.folds": 3}}, not {options!r}.')
    keys = dict(options or {})
    for key, value in arguments.items():
        if value is None or (isinstance(value, str) and value == AUTO):
            continue
        old = keys.setdefault(key, value)
        # Comparing a data frame gives a frame, and so counts as a difference.
        if old is not value and str(old == value) != "True":
            shown = [type(item).__name__ if hasattr(item, "iloc") else item for item in (old, value)]
            raise FsregError(
                f"options has {key}={shown[0]}, but the arguments mean {shown[1]}. Give only one."
            )
    return keys
