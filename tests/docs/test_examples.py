"""Every command and Python example of the manual, run on its example files with the search cut short."""

import json
import re
import runpy
import shlex
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fsreg
from fsreg.cli.main import main
from fsreg.training.schedule import Schedule

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Its Python is the example packages' source, and its commands need them: see plugins/test_manual.py.
QUOTES_SOURCE = "plugins.md"
# A command that needs a cluster, a GPU, a download or a licensed corpus is checked, and not run.
NEEDS_MORE = re.compile(r"slurm|gpu|ddp|dask|scheduler|launcher|sweeper|side=encoder|corpus=")
SMALL_SYNTHETIC = ["data.n_rows=100", "data.n_features=20"]


def examples(page):
    """Each is (language, code), in the page's order."""
    for language, block in re.findall(r"^ *```(sh|python)\n(.*?)^ *```", page.read_text(), re.M | re.S):
        if language == "python":
            yield language, textwrap.dedent(block)
        else:
            yield from (
                (language, line.strip()) for line in block.replace("\\\n", " ").splitlines() if line.strip()
            )


@pytest.fixture
def short(tmp_path, monkeypatch):
    """In a folder with the example files. A search ends after its first trial, and a fit after a few steps."""
    runpy.run_path(str(ROOT / "docs" / "example_files.py"))["write"](tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fsreg.search.runner.TrialRunner.is_late", True)
    monkeypatch.setattr("fsreg.search.folds.MOST_REPEATS", 1)
    monkeypatch.setattr("fsreg.search.workers.has_workers", lambda monitor: False)
    monkeypatch.setattr("fsreg.search.runner.has_workers", lambda monitor: False)
    monkeypatch.setattr(Schedule, "of", lambda *_: Schedule(20, 4, 2, "cosine"))
    monkeypatch.setattr("fsreg.reports.html.training_page", lambda result: "")


def run_command(line, capsys):
    words = shlex.split(line, comments=True)
    if words[:3] == ["python", "-m", "fsreg"]:
        words = words[2:]
    if words[0] == "make":
        assert re.search(rf"^{words[1]}:", (ROOT / "Makefile").read_text(), re.M), line
    elif words[0] == "python":
        assert (ROOT / words[1]).is_file(), line
    if words[0] != "fsreg":
        return
    verb = words[1] if len(words) > 1 and words[1].isalpha() else "train"
    keys = {word.partition("=")[0] for word in words}
    # Of a sweep, the first value of each key.
    words = [word if re.search(r"[\[({]", word) else word.partition(",")[0] for word in words]
    if NEEDS_MORE.search(line):
        words = [*(word for word in words if word != "-m" and "(" not in word), "--cfg", "all"]
    elif verb in ("train", "compare", "distil") and not any(word.startswith("--") for word in words):
        words += SMALL_SYNTHETIC if "data" not in keys and verb != "distil" else []
        words += [] if "evaluation.folds" in keys else ["evaluation.folds=1"]
        words += ["compare.baselines=none"] * (verb == "compare" and "compare.baselines" not in keys)
    code = main(words[1:])
    assert code == 0, f"{line}\n{capsys.readouterr().err}"


def names():
    """What an example may use without defining it."""
    table = pd.read_csv("rows.csv")
    X, y = table[["x", "y"]].to_numpy(), table["label"].to_numpy()
    return {"X": X, "y": y, "X_new": X[:5]}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.name != QUOTES_SOURCE], ids=lambda page: page.name
)
def test_the_examples_run(page, short, capsys):
    known = names()
    for language, code in examples(page):
        if language == "sh":
            run_command(code, capsys)
        elif NEEDS_MORE.search(code):
            compile(code, page.name, "exec")
        else:
            exec(code, known)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_no_command_escapes_the_tests(page):
    text = re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)
    assert not re.search(r"^    (python -m )?fsreg ", text, re.M)
    assert not re.search(r"^ *```\n(python -m )?fsreg ", page.read_text(), re.M)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_walk_through_on_text_shows_what_it_says(tmp_path, monkeypatch):
    runpy.run_path(str(ROOT / "docs" / "example_files.py"))["write"](tmp_path)
    monkeypatch.chdir(tmp_path)
    command = next(code for _, code in examples(ROOT / "docs" / "text.md") if code.startswith("fsreg"))
    assert main([*shlex.split(command)[1:], "evaluation.folds=0"]) == 0
    trials = json.loads(Path("runs/topics/result.json").read_text())["trials"]
    best = pd.DataFrame(trials).groupby(lambda i: trials[i]["side_weights"] is not None)["error"].min()
    assert best[True] == 0
    assert best[False] > 0.3
    np.testing.assert_array_equal(
        fsreg.load("runs/topics").predict(["the kettle", "good album"]), ["kitchen", "music"]
    )
