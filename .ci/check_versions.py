"""Check both ends of the dependencies' ranges.

fsreg must resolve together with the newest scanpy, anndata and lifelines, and must run on the oldest versions
that pyproject.toml allows.
"""

import importlib.metadata
import json
import os
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

from check_wheel import build
from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
NEIGHBOURS = ["anndata", "scanpy", "lifelines"]
DATA = "data=table data.path=rows.csv data.target=label side=axis search.folds=2 evaluation.folds=2"
JOBS = {
    "linear": f"{DATA} model=linear",
    "lightning": f"{DATA} model=mlp reg=diffusion reg.strength=1 trainer.max_steps=200",
    "ldkl": f"{DATA} model=ldkl model.depth=1 reg=l2 reg.strength=1",
}


def resolve_with_newest() -> None:
    # The newest versions are pinned, or pip would solve a conflict by going back to old ones.
    command = [*PIP, "install", "--dry-run", "--no-deps", "--ignore-installed", "--report", "-", *NEIGHBOURS]
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    newest = ["{name}=={version}".format_map(package["metadata"]) for package in report["install"]]
    wanted = [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["anndata"], *newest]
    subprocess.run([*PIP, "install", "--dry-run", *wanted], check=True)
    print("Resolves with", *newest)


def install_floors(wheel: Path, folder: Path) -> Path:
    """Make an environment with the oldest dependencies and no extras, and return its Python."""
    floors = {
        requirement.name: bound.version
        for requirement in map(Requirement, PROJECT["dependencies"])
        for bound in requirement.specifier
        if bound.operator == ">="
    }
    # An old torch for Linux would download several GB of CUDA libraries, so it is the one that the tests use.
    floors["torch"] = Version(importlib.metadata.version("torch")).public
    pins = [f"{name}=={version}" for name, version in floors.items()]
    venv.create(folder)
    python = folder / "bin/python"
    subprocess.run([*PIP, "--python", python, "install", "--no-compile", wheel, *pins], check=True)
    print("Installed", *pins)
    return python


def run_jobs(python: Path, folder: Path) -> None:
    rows = (
        ",".join(f"{i % 2 + i * j % 7 / 9:.3f}" for j in range(1, 9)) + f",{'xy'[i % 2]}\n" for i in range(60)
    )
    (folder / "rows.csv").write_text(
        "".join(f"{400 + 10 * j} nm," for j in range(8)) + "label\n" + "".join(rows)
    )
    environment = os.environ | {"PYTHONPATH": ""}
    environment |= dict.fromkeys(["FSREG_CACHE", "MPLCONFIGDIR"], str(folder / "cache"))
    for name, words in JOBS.items():
        for command in (f"{words} out={name}", f"predict run={name} data.path=rows.csv out={name}"):
            arguments = [python, "-m", "fsreg", *command.split()]
            subprocess.run(arguments, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
        error = json.loads((folder / name / "scores.json").read_bytes())["metrics"]["error"]
        if error > 0.1:
            sys.exit(f"At the oldest versions, the {name} job has an error of {error}.")


if __name__ == "__main__":
    resolve_with_newest()
    with tempfile.TemporaryDirectory() as source, tempfile.TemporaryDirectory() as elsewhere:
        run_jobs(install_floors(build(Path(source)), Path(elsewhere, "venv")), Path(elsewhere))
