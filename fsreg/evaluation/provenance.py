"""Where a result came from."""

import importlib.metadata
import platform
from pathlib import Path
from typing import Any

PACKAGES = ("fsreg", "torch", "pytorch-lightning", "scikit-learn", "numpy", "scipy")


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {
        name: importlib.metadata.version(name) for name in PACKAGES
    }


def file_name(config: Any, key: str) -> str | None:
    """Without its folder, since reports are passed on."""
    return Path(path).name if (path := getattr(config, key, None)) else None
