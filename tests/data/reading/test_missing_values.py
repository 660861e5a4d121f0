import zipfile

import numpy as np
import pandas as pd
import pytest

from fsreg.data.configs import TableConfig
from fsreg.data.targets.values import is_missing
from fsreg.errors import FsregError, FsregWarning

pytestmark = pytest.mark.filterwarnings("error::fsreg.errors.FsregWarning")

MARKS = ["[Not Available]", "[Not Applicable]", "'--", "not reported", "#DIV/0!"]


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize("labels", ["xyxy", "0101"])
def test_a_label_that_looks_missing_is_warned_of_with_advice_that_works(write, advised, mark, labels):
    path = write("f,label\n" + "".join(f"1,{label}\n" for label in [*labels, mark, "skip"]))
    with pytest.warns(FsregWarning, match="looks like a missing value") as caught:
        TableConfig(path=path, no_label="skip").build(0)
    (options,) = advised(caught[0].message)
    assert list(map(str, TableConfig(path=path, **options).build(0).y)) == [*labels, "None", "None"]


@pytest.mark.parametrize("mark", MARKS)
def test_a_category_that_looks_missing_is_warned_of_with_advice_that_works(
    write, advised, predict_from, mark
):
    path = write(f"stage,age,label\nI,50,x\nII,{mark},y\n{mark},60,x\nI,70,{mark}\n")
    with pytest.warns(FsregWarning, match="In 'stage'.*looks like a missing value") as caught:
        TableConfig(path=path, ignore="age", no_label=mark).build(0)
    config = TableConfig(path=path, **advised(caught[0].message)[0])
    assert config.build(0).y.tolist() == ["x", "y", "x", None]
    wanted = [[1, 0, 50], [0, 1, np.nan], [np.nan, np.nan, 60], [1, 0, 70]]
    np.testing.assert_array_equal(predict_from(config, path)[0], wanted)


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet", "jsonl"])
def test_a_numeric_code_can_be_missing_in_every_format(tmp_path, kind):
    frame, path = pd.DataFrame({"age": [50, -999], "label": ["x", "y"]}), str(tmp_path / f"rows.{kind}")
    if kind == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        getattr(frame, f"to_{kind}".replace("xlsx", "excel"))(path, index=False)
    np.testing.assert_array_equal(TableConfig(path=path, missing=-999).build(0).X["age"], [50, np.nan])


@pytest.mark.parametrize("key", ["no_label", "missing"])
def test_a_survival_time_can_be_declared_missing_without_its_brackets(write, key):
    path = write("f,months,dead\n1,5,1\n2,[Not Available],0\n")
    data = TableConfig(path=path, time="months", event="dead", **{key: ["Not Available"]}).build(0)
    assert is_missing(data.y).tolist() == [False, True]


def test_every_advice_for_a_word_among_numbers_works(write, advised, predict_from):
    path = write('f,"dose, mg",label\n1,5,x\n2,n.d.,y\n3,7,x\n')
    with pytest.raises(FsregError, match="is not a number") as error:
        TableConfig(path=path).build(0)
    assert [
        predict_from(TableConfig(path=path, **each), path)[0].shape[1] for each in advised(error.value)
    ] == [2, 4, 1]
    # A trained model needs the number, so only one of them is left.
    config = TableConfig(path=write('f,"dose, mg",label\n1,5,x\n', "train.csv"))
    with pytest.raises(FsregError) as error:
        predict_from(config, path)
    (options,) = advised(error.value)
    np.testing.assert_array_equal(predict_from(config, path, **options)[0][:, 1], [5, np.nan, 7])


def test_a_formula_that_was_never_calculated_is_not_taken_for_an_empty_cell(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    book, path = openpyxl.Workbook(), str(tmp_path / "rows.xlsx")
    for row in (["f", "twice", "label"], [None, 0, "x"], [2, "=A3*2", "y"]):
        book.active.append(row)
    book.active["A2"].number_format = "0.00"
    book.save(path)
    with pytest.raises(FsregError, match="row 3, column 'twice' has a formula but no stored value"):
        TableConfig(path=path).build(0)
    np.testing.assert_array_equal(TableConfig(path=path, ignore="twice").build(0).X, [[np.nan], [2]])
    # Saving in a spreadsheet program stores each formula's value.
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(
                name, old.read(name).replace(b"</f><v />", b"</f><v>4</v>").replace(b"<v></v>", b"<v>4</v>")
            )
    assert TableConfig(path=str(tmp_path / "saved.xlsx")).build(0).X["twice"].tolist() == [0, 4]
