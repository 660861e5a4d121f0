"""The processes of a DDP fit, on one machine.

Lightning's launchers would run the whole command again, or pay for PyTorch's import at every fit of a search.
These processes are kept between fits, run nothing but the fit, and meet through a file and the loopback interface.
"""

import concurrent.futures
import multiprocessing
import os
import signal
import socket
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from joblib.externals.loky import ProcessPoolExecutor
from torch import distributed

from fsreg.atomic import atomic_path
from fsreg.errors import FsregError
from fsreg.training.problem import Diverged, Fitted, Progress

IDLE_SECONDS, SECONDS_BETWEEN_REPORTS = 60, 0.5
# One executor for each rank, so that a process keeps to its GPU.
_ranks: list[ProcessPoolExecutor] = []


def run(fit: Callable[[Progress], Fitted], count: int, backend: str, progress: Progress) -> Fitted:
    """Call `fit` in each process of a group of `count`, and give the first one's result."""
    if multiprocessing.current_process().daemon:
        raise FsregError(
            "This worker may not start DDP's processes. Set trainer.devices=1, or use no workers."
        )
    if len(_ranks) != count:
        stop()
        _ranks.extend(_executor(rank, count) for rank in range(count))
    with tempfile.TemporaryDirectory(prefix="fsreg-") as name:
        try:
            futures = [
                executor.submit(_as_rank, fit, rank, count, backend, Path(name))
                for rank, executor in enumerate(_ranks)
            ]
            _wait(futures, Path(name), progress)
        except concurrent.futures.BrokenExecutor as error:
            stop()
            raise FsregError(
                "A DDP process died, most often for lack of memory. Each one holds all the rows."
            ) from error
        except BaseException:
            # The others would wait for the failed one until their time-out.
            stop()
            raise
    return futures[0].result()


def stop() -> None:
    while _ranks:
        _ranks.pop().shutdown(kill_workers=True)


def _executor(rank: int, count: int) -> ProcessPoolExecutor:
    # Interface 1 is the loopback.
    loopback, threads = socket.if_indextoname(1), str(max(torch.get_num_threads() // count, 1))
    env = {"LOCAL_RANK": str(rank), "NODE_RANK": "0", "OMP_NUM_THREADS": threads, "MKL_NUM_THREADS": threads}
    env |= {name: os.environ.get(name, loopback) for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME")}
    # Ctrl-C reaches every process of the terminal, and is the caller's to handle.
    deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    return ProcessPoolExecutor(1, timeout=IDLE_SECONDS, env=env, **deaf)


def _wait(futures: list[Any], folder: Path, progress: Progress) -> None:
    running = set(futures)
    while running:
        done, running = concurrent.futures.wait(running, SECONDS_BETWEEN_REPORTS, "FIRST_COMPLETED")
        for error in (future.exception() for future in done):
            # All ranks diverge together, which leaves them fit for the next candidate.
            if error and not isinstance(error, Diverged):
                raise error
        if (folder / "progress").exists():
            progress(float((folder / "progress").read_text()))


def _as_rank(fit: Callable[[Progress], Fitted], rank: int, count: int, backend: str, folder: Path) -> Any:
    def progress(done: float) -> None:
        if rank == 0:
            with atomic_path(folder / "progress") as draft:
                draft.write_text(str(done))

    store = distributed.FileStore(str(folder / "store"), count)
    distributed.init_process_group(backend, store=store, rank=rank, world_size=count)
    try:
        fitted = fit(progress)
    finally:
        distributed.destroy_process_group()
    return fitted if rank == 0 else None
