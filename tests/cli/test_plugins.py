"""Plugins as a user meets them. Each test installs its own, as folders on the path."""

import importlib
import json
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from hydra.core.config_store import ConfigStore

from fsreg import FSRegClassifier, FsregError, FsregWarning, load, plugins, registry
from fsreg.cli import schema
from fsreg.search.candidates import candidates
from fsreg.testing import check_component
from tests import problems

CONFIGS = '''
from fsreg.plugins import DataConfig, ModelConfig, RegConfig, SideConfig, SimilarityConfig, register

@register("waves", "PACKAGE.parts:waves")
class Waves(DataConfig):
    """Made-up rows."""
    rows: int = 40

@register("order", "PACKAGE.parts:Order")
class Order(SideConfig):
    """A new type of knowledge."""

@register("chain", "PACKAGE.parts:chain")
class Chain(SimilarityConfig):
    """Each feature and the next."""
    needs = ("order",)

@register("small", "PACKAGE.parts:small")
class Small(ModelConfig):
    """A module without the seam."""
    width: int = 3

@register("shrink", "PACKAGE.parts:Shrink")
class Shrink(RegConfig):
    """Small pre-activations."""
    strengths = (0.1,)
    power: float = 2.0
'''
PARTS = """
import numpy as np
from scipy import sparse
from torch import nn
from fsreg.plugins import Dataset, Regulariser, SideInfo, Source

def waves(config, seed):
    X = np.random.default_rng(seed).normal(size=(config.rows, 6))
    return Dataset(X, (X.sum(axis=1) > 0).astype(int), tuple("abcdef"), ("label",))

class Order(Source):
    def __init__(self, config, own):
        pass

    def describe(self, names, X):
        return SideInfo(np.ones(len(names), bool), other={"order": np.argsort(names)})

def chain(config, info):
    order = [i for i in info.other["order"] if info.known[i]]
    graph = sparse.csr_array((np.ones(len(order) - 1), (order[:-1], order[1:])), shape=info.known.shape * 2)
    return graph + graph.T

def small(config, shape):
    return nn.Sequential(nn.Linear(shape.n_features, config.width), nn.Linear(config.width, shape.n_outputs))

class Shrink(Regulariser):
    def penalty(self, model, x, a):
        return self.strength * a.square().mean()
"""
ONE = '''
from fsreg.plugins import RegConfig, register

@register("NAME", "PACKAGE.parts:Shrink")
class One(RegConfig):
    """One regulariser."""
    strengths = (0.1,)
'''
EAGER = ONE.replace("NAME", "eager") + "    joins = classmethod(lambda cls, situation: JOINS)\n"


@pytest.fixture
def site(tmp_path, monkeypatch, own_registry):
    """`install` and `uninstall` leave the process as if it had been started anew."""
    folder = tmp_path / "site"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    groups = ConfigStore.instance().repo
    monkeypatch.setattr(
        ConfigStore.instance(), "repo", {k: v for k, v in groups.items() if k not in registry.KINDS}
    )

    class Site:
        path = folder

        def install(self, name, configs=CONFIGS, parts=PARTS, entry="PACKAGE.configs"):
            package = f"made_{name}"
            files = {
                f"{package}/__init__.py": "",
                f"{package}/configs.py": configs,
                f"{package}/parts.py": parts,
                f"fsreg_{name}-1.dist-info/METADATA": f"Name: fsreg-{name}\nVersion: 1\n",
                f"fsreg_{name}-1.dist-info/entry_points.txt": f"[fsreg.plugins]\nany = {entry}\n",
            }
            for path, text in files.items():
                (folder / path).parent.mkdir(exist_ok=True)
                (folder / path).write_text(textwrap.dedent(text).replace("PACKAGE", package))
            self.restart()

        def uninstall(self, name):
            (folder / f"fsreg_{name}-1.dist-info/entry_points.txt").unlink()
            self.restart()

        def restart(self):
            for module in [module for module in sys.modules if module.startswith("made_")]:
                del sys.modules[module]
            importlib.invalidate_caches()
            own_registry()

    yield Site()
    Site().restart()


def test_every_public_name_can_be_imported():
    assert all(getattr(plugins, name) is not None for name in plugins.__all__)


def test_help_and_list_show_the_options_and_their_distribution(site, fsreg):
    site.install("demo")
    assert (
        "reg=shrink (fsreg-demo): Small pre-activations.\n    reg.strength=auto reg.power=2.0"
        in fsreg("--help").out
    )
    lines = [line.split() for line in fsreg("list").out.splitlines() if "fsreg-demo" in line]
    assert [line[0] for line in lines] == [
        "data=waves",
        "side=order",
        "similarity=chain",
        "model=small",
        "reg=shrink",
    ]
    assert lines[3][-1] == "model.width=3"
    assert "model.width=wide has the wrong type" in fsreg("model=small", "model.width=wide").error


def test_every_kind_is_swept_and_its_model_used_until_the_plugin_goes(site, fsreg, quick, tmp_path):
    site.install("demo")
    words = [
        "data=waves",
        "side=order",
        "model=small",
        "reg=analytical",
        "+reg@reg.also=shrink",
        "reg.strength=1",
    ]
    fixed = ["reg.also.strength=1", "trainer.max_steps=3", "early_stopping=false", "evaluation.folds=0"]
    said = fsreg("-m", *words, *fixed, "model.width=2,5", "out=sweep")
    assert said.code == 0, said.err
    assert "side=order is compared by similarity=chain" in said.out
    runs = sorted(path.parents[1] for path in tmp_path.glob("sweep/*/model/model.json"))
    assert [load(run).weights["module.0.weight"].shape for run in runs] == [(2, 6), (5, 6)]
    (tmp_path / "new.csv").write_text("f,e,d,c,b,a\n1,2,3,4,5,6\n")
    assert fsreg("predict", f"run={runs[0]}", "data.path=new.csv", "out=predicted").code == 0
    assert "model=small cannot be exported" in fsreg("export", f"run={runs[0]}", "out=exported").error

    site.uninstall("demo")
    assert "Install fsreg-demo." in fsreg("predict", f"run={runs[0]}", "data.path=new.csv").error
    assert "made_demo" not in sys.modules
    assert "made_demo" not in json.dumps(json.loads((runs[0] / "model/model.json").read_text()))


def test_a_model_predicts_without_the_plugin_that_only_trained_it(site, fsreg, quick, frame, tmp_path):
    site.install("demo")
    assert fsreg(*quick, "side=order", "reg=diffusion", "out=run").code == 0
    wanted = load("run").scores(frame)
    site.uninstall("demo")
    np.testing.assert_array_equal(load("run").scores(frame), wanted)
    assert "side=order comes from fsreg-demo, which is not installed" in fsreg("explain", "run=run").error


def test_a_new_type_of_knowledge_mixes_with_others_and_refuses_a_wrong_similarity(site):
    site.install("demo")
    X, y, _ = problems.clustered(d=10)
    for similarity in ("knn", "chain"):
        space = problems.workspace(
            X, y, None, {"side": "order", "side.also": "correlation", "similarity": similarity}
        )
        chain, other = space.source_priors(space.everything)
        assert chain.graph.nnz == 18 != other.graph.nnz
    space = problems.workspace(X, y, None, {"side": "order", "similarity": "heat"})
    with pytest.raises(FsregError, match=r"similarity=heat needs vectors.*gives order.*similarity=chain"):
        space.source_priors(space.everything)


def tried(options=()):
    return [
        (c.spec.model.name, c.spec.reg.name)
        for c in candidates(problems.workspace(*problems.clustered(), options))
    ]


def test_installing_changes_the_default_search_only_by_declaration_and_aloud(site, caplog):
    before = tried()
    site.install("demo")
    assert tried() == before
    assert ("mlp", "shrink") in tried({"model": "mlp"})
    site.install("eager", EAGER.replace("JOINS", "True"))
    with caplog.at_level("INFO", "fsreg"):
        assert ("linear", "eager") in tried()
    assert "reg=auto also tries eager, from the plugin fsreg-eager." in caplog.messages


@pytest.mark.parametrize(("joins", "parts"), [("1 / 0", PARTS), ("True", "import absent_library")])
def test_a_fault_that_shows_only_in_the_search_leaves_the_component_out(site, joins, parts):
    before = tried()
    site.install("eager", EAGER.replace("JOINS", joins), parts)
    with pytest.warns(FsregWarning, match="leaves out eager.*fsreg-eager.*(division by zero|absent_library)"):
        assert tried() == before


def test_a_model_that_joins_auto_and_crashes_costs_only_itself(site):
    joins = "    width: int = 3\n    candidates = classmethod(lambda cls, n, d: [cls(width=-1)])"
    site.install("demo", CONFIGS.replace("    width: int = 3", joins))
    with pytest.warns(FsregWarning, match="model=auto leaves out small.*fsreg-demo.*negative dimension"):
        model = FSRegClassifier(reg="l2", options={"search.folds": 2}).fit(*problems.clustered(n=40)[:2])
    assert model.chosen_["model"] == {"name": "linear"}


def test_naming_a_component_that_cannot_be_imported_gives_the_cause(site):
    site.install("demo", parts="import absent_library")
    with pytest.raises(FsregError, match=r"model=small of fsreg-demo cannot import.*absent_library"):
        FSRegClassifier("small", "none").fit(*problems.clustered()[:2])


HALF = ONE.replace("NAME", "half")


@pytest.mark.parametrize(
    ("configs", "entry", "cause"),
    [
        (HALF + "import absent_library", "PACKAGE.configs", "No module named 'absent_library'"),
        (HALF + "raise SystemExit('no licence')", "PACKAGE.configs", "no licence"),
        (HALF + "def (", "PACKAGE.configs", "SyntaxError"),
        (HALF + "    option: set = None", "PACKAGE.configs", "a type that JSON has"),
        (HALF + "    name: str = 'x'", "PACKAGE.configs", "an option called 'name'"),
        (ONE.replace("NAME", "auto"), "PACKAGE.configs", "no reserved word"),
        (HALF, "PACKAGE.configs:absent", "no attribute 'absent'"),
        (HALF, "not a module", "not a module's name"),
        ("import made_demo.configs" + HALF + "1 / 0", "PACKAGE.configs", "division by zero"),
    ],
)
def test_a_broken_plugin_gives_one_warning_and_is_rolled_back(site, configs, entry, cause):
    site.install("demo")
    site.install("broken", configs, entry=entry)
    with pytest.warns(FsregWarning) as caught:
        names = [list(registry.registered("reg")) for _ in range(2)][1]
    assert len(caught) == 1
    assert "fsreg-broken is broken" in str(caught[0].message)
    assert cause in str(caught[0].message)
    assert "shrink" in names
    assert not {"half", "auto"} & set(names)


@pytest.mark.parametrize("words", [["--help"], ["reg=l2", "--cfg", "job"]])
def test_the_command_line_goes_on_beside_a_broken_plugin(site, fsreg, words):
    site.install("broken", HALF + "1 / 0")
    said = fsreg(*words)
    assert said.code == 0
    assert (
        said.err
        == "Warning: The plugin fsreg-broken is broken, and is left out (ZeroDivisionError: division by zero).\n"
    )


def test_a_clash_names_both_distributions_at_every_use(site, fsreg):
    site.install("demo")
    site.install("rival", ONE.replace("NAME", "shrink"))
    assert "Both fsreg-demo and fsreg-rival register reg=shrink" in fsreg("list").error
    with pytest.raises(FsregError, match="Both fsreg-demo and fsreg-rival"):
        registry.registered("model")


def test_a_clash_with_a_preset_names_both(site, tmp_path, monkeypatch):
    site.install("demo")
    (tmp_path / "reg").mkdir()
    (tmp_path / "reg/shrink.yaml").touch()
    monkeypatch.setattr(schema, "CONF", tmp_path)
    with pytest.raises(FsregError, match=r"Both fsreg \(conf/reg/shrink.yaml\) and fsreg-demo"):
        schema.store()


def test_a_plugin_may_be_imported_before_discovery_and_again(site):
    site.install("demo")
    module = importlib.reload(importlib.import_module("made_demo.configs"))
    assert module.Shrink.origin() == "fsreg-demo"
    assert registry.registered("reg")["shrink"] is module.Shrink


def test_a_worker_finds_plugins_itself_and_does_not_warn_again(site):
    site.install("demo")
    site.install("broken", "1 / 0")
    code = (
        "import concurrent.futures as f, multiprocessing as m, fsreg.registry as r; r.registered('reg');"
        "pool = f.ProcessPoolExecutor(1, m.get_context('spawn'));"
        "print(pool.submit(r.create, 'reg', {'name': 'shrink'}).result().power)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=site.path, capture_output=True, text=True, check=True
    )
    assert (done.stdout, done.stderr.count("is broken")) == ("2.0\n", 1)


def test_the_contract_refuses_a_heavy_entry_point(site):
    site.install("demo", "import numpy" + CONFIGS)
    with pytest.raises(AssertionError, match=r"made_demo\.configs imports numpy"):
        check_component(registry.registered("data")["waves"]())
