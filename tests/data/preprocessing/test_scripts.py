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
        ("كَتَبَ الوَلَدُ", ["كَتَبَ", "الوَلَدُ"]),
        ("שָׁלוֹם עוֹלָם", ["שָׁלוֹם", "עוֹלָם"]),
        ("ẹ̀kọ́ ilé", ["ẹ̀kọ́", "ilé"]),
        ("İZMİR", ["i\u0307zmi\u0307r"]),
        ("ශ්\u200dරී ලංකා", ["ශ්\u200dරී", "ලංකා"]),
        ("好 a naïve_one 한국어", ["好", "naïve_one", "한국어"]),
    ],
)
def test_each_script_gets_usable_tokens_that_are_saved_with_the_model(text, tokens):
    assert featuriser_from_dict(fit([text]).to_dict()).tokens(text) == tokens


def test_a_new_sentence_shares_features_with_the_training_ones():
    featuriser = fit(["吉他很好", "足球比赛"])
    assert [featuriser.names[i] for i in featuriser.transform(["我喜欢吉他"]).indices] == ["他", "吉", "吉他"]
    assert not fit(["吉他很好"], word_pairs=False).grams


def test_a_vector_files_chinese_words_are_counted_as_pairs():
    data = Dataset(np.array(["吉他很好"], dtype=object))
    featuriser = fit_featuriser(data, PreprocessConfig(), ["钢琴", "小提琴", "鼓"])
    assert {featuriser.names[i] for i in featuriser.transform(["钢琴和鼓"]).indices} == {"钢琴", "鼓"}
    assert featuriser.is_word.all()


def test_a_stated_pattern_a_stray_name_and_an_older_model_keep_their_tokens():
    usual = PreprocessConfig().token_pattern
    assert fit(["吉他 很好"], token_pattern=r"\S+").names == ("吉他", "很好")
    assert fit(["吉他", *["guitar"] * 200]).token_pattern == usual
    saved = {"kind": "text", "words": ["吉他"], "token_pattern": usual, "lower_case": True, "prefix": 0}
    assert featuriser_from_dict(saved).transform(["吉他", "吉他很好"]).toarray().tolist() == [[1], [0]]
