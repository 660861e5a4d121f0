from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from fsreg.cli.main import main


@dataclass
class Said:
    code: int
    out: str
    err: str

    @property
    def error(self):
        """The message of a refusal, which is one line and nothing but it."""
        lines = [line for line in self.err.splitlines() if not line.startswith("Warning: ")]
        assert self.code == 1
        assert len(lines) == 1
        assert lines[0].startswith("Error: ")
        return lines[0]


@pytest.fixture
def fsreg(tmp_path, monkeypatch, capsys):
    """The command line, in this process and in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FSREG_CACHE", str(tmp_path / ".cache"))

    def fsreg(*words):
        capsys.readouterr()
        return Said(main([str(word) for word in words]), *capsys.readouterr())

    return fsreg


@pytest.fixture
def frame():
    X = np.random.default_rng(0).normal(size=(30, 16)).round(3)
    labels = np.where(X[:, 0] > 0, "yes", "no")
    X[:, 0] += np.sign(X[:, 0])
    return pd.DataFrame(X, columns=[f"g{i}" for i in range(16)]).assign(label=labels)


@pytest.fixture
def quick(frame, tmp_path, monkeypatch):
    """The words of a quick run on `rows.csv`, whose report is left blank since drawing it takes most of the time."""
    monkeypatch.setattr("fsreg.reports.html.training_page", lambda result: "")
    frame.to_csv(tmp_path / "rows.csv", index=False)
    return [
        "data=table",
        "data.path=rows.csv",
        "model=linear",
        "reg=l2",
        "search.folds=2",
        "evaluation.folds=0",
    ]
