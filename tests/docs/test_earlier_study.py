"""The walk-through on an earlier study shows what it says, with its commands as they stand."""

import json
import re
import runpy
import shlex
from pathlib import Path

import numpy as np

from fsreg.cli.main import main

DOCS = Path(__file__).parents[2] / "docs"


def test_the_table_is_read_as_quoted_and_helps(tmp_path, monkeypatch, capsys):
    runpy.run_path(str(DOCS / "example_files.py"))["earlier_study"](tmp_path, np.random.default_rng(0))
    monkeypatch.chdir(tmp_path)
    page = (DOCS / "earlier-study.md").read_text()
    train, compare, earlier, second = re.findall(r"^fsreg (.*)", page.replace("\\\n", " "), re.M)

    def result(command, *more):
        assert main([*shlex.split(command), *more]) == 0
        return json.loads(Path(command.rpartition("out=")[2], "result.json").read_text())

    learned = result(train, "evaluation.folds=0")["learned"]
    said = capsys.readouterr()
    assert " ".join(re.search(r"^    read as .*\n.*", page, re.M)[0].split()) in said.out
    assert "Learned shares of the signal" in said.out
    assert "What was learned" in Path("runs/informed/report.html").read_text(encoding="utf-8")
    variances = {its["name"]: [bin["variance"] for bin in its["variances"]] for its in learned["columns"]}
    assert min(variances["P.Value"][0], variances["t"][0], variances["t"][-1]) > 2 * max(variances["AveExpr"])
    assert result(compare)["verdict"] == "helps"
    result(earlier)
    shares = {its["name"]: its["share"] for its in result(second, "evaluation.folds=0")["learned"]["sources"]}
    assert shares["study"] > 0.5
