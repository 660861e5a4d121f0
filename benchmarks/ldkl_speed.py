"""Prediction speed, with each peer in the same run: python benchmarks/ldkl_speed.py [PART ...]

Run nothing else beside it. A time is the best of many, taken in turn with its peer's. The trees are trained
briefly, since a path costs the same whatever its weights. Each model is one tree.
"""

import argparse
import tempfile
import time
import timeit
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
from ldkl_peers import lightgbm, rbf_svm
from ldkl_tasks import TASKS
from scipy import sparse
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from fsreg import LDKLClassifier, load
from fsreg.inference.ldkl.predictor import balanced_ns

BRIEF = {"model.steps": 500, "model.noise": 0.05, "early_stopping": False, "search.folds": 1}
MOST_OVER_LINEAR = {"magic04": 12, "ijcnn1": 10, "usps": 4, "mnist": 5}
# A batch that no cache holds.
LARGE_BYTES = 128 * 2**20


def best(*calls: Callable[[], Any], rounds: int = 30, number: int = 1) -> np.ndarray:
    """Seconds for each call. Each is made three times in a row, so that it meets caches that it has warmed."""
    return (
        np.min(
            [[min(timeit.repeat(call, number=number, repeat=3)) for call in calls] for _ in range(rounds)], 0
        )
        / number
    )


def trained(task: str) -> tuple[LDKLClassifier, np.ndarray, np.ndarray, np.ndarray]:
    X, y, X_test, _ = TASKS[task].load()
    return LDKLClassifier(TASKS[task].depth, options=BRIEF).fit(X[:10_000], y[:10_000]), X, y, X_test


def enlarged(X: np.ndarray) -> np.ndarray:
    return np.tile(X, (LARGE_BYTES // X.nbytes + 1, 1))


def batches() -> None:
    for task, most in MOST_OVER_LINEAR.items():
        model, X, _, X_test = trained(task)
        for rows, rounds in ((X_test, 30), (enlarged(X_test), 3)):
            ours, linear = best(
                partial(model.decision_function, rows), partial(np.matmul, rows, X[0]), rounds=rounds
            )
            ns, ratio = 1e9 * ours / len(rows), ours / linear
            print(f"{task}, {len(rows):,} rows: {ns:.1f} ns, {ratio:.1f} x X @ w (at most {most})")
        call = partial(model.decision_function, rows)
        one, two = best(partial(with_threads, 1, call), partial(with_threads, 2, call), rounds=10)
        print(f"{task}, two threads: {one / two:.2f} x the rate (at least 1.6)")


def with_threads(count: int, call: Callable[[], Any]) -> None:
    numba.set_num_threads(count)
    call()
    numba.set_num_threads(1)


def peers() -> None:
    model, X, y, X_test = trained("magic04")
    (ours,) = best(partial(model.decision_function, X_test))
    for kind, least in ((rbf_svm, 1000), (lightgbm, 100)):
        (theirs,) = best(partial(kind(X[:3000], y[:3000]).fit(X, y).predict, X_test), rounds=1)
        print(f"magic04: {theirs / ours:,.0f} x as fast as {kind.__name__} (at least {least:,})")
    with tempfile.TemporaryDirectory() as folder:
        loaded, svm, row = load(model.save(folder)), LinearSVC().fit(scale(X.astype(float)), y), X_test[:1]
    ours, theirs = best(partial(loaded.predict, row), partial(svm.predict, row), number=100)
    print(f"one row: {1e6 * ours:.1f} us, {ours / theirs:.3f} of LinearSVC.predict (at most 0.1)")


def depths() -> None:
    for width in (10, 54, 256):
        times = {depth: balanced_ns(depth, width, 1) for depth in range(2, 11, 2)}
        print(
            f"{width} features, ns a row (and a level):",
            *(f"{d}: {t:.0f} ({t / (d + 1):.1f})" for d, t in times.items()),
        )


def sparse_rows() -> None:
    X = sparse.random_array((20_000, 20_000), density=0.004, format="csr", dtype=np.float32, rng=0)
    w = np.random.default_rng(0).standard_normal(X.shape[1], np.float32)
    model = LDKLClassifier(3, options=BRIEF | {"model.steps": 20}).fit(X, X @ w > 0)
    ours, linear = best(partial(model.decision_function, X), partial(X.dot, w), rounds=5)
    print(f"sparse rows of 80 values: {1e9 * ours / X.shape[0]:.0f} ns, {ours / linear:.1f} x X @ w")


def million() -> None:
    for n in (250_000, 1_000_000):
        X = np.random.default_rng(0).standard_normal((n, 32), np.float32)
        y, start = X[:, 0] * X[:, 1] > np.sin(X[:, 2]), time.process_time()
        tracemalloc.start()
        model = LDKLClassifier(6, trees=1).fit(X, y)
        peak, seconds = tracemalloc.get_traced_memory()[1], time.process_time() - start
        tracemalloc.stop()
        ratio, accuracy = peak / X.nbytes, model.score(X, y)
        print(
            f"{n:,} rows: {seconds:.0f} CPU s, peak memory {ratio:.1f} x the rows, training accuracy {accuracy:.4f}"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (batches, peers, depths, sparse_rows, million)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    names = parser.parse_args().parts
    numba.set_num_threads(1)
    with threadpool_limits(1, "blas"):
        for name in names:
            parts[name]()
