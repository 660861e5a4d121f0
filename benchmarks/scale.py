"""The usual size and ten times it, through the command line, with its defaults unless keys are given.

    python benchmarks/scale.py [features] [rows] [KEY=VALUE ...]

Time is CPU seconds on one thread, and both it and the peak memory include starting Python. Each may grow at most
MOST_GROWTH times, and no run may take more than 4 GB.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

MOST_GROWTH, MOST_BYTES = 15, 4e9
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)


def features(folder: Path, d: int) -> list[str]:
    """1,000 rows, 1% filled, of features in topics of 100. A row favours the topics of its class."""
    import numpy as np

    rng, n_topics = np.random.default_rng(0), d // 100
    topic = np.arange(d) % n_topics
    vectors = (rng.normal(size=(n_topics, 100))[topic] + rng.normal(size=(d, 100))).astype("<f4")
    with (folder / "vectors.bin").open("wb") as file:
        file.write(f"{d} 100\n".encode())
        file.writelines(f"{i} ".encode() + row.tobytes() + b"\n" for i, row in enumerate(vectors, 1))
    odds = np.exp(rng.normal(size=(4, n_topics)) * (1000 / d) ** 0.5 * 0.6)[:, topic]
    with (folder / "rows").open("w") as file:
        for label in np.arange(1000) % 4:
            present = np.flatnonzero(rng.random(d) < odds[label] / odds[label].mean() / 100)
            print(label, *(f"{i + 1}:1" for i in present), file=file)
    return ["data=libsvm", f"data.n_features={d}", "side=vectors", f"side.path={folder / 'vectors.bin'}"]


def rows(folder: Path, n: int) -> list[str]:
    """A table of 20 columns and an id, with two classes that no plane parts."""
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 20)).round(3)
    y = X[:, 0] * X[:, 1] + X[:, 2:6].sum(axis=1) / 4 + rng.normal(0, 0.2, n) > 0
    table = pd.DataFrame(X).add_prefix("f").assign(label=np.where(y, "yes", "no"))
    table.to_csv(folder / "rows", index_label="id")
    return ["data=table", "data.id=id"]


CASES = {"features": (features, 10_000), "rows": (rows, 100_000)}


def measure(folder: Path, *words: str) -> tuple[float, float]:
    """The CPU seconds and the peak bytes of one command."""
    command = [sys.executable, "-m", "fsreg", *words, f"data.path={folder / 'rows'}"]
    environment = os.environ | ONE_THREAD | {"FSREG_CACHE": str(folder / "cache")}
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(command)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def run(name: str, size: int, overrides: list[str]) -> dict[str, tuple[float, float]]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # In a process of its own: a child's peak memory starts from that of its parent.
        with ProcessPoolExecutor(1) as pool:
            words = pool.submit(CASES[name][0], folder, size).result()
        costs = {
            "train": measure(folder, *words, *overrides, f"out={folder}/run"),
            "predict": measure(folder, "predict", f"run={folder}/run", f"out={folder}/to"),
        }
        result = json.loads((folder / "run" / "result.json").read_bytes())
    chosen, error = result["chosen"], result["metrics"].get("test", {}).get("error")
    told = "; ".join(f"{verb} {time:.1f} s, {peak / 1e6:,.0f} MB" for verb, (time, peak) in costs.items())
    told += "" if error is None else f"; error {error:.3f}"
    print(
        f"{size:,} {name}: {told}; {chosen['model']['name']}, {chosen['reg']['name']}",
        flush=True,
    )
    return costs


def main(words: list[str]) -> int:
    overrides, missed = [word for word in words if "=" in word], False
    for name in [word for word in words if "=" not in word] or CASES:
        usual, large = (run(name, factor * CASES[name][1], overrides) for factor in (1, 10))
        for verb in usual:
            time, memory = (after / before for before, after in zip(usual[verb], large[verb], strict=True))
            met = max(time, memory) <= MOST_GROWTH and large[verb][1] < MOST_BYTES
            missed |= not met
            print(f"{name}, {verb}: time x{time:.1f}, memory x{memory:.1f} ({'met' if met else 'MISSED'})")
    return missed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
