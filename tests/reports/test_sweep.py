import csv

import pytest

from fsreg.reports import sweep_plots
from fsreg.reports.sweep import Entry, report


def run(loss, error="", **keys):
    figures = {} if error else {"validation_loss": loss, "verdict": "helps" if loss < 1 else "no evidence"}
    return Entry("folder", {key: str(value) for key, value in keys.items()}, figures, error)


def test_users_text_stays_text(tmp_path, capsys):
    names = ["=1+1", "[red]$\\frac$", "@données"]
    report([run(0.5, target=names[0]), run(2, target=names[1]), run(0, "-oops", target=names[2])], tmp_path)
    for file in ("sweep.csv", "sweep-runs.csv"):
        rows = list(csv.DictReader((tmp_path / file).read_text(encoding="utf-8").splitlines()))
        assert [row["target"] for row in rows] == ["'=1+1", names[1], "'@données"]
        assert rows[2]["failure"] == "'-oops"
    assert names[1] in capsys.readouterr().out
    assert (tmp_path / "sweep.png").read_bytes().startswith(b"\x89PNG")


def test_a_numeric_key_becomes_the_axis(tmp_path, monkeypatch):
    drawn, draw = [], sweep_plots.curves
    monkeypatch.setattr(sweep_plots, "curves", lambda *args: drawn.append(args) or draw(*args))
    runs = [run(x + seed, reg="a", x=x, seed=seed) for x in (0, 1, 100) for seed in (0, 1)]
    report([*runs, run(0, "failed", reg="b", x=1, seed=0)], tmp_path)
    ((_, panels, key, legend),) = drawn
    assert (key, legend) == ("x", "reg")
    assert panels["validation loss"][2:] == [(("a", 100), [100, 101]), (("b", 1), [])]
    assert "helps (1); no evidence (1)" in (tmp_path / "sweep.csv").read_text()


@pytest.mark.parametrize(("key", "stars"), [("model", 2), ("data.path", 0)])
def test_the_best_is_marked_only_among_comparable_settings(tmp_path, capsys, monkeypatch, key, stars):
    monkeypatch.setattr(sweep_plots, "rows", lambda *_: None)
    report([run(0.2, **{key: "/a/x"}), run(0.1, **{key: "/a/y"})], tmp_path)
    said = capsys.readouterr().out
    assert said.count("*") == stars
    assert not stars or ["*", "y"] in [line.split()[:2] for line in said.splitlines()]
