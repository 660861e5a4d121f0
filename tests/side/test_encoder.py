import pickle
import sys

import numpy as np
import pytest

from fsreg.api.arguments import inputs
from fsreg.errors import FsregError
from fsreg.side import embeddings
from fsreg.side.configs import EncoderConfig
from fsreg.side.pretrained import Pretrained
from fsreg.store import user_cache

VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "the", "cat", "##s", "dog", "12", "##ged"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A tiny BERT with random weights."""
    library = pytest.importorskip("sentence_transformers", reason="the extra fsreg[encoder] is not installed")
    import transformers

    folder = tmp_path_factory.mktemp("model")
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = transformers.BertConfig(vocab_size=len(VOCABULARY), max_position_embeddings=32, **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    transformers.BertTokenizer(vocab={token: i for i, token in enumerate(VOCABULARY)}).save_pretrained(folder)
    return str(folder), library.SentenceTransformer(str(folder))


@pytest.fixture
def embedded(monkeypatch):
    texts, embed = [], Pretrained.embed
    monkeypatch.setattr(Pretrained, "embed", lambda self, some: texts.extend(some) or embed(self, some))
    return texts


def test_names_are_embedded_once_and_a_cached_run_needs_no_library(model, describe, embedded, monkeypatch):
    folder, reference = model
    monkeypatch.setattr(embeddings, "SHARD", 2)
    config = EncoderConfig(model=folder)
    describe(config, ["dogged", "cat", "the_cats"])
    source = config.build(None)
    assert source.words(2) == ["the", "cat"]
    embedded.clear()
    names = ("the_cats", "dog", "cat", "dogged")
    source.describe(names, None)
    assert embedded == ["a feature", "dog"]

    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    for again in (config.build(None), pickle.loads(pickle.dumps(source))):
        expected = reference.encode(["the cats", "dog", "cat", "dogged"])
        np.testing.assert_allclose(again.describe(names, None).vectors, expected, atol=1e-5)
        assert again.words(10) == ["the", "cat", "dog"]
    with pytest.raises(FsregError, match=r"fsreg\[encoder\]"):
        describe(config, ["new"])


def test_descriptions(model, describe, write):
    path = write("d.csv", f"gene,length,about\n7157,5,the dog\n1956,6,\n3845,7,{'a cat ' * 40}\n")
    info = describe(EncoderConfig(model=model[0], path=path), ["3845", "1956", "7157", "1"])
    assert info.known.tolist() == [True, False, True, False]
    np.testing.assert_allclose(info.vectors[[0, 2]], model[1].encode(["a cat " * 40, "the dog"]), atol=1e-5)


def test_vectors_of_a_changed_model_are_not_mixed_with_the_old(model, describe, monkeypatch):
    config, embed = EncoderConfig(model=model[0]), Pretrained.embed
    describe(config, ["cat"])
    monkeypatch.setattr(Pretrained, "embed", lambda self, texts: -embed(self, texts))
    vectors = describe(config, ["cat", "dog"]).vectors
    np.testing.assert_allclose(vectors, -model[1].encode(["cat", "dog"]), atol=1e-5)


def test_for_an_estimator_it_is_silent_and_uses_the_cache(model, capfd):
    import torch

    state = torch.get_rng_state()
    (source,) = inputs(["a", "b"] * 2, [0, 1] * 2, EncoderConfig(model=model[0]))[2].sources
    assert source.describe(tuple(source.words(5)), None).vectors.shape == (3, 8)
    assert user_cache().names("encoder")
    assert torch.equal(state, torch.get_rng_state())
    assert tuple(capfd.readouterr()) == ("", "")


def test_documents_are_embedded_once_with_progress_and_their_text_is_not_kept(model, embedded, monkeypatch):
    monkeypatch.setattr(embeddings, "DOCUMENT_SHARD", 2)
    texts, told = ["the cat", "a dog dogged the cats", "", "the cat", "cat"], []
    vectors = embeddings.Embeddings(model[0]).documents(texts, told.append)
    np.testing.assert_allclose(vectors, model[1].encode(texts, normalize_embeddings=True), atol=0.02)
    assert told == [0, 0.5]
    assert not any(b"dogged" in path.read_bytes() for path in user_cache().folder.iterdir())
    embedded.clear()
    np.testing.assert_array_equal(embeddings.Embeddings(model[0]).documents(texts), vectors)
    assert not embedded


def test_a_folder_without_a_model(model, describe, tmp_path):
    with pytest.raises(FsregError, match="could not be loaded"):
        describe(EncoderConfig(model=str(tmp_path)), ["cat"])


def test_character_ngrams_are_not_embedded(model, embedded):
    options = {"side": "encoder", "side.model": model[0], "preprocess.char_ngrams": 3}
    knowledge = inputs(["the cat", "a dog"] * 3, [0, 1] * 3, options=options)[2]
    known = knowledge.sources[0].describe(("cat", "ca*", "*cat*"), np.zeros((1, 3))).known
    assert known.tolist() == [True, False, False]
    assert "*" not in "".join(embedded)
