import dataclasses

import numpy as np

from fsreg.plugins import Form, Prior, SideInfo, Source
from fsreg.priors.prior import mixture
from fsreg.search.knowledge import Knowledge
from fsreg.settings import Settings
from tests import problems

FREE = np.arange(6) == 0


class Signs(Source):
    def describe(self, names, X):
        return SideInfo(np.arange(6) < 5, other={"signs": Form(np.array([1.0, 2, 3, 4, 5, 0]))})


def test_a_plugins_form_reaches_the_prior_without_the_covariates():
    settings = Settings.from_options({})
    knowledge = Knowledge([settings.side], [Signs()], settings.similarity, cache=False)
    (prior,) = knowledge.priors(tuple("abcdef"), np.ones((3, 6)), np.ones((3, 1)), FREE, ~FREE)
    assert prior.knows == {"signs"}
    assert prior.forms["signs"].values.tolist() == [0, 2, 3, 4, 5, 0]


def test_all_forms_are_shuffled_together_and_hashed():
    full = problems.full_prior(6, free=[0])
    prior = dataclasses.replace(full, other={"copy": Form(full.vectors[:, 0])})
    shuffled = prior.shuffled(np.random.default_rng(3))
    assert not np.array_equal(shuffled.vectors, prior.vectors)
    assert np.array_equal(shuffled.forms["copy"].values, shuffled.vectors[:, 0])
    changed = dataclasses.replace(prior, other=shuffled.other)
    assert changed.digest() != prior.digest() == Prior.of(prior.free, prior.forms).digest()


def test_each_form_is_mixed_over_the_sources_that_have_it():
    first, second = (Prior(FREE, other={"size": Form(np.full(6, size))}) for size in (1.0, 5.0))
    mixed = mixture([first, problems.full_prior(6), second], [3, 9, 1])
    assert mixed.knows == {"size", "graph", "vectors", "sets"}
    np.testing.assert_allclose(mixed.forms["size"].values, 2)
