import tracemalloc

import numpy as np
import pandas as pd
import pytest

from fsreg.data.configs import DigitsConfig, PreprocessConfig, TableConfig
from fsreg.data.dataset import Dataset
from fsreg.data.preprocessing.featurisers import fit_featuriser
from fsreg.data.reading import records
from fsreg.data.reading.stream import config_for, read_batches
from fsreg.errors import FsregError, FsregWarning
from fsreg.tasks.labelled import labelled

pytestmark = pytest.mark.filterwarnings("error:(?!.*Windows-1252):fsreg.errors.FsregWarning")

CLEAN = "gène,007,site,label\n1.5,-2,Bern,sick\n0.25,30,Zürich,well\n,4,Bern,sick\n8,5e-1,Zürich,well\n"
NAMES = ("gène", "007", "site=Bern", "site=Zürich")
VALUES = [[1.5, -2, 1, 0], [0.25, 30, 0, 1], [np.nan, 4, 1, 0], [8, 0.5, 0, 1]]
LINES = CLEAN.splitlines()


def lines(rows):
    return "\n".join(rows) + "\n"


def features(data):
    featuriser = fit_featuriser(data, PreprocessConfig())
    return featuriser.names, featuriser.transform(data.X)


def assert_is_clean(data):
    names, X = features(data)
    assert names == NAMES
    np.testing.assert_array_equal(X, VALUES)
    assert data.y.tolist() == ["sick", "well", "sick", "well"]


SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("0.25", '"0,25"'),
    "semicolons and points": CLEAN.replace(",", ";"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "decomposed accents": CLEAN.replace("è", "e\u0300").replace("ü", "u\u0308", 1),
    "titles": "Export of 3 May, by site\n\nStudy,7,,\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "spaces": CLEAN.replace(",", " , "),
    "target in capitals": CLEAN.replace("label", " LABEL "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below": lines([LINES[0], *(line + "," for line in LINES[1:])]),
    "all quoted": lines('"' + line.replace(",", '","') + '"' for line in LINES),
    "NA": CLEAN.replace("\n,", "\nNA,"),
    "minus sign": CLEAN.replace("-2", "−2"),
    "pandas index": lines(["," + LINES[0], *(f"{i},{line}" for i, line in enumerate(LINES[1:]))]),
    "index read back": lines(
        ["Unnamed: 0," + LINES[0], *(f"{i},{line}" for i, line in enumerate(LINES[1:]))]
    ),
    "R row names": lines([LINES[0], *(f'"{i}",{line}' for i, line in enumerate(LINES[1:]))]),
}


@pytest.mark.parametrize("case", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_clean_result(write, predict_from, case):
    path = write(SAVED_AS[case], "other.csv.gz")
    data = TableConfig(path=path, target="label").build(0)
    assert_is_clean(data)
    assert (data.ids is not None) == ("index" in case or "row names" in case)
    X, later = predict_from(TableConfig(path=write(CLEAN)), path)
    np.testing.assert_array_equal(X, VALUES)
    assert later.y.tolist() == data.y.tolist()


@pytest.mark.parametrize("index", [None, ["a", "b", "c", "d"], pd.Index([7, 3, 9, 1], name="patient")])
@pytest.mark.parametrize("kind", ["xlsx", "parquet", "jsonl", "json"])
def test_other_formats_give_the_clean_result(write, tmp_path, predict_from, kind, index):
    frame, path = pd.read_csv(write(CLEAN)), str(tmp_path / f"rows.{kind}")
    frame = frame if index is None else frame.set_axis(index)
    if kind == "xlsx":
        pytest.importorskip("openpyxl")
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"Notes": ["see the next sheet"]}).to_excel(book, sheet_name="About", index=False)
            frame.rename_axis(None).to_excel(book, sheet_name="Data", startrow=2)
    elif kind == "parquet":
        pytest.importorskip("pyarrow")
        frame.to_parquet(path)
    else:
        frame.to_json(path, orient="records", lines=kind == "jsonl", indent=None if kind == "jsonl" else 2)
    data = TableConfig(path=path).build(0)
    assert_is_clean(data)
    if index is not None and "json" not in kind:
        assert data.ids.tolist() == list(map(str, index))
    np.testing.assert_array_equal(predict_from(TableConfig(path=write(CLEAN)), path)[0], VALUES)


def test_a_row_of_totals_is_left_out(write):
    with pytest.warns(FsregWarning, match="line 6 is marked 'Total'"):
        assert_is_clean(TableConfig(path=write(CLEAN + "9.75,32.5,Total,\n")).build(0))


def test_features_in_rows_with_labels_among_them(write, predict_from):
    turned = lines(
        ",".join(cells) for cells in [["gene", *"abcd"], *zip(*(x.split(",") for x in LINES), strict=True)]
    )
    config = TableConfig(path=write(turned), features_in_rows=True)
    assert_is_clean(config.build(0))
    X, later = predict_from(config, config.path)
    np.testing.assert_array_equal(X, VALUES)
    assert later.ids.tolist() == list("abcd")
    with pytest.raises(FsregError, match=r"line 3, column 'b' \(007\): 'n.d.'"):
        TableConfig(path=write(turned.replace("30", "n.d.")), features_in_rows=True).build(0)


def test_labels_in_a_second_file_are_joined_by_id(write):
    rows = write("gene\t01\t1\t3\t4\nTP53\t1\t2\t3\t4\nMYC\t5\t6\t7\t8\n")
    labels = write("sample;status;ward\n4;no;w\n9;no;w\n1;yes;v\n01;no;u\n", "labels.csv")
    config = TableConfig(path=rows, features_in_rows=True, labels_path=labels, target="status", group="ward")
    with pytest.warns(FsregWarning) as caught:
        data = labelled(config.build(0))
    assert ["'3'" in str(caught[0].message), "'9'" in str(caught[1].message)] == [True, True]
    assert (data.y.tolist(), data.groups.tolist()) == (["no", "yes", "no"], ["u", "v", "w"])
    assert data.X.to_numpy().tolist() == [[1, 5], [2, 6], [4, 8]]


@pytest.mark.parametrize(
    ("labels", "message"),
    [("id,label\nx,1\ny,0\n", "No id of"), ("id,label\na,1\na,0\n", "more than one row")],
)
def test_a_join_that_cannot_work_is_refused(write, labels, message):
    with pytest.raises(FsregError, match=message):
        TableConfig(path=write("id,f\na,1\nb,2\n"), labels_path=write(labels, "labels.csv")).build(0)


@pytest.mark.parametrize("own_ids", ["id,f\na,1\nb,2\nc,3\nd,4\n", "gene,a,b,c,d\nf,1,2,3,4\n"])
def test_covariates_come_from_the_second_file_too(write, own_ids):
    labels = write("id;label;Age;sex;unused\nd;x;4,5;m;1\nb;y;;f;2\na;x;1,5;f;3\nc;y;3;m;4\n", "labels.csv")
    turned = own_ids.startswith("gene")
    config = TableConfig(
        write(own_ids), labels_path=labels, features_in_rows=turned, covariates=["age", "sex"]
    )
    data = config.build(0)
    featuriser = fit_featuriser(data, PreprocessConfig(), [])
    assert (featuriser.names, data.covariates) == (("f", "Age", "sex=f", "sex=m"), ("Age", "sex"))
    wanted = [[1, 1.5, 1, 0], [2, np.nan, 1, 0], [3, 3, 0, 1], [4, 4.5, 0, 1]]
    np.testing.assert_array_equal(featuriser.transform(data.X), wanted)
    later = [featuriser.transform(batch.X) for batch in read_batches(config, featuriser, rows=3)]
    np.testing.assert_array_equal(np.vstack(later), wanted)
    with pytest.raises(FsregError, match="covariates"):
        TableConfig(config.path, labels_path=labels, features_in_rows=turned, covariates="label").build(0)


def test_a_copy_of_the_second_files_target_is_no_feature(write):
    rows, labels = write("id,f,status\na,1,x\nb,2,y\n"), write("id,Status\na,p\nb,q\n", "labels.csv")
    data = TableConfig(path=rows, labels_path=labels, target="status").build(0)
    assert (data.names, data.y.tolist()) == (("f",), ["p", "q"])


def test_without_a_header_the_features_are_found_when_the_label_is_gone(write, predict_from):
    config = TableConfig(path=write("a,1,2,3\nb,4,5,6\n"), header=False, target="x0")
    X, later = predict_from(config, write("7,8,9\n", "new.csv"), allow_missing=True)
    assert (X.tolist(), later.y) == ([[7, 8, 9]], None)
    with pytest.raises(FsregError, match="2 columns and no header"):
        predict_from(config, write("7,8\n", "new.csv"), allow_missing=True)


def test_columns_play_their_parts(write):
    path = write("who,w,part,g,age,junk,f,a,b\np,1,Train,x,30,?!,1,1.5,2\nq,2.5,test,y,40,!,2,NA,3\n")
    parts = {
        "id": "who",
        "weight": "w",
        "split": "part",
        "group": "g",
        "covariates": "AGE",
        "ignore": ["junk"],
    }
    data = TableConfig(path=path, target=["a", "b"], **parts).build(0)
    assert (data.names, data.covariates, data.target_names) == (("age", "f"), ("age",), ("a", "b"))
    assert [x.tolist() for x in (data.ids, data.weights, data.is_test, data.groups)] == [
        ["p", "q"], [1, 2.5], [False, True], ["x", "y"]
    ]  # fmt: skip
    np.testing.assert_array_equal(data.y, [[1.5, 2], [np.nan, 3]])


def test_a_test_file_is_read_as_the_training_file_was(write):
    train = write("f,code,label\n1,1,007\n2,2,a\n")
    test = write("label;extra;code;f\n007;x;2.0;3\n", "test.csv")
    data = TableConfig(path=train, test_path=test, categorical="code").build(0)
    names, X = features(data)
    assert (names, X.tolist()) == (("f", "code=1", "code=2"), [[1, 1, 0], [2, 0, 1], [3, 0, 1]])
    assert (data.y.tolist(), data.is_test.tolist()) == (["007", "a", "007"], [False, False, True])
    for content, message in (
        ("g,label\n1,a\n", "lacks the training columns 'f', 'code'"),
        ("f,code\n1,1\n", "no labels"),
    ):
        with pytest.raises(FsregError, match=message):
            TableConfig(path=train, test_path=write(content, "test.csv")).build(0)


def test_a_column_of_names_is_never_a_feature(write):
    path = write(lines(["sample,note,f,label", *(f"s{i},n{i},{i},{i % 2}" for i in range(9))]))
    with pytest.warns(FsregWarning, match="'note' .* is left out"):
        data = TableConfig(path=path).build(0)
    assert (data.names, data.ids[0]) == (("f",), "s0")


def test_large_values_keep_their_precision(write):
    data = TableConfig(path=write("t,label\n1000000000.25,a\n1000000001,b\n")).build(0)
    assert data.X["t"].tolist() == [1000000000.25, 1000000001]


@pytest.mark.parametrize("row", [1, 150])
@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("n.d.", "is not a number"),
        ("-inf", "is not a finite number"),
        ("1e999", "is not a finite number"),
        ('"1,234"', "is ambiguous"),
        ('"1,234.5"', "is not a plain number"),
        ("1_000", "is not a number"),
    ],
)
def test_a_stray_cell_is_named_by_line_and_column(write, row, cell, message):
    rows = ["f,g,label", *(f"1,{i}.5,{i % 2}" for i in range(200))]
    rows[row] = f"1,{cell},0"
    with pytest.raises(FsregError, match=f"line {row + 1}, column 'g': .* {message}"):
        TableConfig(path=write(lines(rows))).build(0)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("f,g\n1,2\n", {}, "Set data.target to one of 'f', 'g'"),
        ("f,label\n1,2\n", {"target": "lable"}, "Did you mean 'label'"),
        ("f,label\n", {}, "no rows"),
        ("label\na\nb\n", {}, "no column left"),
        ("f,f,label\n1,2,a\n", {}, "more than one column named 'f'"),
        ("f,,label\n1,2,a\n", {}, "Column 2 .* no name"),
        ("f,label\n1.5 kg,a\n2.5 kg,b\n7 kg,a\n", {}, "line 2, column 'f'"),
        ("f\tlabel\n1,200\ta\n1,200\tb\n1,200\ta\n", {}, "data.decimal=comma"),
        (
            "f,s,label\n1,train,a\n2,tset,b\n",
            {"split": "s"},
            "line 3, column 's': 'tset' is not train or test",
        ),
        ("f,s,label\n1,test,a\n", {"split": "s"}, "no row as train"),
        ("f,w,label\n1,-1,a\n", {"weight": "w"}, "line 2, column 'w'"),
        ("f,g,label\n1,,a\n", {"group": "g"}, "line 2, column 'g'"),
        ("f,label\n1,a\n", {"ignore": "g"}, "no column 'g' for data.ignore"),
    ],
)
def test_a_mistake_gives_its_fix(write, content, options, message):
    with pytest.raises(FsregError, match=message):
        TableConfig(path=write(content), **options).build(0)


def test_a_table_past_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr(records, "MAX_DENSE_CELLS", 5)
    with pytest.raises(FsregError, match="over 5 cells"):
        TableConfig(path=write(CLEAN)).build(0)


def test_a_stated_utf_8_may_have_its_mark(write):
    assert_is_clean(TableConfig(path=write(CLEAN, encoding="utf-8-sig"), encoding="UTF8").build(0))


def test_stated_dialect_is_obeyed(write):
    path = write("1,234:да\n2,5:нет\n", encoding="cp1251")
    data = TableConfig(
        path=path, separator=":", decimal="comma", encoding="cp1251", header=False, target="x1"
    ).build(0)
    assert (data.X["x0"].tolist(), data.y.tolist()) == ([1.234, 2.5], ["да", "нет"])


def test_prediction_matches_columns_by_name(write, predict_from):
    config = TableConfig(path=write(CLEAN))
    X, later = predict_from(config, write("id,site,note,007,gène\nr1,Zürich,?!,2,1\n", "new.csv"))
    assert (X.tolist(), later.y, later.ids.tolist()) == ([[1, 2, 0, 1]], None, ["r1"])
    short = write("site,007\nBern,2\n", "short.csv")
    with pytest.raises(FsregError, match="lack 1 of the model's 3 columns: 'gène'"):
        predict_from(config, short)
    with pytest.warns(FsregWarning, match="count as empty"):
        np.testing.assert_array_equal(predict_from(config, short, allow_missing=True)[0], [[np.nan, 2, 1, 0]])


def test_an_empty_row_at_prediction_is_reported(write, predict_from):
    with pytest.warns(FsregWarning, match="from line 3 on"):
        X, _ = predict_from(
            TableConfig(path=write(CLEAN)), write(lines([*LINES[:2], ",,,", LINES[2]]), "new.csv")
        )
    assert X.tolist() == VALUES[:2]


def test_a_built_in_set_predicts_from_a_table(write, predict_from):
    digits = DigitsConfig().build(0).take(np.arange(5))
    frame = pd.DataFrame(digits.X, columns=digits.names).assign(label=digits.y).iloc[:, ::-1]
    X, later = predict_from(DigitsConfig(), write(frame.to_csv(index=False)))
    assert (X.tolist(), later.y.tolist()) == (digits.X.tolist(), digits.y.tolist())


def test_a_model_of_a_bare_array_takes_columns_in_order(write):
    data = Dataset(np.eye(2), np.array([True, False]))
    featuriser = fit_featuriser(data, PreprocessConfig())

    def read(content, **options):
        config = config_for(featuriser, data)
        (batch,) = read_batches(TableConfig(**vars(config) | {"path": write(content)} | options), featuriser)
        return featuriser.transform(batch.X).tolist(), batch.y

    # Booleans stay as they were written here, and are matched with the model's when it is scored.
    assert read(",b,a,label\n0,1,2,True\n") == ([[1, 2]], ["True"])
    assert read("0.5,2\n3,4\n", header=False) == ([[0.5, 2], [3, 4]], None)
    with pytest.raises(FsregError, match=r"data\.header=false"):
        read("0.5,2\n3,4\n")


def test_streaming_memory_does_not_grow_with_the_file(write):
    config = TableConfig(path=write("a,b,label\n1.5,2,x\n2.5,3,y\n"))
    data = config.build(0)
    featuriser, peaks = fit_featuriser(data, PreprocessConfig()), []
    for n_rows in (1000, 3000, 12_000):
        later = config.for_prediction(data)
        later.path = write("a,b,label\n" + "1.5,2,x\n" * n_rows, f"{n_rows}.csv")
        tracemalloc.start()
        assert sum(map(len, read_batches(later, featuriser, rows=500))) == n_rows
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]
