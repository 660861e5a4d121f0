"""The released name of `fsreg.ldkl.plots`, kept for the programs that import it."""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    if name not in ("plot_boundaries", "plot_costs", "plot_tree"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("fsreg.ldkl.plots"), name)
