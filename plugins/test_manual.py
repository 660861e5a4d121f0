"""The commands of the guide and of the packages' READMEs, on the manual's example files."""

import json
import runpy
import shlex
from pathlib import Path

import pytest

from fsreg.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "docs" / "plugins.md", *sorted(ROOT.glob("plugins/*/README.md"))]
COMMANDS = [line for page in PAGES for line in page.read_text().splitlines() if line.startswith("fsreg ")]
SHORT = ["evaluation.folds=0", "search.folds=1", "trainer.max_steps=3", "out=run"]


@pytest.mark.parametrize("command", COMMANDS)
def test_the_command_tries_its_side_information(command, tmp_path, monkeypatch):
    runpy.run_path(str(ROOT / "docs" / "example_files.py"))["write"](tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FSREG_CACHE", str(tmp_path / "cache"))
    assert main([*shlex.split(command)[1:], *SHORT]) == 0
    assert any(trial["side_weights"] for trial in json.loads(Path("run/result.json").read_text())["trials"])
