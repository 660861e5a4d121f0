"""What a search with unlabelled documents costs once their embeddings are cached, and how that grows.

    python benchmarks/unlabelled_cost.py

Each fit has 300 labelled documents of 20NEWS, the corpus with the longest documents and the most classes, and is a
process of its own. The seconds are those of `fit`, and the memory is the process's peak.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from corpora import corpus, drawn, unlabelled_for, word2vec
from printing import show

from fsreg import FSRegClassifier

RUNS = (("encoder", 500), ("encoder", 5000), ("word2vec", 5000), ("none", 1000), ("none", 10_000))


def cost(side: str, n_unlabelled: int) -> tuple[float, float]:
    pool = corpus("20news")[0]
    train = drawn(pool, 300, 0)
    options = {"data.unlabelled": unlabelled_for(pool, train, n_unlabelled)}
    model, start = (
        FSRegClassifier(side=word2vec() if side == "word2vec" else side, options=options),
        time.process_time(),
    )
    model.fit(list(train["text"]), train["label"])
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def main() -> None:
    rows = []
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for side, count in RUNS:
            if side == "encoder":
                # This fills the cache.
                pool.submit(cost, side, count).result()
            seconds, gigabytes = pool.submit(cost, side, count).result()
            rows.append([side, f"{count:,}", f"{seconds:.1f}", f"{gigabytes:.2f}"])
    show(["Side-information", "Unlabelled documents", "CPU seconds", "GB"], rows)


if __name__ == "__main__":
    main()
