"""The fixed-point operations of the exported C, in int64. They give the C's results to the last bit."""

import numpy as np

# A plane's inputs are int16, and its sum is int32.
INPUT_MAX, SUM_MAX = 2**15 - 1, 2**31 - 1
# The bits after the binary point in the argument of `tanh`, and in its result.
ARGUMENT_BITS, TANH_BITS = 12, 15
# By the weights' bits: the spacing of tanh's table as a power of two, and its number of intervals.
# Interpolation then errs by at most 0.0016 and 0.0002.
TANH_GRIDS = {8: (9, 32), 16: (7, 160)}


def shifted(values: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Divide by 2 ** shifts, and round halves up. A negative shift multiplies.

    >>> shifted(np.array([5, -5, 3]), np.array([1, 1, -2])).tolist()
    [3, -2, 12]
    """
    right, left = np.maximum(shifts, 0).astype(np.int64), np.maximum(-shifts, 0).astype(np.int64)
    return ((values << left) + (1 << right >> 1)) >> right


def narrowed(values: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """As `shifted`, but saturating at the ends of int16."""
    return np.clip(shifted(values, np.maximum(shifts, -15)), -INPUT_MAX, INPUT_MAX)


def tanh_table(bits: int) -> np.ndarray:
    spacing, intervals = TANH_GRIDS[bits]
    arguments = np.arange(intervals + 1) * 2.0 ** (spacing - ARGUMENT_BITS)
    return np.round(np.tanh(arguments) * 2**TANH_BITS).astype(np.int16)


def tanh(arguments: np.ndarray, bits: int) -> np.ndarray:
    """Interpolate in the table, which is taken as flat beyond its end.

    >>> round(float(tanh(np.array([-4096]), bits=8)[0]) / 32768, 4)
    -0.7616
    """
    (spacing, intervals), table = TANH_GRIDS[bits], tanh_table(bits).astype(np.int64)
    at, rest = np.divmod(np.minimum(np.abs(arguments), (intervals << spacing) - 1), 1 << spacing)
    return np.sign(arguments) * (table[at] + ((table[at + 1] - table[at]) * rest >> spacing))


def narrowest(values: np.ndarray) -> np.ndarray:
    """The same whole numbers in the smallest type that holds them."""
    kinds = (np.int8, np.uint8, np.int16, np.uint16, np.int32)
    return next(cast for kind in kinds if ((cast := values.astype(kind)) == values).all())
