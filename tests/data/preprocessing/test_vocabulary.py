"""Word pairs and character n-grams, against scikit-learn's."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from fsreg.data.configs import PreprocessConfig
from fsreg.data.dataset import Dataset
from fsreg.data.preprocessing.featurisers import featuriser_from_dict, fit_featuriser, words

TEXTS = np.array(["Not good not good at all", "good goods bananas", "", "no café"], dtype=object)


def fit(**options):
    return featuriser_from_dict(fit_featuriser(Dataset(TEXTS), PreprocessConfig(**options)).to_dict())


def by_name(names, X):
    return dict(zip(names, X.toarray().T.tolist(), strict=True))


def scikit_learns(**options):
    vectoriser = CountVectorizer(**options).fit(TEXTS)
    return by_name(vectoriser.get_feature_names_out(), vectoriser.transform(TEXTS))


def test_pairs_are_scikit_learns_bigrams():
    featuriser = fit(word_pairs=True)
    assert by_name(featuriser.names, featuriser.transform(TEXTS)) == scikit_learns(ngram_range=(1, 2))
    assert (featuriser.format_version, fit().format_version) == (2, 1)


@pytest.mark.parametrize("lengths", [[3, 5], [1, 2], [4, 4]])
def test_character_ngrams_are_scikit_learns_within_words(lengths):
    featuriser = fit(char_ngrams=lengths)
    wanted = scikit_learns() | {
        f"*{gram}*".replace("* ", "").replace(" *", ""): counts
        for gram, counts in scikit_learns(analyzer="char_wb", ngram_range=tuple(lengths)).items()
        if not gram[0] == gram[-1] == " "
    }
    assert by_name(featuriser.names, featuriser.transform(TEXTS)) == wanted
    assert featuriser.is_word.tolist() == ["*" not in name for name in featuriser.names]


def test_rare_ones_are_dropped_first(monkeypatch):
    assert fit(word_pairs=True, min_count=2).names == ("good", "not", "not good")
    monkeypatch.setattr(words, "MAX_GRAMS", 1)
    assert fit(word_pairs=True, char_ngrams=5).grams == ("not good", "good*")


def test_a_selection_counts_what_it_kept():
    whole = fit(word_pairs=True, char_ngrams=True)
    kept = np.arange(0, len(whole.names), 3)
    assert (whole.restricted(kept).transform(TEXTS) != whole.transform(TEXTS)[:, kept]).nnz == 0
