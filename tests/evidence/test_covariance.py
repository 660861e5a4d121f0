import numpy as np
import pytest
from scipy import sparse

from fsreg.evidence.covariance import FittedCovariance
from fsreg.evidence.kernels import SetKernels, gram, output_variance
from fsreg.evidence.learned import learned
from fsreg.evidence.terms import set_terms_of
from fsreg.priors.blocks import Blocks
from fsreg.priors.covariances import Directions
from fsreg.priors.forms import Form
from fsreg.priors.prior import Prior
from fsreg.priors.relevance import Column, Relevance
from fsreg.tasks.loss import SquaredError

RNG = np.random.default_rng(0)
N, D = 60, 300
X, FREE = RNG.normal(size=(N, D)).astype(np.float32), np.zeros(D, bool)
TRUE = RNG.normal(size=D) * (np.arange(D) < 20)
Y = (X @ TRUE / np.linalg.norm(TRUE) + 0.3 * RNG.normal(size=N))[:, None]
P_VALUES = np.where(TRUE != 0, 0.01, 1.0) * RNG.uniform(0.01, 1, D)


def fitted(forms, rows=X, **known):
    prior = Prior(FREE, other=forms, **known)
    return FittedCovariance.fit(rows, SquaredError(Y, np.ones(N), 1), prior, by_leave_one_out=False)


def relevance(values, kind="score", levels=()):
    return {"relevance": Relevance((Column("known", kind, values, levels),))}


def test_a_score_and_any_monotone_function_of_it_give_the_same_prior():
    found = fitted(relevance(P_VALUES)).variances
    assert found[:20].mean() > 10 * found[20:].mean()
    for same in (-np.log10(P_VALUES), P_VALUES.argsort().argsort().astype(float)):
        np.testing.assert_allclose(fitted(relevance(same)).variances, found, rtol=1e-5)


def test_a_shuffled_score_gets_little_weight():
    shuffles = (np.random.default_rng(seed).permutation(P_VALUES) for seed in range(9))
    assert np.median([fitted(relevance(each)).shares[0] for each in shuffles]) > 0.8


@pytest.mark.parametrize("sign", [1, -1])
def test_effects_give_a_direction_whichever_way_they_are_signed(sign):
    assert fitted(relevance(sign * TRUE, "effect")).share_of(Directions) > 0.6


def test_what_was_learned_names_the_class_and_the_block():
    classes = np.where(np.arange(D) < 280, 1.0 * (np.arange(D) >= 30), np.nan)
    result = learned(fitted(relevance(classes, "class", ("near", "far"))), {"ridge": 1.0})
    near, far = result["columns"][0]["variances"]
    assert (near["value"], near["features"], far["features"]) == ("near", 30, 250)
    assert near["variance"] > 5 > 0.5 > far["variance"]
    assert sum(source["share"] for source in result["sources"]) == pytest.approx(1)
    blocks = Blocks.of({"rna": np.arange(40), "cnv": np.arange(40, D)}, D)
    rna, cnv = learned(fitted({"blocks": blocks}), {"ridge": 1.0})["blocks"]
    assert (rna["name"], rna["features"]) == ("rna", 40)
    assert rna["share"] > 0.7 > 0.3 > cnv["share"]


def test_a_block_of_noise_does_not_inherit_the_scores_of_the_same_genes():
    blocks = Blocks.of({"rna": np.arange(150), "cnv": np.arange(150, D)}, D)
    result = learned(fitted({"blocks": blocks} | relevance(np.tile(P_VALUES[:150], 2))), {"ridge": 1.0})
    assert result["blocks"][1]["share"] < 0.15


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_sets_act_through_their_variances(form):
    sets = sparse.csr_array(np.eye(15)[np.arange(D) // 20])
    names = tuple("abcdefghijklmno")
    first = learned(fitted({}, form(X), sets=sets, set_names=names), {"sets": 1.0})["sets"][0]
    assert first["name"] == "a"
    assert first["share"] > 0.5


def test_the_sets_traces_equal_those_of_a_kernel_for_each_set():
    members = RNG.random((D, 4)) < 0.2
    sets = SetKernels.of(set_terms_of(Prior(FREE, sets=sparse.csr_array(members))), X)
    a, inverse = RNG.normal(size=(N, 2)), np.cov(RNG.normal(size=(N, 99)))
    kernels = [gram(X[:, own]) / output_variance(gram(X[:, own])) for own in members.T]
    wanted = [
        [np.vdot(a, kernel @ a) for kernel in kernels],
        [np.vdot(inverse, kernel) for kernel in kernels],
    ]
    np.testing.assert_allclose(sets.traces(a, inverse), wanted, rtol=1e-3)


def test_a_plugins_form_can_add_a_term():
    class Guess(Form):
        def covariances(self):
            return [Directions(self.values[:, None])]

    assert fitted({"guess": Guess(TRUE)}).shares[1] > 0.8
