"""Learning with feature side-information: few labelled rows, many features, and knowledge about the features.

Start with `FSRegClassifier` or `FSRegRegressor`. `compare` tests whether the knowledge helps, and `load` opens a
saved model. `fsreg.functional` has the penalties for your own PyTorch loop.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fsreg.api.comparison import compare
    from fsreg.api.estimators import FSRegClassifier, FSRegRegressor
    from fsreg.api.ldkl import LDKLClassifier, LDKLRegressor
    from fsreg.api.survival import FSRegSurvival
    from fsreg.errors import FsregError, FsregWarning
    from fsreg.inference.storage import load

__all__ = [
    "FSRegClassifier",
    "FSRegRegressor",
    "FSRegSurvival",
    "FsregError",
    "FsregWarning",
    "LDKLClassifier",
    "LDKLRegressor",
    "compare",
    "load",
]

# Imported at first use, so that `import fsreg` and `fsreg --help` cost next to nothing.
_HOMES = {
    "FSRegClassifier": "api.estimators",
    "FSRegRegressor": "api.estimators",
    "FSRegSurvival": "api.survival",
    "FsregError": "errors",
    "FsregWarning": "errors",
    "LDKLClassifier": "api.ldkl",
    "LDKLRegressor": "api.ldkl",
    "compare": "api.comparison",
    "load": "inference.storage",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fsreg' has no attribute {name!r}")
    return getattr(importlib.import_module(f"fsreg.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
