from fsreg import FSRegClassifier
from fsreg.testing import check_component
from fsreg_spelling import SpellingConfig


def test_the_contract():
    check_component(SpellingConfig(), names=["happy", "unhappy", "sad"])


def test_a_word_that_the_source_offers_gets_its_weight_from_its_spelling(tmp_path):
    (tmp_path / "words.txt").write_text("overcooked\nreplaying\n")
    texts, topics = ["cooked", "cooking", "cooks", "played", "playing", "plays"] * 2, [*"fffsss"] * 2

    def fitted(options):
        return FSRegClassifier("linear", "diffusion", side="spelling", options=options).fit(texts, topics)

    new, fixed = ["overcooked", "replaying"], {"reg.strength": 0.1}
    assert fitted(fixed | {"side.dictionary": tmp_path / "words.txt"}).predict(new).tolist() == ["f", "s"]
    assert len(set(fitted(fixed).predict(new))) == 1
