"""How long the defaults take on few rows, beside scikit-learn and an earlier release.

    python benchmarks/few_rows_speed.py --release FOLDER     FOLDER holds the earlier release's `fsreg` and `conf`

Times are CPU seconds on one thread, without imports. Each command runs in a process of its own with an empty cache.
The release is stopped once it has taken `--limit` times as long as this version, which gives a lower bound.
`compare` runs one repeat of its five folds in both versions, in place of three.
"""

import argparse
import contextlib
import importlib
import io
import os
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from corpora import corpus, drawn, word2vec
from scipy import sparse

SIZES = {"small": (100, 2000), "large": (200, 15_000)}
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
LIBRARIES = (
    "torch torchmetrics.functional matplotlib.figure matplotlib.backends.backend_svg scipy.stats scipy.optimize "
    "sklearn.ensemble sklearn.svm sklearn.cross_decomposition sklearn.metrics jinja2 hydra"
)


def study(n: int, d: int) -> tuple[np.ndarray, np.ndarray, sparse.csr_array]:
    """Modules of 50 correlated genes, of which five bear on the class, and 10 edges for each gene within its module."""
    rng = np.random.default_rng(0)
    activity = rng.standard_normal((n, d // 50))
    X = 0.4 * np.repeat(activity, 50, axis=1) + rng.standard_normal((n, d))
    y = activity[:, :5].sum(axis=1) + rng.standard_normal(n) > 0
    first = rng.integers(d, size=10 * d)
    second = first // 50 * 50 + rng.integers(50, size=len(first))
    return X, y.astype(int), sparse.csr_array((np.ones(len(first)), (first, second)), (d, d)).sign()


def least_seconds(fit, repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        fit()
        times.append(time.process_time() - start)
    return min(times)


def searches() -> None:
    from sklearn.linear_model import LogisticRegressionCV
    from threadpoolctl import threadpool_limits

    from fsreg import FSRegClassifier

    def ours(n: int, d: int) -> float:
        X, y, graph = study(n, d)
        return least_seconds(lambda: FSRegClassifier(side=graph).fit(X, y), 3)

    def peer(n: int, d: int) -> float:
        # liblinear is the quicker of the two solvers that have an L1 penalty.
        model, (X, y, _) = LogisticRegressionCV(Cs=10, cv=5, l1_ratios=(1,), solver="liblinear"), study(n, d)
        return least_seconds(lambda: model.fit(X, y), 3 if d < 5000 else 1)

    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for n, d in SIZES.values():
            own, other = ours(n, d), peer(n, d)
            print(
                f"search, {n} x {d:,}: {own:.2f} s; LogisticRegressionCV {other:.2f} s; {other / own:.1f} times"
            )
        print(f"search, 200 rows: 30,000 features take {ours(200, 30_000) / ours(200, 3000):.1f} times 3,000")


def files(name: str, folder: Path) -> list[str]:
    """Write the data, and give the keys that name them."""
    if name == "text":
        drawn(corpus("r8")[0], 300, 0)[["label", "text"]].to_csv(folder / "text.csv", index=False)
        return ["data=text", f"data.path={folder / 'text.csv'}", "side=vectors", f"side.path={word2vec()}"]
    X, y, graph = study(*SIZES[name])
    table = pd.DataFrame(X.round(3)).add_prefix("g")
    pd.concat([pd.Series(y, name="label"), table], axis=1).to_csv(folder / "rows.csv", index=False)
    edges = pd.DataFrame(
        dict(zip(("source", "target"), table.columns.to_numpy()[[*graph.nonzero()]], strict=True))
    )
    edges.to_csv(folder / "edges.csv", index=False)
    return [
        "data=table",
        f"data.path={folder / 'rows.csv'}",
        "side=graph",
        f"side.path={folder / 'edges.csv'}",
    ]


def timed(root: Path, command: list[str], limit: float) -> float:
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | ONE_THREAD | {"PYTHONPATH": str(root), "FSREG_CACHE": f"{folder}/cache"}
        child = [sys.executable, __file__, "--child", str(limit), *command, f"out={folder}/run"]
        done = subprocess.run(child, env=variables, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return float(done.stdout.split()[-1])


def as_child(limit: float, command: list[str]) -> None:
    for module in (*LIBRARIES.split(), "fsreg.cli.train", "fsreg.cli.compare", "fsreg.reports.html"):
        importlib.import_module(module)
    from fsreg.cli.main import main

    def report(*_) -> None:
        print(time.process_time() - start, file=sys.__stdout__, flush=True)
        os._exit(0)

    signal.signal(signal.SIGPROF, report)
    start = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, limit)
    with contextlib.redirect_stdout(io.StringIO()):
        if main(command):
            sys.exit("The command failed.")
    report()


def main() -> None:
    if sys.argv[1:2] == ["--child"]:
        as_child(float(sys.argv[2]), sys.argv[3:])
    cases = ["train:small", "train:large", "train:text", "compare:small", "compare:large"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--release", type=Path)
    parser.add_argument("--limit", type=float, default=10.5)
    parser.add_argument("--cases", nargs="+", default=["search", *cases], choices=["search", *cases])
    arguments = parser.parse_args()
    for case in arguments.cases:
        if case == "search":
            searches()
            continue
        verb, name = case.split(":")
        with tempfile.TemporaryDirectory() as folder:
            command = [verb, *files(name, Path(folder))]
            command += ["evaluation.repeats=1"] if verb == "compare" else []
            own = timed(Path(__file__).resolve().parents[1], command, 0)
            line = f"{verb}, {name}: {own:.1f} s"
            if arguments.release:
                old = timed(arguments.release.resolve(), command, arguments.limit * own)
                over = "over " if old >= 0.99 * arguments.limit * own else ""
                line += f"; the release {over}{old:.1f} s; {over}{old / own:.1f} times"
        print(line, flush=True)


if __name__ == "__main__":
    main()
