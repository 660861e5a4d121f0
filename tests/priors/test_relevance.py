import numpy as np
from numpy.testing import assert_array_equal

from fsreg.priors.blocks import Blocks
from fsreg.priors.prior import Prior, mixture
from fsreg.priors.relevance import Column, Relevance

SCORES = np.append(np.arange(20.0), np.nan)
FORM = Relevance((Column("p", "score", SCORES), Column("z", "effect", -SCORES)))
BLOCKS = Blocks.of({"a": np.arange(10), "b": np.arange(10, 21)}, 21)
PRIOR = Prior.of(np.zeros(21, bool), {"relevance": FORM, "blocks": BLOCKS})


def test_shuffling_moves_whole_rows_and_leaves_gaps_and_blocks():
    shuffled = PRIOR.shuffled(np.random.default_rng(0))
    p, z = (column.values for column in shuffled.forms["relevance"].columns)
    assert_array_equal(np.sort(p), SCORES)
    assert_array_equal(z, -p)
    assert np.isnan(p[-1])
    assert_array_equal(shuffled.forms["blocks"].index, BLOCKS.index)
    assert shuffled.digest() != PRIOR.digest()


def test_a_mixture_keeps_every_column_under_a_name_of_its_own():
    other = Prior.of(PRIOR.free, {"relevance": Relevance(FORM.columns[:1])})
    names = [column.name for column in mixture([PRIOR, other], [1, 1]).forms["relevance"].columns]
    assert names == ["p (1)", "z", "p (2)"]


def test_restricting_makes_gaps():
    assert_array_equal(FORM.restricted(np.arange(21) > 0).described(), [False] + [True] * 19 + [False])
