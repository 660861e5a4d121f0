import importlib.util

import numpy as np
import pytest
from scipy import optimize, sparse

from fsreg import FsregError, compare
from fsreg.evaluation.word_movers import Documents, histograms, word_movers
from fsreg.priors.prior import Prior
from fsreg.tasks.base import task_named
from fsreg.training.problem import Examples, Problem

ot = pytest.importorskip("ot")


def transport(first, second, vectors):
    """The distance as the linear programme that defines it."""
    i, j = np.flatnonzero(first), np.flatnonzero(second)
    costs = np.linalg.norm(vectors[i, None] - vectors[j], axis=2)
    sums = np.vstack([np.kron(np.eye(len(i)), np.ones(len(j))), np.kron(np.ones(len(i)), np.eye(len(j)))])
    return optimize.linprog(costs.ravel(), A_eq=sums, b_eq=np.r_[first[i], second[j]]).fun


def test_pruning_skips_documents_and_finds_the_exact_neighbours(monkeypatch):
    rng = np.random.default_rng(0)
    vectors, counts = rng.normal(size=(30, 6)), rng.poisson(0.25, (42, 30)) + np.eye(30)[np.arange(42) % 30]
    rows = histograms(counts, vectors)
    documents, solved, emd = Documents(rows[2:], vectors), [], ot.emd
    monkeypatch.setattr(ot, "emd", lambda *args, **options: solved.append(1) or emd(*args, **options))
    for query in rows[:2].toarray():
        exact = np.array([transport(row, query, vectors) for row in rows[2:].toarray()])
        words = np.flatnonzero(query)
        assert (documents.lower_bounds(documents.costs(words), words, query[words]) <= exact + 1e-9).all()
        distances, positions = zip(*documents.nearest(words, query[words], 3), strict=True)
        assert list(positions) == np.argsort(exact)[:3].tolist()
        assert distances == pytest.approx(np.sort(exact)[:3])
    assert len(solved) < 40


def test_the_nearer_neighbour_settles_a_tie_and_unknown_words_leave_the_commoner_class():
    vectors = np.array([[1.0], [2], [9], [1.2], [1.9], [0]])
    rows = sparse.csr_array(np.eye(6))
    train = Examples(rows[[0, 1, 2, 5]], np.array([0, 1, 1, 1]), np.ones(4))
    outputs = word_movers(
        Problem(train, None, task_named("classification").fit(train.y), Prior(np.zeros(6, bool))),
        rows[3:],
        [1, 2, 19],
        vectors,
    )
    assert [(scores[:, 0] > 0).tolist() for scores in outputs] == [
        [False, True, True],
        [False, True, True],
        [True, True, True],
    ]


def test_compare_refuses_it_without_text_or_without_its_package(monkeypatch):
    import pandas as pd

    rng, options = np.random.default_rng(0), {"compare.baselines": "wmd"}
    with pytest.raises(FsregError, match="'wmd' needs data=text"):
        compare(rng.normal(size=(20, 3)), [0, 1] * 10, side=rng.normal(size=(3, 40)), options=options)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    vectors = pd.DataFrame(rng.normal(size=(2, 40)), index=["cat", "dog"])
    with pytest.raises(FsregError, match=r"pip install 'fsreg\[wmd\]'"):
        compare(["cat", "dog"] * 10, [0, 1] * 10, side=vectors, options=options)
