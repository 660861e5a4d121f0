import bz2
import gzip
import io
import lzma
import os
import random
import sys
import zipfile

import pytest

from fsreg.data.reading.files import kind_of, open_bytes, open_text
from fsreg.data.reading.tables import read_cells
from fsreg.errors import FsregError, FsregWarning

pytestmark = pytest.mark.filterwarnings("ignore:.*read as Windows-1252")


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member)
    return content.getvalue()


def text_of(path):
    with open_text(path) as stream:
        return stream.read()


@pytest.mark.parametrize(
    "compress", [bytes, gzip.compress, bz2.compress, lambda raw: bz2.compress(raw, 1), lzma.compress]
)
def test_compression_is_told_by_content(write, compress):
    with open_bytes(write(compress(b"abc"), "any.name")) as stream:
        assert stream.read() == b"abc"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_short_texts_come_back_in_every_encoding(write, encoding):
    rng = random.Random(0)
    western = ["é", "Zürich", "µg", "°C", "€5", "niño", "Å", "“a”", "–", "x", "1,5", "ß", "ø"]
    words = (
        western if encoding == "cp1252" else [*western, "漢字", "слово", "🙂", "α", "한글", "\ufffd", "शब्द"]
    )
    for i in range(150):
        text = "".join(rng.choice(words) + rng.choice(" ,;\n") for _ in range(rng.randint(1, 6)))
        assert text_of(write(text, f"{i}.txt", encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("before", [65_535, 200_000])
def test_an_accent_far_into_a_file_is_read(write, encoding, before):
    text = "a" * before + "é\n"
    assert text_of(write(text, encoding=encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("padding", range(4))
def test_a_character_across_the_end_of_the_sample_is_read(write, encoding, padding):
    text = "a" * padding + "🙂" * 40_000
    assert text_of(write(text, encoding=encoding)) == text


def test_a_guessed_code_page_is_warned_of_and_a_stated_one_is_not(write, recwarn):
    path = write("возраст", encoding="cp1251")
    with open_text(path, "cp1251") as stream:
        assert (stream.read(), text_of(write("é", "other.csv")), recwarn.list) == ("возраст", "é", [])
    with pytest.warns(FsregWarning, match=r"rows\.csv .* Windows-1252.* data\.encoding"):
        text_of(path)


def test_a_zip_archive_of_one_file_is_that_file(write):
    members = {"rows/": "", "rows/a.csv": "gène,b\r\n1,2".encode("utf-16"), "__MACOSX/rows/._a.csv": "\0"}
    path = write(zipped(members), "rows.zip")
    assert (text_of(path), kind_of(path)) == ("gène,b\n1,2", ".csv")
    assert read_cells(path).to_dict("list") == {"gène": ["1"], "b": ["2"]}


def test_a_zip_archive_of_several_files_lists_them_and_shows_how_to_name_one(write):
    path = write(
        zipped({"50d.txt": "small", "more/100d.txt.gz": gzip.compress("é".encode("cp1252"))}), "glove.zip"
    )
    with pytest.raises(FsregError, match=r"holds 2 files: 50d\.txt, more/100d\.txt\.gz") as error:
        text_of(path)
    assert text_of(str(error.value).rpartition("as in ")[2]) == "small"
    assert text_of(f"{path}/more/100d.txt.gz") == "é"
    with pytest.raises(FsregError, match=r"Did you mean '50d\.txt'"):
        text_of(f"{path}/50.txt")


def test_a_zip_archive_that_cannot_be_read_names_the_cause(write):
    whole = zipped({"a.txt": "abcdef"})
    locked = bytearray(whole)
    locked[whole.index(b"PK\x01\x02") + 8] |= 1
    faults = {"password": locked, "cut short": whole[:-30], "damaged": whole.replace(b"abcdef", b"abcxyz")}
    for cause, content in faults.items():
        with pytest.raises(FsregError, match=cause):
            text_of(write(bytes(content), "a.zip"))


def test_faults_name_the_file_and_the_cause(write, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    faults = {
        "is a pipe": tmp_path / "pipe",
        "does not exist": tmp_path / "absent.csv",
        "is a folder": tmp_path,
        "cut short": write(gzip.compress(random.Random(0).randbytes(5000).hex().encode())[:-900], "cut"),
        "not utf-8 text throughout": write("é\n".encode() * 70_000 + b"\xe9\n", "mixed"),
    }
    for cause, path in faults.items():
        with pytest.raises(FsregError, match=cause) as error:
            text_of(path)
        assert str(path) in str(error.value)


@pytest.mark.parametrize(
    ("module", "start", "extra"),
    [("openpyxl", zipped({"[Content_Types].xml": ""}), "spreadsheets"), ("pyarrow", b"PAR1", "parquet")],
)
def test_an_absent_library_names_its_extra(write, monkeypatch, module, start, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(FsregError, match=rf"fsreg\[{extra}\]"):
        read_cells(write(start))
