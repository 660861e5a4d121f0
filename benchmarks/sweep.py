"""Time a sweep of 8 runs on 2 workers, as a ratio to its time in one process that may use every core.

python benchmarks/sweep.py [small] [brief] [large]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

WORK = {
    # Steps too small for a second thread.
    "small": ["data=digits", "evaluation.folds=3"],
    # Runs that are shorter than a worker's imports.
    "brief": ["data=digits"],
    # Steps that take every core by themselves.
    "large": ["data=synthetic"],
}
SWEEP = ["model=mlp", "reg=stochastic", "reg.strength=0.02,0.15", "seed=0,1,2,3"]
LAUNCHERS = {"serial": ["-m"], "2 workers": ["launcher=joblib", "hydra.launcher.n_jobs=2"]}
MOST = 0.65


def measured(words: list[str]) -> tuple[float, pd.Series]:
    with tempfile.TemporaryDirectory() as out:
        # Neither side finds the other's graphs.
        env = os.environ | {"FSREG_CACHE": str(Path(out, ".cache"))}
        command, started = [sys.executable, "-m", "fsreg", *words, f"out={out}"], time.perf_counter()
        subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started, pd.read_csv(Path(out, "sweep-runs.csv"))["validation_loss"]


def main() -> int:
    ratios = []
    for name in sys.argv[1:] or WORK:
        (serial, wanted), (shared, losses) = (
            measured([*WORK[name], *SWEEP, *how]) for how in LAUNCHERS.values()
        )
        ratios.append(shared / serial)
        print(f"{name}: {len(losses)} runs take {serial:.1f} s serially and {shared:.1f} s on 2 workers")
        print(f"ratio: {ratios[-1]:.2f} ({'met' if ratios[-1] <= MOST else 'MISSED'}: at most {MOST})")
        print(f"largest difference in the validation loss: {(losses - wanted).abs().max():.2g}")
    return max(ratios) > MOST


if __name__ == "__main__":
    sys.exit(main())
