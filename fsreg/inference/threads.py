"""Sharing a batch among threads.

Numba's own parallel loops are not used: without TBB they abort the process after a fork, or when two
threads call them at once. Its count of threads is, so NUMBA_NUM_THREADS and `numba.set_num_threads` apply.
"""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba

# About 100 microseconds' worth of multiplications: waking a thread takes nearly as long.
LEAST_WORK = 1_000_000
PARTS_FOR_A_THREAD = 8


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS, "fsreg")  # type: ignore[attr-defined]


def in_parts(function: Callable[[slice], bool], n_rows: int, work: int) -> bool:
    """Whether `function`, which releases the GIL, is true for every part of the rows."""
    threads = min(numba.get_num_threads(), work // LEAST_WORK) if work >= 2 * LEAST_WORK else 1
    if threads == 1:
        return function(slice(0, n_rows))
    # More parts than threads, so that one that starts late or is held up takes fewer.
    size = -(-n_rows // min(threads * PARTS_FOR_A_THREAD, work // LEAST_WORK))
    starts = iter(range(0, n_rows, size))

    def take_parts() -> bool:
        return all(function(slice(start, start + size)) for start in starts)

    others = [_pool(os.getpid()).submit(take_parts) for _ in range(threads - 1)]
    results = [take_parts(), *(other.cancel() or other.result() for other in others)]
    return all(results)
