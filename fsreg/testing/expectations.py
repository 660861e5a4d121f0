"""Assertions that finish the sentence "kind=name ...", and that `python -O` keeps."""

from typing import Any

import numpy as np


def expect(holds: Any, duty: str) -> None:
    if not holds:
        raise AssertionError(duty)


def expect_close(found: Any, wanted: Any, duty: str, tolerance: float = 1e-4) -> None:
    expect(np.shape(found) == np.shape(wanted) and np.allclose(found, wanted, 1e-5, tolerance), duty)
