"""`export bits=8` and `bits=16` from the command line."""

import re
from pathlib import Path

import numpy as np
import pytest

from fsreg import FSRegRegressor


@pytest.fixture
def export(fsreg, quick):
    assert fsreg(*quick, "out=run").code == 0
    return lambda *words: fsreg("export", "run=run", *words)


def test_it_states_memory_and_agreement_on_the_runs_rows_or_another_file(export, frame):
    said = export("bits=8", "out=c")
    # 16 weights, a bias of 2 bytes, its shift, a shift for each input, and a byte of padding.
    assert "Flash: 36 bytes of tables" in said.out
    assert "RAM: 32 bytes for the caller's arrays" in said.out
    assert "On 30 training rows, 0 get another label" in said.out
    assert sorted(path.name for path in Path("c").iterdir()) == ["model.c", "model.h"]
    assert not re.search(r"\b(float|double)\b", Path("c/model.c").read_text())

    frame[:7].assign(g0=frame["g0"] * 100).drop(columns="label").to_csv("new.csv", index=False)
    said = export("bits=8", "data.path=new.csv", "out=checked")
    assert "On 7 rows of new.csv" in said.out
    assert "Their error" not in said.out
    assert "saturate in over 1% of the rows: 'g0'" in said.err
    assert Path("checked/model.c").read_text() == Path("c/model.c").read_text()

    Path("rows.csv").rename("moved.csv")
    assert "Add data.path=FILE" in export("bits=8", "out=moved").error
    assert not Path("moved").exists()
    assert "Their error is 0.00% with floats" in export("bits=8", "data.path=moved.csv", "out=moved").out
    assert Path("moved/model.c").read_text() == Path("c/model.c").read_text()


def test_test_rows_choose_nothing(fsreg, quick, frame):
    frame[:9].assign(g1=1e4).to_csv("test.csv", index=False)
    assert fsreg(*quick, "data.test_path=test.csv", "out=run").code == 0
    said = fsreg("export", "run=run", "bits=16", "out=c")
    assert "On 9 test rows" in said.out
    assert "saturate in over 1% of the rows: 'g1'" in said.err


def test_an_arduino_library_is_replaced_only_on_request_and_keeps_the_users_files(export):
    words = ["bits=16", "arduino=true", "prefix=tilt", "out=libraries"]
    assert export(*words, "decimals=2").code == 0
    library = Path("libraries/tilt_model")
    files = sorted(path.relative_to(library).as_posix() for path in library.rglob("*.*"))
    assert files == [
        "examples/Predict/Predict.ino",
        "library.properties",
        "src/tilt_model.c",
        "src/tilt_model.h",
    ]
    assert "#define TILT_DECIMALS {2, 2," in (library / "src/tilt_model.h").read_text()
    (library / "notes.txt").write_text("mine")
    assert "add overwrite=true" in export(*words).error
    assert export(*words, f"decimals={[1] + [3] * 15}", "overwrite=true").code == 0
    assert "#define TILT_DECIMALS {1, 3," in (library / "src/tilt_model.h").read_text()
    assert (library / "notes.txt").read_text() == "mine"


def test_a_tree_keeps_to_a_budget_in_the_bits_that_it_was_given(fsreg, quick):
    words = [*quick[:2], *quick[4:], "model=ldkl", "model.depth=1", "model.steps=20", "model.max_bytes=290"]
    assert "476 bytes, more than model.max_bytes=290" in fsreg(*words).error
    assert fsreg(*words, "model.bits=8", "out=run").code == 0
    said = fsreg("export", "run=run", "bits=8")
    assert "Flash: 214 bytes" in said.out
    assert "max_bytes" not in said.err
    assert (
        "more than model.max_bytes=290. Train again with model.bits=16"
        in fsreg("export", "run=run", "bits=16").err
    )


def test_keys_that_cannot_work_are_refused(export):
    for words, message in {
        "bits=4": "bits=4 must be 8 or 16",
        "bits=8 format=onnx": "must be left out for format=onnx",
        "arduino=true": "must be given with bits=8 or bits=16",
        "decimals=2": "must be given with bits=8 or bits=16",
        "bits=8 decimals=1.5": "a whole number",
        "bits=8 decimals=[1,2]": "one for each of the 16 features",
        "bits=8 decimals=12": "does not fit in 32 bits",
        "bits=8 arduino=true prefix=../up": "must be a C name",
        "data.path=rows.csv": "Only an integer export reads rows",
        "bits=8 data.target=label": "Add data.path=FILE",
        "bits=8 data.path=absent.csv": "absent.csv",
    }.items():
        assert message in export(*words.split(), "out=c").error
        assert not Path("c").exists()


def test_a_regression_that_was_saved_from_python_needs_a_file(fsreg, frame):
    table = frame[["g0", "g1"]].assign(height=170 + 8 * frame["g0"] + np.sin(frame["g2"]))
    FSRegRegressor(model="linear", reg="l2").fit(table[["g0", "g1"]], table["height"]).save("run")
    table.to_csv("rows.csv", index=False)
    assert "Add data.path=FILE" in fsreg("export", "run=run", "bits=16").error
    said = fsreg("export", "run=run", "bits=16", "data.path=rows.csv")
    assert re.search(r"On 30 rows of rows.csv, the scores move by 0.0\d%", said.out)
    assert "with integers" in said.out
