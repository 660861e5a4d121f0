"""The training losses for several labels: those of two classes, added up over the labels."""

from typing import Any

from fsreg.tasks.classification import losses
from fsreg.tasks.gaps import WithGaps


def signs(y: Any, n_outputs: int) -> Any:
    return 2 * y - 1


class Logistic(losses.Sigmoid):
    targets_of = staticmethod(signs)


class SquaredHinge(losses.SquaredHinge):
    targets_of = staticmethod(signs)


class Squared(losses.SquaredMargin):
    targets_of = staticmethod(signs)


class LogisticWithGaps(WithGaps):
    complete = Logistic


class SquaredHingeWithGaps(WithGaps):
    complete = SquaredHinge


class SquaredWithGaps(WithGaps):
    complete = Squared
