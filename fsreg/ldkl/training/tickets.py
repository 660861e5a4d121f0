"""Sharing out the work of a compiled loop among threads, in rounds.

A thread takes the next ticket, waits until all the tickets of earlier rounds are done, and does its piece. It waits
only for pieces that another thread has begun, so any number of threads can take part, and one that is late or never
comes holds up nobody. A piece's result must not depend on the thread that does it.

On a crowded machine threads keep losing their cores in the middle of a piece, and one alone is quicker. The helpers
then leave.
"""

import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from fsreg.inference.ldkl.simd import call, inlined, intrinsic

# Positions of the counters. The busy ones are on different cache lines.
TAKEN, DONE, STALLS, LEFT = 0, 16, 32, 33
# After so many looks, about a millisecond, the other thread has probably lost its core, and this one offers its own.
SPINS = 2_000_000
# The stalls that are put down to chance: a few, and one more for so many pieces done.
FEW_STALLS, PIECES_FOR_A_STALL = 2, 400


def new_counters() -> np.ndarray:
    return np.zeros(LEFT + 1, np.int64)


def was_crowded(counters: np.ndarray) -> bool:
    return bool(counters[LEFT])


def _counter(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]])


@intrinsic
def _count(typing: Any, counters: Any, position: Any) -> Any:
    """Add 1, and return the count before."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        counter = _counter(context, builder, signature, args)
        return builder.atomic_rmw("add", counter, ir.IntType(64)(1), "acq_rel")

    return types.int64(counters, types.intp), emit


@intrinsic
def _read(typing: Any, counters: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_counter(context, builder, signature, args), "acquire", 8)

    return types.int64(counters, types.intp), emit


@intrinsic
def _offer_core(typing: Any) -> Any:
    name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
    return types.int32(), lambda _, builder, __, ___: call(builder, name, ir.IntType(32))


@inlined
def take(counters: Any, pieces: int, rounds: int, is_helper: bool) -> Any:
    """The round and the piece to do now. If there is none for this thread, the round is `rounds` or more."""
    stalls = _read(counters, STALLS)
    if (
        is_helper
        and stalls > FEW_STALLS
        and stalls > FEW_STALLS + _read(counters, DONE) // PIECES_FOR_A_STALL
    ):
        _count(counters, LEFT)
        return rounds, 0
    number, piece = divmod(_count(counters, TAKEN), pieces)
    looks = 0
    while number < rounds and _read(counters, DONE) < number * pieces:
        looks += 1
        if looks > SPINS:
            _offer_core()
    if looks > SPINS:
        _count(counters, STALLS)
    return number, piece


@inlined
def finish(counters: Any) -> None:
    _count(counters, DONE)
