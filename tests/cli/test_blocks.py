"""Blocks from the command line: training, predicting, explaining and exporting."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

RNG = np.random.default_rng(0)
GENES, IDS, ILL = [f"g{i}" for i in range(40)], [f"P{i}" for i in range(40)], np.arange(40) % 2
RNA = pd.DataFrame(
    RNG.poisson(np.exp(RNG.normal(3, 1.3, (40, 40)) + np.outer(ILL, np.eye(40)[0] * 4))), IDS, GENES
)
CNV = pd.DataFrame(RNG.normal(size=(40, 40)).round(2), IDS, GENES).iloc[5:]
CLINICAL = pd.DataFrame(
    {"y": ILL, "clin_age": RNG.integers(30, 80, 40), "note_1": 7}, pd.Index(IDS, name="id")
)
WHOLE = CLINICAL.join(RNA.add_suffix("_rna")).join(CNV.add_suffix("_cnv"))
OTHERS = ["data.covariates=clin_*", "data.ignore=[note_?]"]
PATTERNS = ["data.blocks=['*_rna','*_cnv']", *OTHERS]


@pytest.fixture
def predicted(fsreg):
    def predicted(run, *words):
        said = fsreg("predict", f"run={run}", "out=p", "overwrite=true", *words)
        assert said.code == 0, said.err
        return pd.read_csv("p/predictions.csv")["p_1"].to_numpy(), said.err

    return predicted


@pytest.fixture
def trained(fsreg, quick):
    WHOLE.to_csv("rows.csv")
    said = fsreg(*quick, *PATTERNS, "preprocess.scale=standard", "out=run")
    assert said.code == 0, said.err
    return json.loads(Path("run/model/model.json").read_text())


def test_counts_keep_their_logarithm_and_the_model_has_the_first_format(fsreg, quick, trained):
    blocks = trained["settings"]["preprocess"]["blocks"]
    assert {name: own["log"] for name, own in blocks.items()} == {"rna": True, "cnv": False}
    assert (trained["format_version"], trained["data"]["covariates"]) == (1, ["clin_age"])
    assert "note_1" not in trained["features"]["columns"]
    WHOLE.iloc[5:, :48].to_csv("rows.csv")
    assert "get no logarithm because 'g0_cnv'" in fsreg(*quick, *OTHERS, "out=plain").err


def test_a_file_may_lack_a_whole_block_but_not_part_of_one(fsreg, trained, predicted):
    WHOLE.drop(columns=CNV.add_suffix("_cnv").columns).to_csv("rna-only.csv")
    lacking, err = predicted("run", "data.path=rna-only.csv")
    assert "lack the block 'cnv'" in err
    # The first five rows never had that block.
    np.testing.assert_allclose(lacking[:5], predicted("run", "data.path=rows.csv")[0][:5])
    WHOLE.drop(columns="g3_cnv").to_csv("part.csv")
    assert (
        "lack 1 of the model's 81 columns" in fsreg("predict", "run=run", "data.path=part.csv", "out=q").error
    )


def test_one_file_a_block_gives_the_same_model(fsreg, quick, trained, predicted):
    CLINICAL.to_csv("clinical.csv")
    RNA[::-1].T.to_csv("rna.tsv.gz", sep="\t", index_label="gene")
    CNV.assign(Y=ILL[5:]).to_csv("cnv.csv", sep=";", decimal=",", index_label="sample")
    files = ["data.path=clinical.csv", "data.block_paths=[rna.tsv.gz,cnv.csv]"]
    said = fsreg(*quick, *files, *OTHERS, "preprocess.scale=standard", "out=joined")
    assert "5 ids of" in said.err
    wanted, _ = predicted("run", "data.path=rows.csv")
    np.testing.assert_allclose(predicted("joined", *files)[0], wanted, atol=1e-6)
    np.testing.assert_allclose(predicted("joined", "data.path=rows.csv")[0], wanted, atol=1e-6)
    Path("cnv.csv").rename("new_cnv.csv")
    np.testing.assert_allclose(
        predicted("joined", files[0], "data.block_paths=[new_cnv.csv,rna.tsv.gz]")[0], wanted, atol=1e-6
    )
    Path("new_cnv.csv").rename("new.csv")
    said = fsreg("predict", "run=joined", files[0], "data.block_paths=[new.csv]", "out=q")
    assert "not clear which of the model's blocks" in said.error


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,a\nX1,1\nX2,2\n", "No id of"),
        ("id,a\nP1,1\nP1,2\n", "more than one row with the id 'P1'"),
        ("id,a\nP3,1\nP2,2\nP1,oops\nP0,3\n", "b.csv, line 4, column 'a': 'oops' is not a number"),
    ],
)
def test_a_fault_in_a_blocks_file_is_named(content, message, fsreg, quick):
    CLINICAL.to_csv("rows.csv")
    Path("b.csv").write_text(content)
    assert message in fsreg(*quick, "data.block_paths=b.csv").error


def test_explain_gives_each_blocks_formula_and_matches_sets_without_the_suffix(fsreg, trained):
    Path("sets.gmt").write_text("first\t\tg0\tg1\nsecond\t\t" + "\t".join(GENES[2:]) + "\n")
    said = fsreg("explain", "run=run", "side=sets", "side.path=sets.gmt", "refits=3", "out=why")
    assert said.code == 0, said.err
    features, sets = (
        pd.read_csv("why/features.csv", index_col="feature"),
        pd.read_csv("why/sets.csv", index_col="set"),
    )
    assert features.loc["g0_rna", "multiplies"].startswith("log(1 + ")
    assert not features.loc["g0_cnv", "multiplies"].startswith("log")
    assert (features.index[0], features.loc["g0_rna", "stability"]) == ("g0_rna", 1)
    assert sets.loc["first", "members"] == 4


def test_a_key_for_one_block_and_the_second_format(fsreg, quick, predicted):
    WHOLE.to_csv("rows.csv")
    assert fsreg(*quick, *PATTERNS, "preprocess.blocks.rna.rank=true", "out=run").code == 0
    assert json.loads(Path("run/model/model.json").read_text())["format_version"] == 2
    logged = CLINICAL.join(np.log(RNA + 1).add_suffix("_rna")).join(CNV.add_suffix("_cnv"))
    logged.to_csv("logged.csv")
    logged[7:8].to_csv("one.csv")
    assert "another scale" not in predicted("run", "data.path=logged.csv")[1]
    assert predicted("run", "data.path=one.csv")[0] == pytest.approx(
        predicted("run", "data.path=rows.csv")[0][7]
    )


def test_a_signature_may_rank_its_few_features(fsreg, quick, predicted):
    WHOLE.to_csv("rows.csv")
    assert fsreg(*quick, *PATTERNS, "preprocess.rank=true", "max_features=3", "out=run").code == 0
    assert np.mean((predicted("run", "data.path=rows.csv")[0] > 0.5) == ILL) > 0.75


def test_names_that_differ_by_a_suffix_get_advice_that_works(fsreg, quick):
    WHOLE.to_csv("rows.csv")
    pd.DataFrame({"gene": GENES, "p": np.linspace(0, 1, 40)}).to_csv("p.csv", index=False)
    words = [
        *quick,
        *OTHERS,
        "reg=evidence",
        "side=relevance",
        "side.path=p.csv",
        "side.effects=[]",
        "out=run",
    ]
    advice = fsreg(*words).error.split('"')[1]
    assert advice == "data.blocks=['*_rna','*_cnv']"
    assert "side-information for 80 of 81 features" in fsreg(*words, advice).out
    learned = json.loads(Path("run/result.json").read_text())["learned"]
    assert [(block["name"], block["features"]) for block in learned["blocks"]] == [("rna", 40), ("cnv", 40)]
