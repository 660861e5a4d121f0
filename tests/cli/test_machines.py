"""The command line on machines unlike the developers': Windows, and containers with nowhere to write."""

import io
import pwd
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from numba.core.caching import _CacheLocator

from fsreg.cli.arguments import rewritten
from fsreg.cli.main import main
from fsreg.inference.ldkl.simd import compiled
from fsreg.store import user_cache


def test_a_label_that_the_console_cannot_encode_is_escaped(fsreg, quick, frame, monkeypatch):
    frame.assign(label=frame.label.replace("yes", "β")).rename(columns={"g0": "γ0"}).to_csv(
        "rows.csv", index=False
    )
    console = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", console)
    assert main([*quick, "out=résumé-β"]) == 0
    assert main(["explain", "run=résumé-β", "refits=0", "out=explained"]) == 0
    shown = console.buffer.getvalue().decode("cp1252")
    assert r"résumé-\u03b2" in shown
    assert r"\u03b30" in shown


@pytest.mark.parametrize("key", ["data.path", "side.path", "out", "trainer.default_root_dir"])
@pytest.mark.parametrize(
    "path", [r"C:\new data\table (2).csv", r"\\server\share\$x", "D:\\runs\\", r"C:\O'Neil\'a"]
)
def test_a_windows_path_reaches_hydra_unchanged(key, path):
    assert OverridesParser.create().parse_override(rewritten(f"{key}={path}")).value() == str(
        Path(path).absolute()
    )


def test_a_kernel_compiles_where_no_cache_folder_is_writable(monkeypatch):
    def refuse(self):
        raise PermissionError

    monkeypatch.setattr(_CacheLocator, "ensure_cache_path", refuse)
    assert compiled()(lambda x: x + 1)(1) == 2


def test_nothing_is_cached_without_a_home_folder(monkeypatch):
    for name in ("FSREG_CACHE", "HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    assert user_cache() is None


HEAVY_IMPORTS = """
import sys
from fsreg.cli.main import main

for command in sys.argv[1:]:
    assert main(command.split()) == 0
    print("imported:", sorted({"torch", "numba"} & sys.modules.keys()))
"""


def test_runs_that_do_not_need_torch_do_not_import_it(fsreg, quick):
    data = "data=table data.path=rows.csv side=axis search.folds=2"
    commands = [
        f"{data} model=linear evaluation.folds=2 out=run",
        "explain run=run refits=2 out=explained",
        f"{data} model=mlp reg=diffusion reg.strength=1 evaluation.folds=0 out=mlp",
        f"{data} model=ldkl model.depth=1 reg=l2 reg.strength=1 evaluation.folds=0 out=ldkl",
    ]
    ran = subprocess.run(
        [sys.executable, "-c", HEAVY_IMPORTS, *commands], capture_output=True, text=True, check=True
    )
    assert re.findall("imported: (.*)", ran.stdout) == ["[]", "[]", "[]", "['numba']"]
