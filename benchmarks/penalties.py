"""What the paper's penalties gain at the defaults, through the command line.

python benchmarks/penalties.py a1    # mean of 3 seeds
python benchmarks/penalties.py r8
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from corpora import data_file, word2vec


def run(*overrides: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        command = subprocess.Popen(
            [sys.executable, "-m", "fsreg", *overrides, f"out={out}"], stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(command.pid, 0)
        if status:
            raise SystemExit(f"fsreg {' '.join(overrides)} failed")
        result = json.loads(Path(out, "result.json").read_text())
    losses = {trial["strength"]: round(trial["loss"], 4) for trial in result["trials"]}
    print(f"  validation loss by strength: {losses}", flush=True)
    return {
        "% error": 100 * result["metrics"]["test"]["error"],
        "strength": result["chosen"]["reg"]["strength"],
        "seconds": time.perf_counter() - start,
        "CPU seconds": usage.ru_utime + usage.ru_stime,
        "peak MB": usage.ru_maxrss / 1024,
    }


def report(name: str, runs: list[dict[str, float]]) -> None:
    means = (f"{key} {statistics.mean(run[key] for run in runs):.2f}" for key in runs[0] if key != "strength")
    print(f"{name}: {', '.join(means)}; strengths {[run['strength'] for run in runs]}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=["a1", "r8"])
    parser.add_argument("--regs", nargs="+", default=["none", "analytical", "stochastic"])
    parser.add_argument("--models", nargs="+", default=["mlp", "ldkl"], help="on A1")
    arguments = parser.parse_args()
    for reg in arguments.regs:
        if arguments.data == "r8":
            text = "data=text", f"data.path={data_file('text/r8.tsv.gz')}", "data.split=split"
            report(
                f"mlp, {reg}",
                [run(*text, "side=vectors", f"side.path={word2vec()}", "model=mlp", f"reg={reg}")],
            )
            continue
        for model in arguments.models:
            report(
                f"{model}, {reg}", [run(f"model={model}", f"reg={reg}", f"seed={seed}") for seed in range(3)]
            )


if __name__ == "__main__":
    main()
