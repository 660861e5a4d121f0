"""Take 20,000 words from a generated 1 GB vector file, beside gensim's load of the same file.

    python benchmarks/vector_file.py [--megabytes 1000] [--text]

Each reader runs in a process of its own. Times include imports; memory is the process's peak.
Exits non-zero unless fsreg is faster than gensim, needs under 500 MB, and finds the same vectors.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

WIDTH = 300
WANTED = 20_000
MOST_MEGABYTES = 500


def generate(path, megabytes, binary):
    """Returns the number of words. Vectors repeat, since neither reader's time depends on their values."""
    pool = np.random.default_rng(0).standard_normal((1009, WIDTH), dtype=np.float32)
    contents = [row.tobytes() if binary else " ".join(f"{x:.5f}" for x in row).encode() for row in pool]
    count = int(megabytes * 1e6 / (np.mean([len(content) for content in contents]) + 12))
    with path.open("wb") as file:
        file.write(b"%d %d\n" % (count, WIDTH))
        file.writelines(b"word%d %s\n" % (i, contents[i % len(pool)]) for i in range(count))
    return count


def with_fsreg(path, words, binary):
    from fsreg.side.configs import VectorsConfig

    return VectorsConfig(path=str(path)).build(None).describe(words, None).vectors


def with_gensim(path, words, binary):
    from gensim.models import KeyedVectors

    return KeyedVectors.load_word2vec_format(str(path), binary=binary)[list(words)]


def measure(reader, *arguments):
    start = time.perf_counter()
    vectors = reader(*arguments)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return seconds, peak / 1e6, vectors


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--text", action="store_true", help="the text format, in place of the binary one")
    options = parser.parse_args()

    results = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "vectors"
        count = generate(path, options.megabytes, not options.text)
        chosen = np.random.default_rng(1).permutation(count)[:WANTED]
        words = tuple(f"word{i}" for i in chosen)
        print(f"{len(words):,} of {count:,} words from {path.stat().st_size / 1e6:,.0f} MB")
        for name, reader in (("fsreg", with_fsreg), ("gensim", with_gensim)):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                results.append(process.submit(measure, reader, path, words, not options.text).result())
            print(f"{name:8}{results[-1][0]:6.1f} s {results[-1][1]:7,.0f} MB")

    (seconds, megabytes, ours), (their_seconds, _, theirs) = results
    same = np.allclose(ours, theirs, rtol=1e-6, atol=0)
    print(f"{their_seconds / seconds:.1f} times as fast; the same vectors: {same}")
    sys.exit(not (same and seconds < their_seconds and megabytes < MOST_MEGABYTES))


if __name__ == "__main__":
    main()
