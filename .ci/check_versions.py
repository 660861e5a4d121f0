"""Check both ends of the dependencies' ranges.

fsreg must resolve together with the newest scanpy, anndata and lifelines, and must run on the oldest versions
that pyproject.toml allows.
"""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", "install"]
NEIGHBOURS = ["anndata", "scanpy", "lifelines"]
# An old torch for Linux comes with several GB of CUDA libraries, so the installed one stays, also for these.
NEED_TORCH = {"pytorch-lightning", "torchmetrics"}
DATA = "data=table data.path=rows.csv data.target=label side=axis search.folds=2 evaluation.folds=2"
JOBS = {
    "linear": f"{DATA} model=linear",
    "lightning": f"{DATA} model=mlp reg=diffusion reg.strength=1 trainer.max_steps=200",
    "ldkl": f"{DATA} model=ldkl model.depth=1 reg=l2 reg.strength=1",
}


def resolve_with_newest() -> None:
    # The newest versions are pinned, or pip would solve a conflict by going back to old ones.
    command = [*PIP, "--dry-run", "--no-deps", "--ignore-installed", "--report", "-", *NEIGHBOURS]
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    newest = ["{name}=={version}".format_map(package["metadata"]) for package in report["install"]]
    wanted = [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["anndata"], *newest]
    subprocess.run([*PIP, "--dry-run", *wanted], check=True)
    print("Resolves with", *newest)


def install_floors(site: Path) -> None:
    floors = {
        requirement.name: f"{requirement.name}=={bound.version}"
        for requirement in map(Requirement, PROJECT["dependencies"])
        for bound in requirement.specifier
        if bound.operator == ">=" and requirement.name != "torch"
    }
    install = [*PIP, "--no-compile", "--no-warn-conflicts", "--target", site]
    subprocess.run([*install, *(floors[name] for name in floors.keys() - NEED_TORCH)], check=True)
    subprocess.run([*install, "--no-deps", *(floors[name] for name in NEED_TORCH)], check=True)
    print("Installed", *floors.values())


def run_jobs(site: Path, folder: Path) -> None:
    rows = (
        ",".join(f"{i % 2 + i * j % 7 / 9:.3f}" for j in range(1, 9)) + f",{'xy'[i % 2]}\n" for i in range(60)
    )
    (folder / "rows.csv").write_text(
        "".join(f"{400 + 10 * j} nm," for j in range(8)) + "label\n" + "".join(rows)
    )
    # PYTHONPATH comes before the installed packages.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), str(ROOT)])}
    environment |= dict.fromkeys(["FSREG_CACHE", "NUMBA_CACHE_DIR", "MPLCONFIGDIR"], str(folder / "cache"))
    for name, words in JOBS.items():
        for command in (f"{words} out={name}", f"predict run={name} data.path=rows.csv out={name}"):
            arguments = [sys.executable, "-m", "fsreg", *command.split()]
            subprocess.run(arguments, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
        error = json.loads((folder / name / "scores.json").read_bytes())["metrics"]["error"]
        if error > 0.1:
            sys.exit(f"At the oldest versions, the {name} job has an error of {error}.")


if __name__ == "__main__":
    resolve_with_newest()
    with tempfile.TemporaryDirectory() as name:
        install_floors(Path(name, "site"))
        run_jobs(Path(name, "site"), Path(name))
