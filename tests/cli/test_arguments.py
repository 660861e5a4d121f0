import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from fsreg.cli.arguments import rewritten
from fsreg.cli.main import CONF
from fsreg.data.configs import TableConfig

NAMES = [
    "données (v2)",
    "a=b",
    "#1",
    "a${b",
    "${x}",
    "2024",
    "null",
    "true",
    "1e3",
    "it's",
    "a\\b\\",
    "a,b",
    "犬",
]


def as_read(override):
    value = OverridesParser.create().parse_overrides([rewritten(override)])[0].value()
    return OmegaConf.to_container(OmegaConf.create({"key": value}), resolve=True)["key"]


@pytest.mark.parametrize("name", NAMES)
def test_a_name_reaches_its_reader_as_typed(name):
    assert TableConfig.from_dict({"id": as_read(f"data.id={name}")}).id == name
    assert as_read(f"side.also.path={name}") == str(Path.cwd() / name)
    assert as_read(f'data.ignore=[x, "{name}"]') == ["x", name]
    assert as_read(f"side.ignore={name}") == [name]


def test_brackets_are_a_list_only_where_a_list_can_stand():
    assert as_read("data.id=[Ca2+]") == "[Ca2+]"
    assert as_read("data.target='[Ca2+]'") == "[Ca2+]"
    assert as_read("data.target=[fat,water]") == ["fat", "water"]


@pytest.mark.parametrize("flags", [[], ["-m"]])
def test_odd_names_from_training_to_prediction(fsreg, frame, quick, flags):
    name = "é (v2) a=b #1 ${x"
    frame.replace({"yes": "bénin"}).rename(columns={"label": name, "g1": "2024"}).to_csv(name, index=False)
    words = [*quick, f"data.path={name}", f"data.target={name}", "data.ignore=2024", f"out=to {name}"]
    assert fsreg(*words, *flags).code == 0
    (run,) = (path.parent for path in Path(f"to {name}").rglob("result.json"))
    assert fsreg("predict", f"run={run}", f"data.path={name}", "out=null").code == 0
    assert (
        pd.read_csv("null/predictions.csv").prediction.tolist()
        == frame.label.replace("yes", "bénin").tolist()
    )


def test_class_weights_take_any_label(fsreg, frame, quick):
    frame.replace({"yes": "très, bien"}).to_csv("rows.csv", index=False)
    assert fsreg(*quick, "class_weight={'très, bien': 2, no: 1}", "out=run").code == 0
    assert yaml.safe_load(Path("run/config.yaml").read_bytes())["class_weight"] == {"très, bien": 2, "no": 1}


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("data=table data.path=absent.csv", "absent.csv does not exist"),
        ("data.path=rows.csv", "goes with data=table"),
        ("model=mpl", "Did you mean 'mlp'?"),
        ("trian", "Did you mean 'train'?"),
        ("sed=1", "Did you mean 'seed'?"),
        ("model=mlp +model.hiden=[3]", "Did you mean 'hidden'?"),
        ("reg=[l2,dropout]", "reg=l2 +reg@reg.also=dropout"),
        ("reg=l2,dropout", "Add -m"),
        ("model.depth=2", "Add model=ldkl"),
        ("seed=1.5", "seed=1.5 has the wrong type"),
        ("model=mlp model.hidden=100", "as in [100]"),
        ("model=mlp model.hidden=[1,", "Cannot read the override model.hidden"),
        ("overwrite=no", "true or false"),
        ("class_weight={a}", "label: weight"),
        ("data=table data.path=my file.csv", "Put quotes"),
        ("trainer=null", "For none, leave it out"),
        ("distil ~overwrite ~points seed=-1", "seed=-1 must be"),
        ("compare ~compare seed=-1", "seed=-1 must be"),
        ("--data rows.csv", "as in data=table data.path=FILE"),
        ("predict runs/first rows.csv", "fsreg predict --help"),
        ("predict data.path=rows.csv", "needs run="),
        ("predict run=absent data.path=rows.csv", "There is no folder"),
        ("predict model=mlp", "not a choice of this verb"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_no_run(fsreg, words, said):
    assert said in fsreg(*words.split()).error
    assert not list(Path().glob("outputs/*"))


def test_names_with_commas_between_them_are_shown_as_a_list(fsreg, quick):
    assert "'data.ignore=[g1,g2]'" in fsreg(*quick, "data.ignore=g1,g2").error


def test_documents_in_a_table_are_not_taken_for_its_id(fsreg, frame, quick):
    frame.assign(review=[f"row {i} has {'many ' * 9}words" for i in range(30)]).to_csv(
        "rows.csv", index=False
    )
    assert "holds documents. To learn from them too, add data.text=" in fsreg(*quick).err


def test_a_diverged_loss_names_the_fix(fsreg, quick):
    words = ["optimiser.name=sgd", "optimiser.lr=1e30", "trainer.max_steps=5", "reg.strength=1"]
    assert "Lower optimiser.lr" in fsreg(*quick, *words).error


def test_second_components_take_their_own_keys(fsreg):
    regs = ["reg=stochastic", "+reg@reg.also=group_lasso", "reg.also.strength=0.5"]
    sides = ["side=sets", "+side@side.also=graph", "side.also.path=my edges.csv"]
    shown = yaml.safe_load(fsreg(*regs, *sides, "--cfg", "job").out)
    assert [shown["reg"]["name"], shown["side"]["name"]] == ["stochastic", "sets"]
    assert [shown["reg"]["also"][key] for key in ("name", "strength")] == ["group_lasso", 0.5]
    assert [shown["side"]["also"][key] for key in ("name", "path")] == [
        "graph",
        str(Path.cwd() / "my edges.csv"),
    ]


@pytest.mark.parametrize("verb", sorted(path.stem for path in CONF.glob("*.yaml")))
def test_every_verb_shows_its_help_and_its_keys(fsreg, verb):
    helped, keys = fsreg(verb, "--help"), fsreg(verb, "--cfg", "job")
    assert (helped.code, keys.code) == (0, 0)
    assert helped.out.startswith(f"fsreg {verb}")
    assert yaml.safe_load(helped.out.partition("== Keys ==")[2]).keys() == yaml.safe_load(keys.out).keys()
    assert not list(Path().iterdir())


def test_list_has_a_line_for_each_component(fsreg):
    lines = {line.split()[0]: line.split()[1] for line in fsreg("list").out.splitlines()}
    assert lines["model=ldkl"] == lines["side=vectors"] == "fsreg"


def test_help_imports_no_numerical_library():
    code = "import sys; from fsreg.cli.main import main; main(['--help']); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_a_run_ends_with_its_interval_and_whether_it_uses_the_prior(fsreg, quick):
    said = fsreg(*quick[:-1], "evaluation.folds=1").out
    assert "on held-out rows (95% interval" in said
    assert "It uses no side-information." in said
