"""Learning with feature side-information."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fsreg.comparison import compare
    from fsreg.errors import FsregError, FsregWarning
    from fsreg.estimators import FSRegClassifier, FSRegRegressor
    from fsreg.inference.storage import load
    from fsreg.ldkl_estimators import LDKLClassifier, LDKLRegressor

__all__ = [
    "FSRegClassifier",
    "FSRegRegressor",
    "FsregError",
    "FsregWarning",
    "LDKLClassifier",
    "LDKLRegressor",
    "compare",
    "load",
]

# Imported at first use, so that `import fsreg` and `fsreg --help` cost next to nothing.
_HOMES = {
    "FSRegClassifier": "estimators",
    "FSRegRegressor": "estimators",
    "FsregError": "errors",
    "FsregWarning": "errors",
    "LDKLClassifier": "ldkl_estimators",
    "LDKLRegressor": "ldkl_estimators",
    "compare": "comparison",
    "load": "inference.storage",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fsreg' has no attribute {name!r}")
    return getattr(importlib.import_module(f"fsreg.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
