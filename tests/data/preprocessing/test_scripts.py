import numpy as np
import pytest

from fsreg.data.configs import PreprocessConfig
from fsreg.data.dataset import Dataset
from fsreg.data.preprocessing.featurisers import featuriser_from_dict, fit_featuriser


def fit(texts, **options):
    return fit_featuriser(Dataset(np.array(texts, dtype=object)), PreprocessConfig(**options))


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("买了iPhone15手机。", ["买", "了", "iphone15", "手", "机"]),
        ("ギターを弾く", ["ギター", "を", "弾", "く"]),
        ("ดนตรี", ["ดนต", "นตร", "ตรี", "รี"]),
        ("हिन्दी किताब।", ["हिन्दी", "किताब"]),
        ("好 a naïve_one 한국어", ["好", "naïve_one", "한국어"]),
    ],
)
def test_each_script_gets_usable_tokens_that_are_saved_with_the_model(text, tokens):
    assert featuriser_from_dict(fit([text]).to_dict()).tokens(text) == tokens


def test_a_new_sentence_shares_features_with_the_training_ones():
    assert fit(["吉他很好", "足球比赛"]).transform(["我喜欢吉他"]).sum() == 2


def test_a_stated_pattern_a_stray_name_and_an_older_model_keep_their_tokens():
    usual = PreprocessConfig().token_pattern
    assert fit(["吉他 很好"], token_pattern=r"\S+").names == ("吉他", "很好")
    assert fit(["吉他", *["guitar"] * 200]).token_pattern == usual
    saved = {"kind": "text", "words": ["吉他"], "token_pattern": usual, "lower_case": True, "prefix": 0}
    assert featuriser_from_dict(saved).transform(["吉他", "吉他很好"]).toarray().tolist() == [[1], [0]]
