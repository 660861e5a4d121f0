import gzip
import logging
import pickle

import numpy as np
import pandas as pd
import pytest

from fsreg.errors import FsregError
from fsreg.side import vector_file, word2vec
from fsreg.side.configs import VectorsConfig

WORDS = ["the", "null", "NA", "007", "1e3", "café", "犬", "2024", "word"]
VECTORS = np.random.default_rng(0).standard_normal((len(WORDS), 5)).astype(np.float32)
HEADER = f"{len(WORDS)} 5\n"


def text(separator=" ", end="\n", words=WORDS, vectors=VECTORS):
    return "".join(separator.join([w, *map(str, v)]) + end for w, v in zip(words, vectors, strict=True))


def binary(end=b"", words=WORDS, vectors=VECTORS):
    tokens = [w if isinstance(w, bytes) else w.encode() for w in words]
    records = (w + b" " + v.tobytes() + end for w, v in zip(tokens, vectors, strict=True))
    return b"%d %d\n" % vectors.shape + b"".join(records)


FRAME = pd.DataFrame(VECTORS, WORDS)
FORMS = {
    "word2vec.txt": HEADER + text(),
    "fasttext.vec": HEADER + text(end=" \n"),
    "glove.txt": text(),
    "windows.txt": "\ufeff" + (HEADER + text()).replace("\n", "\r\n"),
    "bom.txt": "\ufeff" + text(end="\n\n"),
    "no-last-newline.txt": text().rstrip(),
    "old-mac.txt": (HEADER + text()).replace("\n", "\r"),
    "aligned.txt": text("   "),
    "text-named.bin": HEADER + text(),
    "plain.bin": binary(),
    "newlines.bin": binary(b"\n"),
    "packed.bin.gz": gzip.compress(binary()),
    "glove.txt.gz": gzip.compress(text().encode()),
    "bare.csv": text(","),
    "bare.tsv": text("\t"),
    "commas.txt": text(", "),
    "pandas.csv": FRAME.to_csv(),
    "pandas.tsv": FRAME.to_csv(sep="\t"),
    "labelled.tsv": FRAME.to_csv(sep="\t", index_label="word"),
    "indexed.csv": FRAME.reset_index(names="word").to_csv(),
    "german.csv": FRAME.add_prefix("d").to_csv(sep=";", decimal=",", index_label="Wort"),
    "utf16.txt": text("\t").encode("utf-16"),
    "r.txt": '"V1" "V2" "V3" "V4" "V5"\n' + text(words=[f'"{w}"' for w in WORDS]),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_vectors(name, write, describe):
    config = VectorsConfig(path=write(name, FORMS[name]))
    info = describe(config, ["absent", *WORDS[::-1]])
    assert info.known.tolist() == [False] + [True] * len(WORDS)
    np.testing.assert_array_equal(info.vectors, np.vstack([np.zeros(5), VECTORS[::-1]]))
    assert config.build(None).words(3) == WORDS[:3]


@pytest.mark.parametrize(("suffix", "library"), [("parquet", "pyarrow"), ("xlsx", "openpyxl")])
def test_containers(suffix, library, tmp_path, describe):
    pytest.importorskip(library)
    frame, path = FRAME.add_prefix("d").rename_axis("word"), tmp_path / f"v.{suffix}"
    frame.to_parquet(path) if suffix == "parquet" else frame.to_excel(path)
    np.testing.assert_allclose(describe(VectorsConfig(path=str(path)), WORDS).vectors, VECTORS, rtol=1e-6)


@pytest.mark.parametrize("name", ["word2vec.txt", "fasttext.vec", "glove.txt", "plain.bin", "newlines.bin"])
def test_agrees_with_gensim(name, write, describe, tmp_path):
    models = pytest.importorskip("gensim.models")
    path, is_binary = write(name, FORMS[name]), name.endswith(".bin")
    theirs = models.KeyedVectors.load_word2vec_format(path, binary=is_binary, no_header=name == "glove.txt")
    theirs.save_word2vec_format(str(tmp_path / "again"), binary=is_binary)
    for file in (path, str(tmp_path / "again")):
        np.testing.assert_array_equal(
            describe(VectorsConfig(path=file), theirs.index_to_key).vectors, theirs.vectors
        )


@pytest.mark.parametrize("header", ["", "4 5\n"])
def test_the_last_fields_are_the_vector(header, write, describe):
    words = ["route 66", "new\N{NO-BREAK SPACE}york", ". . .", "route"]
    path = write("v.txt", header + text(words=words, vectors=VECTORS[:4]))
    np.testing.assert_array_equal(describe(VectorsConfig(path=path), words).vectors, VECTORS[:4])


def test_bad_tokens_are_counted(write, describe, caplog):
    caplog.set_level(logging.INFO, "fsreg")
    path = write("v.bin", binary(words=["caf", "café".encode()[:-1], "tea"], vectors=VECTORS[:3]))
    np.testing.assert_array_equal(describe(VectorsConfig(path=path), ["caf", "tea"]).vectors, VECTORS[[0, 2]])
    assert "1 tokens are empty or not UTF-8" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cut.bin", binary()[:-7], "cut short"),
        ("short.bin", binary()[:-25], "holds 8 vectors, but its first line says 9"),
        ("cut.txt", (HEADER + text())[:-30], "line 10: .* numbers where 5"),
        ("cut.txt.gz", gzip.compress(text().encode())[:-20], "cut short"),
        ("wide.txt", "9 4\n" + text(), "says 4 numbers to a vector, not 5"),
        ("gensim.bin", pickle.dumps({"the": 1}), "a pickle"),
        ("fasttext.bin", (793712314).to_bytes(4, "little") + bytes(60), "fastText model"),
        ("absurd.bin", "3 4000000000000\nthe 1 2", "limits"),
        ("absurd.txt", "3000000000000 5\n" + text(), "limits"),
        ("twice.txt", text() + "the 1 2 3 4 5\n", "more than one vector for 'the'"),
        ("nan.txt", "the 1 nan 3 4 5\n", "missing or implausibly"),
        ("word.txt", HEADER + text().replace(str(VECTORS[3, 1]), "oops"), "'007' is not all numbers"),
        ("spaces.bin", binary(words=["the times", *WORDS[1:]]), "tokens with spaces"),
        ("hole.csv", "name,a,b\nthe,1,\n", "'the' has '' in the column 'b'"),
        ("kinds.csv", "name,a,b\nthe,1,article\n", "side=attributes"),
        ("empty.txt", "", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 15 else "",
)
def test_refusals(name, content, message, write, describe):
    with pytest.raises(FsregError, match=message):
        describe(VectorsConfig(path=write(name, content)), WORDS)


def test_needs_a_path(describe):
    with pytest.raises(FsregError, match=r"side\.path=FILE"):
        describe(VectorsConfig(), WORDS)


def test_zero_vectors_say_nothing_and_short_vectors_are_positions(write, describe):
    long = describe(VectorsConfig(path=write("a.txt", "a 0 0 0 0\nb 1 5 3 4\n")), "ab")
    short = describe(VectorsConfig(path=write("b.txt", "a 0 1\nb 0 0\n")), "ab")
    assert (long.known.tolist(), long.metric) == ([False, True], "cosine")
    assert (short.vectors.tolist(), short.known.all(), short.metric) == ([[0, 1], [0, 0]], True, "euclidean")


@pytest.mark.parametrize("name", ["plain.bin", "packed.bin.gz", "windows.txt", "pandas.csv"])
def test_later_words_need_no_second_scan(name, write, monkeypatch):
    monkeypatch.setattr(vector_file, "HEAD_BYTES", 0)
    source = VectorsConfig(path=write(name, FORMS[name])).build(None)
    source.describe(tuple(WORDS[:2]), None)
    assert len(source.file._kept) == 2
    source = pickle.loads(pickle.dumps(source))
    monkeypatch.delattr(word2vec.Layout, "records")
    np.testing.assert_array_equal(source.describe(tuple(WORDS[1:]), None).vectors, VECTORS[1:])


def test_a_small_file_is_read_once(write, tmp_path):
    source = VectorsConfig(path=write("v.bin", binary())).build(None)
    source.describe(("the",), None)
    (tmp_path / "v.bin").unlink()
    np.testing.assert_array_equal(source.describe((*WORDS, "absent"), None).vectors[:-1], VECTORS)


@pytest.mark.parametrize("seed", range(30))
def test_random_files_in_any_order(seed, write, describe, monkeypatch):
    monkeypatch.setattr(word2vec, "CHUNK", 997)
    random = np.random.default_rng(seed)
    words = sorted(
        {"".join(random.choice(list("abé犬_.-'#19"), random.integers(2, 7))) + "x" for _ in range(80)}
    )
    vectors = random.standard_normal((len(words), random.integers(1, 12))).astype(np.float32)
    order, wanted = random.permutation(len(words)), random.permutation(len(words))[:30]
    shuffled = {"words": [words[i] for i in order], "vectors": vectors[order]}
    for content in (binary(**shuffled), binary(b"\n", **shuffled), text(**shuffled), text(",", **shuffled)):
        info = describe(VectorsConfig(path=write("v", content)), [words[i] for i in wanted])
        np.testing.assert_array_equal(info.vectors, vectors[wanted])


@pytest.mark.parametrize(
    ("name", "content"), [("glove.txt", text()), ("wiki.vec", HEADER + text()), ("w.bin", binary())]
)
def test_a_zipped_file_is_read_also_for_later_words(name, content, zipped, monkeypatch):
    monkeypatch.setattr(vector_file, "HEAD_WORDS", 1)
    source = VectorsConfig(path=zipped({name: content})).build(None)
    for some in (slice(0, 3), slice(3, None)):
        np.testing.assert_array_equal(source.describe(tuple(WORDS[some]), None).vectors, VECTORS[some])


def test_a_zip_of_several_files_lists_them_and_its_advice_works(zipped, describe):
    path = zipped({"glove.50d.txt": text(), "glove.100d.txt": text(vectors=2 * VECTORS)})
    with pytest.raises(FsregError, match=r"glove.50d.txt, glove.100d.txt") as refusal:
        describe(VectorsConfig(path=path), WORDS)
    advised = str(refusal.value).rpartition("as in ")[2]
    np.testing.assert_array_equal(describe(VectorsConfig(path=advised), WORDS).vectors, VECTORS)
