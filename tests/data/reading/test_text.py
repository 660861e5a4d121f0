import json

import pytest

from fsreg.data.configs import TextConfig
from fsreg.errors import FsregError, FsregWarning

DOCUMENTS = ['"Good" film, really', '"unclosed start', "", 'ends in a mark"', "NA", "слово 漢字"]
LABELS = ["pos", "neg"] * 3
TSV = "label\ttext\n" + "".join(f"{label}\t{text}\n" for label, text in zip(LABELS, DOCUMENTS, strict=True))


def test_tab_separated_text_needs_no_quoting(write):
    data = TextConfig(path=write(TSV, "rows.tsv")).build(0)
    assert (data.X.tolist(), data.y.tolist()) == (DOCUMENTS, LABELS)


@pytest.mark.parametrize("separator", [",", "\t"])
def test_quoted_documents_may_be_long_and_span_lines(write, separator):
    long = "one, two\n\nthree\n" * 20_000
    content = f'label{separator}text\npos{separator}"{long}"\nneg{separator}"a ""b"""\n'
    assert TextConfig(path=write(content)).build(0).X.tolist() == [long, 'a "b"']


def test_json_lines_may_lack_keys(write):
    records = [{"label": 1, "review": "a b"}, {"review": None, "label": 0}, {"label": 1}]
    data = TextConfig(path=write("\n".join(map(json.dumps, records)), "rows.jsonl")).build(0)
    assert (data.X.tolist(), data.y.tolist()) == (["a b", "", ""], [1, 0, 1])


def test_several_columns_are_joined(write):
    config = TextConfig(path=write("title,body,label\nab,cd,x\n"), text=["title", "body"])
    assert config.build(0).X.tolist() == ["ab\ncd"]


@pytest.mark.filterwarnings("ignore:.*read as Windows-1252")
def test_a_folder_for_each_class(write, tmp_path, predict_from):
    files = {
        "train/007/a.txt": "café au lait",
        "train/x/b.txt": "",
        "train/x/.DS_Store": "\0",
        "test/007/c": "lait",
    }
    for name, text in files.items():
        write(text, name, "cp1252")
    config = TextConfig(path=str(tmp_path / "train"), test_path=str(tmp_path / "test"))
    with pytest.warns(FsregWarning, match="train holds text that is not UTF-8"):
        data = config.build(0)
    assert (data.X.tolist(), data.y.tolist()) == (["café au lait", "", "lait"], ["007", "x", "007"])
    assert data.is_test.tolist() == [False, False, True]
    with pytest.raises(FsregError, match="holds a split"):
        TextConfig(path=str(tmp_path)).build(0)
    X, later = predict_from(config, str(tmp_path / "test" / "007"))
    assert (X.toarray().tolist(), later.y, later.ids.tolist()) == ([[0, 0, 1]], None, ["c"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("new.csv", "text\nfilm, really\n\nunknown\n"),
        ("new.tsv", 'text\n"film, really"\n""\nunknown'),
        ("new.tsv", "label\ttext\n\tfilm, really\n\t\n\tunknown\n\n"),
        ("new.csv", "id;Text\n1;film, really\n2;\n3;unknown\n"),
        ("new.txt", "film, really\n\nunknown\n"),
        ("new.txt", "text\nfilm, really\n\nunknown\n"),
        ("new.jsonl", '{"text": "film, really"}\n{}\n{"text": "unknown"}\n'),
    ],
)
def test_every_document_gets_a_row(write, predict_from, name, content):
    X, later = predict_from(TextConfig(path=write(TSV, "rows.tsv")), write(content, name))
    assert later.X.tolist() == ["film, really", "", "unknown"]
    assert X.sum(axis=1).tolist() == [2, 0, 0]


def test_unlabelled_documents_come_from_any_kind_of_file(write):
    config = TextConfig(path=write(TSV, "rows.tsv"), unlabelled=write("one more\nand another\n", "more.txt"))
    assert config.build(0).unlabelled == ("one more", "and another")


def test_positive_labels_hold_for_folders(write, tmp_path, predict_from):
    for label in "abc":
        write("word", f"all/{label}/1.txt")
    config = TextConfig(path=str(tmp_path / "all"), positive="b")
    wanted = ["negative", "positive", "negative"]
    assert config.build(0).y.tolist() == predict_from(config, config.path)[1].y.tolist() == wanted


def test_an_unclear_text_column_is_asked_for(write):
    with pytest.raises(FsregError, match=r"Set data\.text"):
        TextConfig(path=write("a,b,label\nx,y,z\n")).build(0)
