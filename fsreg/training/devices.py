"""Refuse in one line what a device or a precision cannot do. This module does not import PyTorch."""

import contextlib
from collections.abc import Iterator

from fsreg.errors import FsregError, first_line
from fsreg.training.problem import Spec


def check_device(spec: Spec) -> None:
    """Refuse a candidate that is known not to work on its device. The search asks before it trains any."""
    if spec.training.trainer.get("accelerator") != "mps":
        return
    for part in spec.reg.parts():
        if part.is_active and part.requirement == "graph" and not part.is_plugin():
            raise FsregError(
                f"reg={part.name} cannot run with trainer.accelerator=mps, which lacks sparse matrices and "
                "float64. Set trainer.accelerator=cpu, or choose reg=l2, dropout or group_lasso."
            )


@contextlib.contextmanager
def unsupported_refused(spec: Spec) -> Iterator[None]:
    """If the device or the precision lacks an operation, turn PyTorch's error at the first step into a message."""
    trainer = spec.training.trainer
    usual = {"accelerator": "cpu", "precision": "32-true"}
    unusual = [key for key in usual if trainer.get(key, usual[key]) != usual[key]]
    try:
        yield
    except (RuntimeError, TypeError) as error:
        is_missing = isinstance(error, NotImplementedError) or any(
            words in str(error) for words in ("not implemented for", "doesn't support", "does not support")
        )
        if not (unusual and is_missing):
            raise
        given, fix = (
            " ".join(f"trainer.{key}={values[key]}" for key in unusual) for values in (trainer, usual)
        )
        raise FsregError(
            f"model={spec.model.name} reg={spec.reg.name} cannot train with {given} "
            f"({first_line(error)[:150]}). Set {fix}."
        ) from None
