import numpy as np

from fsreg.data.configs import PreprocessConfig
from fsreg.data.preprocessing.pipeline import Preprocessing
from fsreg.inference.ldkl import threads
from fsreg.search import large_rows


def test_blocks_on_two_threads_give_the_same_rows(monkeypatch):
    for module, name, value in (
        (large_rows, "LARGE", 1),
        (large_rows, "BLOCK_CELLS", 1),
        (threads, "MIN_WORK", 100),
    ):
        monkeypatch.setattr(module, name, value)
    monkeypatch.setattr(threads, "thread_count", lambda: 2)
    rng = np.random.default_rng(0)
    X, rows = rng.random((301, 7)), rng.permutation(301)[:200]
    config = PreprocessConfig(log=True, tfidf=False, scatter="snv", derivative=0, window=5, scale="standard")
    steps = Preprocessing.fit(X, config, np.zeros(7, bool))
    np.testing.assert_array_equal(large_rows.taken(X, rows), X[rows])
    np.testing.assert_array_equal(large_rows.transformed(steps, X, None), steps.transform(X))
