"""All that a plugin imports from fsreg, beside `FsregError` and `FsregWarning`. See docs/plugins.md.

The configuration classes are light. The other names bring NumPy or PyTorch with them, and only when asked for.
"""

import importlib
from typing import TYPE_CHECKING, Any

from fsreg.data.configs import DataConfig
from fsreg.models.configs import ModelConfig
from fsreg.priors.similarities.configs import SimilarityConfig
from fsreg.registry import register
from fsreg.regularisers.configs import RegConfig, Situation
from fsreg.side.configs import FileConfig as SideFileConfig
from fsreg.side.configs import SideConfig
from fsreg.tasks.configs import TaskConfig
from fsreg.training.solvers.configs import SolverConfig

if TYPE_CHECKING:
    from fsreg.data.dataset import Dataset
    from fsreg.data.reading.files import open_text
    from fsreg.evaluation.baseline import as_baseline
    from fsreg.models.base import Model, Shape
    from fsreg.models.input_layer import InputLayer, Rows
    from fsreg.priors.covariances import Diagonal, Directions
    from fsreg.priors.forms import Form, Variances
    from fsreg.priors.prior import Prior
    from fsreg.regularisers.base import Context, Regulariser
    from fsreg.side.info import SideInfo, Source
    from fsreg.side.named import NamedSource
    from fsreg.tasks.base import Section, Task
    from fsreg.tasks.loss import Loss
    from fsreg.training.problem import Fitted, Problem, Spec
    from fsreg.training.solvers.base import Solver

__all__ = [
    "Context",
    "DataConfig",
    "Dataset",
    "Diagonal",
    "Directions",
    "Fitted",
    "Form",
    "InputLayer",
    "Loss",
    "Model",
    "ModelConfig",
    "NamedSource",
    "Prior",
    "Problem",
    "RegConfig",
    "Regulariser",
    "Rows",
    "Section",
    "Shape",
    "SideConfig",
    "SideFileConfig",
    "SideInfo",
    "SimilarityConfig",
    "Situation",
    "Solver",
    "SolverConfig",
    "Source",
    "Spec",
    "Task",
    "TaskConfig",
    "Variances",
    "as_baseline",
    "open_text",
    "register",
]

_HOMES = {
    "data.dataset": ("Dataset",),
    "data.reading.files": ("open_text",),
    "models.base": ("Model", "Shape"),
    "models.input_layer": ("InputLayer", "Rows"),
    "regularisers.base": ("Context", "Regulariser"),
    "side.info": ("SideInfo", "Source"),
    "side.named": ("NamedSource",),
    "priors.prior": ("Prior",),
    "priors.forms": ("Form", "Variances"),
    "priors.covariances": ("Diagonal", "Directions"),
    "evaluation.baseline": ("as_baseline",),
    "tasks.base": ("Section", "Task"),
    "tasks.loss": ("Loss",),
    "training.problem": ("Fitted", "Problem", "Spec"),
    "training.solvers.base": ("Solver",),
}

if not TYPE_CHECKING:
    # Hidden from type checkers, which would otherwise accept any name from this module.
    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"fsreg.{home}"), name)
        raise AttributeError(f"module 'fsreg.plugins' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
