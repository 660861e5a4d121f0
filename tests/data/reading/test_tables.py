import csv
import io
import pickle
import random

import numpy as np
import pandas as pd
import pytest

from fsreg.data.reading import delimited
from fsreg.data.reading.records import Dialect
from fsreg.data.reading.tables import open_table, read_cells
from fsreg.errors import FsregError


def grid(frame):
    return [list(frame.columns), *frame.to_numpy().tolist()]


def test_cells_are_literal_and_numbered_by_line(write):
    frame = read_cells(write("null,NA,007\n\n1e3, nan ,1.50\nNone,,TRUE\n"))
    assert grid(frame) == [["null", "NA", "007"], ["1e3", "nan", "1.50"], ["None", "", "TRUE"]]
    assert frame.index.tolist() == [3, 4]


def test_without_a_header_the_first_row_is_kept(write):
    frame = read_cells(write("# edges\na b 0.5\nb  c 1\n"), header=False)
    assert grid(frame) == [[0, 1, 2], ["a", "b", "0.5"], ["b", "c", "1"]]


@pytest.mark.parametrize("title", ["Genes, by class", "Exported,2024", "# a,b"])
def test_a_title_one_cell_short_is_not_taken_for_a_header_without_row_names(write, title):
    assert grid(read_cells(write(f"{title}\nf,g,h\na,1,2\nb,3,4\n")))[0] == ["f", "g", "h"]


def test_without_a_header_a_short_first_row_is_not_lost(write):
    with pytest.raises(FsregError, match="line 1 has 2 cells"):
        read_cells(write("a,b\nc,d,0.5\ne,f,1\n"), header=False)


def test_a_single_column_keeps_its_first_row(write):
    assert grid(read_cells(write("name\nHLA A\nTP53\nMYC\n"))) == [["name"], ["HLA A"], ["TP53"], ["MYC"]]


@pytest.mark.parametrize("seed", range(40))
def test_whatever_the_csv_module_writes_is_read_back(write, seed):
    rng = random.Random(seed)
    pieces = ["a", "é", "1.5", ",", ";", '"', " ", "\n", "NA", "|", "#", "'", "\\"]
    width, separator = rng.randint(2, 5), rng.choice(",;\t")
    rows = [[f"c{j}" for j in range(width)]]
    for _ in range(rng.randint(1, 80)):
        rows.append(["x" + "".join(rng.choices(pieces, k=rng.randint(0, 4))).rstrip() for _ in range(width)])
    out = io.StringIO()
    csv.writer(out, delimiter=separator, quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])).writerows(
        rows
    )
    assert grid(read_cells(write(out.getvalue()), expected=["c0"])) == rows


def outcome(path, dialect, numeric, literal):
    try:
        blocks = list(open_table(path, dialect).blocks(numeric, literal, rows=3))
    except FsregError as error:
        return str(error)
    return [
        (row, [f"{value:.9g}" for value in x], list(c))
        for b in blocks
        for row, x, c in zip(b.rows, b.numbers, b.cells, strict=True)
    ]


def test_the_fast_path_equals_the_slow_one(write, monkeypatch):
    rng, fast, taken = random.Random(0), delimited.Delimited._parse_quickly, []
    odd = ["", " ", " 2", "2 ", "1 2", "NA", "None", "True", "x", "-", '"3"', '"a', "inf", "1e999"]
    odd += ["1e3", "1e", "1d2", "0x1", "1_0", "+.5", "1,5", "1.5", "1.234"]
    for case in range(200):
        separator, decimal = rng.choice([(",", "."), (";", ","), ("\t", "."), ("\t", ",")])
        lines = [["a", "b", "c", "d"]]
        for _ in range(6):
            cells = [
                rng.choice(odd) if rng.random() < 0.06 else repr(rng.gauss(0, 9)).replace(".", decimal)
                for _ in range(5)
            ]
            lines.append(rng.choices([cells[:4], cells[:3], cells, [""] * 4, []], [80, 1, 1, 2, 2])[0])
        path = write("\n".join(map(separator.join, lines)), f"{case}.csv")
        columns = rng.sample(range(4), 4)
        arguments = (
            path,
            Dialect(separator, decimal, expected=("a",)),
            columns[:2],
            columns[2 : rng.randint(2, 4)],
        )
        monkeypatch.setattr(
            delimited.Delimited, "_parse_quickly", lambda *a: taken.append(fast(*a)) or taken[-1]
        )
        quick = outcome(*arguments)
        monkeypatch.setattr(delimited.Delimited, "_parse_quickly", lambda *a: None)
        assert quick == outcome(*arguments)
    assert sum(block is not None for block in taken) > 150


def test_a_small_number_written_out_in_full_keeps_its_digits(write):
    (block,) = open_table(write("a,b\n0.000000000000000000012345,1\n")).blocks([0, 1], [])
    assert block.numbers.tolist() == [[1.2345e-20, 1]]


def test_numbers_equal_those_of_pandas(write):
    frame = pd.DataFrame(np.random.default_rng(0).lognormal(0, 20, (300, 7))).add_prefix("f")
    path = write(frame.to_csv(index=False))
    (block,) = open_table(path).blocks(list(range(7)), [])
    np.testing.assert_array_equal(block.numbers, pd.read_csv(path))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b,a\n1,2,3\n", "more than one column named 'a'"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 cells"),
        ("a,b,c\n1,2,3\n4,5,6,7\n6,7,8\n9,8,7\n", "line 3 has 4 cells"),
        ('a,b\n1,2\n3,"x\n4,y\n', "line 3 opens a quotation mark"),
        ('{"a": 1}\n{"a": \n', "line 2 is not JSON"),
        ('{"a": 1}\n3\n', "line 2 is not an object"),
        (pickle.dumps({"a": 1}), "a pickle"),
        (b"\xd0\xcf\x11\xe0", "Excel"),
        (b"PK\x03\x04 cut short", "cut short"),
        (b"PAR1 cut short", "Parquet|parquet"),
        ("a,b\n1,2\n".encode("utf-16-le"), "not a text table"),
    ],
)
def test_a_broken_table_names_its_fault(write, content, message):
    with pytest.raises(FsregError, match=message):
        read_cells(write(content))


@pytest.mark.filterwarnings("ignore::fsreg.errors.FsregWarning")
def test_damage_never_gives_a_traceback(write):
    rng, refused = random.Random(1), 0
    for case in range(400):
        raw = bytearray(
            rng.choice([b'id,a,b\nx,1.5,"p,q"\ny,2,r\nz,3,s\n', b'{"a": 1, "b": "x"}\n{"a": 2}\n'])
        )
        for _ in range(rng.randint(1, 5)):
            at = rng.randrange(len(raw))
            raw[at : at + rng.randint(0, 2)] = rng.choice(
                [b"", b'"', b"\n", b"\r", b"\0", b",", b"\t", b"\xff", b"\x81"]
            )
        try:
            read_cells(write(bytes(raw), f"{case}.csv"), header=case % 4 > 0)
        except FsregError:
            refused += 1
    assert 0 < refused < 400


@pytest.mark.parametrize("line", [2, 100])
def test_a_quoted_cell_past_the_limit_names_the_limit(write, monkeypatch, line):
    monkeypatch.setattr(delimited, "MAX_CELL_CHARACTERS", 1000)
    with pytest.raises(FsregError, match=f"line {line} has a cell past the limit of 1,000 characters"):
        read_cells(write("a,b\n" + "1,2\n" * (line - 2) + f'1,"{"x" * 1001}"\n'))
