"""Documents in other scripts, from the file to the exports."""

import runpy

import numpy as np
import pandas as pd
import pytest

from fsreg import load
from tests.inference.test_export_text import in_c

# For each: words about music, words about food, other words, and what stands between words.
LANGUAGES = {
    "Chinese": ("吉他 钢琴 歌曲", "米饭 面条 饺子", "我 很 喜欢 这个 今天", ""),
    "Japanese": ("ギター ピアノ 音楽", "ラーメン 寿司 ごはん", "私は とても 好きです この を", ""),
    "Thai": ("กีตาร์ ดนตรี เพลง", "ข้าวผัด อาหาร ก๋วยเตี๋ยว", "ฉัน ชอบ มาก วันนี้ และ", ""),
    "Hindi": ("गीत संगीत बाँसुरी", "रोटी दाल मिठाई", "मुझे बहुत पसंद है आज", " "),
    "mixed": ("Fender ギター 钢琴", "Pizza ข้าวผัด 饺子", "我 很 ชอบ です 今天", ""),
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_new_sentences_are_told_apart_in_every_format(language, fsreg, tmp_path, monkeypatch):
    monkeypatch.setattr("fsreg.reports.html.training_page", lambda result: "")
    *topics, others, space = LANGUAGES[language]
    rng, labels = np.random.default_rng(0), ["音楽", "भोजन"] * 40
    words = [[rng.choice(topics[i % 2].split()), *rng.choice(others.split(), 4)] for i in range(80)]
    texts = [space.join(rng.permutation(its)) for its in words]
    table = pd.DataFrame({"label": labels, "text": texts})
    table[:60].to_csv("rows.csv", index=False)
    table[60:].to_csv("new.csv", index=False)
    assert fsreg("data=text", "data.path=rows.csv", "model=linear", "evaluation.folds=0", "out=run").code == 0
    assert fsreg("predict", "run=run", "data.path=new.csv", "report=false", "out=p").code == 0
    assert pd.read_csv("p/predictions.csv")["prediction"].tolist() == labels[60:]

    assert fsreg("export", "run=run", "format=python", "out=py").code == 0
    assert runpy.run_path("py/model.py")["predict"](texts[60:]).tolist() == labels[60:]
    assert in_c(load("run"), [text.encode() for text in texts[60:]], tmp_path)[2] == labels[60:]
