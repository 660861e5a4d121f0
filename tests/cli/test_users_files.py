"""Following a message's advice on the real command line."""

import json
import re
import shlex
import zipfile
from pathlib import Path

import pandas as pd
import pytest


def test_explain_takes_the_key_that_it_advises_for_missing_columns(fsreg, quick, frame):
    assert fsreg(*quick, "out=run").code == 0
    frame.drop(columns="g3").to_csv("new.csv", index=False)
    words = ["explain", "run=run", "data.path=new.csv", "refits=2", "out=why"]
    said = fsreg(*words, re.search(r"allow_missing=\w+", fsreg(*words).error)[0])
    assert (said.code, "'g3'" in said.err, "Stability" in said.err) == (0, True, False)
    ranking = pd.read_csv("why/features.csv", index_col="feature")
    assert (ranking.index[0], len(ranking)) == ("g0", 16)
    assert ranking["importance"]["g3"] == pytest.approx(0, abs=1e-6)


def test_the_advice_for_a_clinical_missing_value_works_in_a_shell(fsreg, quick, frame):
    frame.loc[:2, "label"] = "[Not Available]"
    frame.to_csv("rows.csv", index=False)
    (advice,) = shlex.split(re.search(r"If it is, add (.*)\.", fsreg(*quick, "out=first").err)[1])
    for i, words in enumerate([advice, "data.no_label=[Not Available]", "data.missing=[Not Available]"]):
        assert "missing value" not in fsreg(*quick, words, f"out={i}").err
        assert json.loads(Path(f"{i}/result.json").read_text())["labels"] == ["no", "yes"]


@pytest.mark.parametrize(
    ("side", "name", "content"),
    [
        ("vectors", "glove.txt", "".join(f"g{i} {i} 1 {i % 3} 2\n" for i in range(16))),
        ("vectors", "fasttext.vec", "16 2\n" + "".join(f"g{i} {i} 1 \n" for i in range(16))),
        ("vectors", "table.csv", "name,a,b\n" + "".join(f"g{i},{i},1\n" for i in range(16))),
        ("graph", "edges.tab3.txt", "source\ttarget\n" + "".join(f"g{i}\tg{i + 1}\n" for i in range(15))),
    ],
    ids=["glove", "fasttext", "table", "graph"],
)
def test_zipped_side_information_gives_the_same_model(fsreg, quick, side, name, content):
    Path(name).write_text(content)
    for archive, members in (("one.zip", [name]), ("two.zip", [name, "rows.csv"])):
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
            for member in members:
                file.write(member)
    words = [*(word for word in quick if word != "reg=l2"), "reg=diffusion", "reg.strength=1", f"side={side}"]
    advised = fsreg(*words, "side.path=two.zip").error.rpartition("as in ")[2]
    weights = set()
    for i, path in enumerate([name, "one.zip", advised]):
        assert fsreg(*words, f"side.path={path}", f"out={i}").code == 0
        weights.add(next(Path(f"{i}/model").glob("*.safetensors")).read_bytes())
    assert len(weights) == 1
