"""Sharing out the work of a compiled loop among threads, in rounds.

A thread takes the next ticket, waits until all the tickets of earlier rounds are done, and does its piece. It waits
only for pieces that another thread has begun, so any number of threads can take part, and one that is late or never
comes holds up nobody. A piece's result must not depend on the thread that does it.
"""

import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from fsreg.inference.ldkl.simd import call, inlined, intrinsic

# Positions on different cache lines.
TAKEN, DONE = 0, 16
# After so many looks the other thread has probably lost its core, and this one offers its own.
SPINS = 20_000


def new_counters() -> np.ndarray:
    return np.zeros(DONE + 1, np.int64)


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
def take(counters: Any, pieces: int, rounds: int) -> Any:
    """The round and the piece to do now. Once all are taken, the round is `rounds` or more."""
    number, piece = divmod(_count(counters, TAKEN), pieces)
    looks = 0
    while number < rounds and _read(counters, DONE) < number * pieces:
        looks += 1
        if looks > SPINS:
            _offer_core()
    return number, piece


@inlined
def finish(counters: Any) -> None:
    _count(counters, DONE)
