"""Share a batch among threads.

Numba's own parallel loops are not used: without TBB they abort the process after a fork, or when two
threads call them at once. `numba.set_num_threads`, NUMBA_NUM_THREADS and OMP_NUM_THREADS still apply.
"""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

Result = TypeVar("Result")

# About 100 microseconds' worth of multiplications: waking a thread takes nearly as long.
MIN_WORK = 1_000_000
PARTS_PER_THREAD = 8
MAX_THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return one pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(MAX_THREADS, "fsreg")


def thread_count() -> int:
    try:
        numba.threading_layer()
    except ValueError:
        # Asking numba would start its threads, which resets OpenMP's count for PyTorch too.
        limit = os.environ.get("NUMBA_NUM_THREADS") or os.environ.get("OMP_NUM_THREADS", "")
        return max(min(int(limit), MAX_THREADS), 1) if limit.isdecimal() else MAX_THREADS
    return int(numba.get_num_threads())


def together(functions: Sequence[Callable[[], Result]]) -> list[Result]:
    """Call the first function here and the others on the pool. Those not begun when the first ends are dropped."""
    others = [_pool(os.getpid()).submit(function) for function in functions[1:]]
    try:
        first = functions[0]()
    finally:
        begun = [other for other in others if not other.cancel()]
    return [first, *(other.result() for other in begun)]


def in_parts(function: Callable[[slice], bool], n_rows: int, work: int) -> bool:
    """Call `function`, which must release the GIL, on slices of the rows. Return whether all returned True."""
    threads = min(thread_count(), work // MIN_WORK) if work >= 2 * MIN_WORK else 1
    if threads == 1:
        return function(slice(0, n_rows))
    # More parts than threads, so that one that starts late or is held up takes fewer.
    size = -(-n_rows // min(threads * PARTS_PER_THREAD, work // MIN_WORK))
    starts = iter(range(0, n_rows, size))

    def take_parts() -> bool:
        return all(function(slice(start, start + size)) for start in starts)

    return all(together([take_parts] * threads))
