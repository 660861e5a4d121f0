"""A sweep of 8 runs on 2 workers, against the same sweep in one process that is free to use every core.

python benchmarks/sweep.py [KEY=VALUE ...]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SWEEP = ["model=mlp", "reg=stochastic", "reg.strength=0.02,0.15", "seed=0,1,2,3"]
LAUNCHERS = {"serial": [], "2 workers": ["launcher=joblib", "hydra.launcher.n_jobs=2"]}
TARGET = 0.65


def main() -> int:
    seconds, tables = {}, {}
    with tempfile.TemporaryDirectory() as folder:
        for name, launcher in LAUNCHERS.items():
            out = Path(folder, name)
            # Neither side finds the other's graphs.
            env = os.environ | {"FSREG_CACHE": str(out / ".cache")}
            command = [sys.executable, "-m", "fsreg", "-m", *(sys.argv[1:] or SWEEP), *launcher, f"out={out}"]
            started = time.perf_counter()
            subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)
            seconds[name], tables[name] = time.perf_counter() - started, (out / "sweep-runs.csv").read_text()
            print(f"{name}: {seconds[name]:.1f} s for {len(tables[name].splitlines()) - 1} runs", flush=True)
    ratio = seconds["2 workers"] / seconds["serial"]
    print(f"ratio: {ratio:.2f} ({'met' if ratio <= TARGET else 'MISSED'}: at most {TARGET})")
    print("the same figures" if len(set(tables.values())) == 1 else "the figures differ")
    return ratio > TARGET


if __name__ == "__main__":
    sys.exit(main())
