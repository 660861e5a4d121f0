"""Merging the steps that were fitted to each block into one sequence over all the columns."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from fsreg.data.preprocessing.steps import Impute, Log, Scale, Step, TfIdf


def merged(parts: Sequence[tuple[np.ndarray, Sequence[Step]]], width: int) -> tuple[Step, ...]:
    """Steps over `width` columns, from each block's positions and its own steps.

    The result has one `Impute` and one `Scale`. A row that lacks a block comes out as zeros in that block.
    """
    before: list[Step] = []
    after: list[Step] = []
    fill, centre, scale = np.zeros(width), np.zeros(width), np.ones(width)
    imputes = False
    for columns, steps in parts:
        moved = before if any(isinstance(step, Impute) for step in steps) else after
        for step in steps:
            if isinstance(step, Impute):
                fill[columns], imputes, moved = step.values, True, after
            elif isinstance(step, Scale):
                centre[columns], scale[columns] = step.centre, step.scale
            elif isinstance(step, TfIdf):
                # Only the first block can have it.
                moved.append(step)
            else:
                own: Any = step
                moved.append(dataclasses.replace(own, columns=columns[own.columns]))
    after = _with_equal_logs_joined(after)
    if not imputes:
        return (*after, Scale(centre, scale))
    # After a scatter correction the filled-in row is near the mean but not on it, so it becomes the centre.
    filled = fill[None].copy()
    for step in after:
        step.dense(filled)
    return (*before, Impute(fill), *after, Scale(filled[0], scale))


def _with_equal_logs_joined(steps: list[Step]) -> list[Step]:
    """Blocks of counts all have the offset 1. As one step they fit the saved model's first format."""
    by_offset: dict[float, list[np.ndarray]] = {}
    for step in steps:
        if isinstance(step, Log):
            by_offset.setdefault(float(step.offset[0]), []).append(step.columns)
    logs = [Log(np.sort(np.concatenate(at)), np.array([offset])) for offset, at in by_offset.items()]
    return [*logs, *(step for step in steps if not isinstance(step, Log))]
