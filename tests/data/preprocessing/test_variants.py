import numpy as np
import pytest
from scipy import ndimage, sparse
from sklearn.datasets import load_digits

from fsreg.data.configs import PreprocessConfig
from fsreg.data.preprocessing.pipeline import Preprocessing
from fsreg.data.preprocessing.variants import variants
from fsreg.registry import AUTO

RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=(80, 200))
SPECTRA = ndimage.gaussian_filter1d(NOISE, 15) + RNG.normal(size=(80, 1))
COUNTS = RNG.poisson(0.05, NOISE.shape).astype(float)
KINDS = {
    "words": (sparse.csr_array(COUNTS), "tf-idf"),
    "words in a table": (COUNTS, "tf-idf"),
    "pixels": (load_digits().data, "shared scale"),
    "genotypes": (RNG.binomial(2, 0.4, NOISE.shape).astype(float), "shared scale"),
    "expression": (np.exp(NOISE + 2 * RNG.normal(size=200)), "log, standard scale"),
    "logged expression": (NOISE + RNG.uniform(6, 14, 200), "standard scale"),
    "spectra": (SPECTRA, "snv, standard scale"),
    "one common factor": (0.01 * NOISE + RNG.normal(size=(80, 1)) * np.arange(1, 201), "standard scale"),
    "mixed units": (NOISE[:, :10] * np.logspace(0, 5, 10), "standard scale"),
    "constant": (np.ones((3, 40)), "standard scale"),
    "gaps": (np.where(NOISE > 2, np.nan, NOISE), "standard scale"),
}


def described(X, free=None, is_text=False, **options):
    return [variant.describe() for variant in variants(PreprocessConfig(**options), X, is_text, free)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", KINDS)
def test_the_first_guess_suits_the_data_and_every_guess_works(kind):
    X, first = KINDS[kind]
    found = variants(PreprocessConfig(), X, False)
    assert found[0].describe() == first
    assert len(found) <= 4
    for variant in found:
        assert [option for option, value in variant.to_dict().items() if value == AUTO] == [
            "prefix",
            "word_pairs",
        ]
        assert np.isfinite(Preprocessing.fit(X, variant).transform(X).sum())


def test_what_the_user_set_holds_in_every_variant():
    assert described(SPECTRA, scatter="msc", derivative=0) == ["msc, standard scale"]
    assert described(KINDS["words"][0], is_text=True, tfidf=False) == ["shared scale"]
    assert described(KINDS["words"][0], is_text=True, log=True) == ["log, shared scale"]


def test_covariates_do_not_hide_the_kind_of_data():
    X = np.c_[KINDS["expression"][0], -np.ones(80)]
    assert described(X, free=np.arange(201) == 200)[0] == "log, standard scale"


def test_covariates_are_not_taken_for_counts():
    X, free = np.c_[COUNTS, NOISE[:, 0]], np.arange(201) == 200
    assert described(X, free) == ["log, shared scale", "shared scale"]
    covariate = Preprocessing.fit(X, PreprocessConfig(), free).transform(X)[:, 200]
    assert np.corrcoef(covariate, NOISE[:, 0])[0, 1] == pytest.approx(1)
