"""`python -m fsreg --help` must take under half the time of `import torch`.

python benchmarks/startup.py
"""

import resource
import subprocess
import sys

COMMANDS = {"fsreg --help": ["-m", "fsreg", "--help"], "import torch": ["-c", "import torch"]}
REPEATS, MOST = 3, 0.5


def seconds(words: list[str]) -> float:
    """CPU time, which other work on the machine changes less than it does the clock's."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *words], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    rounds = [[seconds(words) for words in COMMANDS.values()] for _ in range(REPEATS)]
    ours, theirs = best = [min(times) for times in zip(*rounds, strict=True)]
    for name, time in zip(COMMANDS, best, strict=True):
        print(f"{name}: {time:.2f} s")
    print(f"ratio: {ours / theirs:.2f} ({'met' if ours < MOST * theirs else 'MISSED'}: under {MOST})")
    return ours >= MOST * theirs


if __name__ == "__main__":
    sys.exit(main())
