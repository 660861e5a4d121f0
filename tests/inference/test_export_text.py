"""The C and the Python export take the text itself, and must give fsreg's own scores."""

import ctypes
import dataclasses
import os
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fsreg import FSRegClassifier, FsregWarning
from fsreg.ldkl.configs import LDKLConfig
from fsreg.models.configs import LinearConfig, MLPConfig
from tests.inference.test_export import FRAME, ODD, compiled, model_of
from tests.inference.test_export_python import imported

HARD = [
    "",
    " \n\t",
    "Café CAFÉ cafe\u0301 CAFE\u0301 naïve Ångström \u212bngström STRAẞE ǅungla ﬁne",
    "ΟΔΟΣ ΟΔΟΣ. ΟΔΟΣ'Α ΣΟΦΟΣ Σ ΑΣ\u0301Α Α\u0301Σ οδοσ ᾼΣ",
    "İSTANBUL ıstanbul I\u0307stanbul",
    "q\u0307\u0323q q\u0323\u0307q s\u0307\u0323s \u0301\u0301ab a\u0344b \u0f73\u0f73",
    "a" + "\u0301\u0323\u0315" * 200 + "b",
    "한국어 \u1112\u1161\u11ab\u1100\u116e\u11a8어 하\u11ab국어",
    "我买了iPhone15手机。吉他很好，ギターを弾く か\u3099き ｷﾞﾀｰ \uf900 𠀀𠀁",
    "ดนตรีไทยดี ก กา ພາສາລາວ မြန်မာစာ",
    "हिन्दी किताब। क़लम \u0958लम தமிழ் கெ\u0bbeடு كَتَبَ שָׁלוֹם",
    "good👍film 👩\u200d👩\u200d👧 ❤️❤️ 🇫🇷 x² ٣٤ under_score it's",
    "nul\0byte play played players playing plain",
    "long" * 100 + " " + "longer" * 30,
    " ".join(ODD) + " *ing *oo* \"\"\" ''' \\",
]
BROKEN = [
    b"caf\xe9 good",
    b"go\xc3od\xc3",
    b"ab\xe2\x82cd\xf0\x9f\x91",
    b"ab\xed\xa0\x80cd \xc0\xafab \xe0\x80\x80 \xf4\x90\x80\x80 \xff\xfe \x80\x80 \xf0\x80\x80",
]


def shuffled(count, seed):
    """Pieces of the hard texts, cut between any two bytes."""
    rng, whole = np.random.default_rng(seed), " ".join([*HARD[:6], *HARD[7:13]]).encode()
    starts = rng.integers(len(whole), size=(count, 6))
    return [b"".join(whole[at : at + rng.integers(25)] for at in row) for row in starts]


def decoded(texts):
    return np.array([text.decode(errors="replace") for text in texts], dtype=object)


TRAINING = [*(text.encode() for text in HARD), *BROKEN, *shuffled(200, 0)]
NEW = [*TRAINING, *shuffled(200, 1), b"long" * 500 + b"players", b"playful plays xyzzy", b"xyzzy"]
USUAL = r"\b\w\w+\b"
TFIDF = {"tfidf": True, "scale": "none"}
CASES = {
    "usual pattern": (LinearConfig(), "odd", {"token_pattern": USUAL, "prefix": 4, **TFIDF}),
    "other scripts": (LinearConfig(), "two", {"prefix": 2, **TFIDF}),
    "pairs and n-grams": (MLPConfig([5, 3]), "values", {"word_pairs": True, "char_ngrams": [1, 4], **TFIDF}),
    "spaces": (
        LDKLConfig(depth=2),
        "odd",
        {"token_pattern": r"\S+", "char_ngrams": 3, "log": True, "tfidf": True},
    ),
    "capitals": (
        LinearConfig(),
        "two",
        {"token_pattern": "[^a-e ]{3,}", "lower_case": False, "scale": "shared"},
    ),
}


def in_c(model, texts, folder, columns=None, more_flags=()):
    """The scores, the numbers of known features, and any classes and probabilities."""
    library, task = compiled(model, folder, more_flags=more_flags), model.task
    library.fsreg_text_scores.restype = ctypes.c_long
    scores = np.empty((len(texts), task.n_outputs), np.float32)
    known, classes, probabilities = [], [], np.empty((len(texts), len(task.classes)), np.float32)
    for i, text in enumerate(texts):
        row = text, ctypes.c_size_t(len(text)), *([] if columns is None else [columns[i].ctypes])
        known.append(library.fsreg_text_scores(*row, scores[i].ctypes))
        if task.classes:
            classes.append(task.classes[library.fsreg_text_predict(*row)])
            library.fsreg_probabilities(scores[i].ctypes, probabilities[i].ctypes)
    return scores, known, classes, probabilities


@pytest.mark.parametrize("case", CASES)
def test_hard_text_gets_fsregs_scores(case, tmp_path):
    config, task, options = CASES[case]
    model, texts = model_of(config, task, decoded(TRAINING), **options)[0], decoded(NEW)
    model = dataclasses.replace(model, empty_scores=np.arange(model.task.n_outputs) + 0.5)
    wanted, counts = model.scores(texts), model.featuriser.transform(texts)
    # With few slots, most texts are read several times.
    scores, known, classes, probabilities = in_c(model, NEW, tmp_path, more_flags=["-DFSREG_TEXT_SLOTS=7"])
    assert known == np.diff(counts.indptr).tolist()
    np.testing.assert_allclose(scores, wanted, rtol=1e-5, atol=1e-5)
    python = imported(model, tmp_path)
    np.testing.assert_allclose(python.scores(NEW), wanted, rtol=1e-5, atol=1e-5)
    assert python.is_blank(texts).tolist() == model.is_blank(counts).tolist()
    if classes:
        assert classes == model.predict(texts).tolist() == python.predict(texts).tolist()
        np.testing.assert_allclose(probabilities, model.predict_proba(texts), atol=1e-5)


def test_c_normalises_every_character_as_python_does(tmp_path):
    every = [
        c for c in map(chr, range(sys.maxunicode + 1)) if unicodedata.category(c) not in ("Cn", "Co", "Cs")
    ]
    special = [c for c in every if c.lower() != c or unicodedata.decomposition(c) or unicodedata.combining(c)]
    rng = np.random.default_rng(0)
    marks = np.array(
        [*filter(unicodedata.combining, every), *map(chr, range(0x300, 0x330)), *"ΣΣΣΣΣΣ'.a" * 20]
    )
    pieces = [*every, *(unicodedata.normalize("NFD", c) for c in special)]
    pieces += [c + "".join(rng.choice(marks, 3)) for c in special]
    texts = ["".join(pieces[i : i + 50]) for i in range(0, len(pieces), 50)]
    # The whole text is one token, so it is known only if every character is right.
    model = model_of(LinearConfig(), X=np.array(texts, dtype=object), token_pattern=r"[\s\S]+", **TFIDF)[0]
    assert set(in_c(model, [text.encode() for text in texts], tmp_path)[1]) == {1}


@pytest.mark.parametrize("config", [LinearConfig(), LDKLConfig(depth=2)])
def test_text_beside_columns_gets_fsregs_scores(config, tmp_path):
    frame = FRAME.assign(title=decoded(NEW[:40]), body=decoded(NEW[40:80]))
    frame.iloc[::3, 1] = np.nan
    steps = {"tfidf": True, "scale": "auto", "blocks": {"columns": {"log": True}}}
    model = model_of(config, "odd", frame, text=("title", "body"), covariates=("??/",), **steps)[0]
    columns = model.featuriser.table.transform(frame).astype(np.float32)
    texts = [f"{title}\n{body}".encode() for title, body in zip(frame["title"], frame["body"], strict=True)]
    np.testing.assert_allclose(in_c(model, texts, tmp_path, columns)[0], model.scores(frame), atol=1e-4)
    python = imported(model, tmp_path)
    for rows in (frame, frame.to_dict("records"), frame[python.columns].to_numpy()):
        np.testing.assert_allclose(python.scores(rows), model.scores(frame), atol=1e-5)


def test_a_pattern_that_c_cannot_match_leaves_the_counts_and_python(tmp_path):
    model = model_of(LinearConfig(), X=decoded(TRAINING), token_pattern=r"\w+(?:'\w+)?", **TFIDF)[0]
    with pytest.warns(FsregWarning, match="C cannot match the token pattern .* use format=python"):
        library = compiled(model, tmp_path)
    assert hasattr(library, "fsreg_scores")
    assert not hasattr(library, "fsreg_text_scores")
    np.testing.assert_allclose(imported(model, tmp_path).scores(NEW), model.scores(decoded(NEW)), atol=1e-5)


@pytest.mark.skipif("FSREG_DATA" not in os.environ, reason="FSREG_DATA is not set")
def test_a_real_corpus_gets_fsregs_probabilities(tmp_path):
    rows = pd.read_csv(
        Path(os.environ["FSREG_DATA"], "text/amazon.tsv.gz"), sep="\t", quoting=3, na_filter=False
    )
    rows = rows.sample(1200, random_state=0)
    options = {"preprocess.prefix": 5, "preprocess.word_pairs": True, "reg.strength": 0.1}
    model = (
        FSRegClassifier("linear", "l2", options=options).fit(rows["text"][:200], rows["label"][:200]).model_
    )
    texts = [*rows["text"][200:], ""]
    _, _, classes, probabilities = in_c(model, [text.encode() for text in texts], tmp_path)
    assert classes == model.predict(texts).tolist()
    np.testing.assert_allclose(probabilities, model.predict_proba(texts), atol=1e-5)
    np.testing.assert_allclose(
        imported(model, tmp_path).predict_proba(texts), model.predict_proba(texts), atol=1e-5
    )
