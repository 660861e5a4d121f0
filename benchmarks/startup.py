"""Time `fsreg --help` and a small linear run, each as a ratio to some imports.

python benchmarks/startup.py
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

LINEAR = "data=table data.path=rows.csv data.target=label model=linear out=run overwrite=true"
# fsreg's arguments, the code that it is compared with, and the greatest ratio that passes.
CASES = [
    ("--help", "import torch", 0.5),
    (LINEAR, "import pandas, sklearn.linear_model, matplotlib.pyplot", 2.0),
]
REPEATS = 5


def write_rows(path: Path, n_rows: int = 120, n_features: int = 40) -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features))
    y = X[:, :5].sum(axis=1) + rng.normal(size=n_rows) > 0
    header = ",".join([*(f"g{j}" for j in range(n_features)), "label"])
    np.savetxt(path, np.column_stack([X, y]), "%.5g", ",", header=header, comments="")


def seconds(words: list[str], folder: str) -> float:
    """CPU time, which depends less on other programs than wall time does."""
    # Both sides run from bytecode, as installed packages do. The first round writes it.
    environment = os.environ | {
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(Path(folder, "bytecode")),
    }
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *words], check=True, capture_output=True, cwd=folder, env=environment)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        write_rows(Path(folder, "rows.csv"))
        for words, code, most in CASES:
            commands = ["-m", "fsreg", *words.split()], ["-c", code]
            ours, theirs = np.min(
                [[seconds(each, folder) for each in commands] for _ in range(REPEATS)], axis=0
            )
            print(
                f"fsreg {words}: {ours:.2f} s\n{code}: {theirs:.2f} s\nratio: {ours / theirs:.2f} (at most {most})\n"
            )
            missed |= bool(ours > most * theirs)
    return missed


if __name__ == "__main__":
    sys.exit(main())
