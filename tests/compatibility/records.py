"""Reading the records in releases/, and comparing new results with them."""

import fnmatch
import json
import math
import os
from pathlib import Path

from tests.compatibility.runs import ANY

RELEASES = sorted((Path(__file__).parent / "releases").iterdir())
#: Another processor rounds differently, and iterative solvers magnify that. On the machine that made a record,
#: FSREG_REPLAY_TOLERANCE=1e-6 shows whether a change has moved any result at all.
IS_EXACT = "FSREG_REPLAY_TOLERANCE" in os.environ
TOLERANCE = float(os.environ.get("FSREG_REPLAY_TOLERANCE", 5e-3))


def read(release, name):
    return json.loads((release / f"{name}.json").read_text(encoding="utf-8"))


def differences(old, new, changed=(), path=""):
    """Where `new` departs from the record `old`. It may have more keys.

    `changed` holds patterns of paths, such as `/result.json/arms/no_prior/*`, whose values may differ.
    """
    is_free = any(fnmatch.fnmatchcase(path, pattern) for pattern in changed)
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key in new:
                yield from differences(value, new[key], changed, f"{path}/{key}")
            # The keys under `chosen` depend on what was chosen.
            elif not (is_free and "/chosen" in path):
                yield f"{path}/{key} is missing"
    elif isinstance(old, list) and isinstance(new, list) and (is_free or len(old) == len(new)):
        for i, pair in enumerate(zip(old, new, strict=False)):
            yield from differences(*pair, changed, f"{path}/{i}")
    elif not (is_free or old in (ANY, new) or _is_close(old, new)):
        yield f"{path} was {old!r} and is {new!r}"


def _is_close(old, new):
    are_numbers = isinstance(old, float) and isinstance(new, int | float)
    return are_numbers and math.isclose(old, new, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
